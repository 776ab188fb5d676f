"""Grouping findings: greedy, best pair first."""

from collections.abc import Sequence
from itertools import combinations, product
from statistics import fmean

from darkcat.findings.model import Finding, Review
from darkcat.triangulate.model import Explanation, Group, Matching, Member
from darkcat.triangulate.similarity import Scorer

DEFAULT_THRESHOLD = 0.6
SIMILARITIES = ("words", "difflib")


def _members(reviews: Sequence[Review]) -> list[Member]:
    members = [Member(r, p, finding) for r, review in enumerate(reviews) for p, finding in enumerate(review.findings)]
    return sorted(members, key=lambda member: repr(member.finding))


def match(reviews: Sequence[Review], *, threshold: float = DEFAULT_THRESHOLD, similarity: str = "words") -> Matching:
    members = _members(reviews)
    scorer = Scorer([member.finding for member in members], similarity)
    pairs = ((a, b) for a, b in combinations(range(len(members)), 2) if members[a].review != members[b].review)
    scores = {pair: scorer.explain(*pair).score for pair in pairs}
    group_of = [(index,) for index in range(len(members))]
    for a, b in sorted((pair for pair in scores if scores[pair] >= threshold), key=lambda pair: -scores[pair]):
        joined = tuple(sorted(group_of[a] + group_of[b]))
        if len({members[index].review for index in joined}) < len(joined):
            continue
        if fmean(scores[min(pair), max(pair)] for pair in product(group_of[a], group_of[b])) >= threshold:
            for index in joined:
                group_of[index] = joined
    groups = (
        Group(
            tuple(sorted((members[index] for index in group), key=lambda member: member.review)),
            fmean(scores[pair] for pair in combinations(group, 2)) if len(group) > 1 else None,
        )
        for group in sorted(set(group_of))
    )
    return Matching(tuple(groups), threshold)


def similar_pairs(
    left: Sequence[Finding], right: Sequence[Finding], threshold: float = DEFAULT_THRESHOLD
) -> list[tuple[float, int, int]]:
    scorer = Scorer([*left, *right], "words")
    scored = ((scorer.explain(a, len(left) + b).score, a, b) for a, b in product(range(len(left)), range(len(right))))
    return sorted((pair for pair in scored if pair[0] >= threshold), key=lambda pair: -pair[0])


def explain(
    reviews: Sequence[Review], pairs: Sequence[tuple[Member, Member]], *, similarity: str = "words"
) -> list[Explanation]:
    members = _members(reviews)
    scorer = Scorer([member.finding for member in members], similarity)
    index = {member: number for number, member in enumerate(members)}
    return [scorer.explain(index[first], index[second]) for first, second in pairs]
