"""Reducing priors and score maps to the resolution of a target."""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats
from narrows.engine.evidence import ScoreMap
from narrows.engine.objects import boxes
from narrows.engine.scene.geometry import Geometry

_MOST_BINS = 1024
_PEAK = 5.0
"""A local maximum becomes a candidate if its response is this many times the mean."""
_MOST_PEAKS = 1000
_SHIFTS, _OUTLIER = np.array([1.5, 2.5, 3.5]), 4.5


class Response(NamedTuple):
    """A score map's response, which sums to 1 over its peaks and its `background` grid, or to 0.

    Attributes:
        seen: On the same grid, the share of each bin that the detector really looked at.
        peak_scores: The map's own score at each peak.
    """

    background: Floats
    seen: Floats
    peaks: Floats
    peak_shares: Floats
    peak_scores: Floats


def response(look: ScoreMap, scene: Geometry, area: Floats, size: float) -> Response:
    shape = np.minimum(np.ceil(boxes.sides(area) / size), _MOST_BINS).astype(int)
    if look.looked is None:
        scores = _pool(scene.by_axes(look.scores), shape)
        seen = np.ones_like(scores)
    else:
        seen = _pool(scene.by_axes(look.looked), shape)
        scores = _pool(scene.by_axes(np.where(look.looked, look.scores, 0)), shape) / np.maximum(seen, 1e-9)
    if look.calibration:
        values = look.calibration.ratio(scores) * seen
    else:
        values = _raw_ratios(scores, scores[seen > 0]) * seen
    values /= max(values.sum(), 1e-300)
    neighbours = np.lib.stride_tricks.sliding_window_view(np.pad(values, 1), (3, 3)).max(axis=(2, 3))
    places = np.flatnonzero((values >= neighbours) & (values > _PEAK / values.size))
    places = places[np.argsort(-values.flat[places], kind="stable")[:_MOST_PEAKS]]
    steps = boxes.sides(area) / values.shape
    centres = area[:, 0] + (np.transpose(np.unravel_index(places, values.shape)) + 0.5) * steps
    shares = values.flat[places]
    values.flat[places] = 0
    peaks = boxes.clipped(boxes.around(centres, np.maximum(steps, size)), scene.extent)
    return Response(values, seen, peaks, shares, scores.flat[places])


def _raw_ratios(scores: Floats, usual: Floats) -> Floats:
    """The likelihood ratio if a target raises its score by a few standard deviations of the background.

    Real maps have far more outliers than a normal background would, so past a point it grows only slowly.
    """
    if not len(usual) or usual.min() == usual.max():
        return np.zeros_like(scores)
    excess = (scores - np.median(usual)) / usual.std()
    ratios = np.exp(np.minimum(excess, _OUTLIER)[..., None] * _SHIFTS - _SHIFTS**2 / 2).mean(axis=-1)
    result: Floats = ratios * np.maximum(excess / _OUTLIER, 1) ** 2
    return result


def _pool(raster: Array, shape: Array) -> Floats:
    """The means of a raster over a coarser grid. An axis that is coarse enough is left as it is."""
    for axis in range(2):
        length = raster.shape[axis]
        starts = np.unique(np.arange(shape[axis]) * length // shape[axis])
        widths = np.expand_dims(np.diff(starts, append=length), 1 - axis)
        raster = np.add.reduceat(raster, starts, axis=axis, dtype=np.float64) / widths
    return raster


def integrate(raster: Array, area: Floats, edges: list[Floats]) -> Floats:
    """Share out the masses of a raster that covers `area` among the cells of a grid with these edges."""
    masses = _pool(raster, np.full(2, 4 * _MOST_BINS)) if raster.size > 16 * _MOST_BINS**2 else raster
    masses = masses * (raster.size / masses.size)
    for axis, lines in enumerate(edges):
        length = len(masses)
        totals = np.concatenate([np.zeros((1, masses.shape[1])), masses.cumsum(axis=0)])
        at = ((lines - area[axis, 0]) / (area[axis, 1] - area[axis, 0]) * length).clip(0, length)
        below = np.minimum(at.astype(int), length - 1)
        masses = np.diff(totals[below] + (at - below)[:, None] * masses[below], axis=0).T
    return np.maximum(masses, 0)
