"""How likely each defect is to be real."""

from collections.abc import Sequence

from darkcat.findings.model import Review
from darkcat.triangulate.model import Group


def confidences(reviews: Sequence[Review], groups: Sequence[Group]) -> list[float]:
    families = [{reviews[index].family or index for index in group.reviews} for group in groups]
    return [(0.12, 0.49, 0.71)[min(3, len(found)) - 1] for found in families]
