"""How far reviewers agree on severity, over the defects that more than one of them found."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from darkcat.findings.model import Severity
from darkcat.triangulate.model import Group

MIN_ALPHA_SAMPLE = 2


def ratings(group: Group) -> dict[int, Severity]:
    """Each review's severity for a defect: its highest, where a person merged several of its findings."""
    rated: dict[int, Severity] = {}
    for member in group.members:
        severity = member.finding.severity
        rated[member.review] = max(severity, rated.get(member.review, severity))
    return rated


def biases(units: Sequence[dict[int, Severity]], review: int) -> list[float]:
    """For each shared defect, how many levels above the mean of the others this review rated it."""
    return [
        unit[review].rank - (sum(severity.rank for severity in unit.values()) - unit[review].rank) / (len(unit) - 1)
        for unit in units
        if review in unit
    ]


def ordinal_alpha(units: Sequence[dict[int, Severity]]) -> float | None:
    """Krippendorff's alpha. One defect always gives 0, and one level throughout gives 0/0, so both are None."""
    totals = Counter(severity.rank for unit in units for severity in unit.values())
    if len(units) < MIN_ALPHA_SAMPLE or len(totals) < 2:
        return None
    # The ordinal distance between two levels is the gap between their mid-ranks among all ratings.
    mid_rank = {rank: sum(n for other, n in totals.items() if other < rank) + totals[rank] / 2 for rank in totals}

    def disagreement(counts: Counter[int]) -> float:
        pairs = permutations(sorted(counts), 2)
        return sum(counts[a] * counts[b] * (mid_rank[a] - mid_rank[b]) ** 2 for a, b in pairs) / (counts.total() - 1)

    observed = sum(disagreement(Counter(severity.rank for severity in unit.values())) for unit in units)
    return 1 - observed / disagreement(totals)
