"""Correlations along the last axis. One is NaN where either side is constant."""

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine.arrays import Floats

_TIE = 1e-9
"""Scores this close, as a share of their range, differ only by rounding."""


def unit_range(values: ArrayLike) -> Floats:
    """From 0 for the least to 1 for the greatest; all 0 if they are equal."""
    above = np.asarray(values, dtype=np.float64) - np.min(values, axis=-1, keepdims=True)
    span = above.max(axis=-1, keepdims=True)
    result: Floats = above / np.where(span > 1e-13, span, np.inf)
    return result


def ranks(values: ArrayLike) -> Floats:
    """Ranks, from 0 for the least. Tied values share their mean rank."""
    from scipy.stats import rankdata  # It is slow to import.

    result: Floats = rankdata(np.rint(unit_range(values) / _TIE), axis=-1) - 1
    return result


def pearson(first: ArrayLike, second: ArrayLike) -> Floats:
    x, y = (side - side.mean(axis=-1, keepdims=True) for side in map(unit_range, (first, second)))
    with np.errstate(invalid="ignore"):
        result: Floats = (x * y).sum(axis=-1) / np.sqrt((x**2).sum(axis=-1) * (y**2).sum(axis=-1))
    return result


def spearman(first: ArrayLike, second: ArrayLike) -> Floats:
    return pearson(ranks(first), ranks(second))


def mean(values: ArrayLike) -> float | None:
    """The mean of the values that are not NaN, or None if there are none."""
    array = np.asarray(values, dtype=np.float64)
    return float(np.nanmean(array)) if np.isfinite(array).any() else None


def top_share(scores: ArrayLike, chosen: int) -> Floats:
    """1 where the chosen option scores best. A tie is shared."""
    best = unit_range(scores) >= unit_range(scores).max(axis=-1, keepdims=True) - _TIE
    result: Floats = best[..., chosen] / best.sum(axis=-1)
    return result
