"""How far a cut across the scene is expected to lower the posterior variance.

By the law of total variance that is the variance of the posterior mean: the sum over answers a of
P(a) |E[x | a] - E[x]|^2. The belief is taken as point masses at the centres of finely divided boxes.
"""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.region import Region
from narrows.engine.scene import partition
from narrows.engine.scene.boxes import BoxPosterior

_PIECES = 48
_SHARES = np.linspace(0, 1, 13)[1:-1]


def cuts(posterior: BoxPosterior, player: Player, pending: Sequence[Question]) -> list[tuple[Region, float]]:
    """Regions that end at a cut, best first, each with the expected fall in variance."""
    scene, found = posterior.scene, list[tuple[Region, float]]()
    view = scene.view(player.coverage)
    parts, chances, beliefs = posterior.futures(posterior.probabilities, pending)
    if player.coverage is not None:
        finer = partition.cut(parts, view[None])[0]
        parts, beliefs = finer.partition, finer.carry(beliefs)
    regimes = posterior.regimes(player)
    for axis in range(scene.dimensions):
        widths = np.diff(parts.boxes[:, axis])[:, 0] / scene.sides[axis]
        pieces = np.ceil(_PIECES * np.maximum((chances @ beliefs)[:-1], widths / len(view) ** 2))
        finer = partition.divide(parts, np.full(len(pieces), axis), pieces.astype(np.int64))
        boxes, masses = finer.partition.boxes, finer.carry(beliefs)[:, :-1]
        masses /= masses.sum(axis=1, keepdims=True)
        centres = boxes.mean(axis=2)
        edges = _edges(boxes[:, axis, 1], centres[:, axis], chances @ masses)
        edges = edges[(view[axis, 0] < edges) & (edges < view[axis, 1])]
        if not len(edges):
            continue
        offsets = centres[:, axis] - edges[:, None]
        inside = (offsets < 0) & ((view[:, 0] <= centres) & (centres <= view[:, 1])).all(axis=1)
        if player.response.uses_distance:
            table = player.response.graded(inside.ravel().astype(np.float64), np.abs(offsets).ravel())
            said = np.einsum("k,cka->ac", regimes, table).reshape(-1, *inside.shape)
        else:
            said = (regimes @ posterior.channel(player)).T.take(inside, axis=1)
        falls = sum(
            chance * _falls(said, mass, centres) for chance, mass in zip(chances, masses, strict=True)
        )
        regions = np.repeat(view[None, None], len(edges), axis=0)
        regions[:, 0, axis, 1] = edges
        found += zip(map(scene.region, regions), np.asarray(falls).tolist(), strict=True)
    return sorted(found, key=lambda offer: -offer[1])


def _edges(ends: Floats, centres: Floats, masses: Floats) -> Floats:
    """Cuts spread evenly through the mass, and through the variance, which the tails may hold most of."""
    order = np.argsort(ends)
    spread = masses * np.square(centres - masses @ centres)
    totals = (weights[order].cumsum() for weights in (masses, spread))
    places = np.concatenate([total.searchsorted(_SHARES * total[-1]) for total in totals])
    return np.unique(ends[order[places]])


def _falls(said: Floats, masses: Floats, centres: Floats) -> Floats:
    """For each cut, from the [answer, cut, point] likelihood."""
    shifts = said @ (masses[:, None] * (centres - masses @ centres))
    result: Floats = (np.square(shifts).sum(axis=2) / np.maximum(said @ masses, 1e-300)).sum(axis=0)
    return result
