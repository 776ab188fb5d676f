"""Whether a finding says again what an earlier one said about the same code.

This is stricter than matching. There, rival findings compete and a wrong match shows both; here the place is known to
be the same, two faults of one function share its names, and a wrong answer lets a dismissal hide a real defect.
"""

from collections.abc import Sequence
from math import fsum, sqrt

from darkcat.findings.model import Finding
from darkcat.triangulate.matching import similar_pairs
from darkcat.triangulate.terms import Vocabulary

LEAST_COSINE = 0.34


def restatements(earlier: Sequence[Finding], later: Sequence[Finding]) -> list[tuple[float, int, int]]:
    """Every (cosine, earlier index, later index) that matches and shares enough of its wording, best first."""
    vocabulary = Vocabulary()

    def cosine(*pair: Finding) -> float:
        ours, theirs = (vocabulary.count(f"{finding.title} {finding.description}") for finding in pair)
        shared = fsum(sqrt(ours[term] * theirs[term]) for term in ours.keys() & theirs.keys())
        return shared / sqrt(fsum(ours.values()) * fsum(theirs.values())) if shared else 0.0

    scored = ((cosine(earlier[left], later[right]), left, right) for _, left, right in similar_pairs(earlier, later))
    return sorted((pair for pair in scored if pair[0] >= LEAST_COSINE), reverse=True)
