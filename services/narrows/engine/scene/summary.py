"""A scene's posterior, summed up as an estimate."""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.estimate import CREDIBLE, RUNNERS_UP, Estimate, Guess
from narrows.engine.region import Box, Point, as_box
from narrows.engine.scene import measure, partition
from narrows.engine.scene.boxes import BoxPosterior, Distribution
from narrows.engine.scene.candidates import holding
from narrows.engine.scene.peak import densest_point, peak

_DETAIL = 1 / 128
"""Under a raster, boxes with more probability than this are divided before their densities are compared."""


class Place(NamedTuple):
    """A point, the probability that the target is there, and the index of its candidate if it is one."""

    point: Floats
    probability: float
    candidate: int | None = None


def best_place(posterior: BoxPosterior, belief: Distribution, least: float = 0.0) -> Place:
    """The likeliest candidate or point. If its probability is below `least`, it may be given as zero.

    A candidate has its own probability, and whatever else lies in its box apart from other candidates.
    """
    parts, probabilities, points = belief
    if not len(points):
        return _best_point(posterior, belief, least)
    background = probabilities.copy()
    background[points] = 0
    elsewhere = _best_point(posterior, belief._replace(probabilities=background), least)
    candidate = int(probabilities[points].argmax())
    own, box = probabilities[points[candidate]], posterior.candidates.boxes[candidate]
    held = own + measure.masses_in(parts, background[None], box[None], 0.0)[0, 0]
    if own > 0 and held >= elsewhere.probability:
        return Place(posterior.candidates.centres[candidate].copy(), held, candidate)
    return elsewhere


def _best_point(posterior: BoxPosterior, belief: Distribution, least: float) -> Place:
    parts, probabilities, _ = belief
    point, probability = peak(parts, probabilities, posterior.tolerance, least)
    if len(posterior.rejected) and holding(posterior.rejected, point).any():
        # The probability around a rejected place can have its centre inside that place.
        point = densest_point(parts, probabilities, posterior.tolerance)
        window = posterior.scene.window(point)[None]
        probability = measure.masses_in(parts, probabilities[None], window, 0.0)[0, 0]
    return Place(point, probability)


def guesses(posterior: BoxPosterior, count: int) -> list[tuple[Guess, Box | None]]:
    """The best guesses, each with its candidate's box, and each chosen from what the earlier ones leave."""
    belief, scene = _detailed(posterior), posterior.scene
    found: list[tuple[Guess, Box | None]] = []
    while True:
        places = [best_place(posterior, belief)]
        if not found and belief.partition is not posterior.partition:
            places.append(best_place(posterior, posterior.distribution))  # It may have stopped the search.
        point, probability, candidate = max(places, key=lambda place: place.probability)
        if found and probability < 1e-200:
            break
        point = point.clip(scene.extent[:, 0], scene.extent[:, 1])
        taken = scene.window(point) if candidate is None else posterior.candidates.boxes[candidate]
        guess = Guess(tuple(point.tolist()), min(float(probability), 1.0))
        found.append((guess, None if candidate is None else as_box(taken)))
        if len(found) == count:
            break
        finer, inside = partition.cut(belief.partition, taken[None])
        belief = belief.refined(finer)
        inside[belief.points] = np.arange(len(belief.points)) == candidate
        belief.probabilities[:-1] *= 1 - inside
    return found[:1] + sorted(found[1:], key=lambda pair: -pair[0].probability)


def estimate(posterior: BoxPosterior) -> Estimate:
    (best, box), *others = guesses(posterior, 1 + RUNNERS_UP)
    return Estimate(
        best=best.target,
        probability=best.probability,
        absent=posterior.probabilities.item(-1),
        runners_up=tuple(guess for guess, _ in others),
        credible=posterior.scene.region(_credible(posterior)),
        entropy_bits=entropy_bits(posterior),
        median=median(posterior),
        box=box,
    )


def median(posterior: BoxPosterior) -> Point:
    return tuple(posterior.quantile(axis, 0.5) for axis in range(posterior.scene.dimensions))


def _credible(posterior: BoxPosterior) -> Floats:
    """The densest boxes that hold 95% of the belief in a present target, with each candidate's whole box."""
    belief = _detailed(posterior)
    present = belief.probabilities[:-1]
    with np.errstate(divide="ignore"):
        order = np.argsort(_log_cells(posterior, belief) - np.log2(present), kind="stable")
    kept = np.zeros(len(present), dtype=np.bool_)
    kept[order[: np.searchsorted(present[order].cumsum(), CREDIBLE * present.sum()) + 1]] = True
    listed = posterior.candidates.boxes[kept[belief.points]]
    kept[belief.points] = False
    return partition.union(np.concatenate([listed, belief.partition.boxes[kept]]))


def entropy_bits(posterior: BoxPosterior) -> float:
    """Over cells of twice the tolerance, with each candidate and "absent" as one cell, and at least zero."""
    belief = _detailed(posterior)
    cells, probabilities = np.append(_log_cells(posterior, belief), 0), belief.probabilities
    return max(0.0, float(probabilities @ (cells - np.log2(np.maximum(probabilities, 1e-300)))))


def _log_cells(posterior: BoxPosterior, belief: Distribution) -> Floats:
    """The base-2 logarithm of the number of cells in each box."""
    cell = np.minimum(2 * posterior.tolerance, posterior.scene.sides)
    cells: Floats = np.log2(np.diff(belief.partition.boxes)[..., 0] / cell).sum(axis=1)
    cells[belief.points] = 0
    return cells


def _detailed(posterior: BoxPosterior) -> Distribution:
    """The posterior, with its heavy boxes divided so that a raster's peaks show."""
    belief = posterior.distribution
    while len(belief.partition.field.sums) > 1:
        parts = belief.partition
        widths = np.diff(parts.boxes)[..., 0] / np.maximum(posterior.tolerance, 4 * parts.grain)
        coarse = (belief.probabilities[:-1] > _DETAIL) & (widths.max(axis=1) > 2)
        if not coarse.any():
            break
        belief = belief.refined(partition.divide(parts, widths.argmax(axis=1), 1 + coarse))
    return belief
