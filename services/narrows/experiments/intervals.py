"""Estimates with their 95% intervals, from sums that can be added up chunk by chunk.

SciPy is imported on first use, since that takes half a second and workers do not need it.
"""

import math
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats

_PER_OCTAVE = 64
_LOWEST_OCTAVE = -56
HISTOGRAM_BINS = 96 * _PER_OCTAVE
"""Quantiles come from a histogram whose bins are 1.1% wide, from 1e-17 to 1e12."""


class Interval(NamedTuple):
    """An estimate and its interval. A field is None if there are too few trials to give it."""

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
    margin = _half_width(count) * math.sqrt(max(squares / count - value**2, 0))
    if signed or value <= 0:
        return Interval(value, value - margin, value + margin)
    return Interval(value, value * math.exp(-margin / value), value * math.exp(margin / value))


def ratio(count: float, totals: Floats, products: Floats) -> Interval:
    """The ratio of two paired means, by the delta method, from their totals and 2 x 2 sums of products."""
    if totals.min() <= 0:
        return Interval()
    value, slopes = float(totals[0] / totals[1]), np.array([1, -1]) / totals
    if count < 2:
        return Interval(value)
    margin = _half_width(count) * math.sqrt(max(count * float(slopes @ products @ slopes), 0))
    return Interval(value, value * math.exp(-margin), value * math.exp(margin))


def share(count: float, hits: float) -> Interval:
    """Wilson's interval, which holds near 0 and 1 too."""
    if not count:
        return Interval()
    from scipy import stats

    low, high = stats.binomtest(int(hits), int(count)).proportion_ci(method="wilson")
    return Interval(float(hits / count), float(low), float(high))


def histogram_bins(values: Floats) -> Array:
    """Each value's bin. The first is for zero."""
    places = np.rint((np.log2(np.maximum(values, 1e-300)) - _LOWEST_OCTAVE) * _PER_OCTAVE)
    return np.asarray(places.clip(0, HISTOGRAM_BINS - 1).astype(np.int64))


def quantile(histogram: Array, level: float) -> Interval:
    """Its interval runs between the order statistics that hold it with 95% probability, if there are such."""
    from scipy import stats

    running = histogram.cumsum()
    count = int(running[-1])

    def at(rank: int, shift: float) -> float | None:
        place = int(running.searchsorted(rank))
        if not 1 <= rank <= count:
            return None
        return float(2 ** ((place + shift) / _PER_OCTAVE + _LOWEST_OCTAVE)) if place else 0.0

    middle = count * level
    margin = stats.norm.ppf(0.975) * math.sqrt(middle * (1 - level))
    return Interval(
        at(math.ceil(middle), 0),
        at(math.floor(middle - margin + 0.5), -0.5),
        at(math.ceil(middle + margin + 0.5), 0.5),
    )


def _half_width(count: float) -> float:
    """Half the width of Student's interval for a mean, in standard deviations of the trials."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 0.975)) / math.sqrt(count - 1)
