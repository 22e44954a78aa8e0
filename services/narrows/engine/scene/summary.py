"""A scene's belief, summed up as an estimate."""

from typing import TYPE_CHECKING

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.belief import CREDIBLE, RUNNERS_UP
from narrows.engine.estimate import Estimate, Guess
from narrows.engine.scene import measure, partition
from narrows.engine.scene.partition import Partition
from narrows.engine.scene.peak import peak
from narrows.engine.scene.region import Box, as_box

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief

_DETAIL = 1 / 128
"""Under a raster, boxes with more probability than this are divided before their densities are compared."""


def leading(
    belief: "SceneBelief", parts: Partition, probabilities: Floats, least: float = 0.0
) -> tuple[Floats, float, int | None]:
    """The best point, its probability, and its candidate if it has one. Below `least`, it may give up.

    A candidate has its speck's probability and whatever else lies in its box, apart from other candidates.
    """
    if not len(belief.specks):
        return *peak(parts, probabilities, belief.tolerance, least), None
    specks = belief.specks if parts is belief.partition else np.flatnonzero(_is_speck(parts))
    others = probabilities.copy()
    others[specks] = 0
    point, probability = peak(parts, others, belief.tolerance, least)
    speck = specks[probabilities[specks].argmax()]
    centre = parts.boxes[speck, :, 0]
    candidate = int(np.abs(belief.candidates.specks[..., 0] - centre).sum(axis=1).argmin())
    box = belief.candidates.boxes[candidate][None]
    held = probabilities[speck] + measure.masses_in(parts, others[None], box, 0.0)[0, 0]
    return (centre.copy(), held, candidate) if held >= probability else (point, probability, None)


def _is_speck(parts: Partition) -> np.ndarray:
    return np.asarray((np.diff(parts.boxes)[..., 0] < parts.grain).all(axis=1))


def guesses(belief: "SceneBelief", count: int) -> list[tuple[Guess, Box | None]]:
    """The best guesses, each with its candidate's box, and each from what the earlier ones leave."""
    parts, probabilities = _detailed(belief)
    scene, found = belief.space, list[tuple[Guess, Box | None]]()
    while True:
        leads = [leading(belief, parts, probabilities)]
        if not found and parts is not belief.partition:  # Never worse than the guess that stopped the search.
            leads.append(leading(belief, belief.partition, belief.weights.probabilities))
        point, probability, candidate = max(leads, key=lambda lead: lead[1])
        if found and probability < 1e-200:
            return found
        point = point.clip(scene.extent[:, 0], scene.extent[:, 1])
        taken = scene.window(point) if candidate is None else belief.candidates.boxes[candidate]
        guess = Guess(tuple(point.tolist()), min(float(probability), 1.0))
        found.append((guess, None if candidate is None else as_box(taken)))
        if len(found) == count:
            return found[:1] + sorted(found[1:], key=lambda pair: -pair[0].probability)
        finer, inside = partition.cut(parts, taken[None])
        parts, probabilities = finer.partition, finer.carry(probabilities)
        if len(belief.specks):
            inside[_is_speck(parts) & (parts.boxes[..., 0] != point).any(axis=1)] = 0
        probabilities[:-1] *= 1 - inside


def estimate(belief: "SceneBelief") -> Estimate:
    (best, box), *others = guesses(belief, 1 + RUNNERS_UP)
    parts, probabilities = _detailed(belief)
    present = probabilities[:-1]
    order = np.argsort(_log_cells(belief, parts) - np.log2(np.maximum(present, 1e-300)), kind="stable")
    kept = np.sort(order[: np.searchsorted(present[order].cumsum(), CREDIBLE * present.sum()) + 1])
    boxes = parts.boxes[kept]
    if len(belief.specks):
        chosen = np.isin(belief.candidates.specks[:, 0, 0], boxes[_is_speck(parts)[kept], 0, 0])
        boxes = np.concatenate([belief.candidates.boxes[chosen], boxes[~_is_speck(parts)[kept]]])
    return Estimate(
        best=best.target,
        probability=best.probability,
        absent=belief.absent,
        runners_up=tuple(guess for guess, _ in others),
        credible=belief.space.region(partition.union(boxes)),
        entropy_bits=entropy_bits(belief),
        median=belief.median(),
        box=box,
        rests_on=belief.rests_on(),
    )


def entropy_bits(belief: "SceneBelief") -> float:
    """Over cells of twice the tolerance, with each candidate and "absent" as one cell, and at least zero."""
    parts, probabilities = _detailed(belief)
    cells = np.append(_log_cells(belief, parts), 0)
    return max(0.0, float(probabilities @ (cells - np.log2(np.maximum(probabilities, 1e-300)))))


def _log_cells(belief: "SceneBelief", parts: Partition) -> Floats:
    cell = np.minimum(2 * belief.tolerance, belief.space.sides)
    cells: Floats = np.log2(np.diff(parts.boxes)[..., 0] / cell).sum(axis=1)
    return np.where(_is_speck(parts), 0, cells) if len(belief.specks) else cells


def _detailed(belief: "SceneBelief") -> tuple[Partition, Floats]:
    parts, probabilities = belief.partition, belief.weights.probabilities
    while len(parts.field.sums) > 1:
        widths = np.diff(parts.boxes)[..., 0] / np.maximum(belief.tolerance, 4 * parts.grain)
        coarse = (probabilities[:-1] > _DETAIL) & (widths.max(axis=1) > 2)
        if not coarse.any():
            break
        finer = partition.divide(parts, widths.argmax(axis=1), 1 + coarse)
        parts, probabilities = finer.partition, finer.carry(probabilities)
    return parts, probabilities
