"""Dropping stock sentences, which would make unrelated findings look alike."""

import re
from collections import defaultdict
from collections.abc import Sequence

from darkcat.findings.model import Finding
from darkcat.triangulate.terms import Vocabulary

_SENTENCE_END = re.compile(r"[.!?\n]\s+|\u3002")


def without_boilerplate(reviews: Sequence[Sequence[Finding]], vocabulary: Vocabulary) -> list[list[str]]:
    """Each finding's description and recommendation, less the sentences that would fit any finding."""
    bodies = [
        [_SENTENCE_END.split(f"{finding.description}\n\n{finding.recommendation}\n\n") for finding in review]
        for review in reviews
    ]
    uses: defaultdict[str, set[tuple[int, str]]] = defaultdict(set)
    for index, review in enumerate(reviews):
        for finding, body in zip(review, bodies[index], strict=True):
            for sentence in body:
                uses[sentence].add((index, finding.title))
    stock = {sentence for sentence, used in uses.items() if len(used) > 1 and _is_stock(sentence, used, vocabulary)}
    return [[" ".join([part for part in body if part not in stock]) for body in review] for review in bodies]


def _is_stock(sentence: str, uses: set[tuple[int, str]], vocabulary: Vocabulary) -> bool:
    """One review has it under two titles, or it names no code and has little to do with any title above it."""
    titles = {title for _, title in uses}
    if len(titles) == 1:
        return False
    if len({review for review, _ in uses}) < len(uses):
        return True
    terms = vocabulary.count(sentence).keys()
    return not vocabulary.code_in(sentence) and all(len(terms & vocabulary.count(title).keys()) < 2 for title in titles)
