"""Replies that a person dropped into a run's folder."""

from pathlib import Path

from darkcat import stored
from darkcat.errors import DarkcatError
from darkcat.reviewers.conversation import answer_from, read_reply
from darkcat.reviewers.journal import Answer
from darkcat.reviewers.model import Status
from darkcat.runs.folder import Run
from darkcat.snapshot.masking import mask
from darkcat.text import decode, one_line

SUFFIXES = {".md", ".markdown", ".txt", ".yaml", ".yml", ".json"}


def pasted_files(run: Run) -> dict[str, dict[int, Path]]:
    """Each reviewer's reply file by part, leaving out those that darkcat wrote itself."""
    called = {journal.folder.name for journal in run.journals() if journal.was_called()}
    found: dict[str, dict[int, Path]] = {}
    for part in run.parts:
        for path in sorted(run.replies_folder(part).glob("[!.~#]*[!~]")):
            # Notepad saves "gpt.md" as "gpt.md.txt".
            name = one_line(path.stem.removesuffix(".md"))
            if name in called:
                continue
            if path.suffix.lower() not in SUFFIXES or not path.is_file():
                raise DarkcatError(f"{path} is not a reply that darkcat can read. Save it as {name}.md, or remove it.")
            if (other := found.setdefault(name, {}).setdefault(part, path)) != path:
                raise DarkcatError(f"{other} and {path.name} are both replies from '{name}'. Keep one.")
    if len(run.parts) > 1 and (stray := next((run.folder / "replies").glob("[!.]*.*"), None)):
        raise DarkcatError(f"This change has several prompts. Move {stray} into the part-N folder that it answers.")
    return found


def read_pasted(run: Run, part: int, path: Path | None) -> Answer:
    if path is None:
        return Answer(status=Status.PENDING, detail="no reply yet")
    text = decode(path.read_bytes(), path)
    if (masked := mask(text)) != text:
        stored.write_whole(path, masked)
    return answer_from(read_reply(masked, run.snapshot, run.snapshot.chunks[part]))
