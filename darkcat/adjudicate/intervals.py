"""Estimates with their 95% intervals."""

from collections.abc import Sequence
from math import ceil, floor, fsum, sqrt
from statistics import median

from msgspec import Struct

from darkcat.triangulate.figures import rounded

ENOUGH = 10
"""A smaller sample is reported as too little data."""
_Z = 1.959964


class Estimate(Struct, frozen=True):
    """What the sample cannot give is None."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    enough: bool


def proportion(hits: float, n: int) -> Estimate:
    """Wilson's interval, which stays sound for small samples and at 0% and 100%."""
    if not n:
        return _estimate(0)
    centre = (hits + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * sqrt(hits * (n - hits) / n + _Z**2 / 4) / (n + _Z**2)
    return _estimate(n, hits / n, centre - reach, centre + reach)


def average(values: Sequence[float]) -> Estimate:
    """Student's interval. The series for its quantile is too short for fewer than five values."""
    n = len(values)
    mean = fsum(values) / n if n else None
    if mean is None or n < 5:
        return _estimate(n, mean)
    quantile = _Z + 2.3723 / (n - 1) + 2.8225 / (n - 1) ** 2 + 2.5558 / (n - 1) ** 3
    reach = quantile * sqrt(fsum((value - mean) ** 2 for value in values) / (n - 1) / n)
    return _estimate(n, mean, mean - reach, mean + reach)


def middle(values: Sequence[float]) -> Estimate:
    """The median, between two order statistics, since response times have a long tail."""
    n, ordered = len(values), sorted(values)
    outside = floor((n - _Z * sqrt(n) - 1) / 2 + 0.1)
    if outside < 0:
        return _estimate(n, median(ordered) if ordered else None)
    return _estimate(n, median(ordered), ordered[outside], ordered[-1 - outside])


def percentile(values: Sequence[float], share: float) -> float | None:
    return rounded(sorted(values)[ceil(share * len(values)) - 1]) if values else None


def occurrences(count: int, n: int) -> Estimate:
    """What as much work again would be expected to give, by Byar's Poisson interval. `n` is the evidence behind it."""
    if not n:
        return _estimate(0, 0)
    low = count * (1 - 1 / (9 * count) - _Z / (3 * sqrt(count))) ** 3 if count else 0
    high = (count + 1) * (1 - 1 / (9 * (count + 1)) + _Z / (3 * sqrt(count + 1))) ** 3
    return _estimate(n, count, low, high)


def _estimate(n: int, value: float | None = None, low: float | None = None, high: float | None = None) -> Estimate:
    return Estimate(rounded(value), rounded(low), rounded(high), n, n >= ENOUGH)
