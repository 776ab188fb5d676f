"""Whether a finding says again what an earlier one said about the same code.

This is stricter than matching. There, rival findings compete and a wrong match shows both; here the place is known to
be the same, two faults of one function share its names, and a wrong answer lets a dismissal hide a real defect.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from math import fsum, sqrt

from darkcat.findings.model import Finding
from darkcat.triangulate.matching import similar_pairs
from darkcat.triangulate.terms import Vocabulary

LEAST_COSINE = 0.34


def restatements(earlier: Sequence[Finding], later: Sequence[Finding]) -> list[tuple[float, int, int]]:
    """Every (cosine, earlier index, later index) that matches and shares enough of its wording, best first."""
    cosines = {
        (left, right): _cosine(_terms(first.title, first.description), _terms(second.title, second.description))
        for (left, first), (right, second) in product(enumerate(earlier), enumerate(later))
    }
    close = {pair: cosine for pair, cosine in cosines.items() if cosine >= LEAST_COSINE}
    matched = similar_pairs(earlier, later) if close else []
    return sorted(
        ((close[left, right], left, right) for _, left, right in matched if (left, right) in close), reverse=True
    )


@lru_cache(maxsize=4096)
def _terms(title: str, description: str) -> dict[str, float]:
    return Vocabulary().count(f"{title} {description}")


def _cosine(ours: dict[str, float], theirs: dict[str, float]) -> float:
    shared = fsum(sqrt(ours[term] * theirs[term]) for term in ours.keys() & theirs.keys())
    return shared / sqrt(fsum(ours.values()) * fsum(theirs.values())) if shared else 0.0
