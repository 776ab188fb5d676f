"""Grouping the findings that describe one defect: greedy, best pair first."""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice, product

from darkcat.errors import DarkcatError
from darkcat.findings.model import Finding, Review
from darkcat.triangulate.model import Explanation, Group, Matching, Member, NearMiss
from darkcat.triangulate.scores import Pair, Scores, scores_of
from darkcat.triangulate.similarity import pair_score
from darkcat.triangulate.words import Words

DEFAULT_THRESHOLD = 0.6
NEAR_MISS_MARGIN = 0.05
MAX_NEAR_MISSES = 20


def match(reviews: Sequence[Review], *, threshold: float = DEFAULT_THRESHOLD, similarity: str = "words") -> Matching:
    """Groups come in the order of their first members, and near misses best first."""
    _check(threshold)
    scores = scores_of(tuple(reviews), similarity)
    floor = threshold - NEAR_MISS_MARGIN
    pairs = [pair for pair in scores.candidates(floor) if scores[pair] >= floor]
    group_of: list[tuple[int, ...]] = [(index,) for index in range(len(scores.members))]
    for first, second in (pair for pair in pairs if scores[pair] >= threshold):
        ours, theirs = group_of[first], group_of[second]
        if _may_join(scores, ours, theirs) and scores.mean(product(ours, theirs)) >= threshold:
            joined = ours + theirs
            for index in joined:
                group_of[index] = joined
    near_misses = (
        _near_miss(scores, pair)
        for pair in pairs
        if scores[pair] < threshold and _may_join(scores, group_of[pair[0]], group_of[pair[1]])
    )
    groups = [
        Group(_members(scores, group), scores.mean(combinations(group, 2)) if len(group) > 1 else None)
        for group in set(group_of)
    ]
    groups.sort(key=lambda group: (group.members[0].review, group.members[0].position))
    return Matching(tuple(groups), threshold, tuple(islice(near_misses, MAX_NEAR_MISSES)))


def similar_pairs(
    left: Sequence[Finding], right: Sequence[Finding], threshold: float = DEFAULT_THRESHOLD, *, limit: int | None = None
) -> list[tuple[float, int, int]]:
    """Every (score, left index, right index) at or over the threshold, best first.

    With a `limit`, each finding on the left is scored against only that many of the closest, which bounds the work.
    """
    _check(threshold)
    words = Words([left, right])
    pairs = set(words.candidates(range(len(left)), range(len(left), len(left) + len(right)), threshold, limit))
    scored = ((pair_score(*words.parts(first, second)), first, second - len(left)) for first, second in pairs)
    return sorted((pair for pair in scored if pair[0] >= threshold), key=lambda pair: (-pair[0], pair))


def explain(
    reviews: Sequence[Review], pairs: Sequence[tuple[Member, Member]], *, similarity: str = "words"
) -> list[Explanation]:
    """The scores that `match` gives these pairs. They depend on the whole reviews, which say what terms are rare."""
    scores = scores_of(tuple(reviews), similarity)
    explanations = []
    for pair in pairs:
        first, second = map(scores.index, pair)
        parts = scores.similarity.parts(first, second)
        explanations.append(Explanation(pair_score(*parts), *parts, scores.similarity.shared_terms(first, second)))
    return explanations


def _check(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise DarkcatError(f"The match threshold must be from 0 to 1, not {threshold}.")


def _may_join(scores: Scores, first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    if first is second:
        return False
    joined = first + second
    one_from_each = len({scores.members[index].review for index in joined}) == len(joined)
    return one_from_each and len({scores.branches[index] for index in joined} - {""}) <= 1


def _near_miss(scores: Scores, pair: Pair) -> NearMiss:
    first, second = _members(scores, pair)
    return NearMiss(first, second, scores[pair])


def _members(scores: Scores, indexes: Iterable[int]) -> tuple[Member, ...]:
    return tuple(sorted((scores.members[index] for index in indexes), key=lambda member: member.review))
