"""CPU time and peak memory of matching and ranking generated reviews, each in a fresh process, with imports."""

import random
import subprocess
import sys
import time

SHAPES = {
    "usual": (3000, 100),
    "one file": (3000, 1),
    "no file": (3000, 0),
    "40 words, one file": (40, 1),
    "100,000 words, one file": (100_000, 1),
    "all the same": (1, 1),
}
SIZES = [(3, 300), (3, 3000), (20, 30)]


def generate(count, size, word_count, file_count):
    """Every reviewer rewords the same first half of its findings."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(4, 10))) for _ in range(word_count)]

    def defect():
        file = f"src/module{rng.randrange(file_count)}.py" if file_count else ""
        return file, rng.randint(1, 2000) if word_count > 1 else 1, rng.choices(words, k=40)

    def worded(file, line, text):
        text = [word if rng.random() < 0.7 else rng.choice(words) for word in text]
        return {"file": file, "line": str(line), "title": " ".join(text[:8]), "description": " ".join(text[8:])}

    shared = [defect() for _ in range(size // 2)]
    return [[worded(*each) for each in shared + [defect() for _ in shared]] for _ in range(count)]


def measure(count, size, shape):
    from darkcat.findings.model import Finding, Review, Severity

    reviews = [
        Review(model="", findings=tuple(Finding(severity=Severity.LOW, **each) for each in findings))
        for findings in generate(count, size, *SHAPES[shape])
    ]
    start = time.process_time()
    from darkcat.triangulate.confidence import confidences
    from darkcat.triangulate.matching import match

    groups = match(reviews).groups
    confidences(reviews, groups)
    seconds = time.process_time() - start
    print(f"{count} x {size}, {shape}: {seconds:.2f} s, {peak_memory()}, {len(groups)} groups")


def peak_memory():
    if sys.platform != "linux":
        return "memory not measured"
    import resource

    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
    else:
        for count, size in SIZES:
            for shape in SHAPES:
                subprocess.run([sys.executable, __file__, str(count), str(size), shape], check=True)
