"""Rates with 95% intervals. Each case counts once, however often it was tried: repeats are not independent trials."""

from collections.abc import Iterable, Sequence
from math import hypot
from statistics import fmean

from msgspec import Struct

from darkcat.adjudicate.intervals import proportion


class Figure(Struct, frozen=True):
    value: float
    cases: int
    attempts: int
    low: float | None = None
    high: float | None = None


def rate(trials: Iterable[Sequence[bool]]) -> Figure | None:
    """The mean of each case's share, with Wilson's score interval. None with no trial at all."""
    if not (tried := [each for each in trials if each]):
        return None
    share, count = fmean(sum(each) / len(each) for each in tried), len(tried)
    # Wilson's formula holds for a fractional count too.
    ends = proportion(share * count, count)
    return Figure(round(share, 6), count, sum(map(len, tried)), ends.low, ends.high)


def difference(first: Figure | None, second: Figure | None) -> Figure | None:
    """`first` less `second`, with Newcombe's interval from the two score intervals."""
    if not (first and second):
        return None
    gap = first.value - second.value
    down = hypot(first.value - (first.low or 0), (second.high or 0) - second.value)
    up = hypot((first.high or 0) - first.value, second.value - (second.low or 0))
    return figure(gap, min(first.cases, second.cases), second.attempts, gap - down, gap + up)


def figure(value: float, cases: int, attempts: int, *ends: float) -> Figure:
    return Figure(round(value, 6), cases, attempts, *(round(end, 6) for end in ends))
