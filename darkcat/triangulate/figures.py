"""How reviews are named and figures are rounded, in every output."""

from collections.abc import Sequence
from math import fsum


def review_id(index: int) -> str:
    return f"R{index + 1}"


def rounded(value: float | None) -> float | None:
    # Adding zero turns -0.0 into 0.0.
    return None if value is None else round(value, 4) + 0.0


def ratio(part: float, whole: int) -> float | None:
    return rounded(part / whole) if whole else None


def mean(values: Sequence[float]) -> float | None:
    return ratio(fsum(values), len(values))
