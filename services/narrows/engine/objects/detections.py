"""Turning detectors' boxes into candidates, so that several boxes on one thing are one candidate.

This is greedy non-maximum suppression, in the order of the looks and then of the scores. It works on all the
images at once, and gives the same candidates however the looks are split into batches.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.objects import boxes
from narrows.engine.objects.sites import CELL, DETECTED, NO_SCORE, OPEN, Sites

_SAME = 0.5
"""Two boxes are on one thing if their intersection over union reaches this."""
_MOSTLY = 0.6
"""One box lies mostly on another if they share this much of the smaller."""
_ROUGH_GROWTH = 6.0
"""A rough box joins no box whose area differs by more than this factor."""
_BLOCK = 200_000


class Found(NamedTuple):
    """Boxes from one look, with an entry in each array for each box."""

    image: Array
    box: Floats
    score: Floats
    sought: Flags
    rough: Flags
    source: Array


def merge(sites: Sites, looks: Sequence[Found]) -> Ints:
    """Add the boxes of these looks to the table, and give the candidate that each box is on."""
    found = Found(*map(np.concatenate, zip(*looks, strict=True)))
    if not len(found.image):
        return np.empty(0, np.int64)
    order = np.lexsort((-found.score, np.repeat(np.arange(len(looks)), [len(look.image) for look in looks])))
    found = Found._make(column[order] for column in found)
    old = np.sort(np.concatenate([sites.within(image) for image in np.unique(found.image).tolist()]))
    old = old[sites.kind[old] != CELL]
    outlines = np.concatenate([sites.first_box[old], found.box.astype(np.float32)]).astype(np.float64)
    rough = np.concatenate([sites.rough[old], found.rough])
    later, earlier, same = _overlapping(
        np.concatenate([sites.image[old], found.image]), outlines, rough, len(old)
    )
    leader = _suppress(len(outlines), later[same], earlier[same])
    new = np.flatnonzero(leader == np.arange(len(leader)))[len(old) :] - len(old)
    rows = np.empty(len(leader), np.int64)
    rows[: len(old)] = old
    rows[new + len(old)] = sites.add(found.image[new], found.box[new], DETECTED, rough=found.rough[new])
    rows = rows[leader]
    joined = rows[len(old) :]
    _take_scores(sites, joined, found)
    _take_outlines(sites, joined, found)
    on_another = (
        (leader[later] == later) & (leader[earlier] == earlier) & (sites.score[rows[earlier]] > NO_SCORE)
    )
    sites.overlaps[rows[later[on_another]]] = True
    sites.changed.append(old)
    return joined[np.argsort(order)]


def _overlapping(images: Array, outlines: Floats, rough: Flags, known: int) -> tuple[Ints, Ints, Flags]:
    """The pairs (later, earlier) in which one box lies mostly on the other, and whether they are one thing.

    In such a pair one box spans the other's centre. So with the boxes sorted by image and centre, each needs
    to be compared only with a run of its neighbours. Pairs among the first `known` boxes are left out.
    """
    across = outlines[:, 0] - outlines[:, 0].min()
    across = across / (2 * across.max() + 1e-300) + images[:, None]
    order = np.argsort(across.sum(axis=1), kind="stable")
    middles, sizes = across.sum(axis=1)[order] / 2, boxes.areas(outlines)
    firsts = np.searchsorted(middles, across[order, 0])
    counts = np.searchsorted(middles, across[order, 1], "right") - firsts
    totals = counts.cumsum()
    edges = np.unique([0, *np.searchsorted(totals, np.arange(_BLOCK, totals[-1], _BLOCK)), len(order)])
    pairs = []
    for start, end in pairwise(edges):
        run = counts[start:end]
        one = np.repeat(order[start:end], run)
        other = order[np.arange(run.sum()) + np.repeat(firsts[start:end] - run.cumsum() + run, run)]
        keep = (one != other) & (np.maximum(one, other) >= known)
        later, earlier = np.maximum(one, other)[keep], np.minimum(one, other)[keep]
        shared = boxes.shared_areas(outlines[later], outlines[earlier])
        smaller, larger = np.minimum(sizes[later], sizes[earlier]), np.maximum(sizes[later], sizes[earlier])
        same = shared >= _SAME * (smaller + larger - shared)
        same |= (rough[later] | rough[earlier]) & (larger <= _ROUGH_GROWTH * smaller)
        keep = shared >= _MOSTLY * smaller
        pairs.append((later[keep], earlier[keep], same[keep]))
    later, earlier, same = map(np.concatenate, zip(*pairs, strict=True))
    return later, earlier, same


def _suppress(count: int, later: Ints, earlier: Ints) -> Ints:
    """For each box, the first surviving box that it matches, or itself if it survives."""
    own = np.arange(count)
    survives = np.ones(count, bool)
    while True:
        leader, active = own.copy(), survives[earlier]
        np.minimum.at(leader, later[active], earlier[active])
        if np.array_equal(survives, leader == own):
            return leader
        survives = leader == own


def _take_scores(sites: Sites, rows: Ints, found: Found) -> None:
    """A candidate keeps the best score of the first detector that took it for the sought class."""
    unscored = np.flatnonzero(found.sought & (sites.score[rows] == NO_SCORE))[::-1]
    sites.source[rows[unscored]] = found.source[unscored]
    own = found.sought & (sites.source[rows] == found.source)
    np.maximum.at(sites.score, rows[own], found.score[own].astype(np.float32))
    np.maximum.at(sites.other_score, rows[~found.sought], found.score[~found.sought].astype(np.float32))


def _take_outlines(sites: Sites, rows: Ints, found: Found) -> None:
    """A rough box grows to hold the later boxes that are on the same thing."""
    growing = sites.rough[rows] & ~sites.marked[rows] & (sites.status[rows] == OPEN)
    np.minimum.at(sites.box[..., 0], rows[growing], found.box[growing, :, 0])
    np.maximum.at(sites.box[..., 1], rows[growing], found.box[growing, :, 1])
