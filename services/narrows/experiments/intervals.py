"""Estimates with their 95% intervals, from sums that can be added up chunk by chunk."""

import math
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats

Z = 1.959964

_PER_OCTAVE = 64
_LOWEST_OCTAVE = -56
HISTOGRAM_BINS = 96 * _PER_OCTAVE
"""Quantiles come from a histogram whose bins are 1.1% wide, from 1e-17 to 1e12."""


class Interval(NamedTuple):
    """None is what the trials cannot tell."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def named(self, name: str) -> dict[str, float | None]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), self, strict=True))


def mean(count: float, total: float, squares: float, *, signed: bool = False) -> Interval:
    """Unless `signed`, the interval is normal in the logarithm, which suits values with a long upper tail."""
    if count < 2:
        return Interval(float(total) if count else None)
    value = float(total / count)
    reach = _reach(count) * math.sqrt(max(squares / count - value**2, 0))
    if signed or value <= 0:
        return Interval(value, value - reach, value + reach)
    return Interval(value, value * math.exp(-reach / value), value * math.exp(reach / value))


def ratio(count: float, totals: Floats, products: Floats) -> Interval:
    """Of two means over the same trials, from their two totals and their 2 x 2 sums of products."""
    if totals.min() <= 0:
        return Interval()
    value, slopes = float(totals[0] / totals[1]), np.array([1, -1]) / totals
    if count < 2:
        return Interval(value)
    reach = _reach(count) * math.sqrt(max(count * float(slopes @ products @ slopes), 0))
    return Interval(value, value * math.exp(-reach), value * math.exp(reach))


def share(count: float, hits: float) -> Interval:
    """Wilson's interval, which holds near 0 and 1 too."""
    if not count:
        return Interval()
    centre = (hits + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    value = float(hits / count)
    return Interval(
        value, max(0.0, min(value, float(centre - reach))), min(1.0, max(value, float(centre + reach)))
    )


def histogram_bins(values: Floats) -> Array:
    """Each value's bin. The first is for zero."""
    places = np.rint((np.log2(np.maximum(values, 1e-300)) - _LOWEST_OCTAVE) * _PER_OCTAVE)
    return np.asarray(places.clip(0, HISTOGRAM_BINS - 1).astype(np.int64))


def quantile(histogram: Array, level: float) -> Interval:
    """Its interval runs between the order statistics that hold it with 95% probability, if there are such."""
    running = histogram.cumsum()
    count = int(running[-1])
    reach = Z * math.sqrt(count * level * (1 - level))

    def at(rank: int, shift: float) -> float | None:
        place = int(running.searchsorted(rank))
        if not 1 <= rank <= count:
            return None
        return float(2 ** ((place + shift) / _PER_OCTAVE + _LOWEST_OCTAVE)) if place else 0.0

    middle = count * level
    return Interval(
        at(math.ceil(middle), 0),
        at(math.floor(middle - reach + 0.5), -0.5),
        at(math.ceil(middle + reach + 0.5), 0.5),
    )


def _reach(count: float) -> float:
    """Standard deviations of one trial to an interval's end, with Student's t by its series in 1 / n."""
    freedom = count - 1
    t = Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
    return t / math.sqrt(freedom)
