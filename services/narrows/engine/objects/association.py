"""Deciding which candidate each mark is on, or that it is on something new.

A mark lands near a thing's centre, or now and then anywhere on it. Each pairing is scored by that density
times how plausible the candidate is, and the best pairings are taken first, one mark to a candidate.
"""

import numpy as np

from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.objects import boxes
from narrows.engine.objects.sites import REJECTED, Sites

NEW = -1

_NEW_DENSITY = 0.02
"""The score that a pairing must beat, for each squared target size."""
_AIM, _AIM_BY_SIDE = 0.11, 0.12
"""The spread of a mark about the centre, in target sizes and as a share of the box's side."""
_OFF_CENTRE = 0.3
_OUTSIDE = 0.15
"""How much less plausible a box is when the mark is outside it."""
_ROUGH_SPREAD = 0.5
_MARKED, _SETTLED, _WEAKEST = 4.0, 0.06, 0.25
"""How plausible a candidate is if it was marked before, if it was to be passed over, and at least."""
_SIZE_SPREAD = 0.5
"""The spread of the log of a drawn box's side about that of the candidate."""


def associate(
    sites: Sites, rows: Ints, settled: Flags, points: Floats, outlines: list[Floats | None], size: float
) -> Ints:
    """For each mark, the row of the candidate that it is on, or `NEW`.

    Args:
        rows: The candidates to consider.
        settled: For each of them, whether the player was told to pass over it.
        outlines: For each mark, the box that was drawn with it, if any.
    """
    chosen = np.full(len(points), NEW)
    if not len(rows):
        return chosen
    scores = _densities(sites, rows, points, size) * _plausibility(sites, rows, settled)
    for mark, outline in enumerate(outlines):
        if outline is not None:
            misfit = np.log(boxes.areas(outline) / boxes.areas(sites.box[rows])) / 2 / _SIZE_SPREAD
            overlap = boxes.shared_areas(outline, sites.box[rows]) / boxes.areas(outline)
            fit = np.exp(-(misfit**2) / 2) * (1 + 4 * overlap)
            scores[mark] *= np.where(sites.rough[rows], 1.0, fit)
    for _ in points:
        mark, place = divmod(int(scores.argmax()), len(rows))
        if scores[mark, place] < _NEW_DENSITY:
            break
        chosen[mark] = rows[place]
        scores[mark] = scores[:, place] = 0
    return chosen


def _densities(sites: Sites, rows: Ints, points: Floats, size: float) -> Floats:
    """[mark, candidate]. A large box is not penalised for the spread of marks about its centre."""
    outlines = sites.box[rows]
    sides = boxes.sides(outlines) / size
    offsets = np.square((points[:, None] - boxes.centres(outlines)) / size)
    variances = _AIM**2 + np.square(_AIM_BY_SIDE * sides)
    area = sides.prod(axis=1)
    central = np.exp(-(offsets / variances).sum(axis=2) / 2) / (2 * np.pi * np.sqrt(variances.prod(axis=1)))
    central *= (1 - _OFF_CENTRE) * np.maximum(area, 1)
    exact = np.where(boxes.hold(outlines, points[:, None]), central + _OFF_CENTRE / area, _OUTSIDE * central)
    nearby = np.exp(-offsets.sum(axis=2) / (2 * _ROUGH_SPREAD**2)) / (2 * np.pi * _ROUGH_SPREAD**2)
    result: Floats = np.where(sites.rough[rows], central, exact)
    result += _OFF_CENTRE * nearby * (sites.rough[rows] | sites.marked[rows])
    return result


def _plausibility(sites: Sites, rows: Ints, settled: Flags) -> Floats:
    by_score = _WEAKEST + (1 - _WEAKEST) * sites.score[rows].clip(0, 1)
    expected = sites.marked[rows] | (sites.status[rows] == REJECTED)
    return np.where(settled, _SETTLED, np.where(expected, _MARKED, by_score))
