"""The mean and spread of a numeric field, from exact sums that leave out stray values.

The sums are integers in units of the smallest float, so forgetting a value leaves no trace of it.
They are kept apart for each *range* of values, four to a doubling, so that a few values far from
all the rest can be left out.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_UNIT_BITS = 1074

SHRINK = 4
"""Means and spreads are held at a quarter of their size, so that no difference overflows."""

# A range is stray if it lies this many spreads from the mean of the values in the middle.
_STRAY_SPREADS = 16


class Moments(NamedTuple):
    """Exact sums over some numbers, from which their mean and spread follow."""

    values: int = 0
    sum: int = 0
    squares: int = 0

    def mean(self) -> float:
        return self.sum / (self.values * SHRINK << _UNIT_BITS) if self.values else 0.0

    def spread(self) -> float:
        """The standard deviation, with n - 1."""
        n = self.values
        variance = (n * self.squares - self.sum**2) // (n * (n - 1)) if n > 1 else 0
        return math.isqrt(variance) / (SHRINK << _UNIT_BITS)


Ranges = dict[float, Moments]
"""By the value at which the range starts, counting from 0."""


def add(ranges: Ranges, value: float, sign: int) -> None:
    mantissa, exponent = math.frexp(value)
    start = math.ldexp(int(8 * mantissa) / 8, exponent)
    above, below = value.as_integer_ratio()
    shift = _UNIT_BITS + 1 - below.bit_length()
    n, total, squares = ranges.pop(start, (0, 0, 0))
    if n := n + sign:
        more = sign * above << shift, sign * above * above << 2 * shift
        ranges[start] = Moments(n, total + more[0], squares + more[1])


def summed(parts: Iterable[Moments]) -> Moments:
    return Moments(*map(sum, zip(*parts, strict=True)))


def merged(several: Sequence[Ranges]) -> Ranges:
    whole: Ranges = {}
    for ranges in several:
        for start, moments in ranges.items():
            whole[start] = summed((whole[start], moments)) if start in whole else moments
    return whole


def _within(ranges: Ranges, starts: Iterable[float], most: int) -> set[float]:
    """The first of these ranges, as far as they hold no more than `most` values."""
    chosen = set()
    for start in starts:
        if (most := most - ranges[start].values) < 0:
            break
        chosen.add(start)
    return chosen


def strays(ranges: Ranges, most: int) -> set[float]:
    """Of the ranges with the `most` lowest and highest values, those far from the others."""
    starts = sorted(ranges)
    ends = _within(ranges, starts, most) | _within(ranges, reversed(starts), most)
    middle = summed(ranges[start] for start in ranges.keys() - ends)
    if not ends or middle.values < 3:
        return set()
    mean, reach = middle.mean(), _STRAY_SPREADS * middle.spread()
    return {start for start in ends if abs(ranges[start].mean() - mean) > reach}
