"""The posterior over the sites of a scene that holds at most one target.

Site i has the prior weight w_i. Its looks have the likelihood T_i if it holds the target, and O_i if it holds
background or a look-alike. So the target is at i with a probability proportional to w_i T_i / O_i. This is
summed over the regimes of care and of how often false boxes fool people.
"""

from typing import NamedTuple

import numpy as np
from propcache import cached_property

from narrows.engine.arrays import Floats, Ints
from narrows.engine.objects import boxes, perception
from narrows.engine.objects.single.review import SceneReview
from narrows.engine.objects.sites import ACCEPTED, CELL, DETECTED, REJECTED

_LEVELS = perception.target_levels(perception.HARD_IN_A_SCENE)
_OPINIONS = 2
"""A search does not wait for more people than this to look at one place."""
_WINDOW = 0.6
"""A target that nobody has outlined is located when its centre is in a square of this many target sizes."""
_ANCHORS = 12


class Place(NamedTuple):
    """A possible result. `row` is its candidate, if it has one, and `rows` are the sites that it spans."""

    row: int | None
    box: Floats
    probability: float
    rows: Ints


class ScenePosterior:
    """The probability of each site, and what further looks at it are worth.

    Attributes:
        levels: [site, level]. The probability that the target is there and has that salience.
        masses: The same, summed over the levels.
        look_alikes: [site, level]. The probability of that salience, if the target is not there.
        absent: That the target is not in the scene. `unfooled` is the part in which nobody saw anything.
        care: The posterior over the regimes of care.
    """

    def __init__(self, review: SceneReview, absent: float) -> None:
        self.review, sites = review, review.sites
        sites.changed.clear()
        weights, likelihoods = review.weights(), perception.level_likelihoods(sites.log_ratios)
        absent *= review.may_be_absent
        if (sites.status == ACCEPTED).any():
            weights, absent = 1.0 * (sites.status == ACCEPTED), 0.0
        shift = max(0.0, float(sites.direct[weights > 0].max(initial=0)))
        targets = (
            likelihoods
            * _LEVELS
            * (weights[:, None] * np.exp(np.minimum(sites.direct - shift, 0)))[..., None]
        )

        # O_i, as [site, care, rate of fooling]. A yes in words is not tied to one site, so the look-alikes
        # that could explain it are counted only as a way for the target to be absent.
        detected = ((sites.kind == DETECTED) & (sites.source >= 0))[:, None, None]
        on_ground = weights[:, None, None] * perception.GROUND_LOOK_ALIKES
        mixes = np.where(detected, perception.FALSE_BOX_LEVELS, on_ground)
        others = 1 + (likelihoods - 1) @ mixes.transpose(0, 2, 1)
        loose = (~sites.marked)[:, None, None]
        others[sites.status == REJECTED] = 1
        excess = (np.maximum(others - 1, 0) * loose).sum(axis=0)
        others = np.where(loose, np.minimum(others, 1), others)

        log_regimes = np.log(others).sum(axis=0) + review.log_care[:, None]
        regimes = np.exp(log_regimes - log_regimes.max()) * np.outer(
            perception.CARE_PRIOR, perception.FOOLING_PRIOR
        )
        joint = (1 - absent) * targets * (regimes / others).sum(axis=2)[..., None]
        nothing = absent * np.exp(-shift) * regimes
        by_care = joint.sum(axis=(0, 2)) + (nothing * (1 + excess)).sum(axis=1)
        total = float(by_care.sum())
        self.impossible = not total > 0
        total = total or 1.0
        self.levels: Floats = joint.sum(axis=1) / total
        self.masses: Floats = self.levels.sum(axis=1)
        self.absent = 1.0 if self.impossible else float((nothing * (1 + excess)).sum()) / total
        self.unfooled = float(nothing.sum()) / total
        self.care: Floats = perception.CARE_PRIOR if self.impossible else by_care / total
        rates = regimes.sum(axis=0) / regimes.sum()
        self.look_alikes: Floats = likelihoods[:, 1] * (rates @ (mixes / others[:, 1, :, None]))

    def values(self, log_ratios: Floats) -> Floats:
        """What a close look at each site is worth, from a person whose looks so far have these log ratios.

        It is the chance of finding the target there. For a site that is marked already, it is how far the
        look is expected to move its probability.
        """
        sites, perceives = self.review.sites, perception.perceives(log_ratios)
        finds = (self.levels * perceives).sum(axis=1)
        fooled = (self.look_alikes * perceives).sum(axis=1)
        result: Floats = np.where(
            sites.marked, 2 * (1 - self.masses) * np.maximum(finds - self.masses * fooled, 0), finds
        )
        return result

    @cached_property
    def newcomers(self) -> Ints:
        """For each site, how many more people are to look at it before the team has done all it can."""
        opinions = min(self.review.people, _OPINIONS)
        result: Ints = np.maximum(opinions - (self.review.sites.lookers >= 0).sum(axis=1), 0)
        return result

    @cached_property
    def resolvable(self) -> Floats:
        """For each site, the probability that further looks by this team could still settle."""
        sites, newcomers = self.review.sites, self.newcomers
        blind = 1 - perception.perceives(sites.log_ratios[..., 1]) * (sites.lookers >= 0)[..., None]
        hidden = blind.prod(axis=1) * (1 - perception.SALIENCE) ** newcomers[:, None]
        if self.review.heard_a_sensor or not self.review.people:
            return np.where(sites.marked, 2 * self.masses * (1 - self.masses), self.masses)
        resolvable: Floats = (self.levels * (1 - hidden)).sum(axis=1)
        if sites.marked.any():
            again = [
                self.values(sites.log_ratios[:, place, 1]) * (people >= 0)
                for place, people in enumerate(sites.lookers.T)
            ]
            afresh = self.values(np.zeros(sites.count)) * (newcomers > 0)
            resolvable = np.where(sites.marked, np.max([*again, afresh], axis=0), resolvable)
        return resolvable

    @cached_property
    def places(self) -> list[Place]:
        """The likeliest results, best first. No two share a site."""
        review, sites = self.review, self.review.sites
        cells = np.flatnonzero((sites.kind == CELL) & (self.masses > 1e-9))
        outlines, masses = sites.box[cells], self.masses[cells]
        areas, window = boxes.areas(outlines), _WINDOW * review.size
        found = []
        things = np.flatnonzero((sites.kind != CELL) & (self.masses > 0))
        for row in things[np.argsort(-self.masses[things], kind="stable")[:_ANCHORS]].tolist():
            inside = boxes.shared_areas(outlines, sites.box[row]) / areas
            probability = float(self.masses[row] + masses @ inside)
            found.append(Place(row, sites.box[row], probability, np.append(cells[inside > 0.5], row)))
        if len(cells):
            centre = boxes.centres(outlines[(masses / areas).argmax()])
            for reach in (2 * window, 1.5 * window, window):
                held = masses * boxes.shared_areas(outlines, boxes.around(centre, reach)) / areas
                if (boxes.sides(outlines[held > 0]) < reach).all():
                    centre = held @ boxes.centres(outlines) / held.sum()
            if review.is_rejected(centre[None])[
                0
            ]:  # A coarse cell keeps its mass, so name another point in it.
                points = boxes.centres(boxes.grid(outlines[(masses / areas).argmax()], (16, 16)))
                centre = points[review.is_rejected(points).argmin()]
            inside = boxes.shared_areas(outlines, boxes.around(centre, window)) / areas
            found.append(
                Place(None, boxes.around(centre, review.size), float(masses @ inside), cells[inside > 0.5])
            )
        kept: list[Place] = []
        for place in sorted(found, key=lambda place: -place.probability):
            if not any(np.intersect1d(place.rows, better.rows).size for better in kept):
                kept.append(place)
            elif place.row is not None:
                kept.append(place._replace(probability=float(self.masses[place.row]), rows=place.rows[-1:]))
        nowhere = Place(None, boxes.around(boxes.centres(review.scene.extent), review.size), 0.0, cells)
        return sorted(kept, key=lambda place: -place.probability) or [nowhere]
