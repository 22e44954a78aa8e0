"""Strata: sets of sites that are alike, so that looks at some of them say how many targets the rest hold.

A stratum is known by one integer, which packs its family, its detector and its bin within the family.
"""

from typing import TypeVar

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats

SOUGHT, OVERLAPPING, OTHER_CLASS, GROUND, INCIDENTAL = range(5)
"""The families. The first two are boxes of the sought class, binned by score: those that stand alone, and
those that lie on a stronger box or that the detector rather took for something else. The last holds what
people marked beside a candidate, where no sweep was made."""

NEAR, BLANK, UNSCANNED, BESIDE_MISS = 1, 2, 4, 8
"""An image's flags, which are the bins of its ground. It, or a neighbour, holds a likely target. It has no
strong box of any class. No detector looked at it. It, or a neighbour, holds a target that had no box."""
STRONG = 2
"""Boxes of other classes are binned by NEAR, and by this flag for a strong score."""

STRONG_SCORE, LIKELY_SCORE = 0.25, 0.5

_EDGES = np.concatenate(
    [
        np.arange(-20, -7, 0.7),
        [-5.5, -4, -2.8, -1.7, -0.8, 0, 0.6, 1.2, 1.8, 2.5, 3.5],
        np.arange(7.2, 60, 0.7),
    ]
)
_MIDDLES = np.concatenate([_EDGES[:1], (_EDGES[1:] + _EDGES[:-1]) / 2, _EDGES[-1:]])
Strata = TypeVar("Strata", int, Array)
_BINS, _SOURCES = 256, 2**15


def pack(family: Array | int, source: Array | int, bin: Array | int) -> Array:
    return (np.asarray(family, np.int64) * _SOURCES + source) * _BINS + bin


def family_of(stratum: Strata) -> Strata:
    return stratum // (_BINS * _SOURCES)


def chain_of(stratum: int) -> int:
    """Strata with the same family and detector share this."""
    return stratum // _BINS


def bin_of(stratum: Strata) -> Strata:
    return stratum % _BINS


def score_bins(scores: Array) -> Array:
    """Scores from 0 to 1 are binned by their log odds, and any beyond that range by their logarithm."""
    inside = scores.astype(np.float64).clip(1e-3, 1 - 1e-3)
    beyond = 2.5 * (np.log(np.maximum(scores, 1)) - np.log1p(-np.minimum(scores, 0)))
    result: Array = np.searchsorted(_EDGES, np.log(inside / (1 - inside)) + beyond, "right")
    return result


def log_odds_of(stratum: int) -> float:
    """The log odds of a typical score in a stratum of the sought class."""
    return float(_MIDDLES[bin_of(stratum)])


def of_boxes(scores: Floats, other_scores: Floats, sources: Array, overlaps: Flags, flags: Array) -> Array:
    sought = np.isfinite(scores)
    family = np.where(overlaps | (other_scores > scores), OVERLAPPING, SOUGHT)
    binned = pack(family, sources, score_bins(np.where(sought, scores, 0)))
    return np.where(
        sought, binned, pack(OTHER_CLASS, 0, (flags & NEAR) + STRONG * (other_scores >= STRONG_SCORE))
    )


def of_ground(flags: Array) -> Array:
    scanned = np.where(flags & BESIDE_MISS, BESIDE_MISS, flags)
    return pack(GROUND, 0, np.where(flags & UNSCANNED, flags & (UNSCANNED | NEAR), scanned))
