"""A posterior over a scene, kept as a list of boxes that are split only where an observation cuts them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from narrows.engine import information
from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.player import Player
from narrows.engine.posterior import Posterior
from narrows.engine.protocols import Setup
from narrows.engine.question import Question
from narrows.engine.scene import candidates, measure, partition
from narrows.engine.scene.field import Field
from narrows.engine.scene.geometry import Geometry
from narrows.engine.scene.novelty import AskedRegions
from narrows.engine.scene.partition import Partition, Refinement

_EXACT_BOXES = 1024
"""Up to this many boxes the posterior is exact. Past it, negligible ones are joined and are no longer cut."""
_MOST_CUT = 8192
"""At most this many of the likeliest boxes are cut by one answer."""
_MOST_PENDING = 60
"""Each pending question takes one bit of an integer."""


class Distribution(NamedTuple):
    """Probabilities over a partition, with a last one for an absent target.

    `points` gives, for each candidate, the index of the box that is its point mass.
    """

    partition: Partition
    probabilities: Floats
    points: Ints

    def refined(self, finer: Refinement) -> "Distribution":
        points = np.searchsorted(finer.parents, self.points)
        return Distribution(finer.partition, finer.carry(self.probabilities), points)


class BoxPosterior(Posterior):
    """One hypothesis for each box of a partition, and a last one for an absent target.

    Within a box, the probability is spread in proportion to the `field`: the prior times any score maps.

    Args:
        log_present: The score maps' log-likelihood ratio for the target's being in the scene at all.
    """

    def __init__(self, scene: Geometry, setup: Setup, field: Field, log_present: float) -> None:
        with np.errstate(divide="ignore"):
            super().__init__(np.log([1 - setup.absent, setup.absent]) + np.array([log_present, 0]))
        self.scene, self.setup = scene, setup
        self.tolerance = np.array(scene.tolerance)
        self.partition = partition.whole(scene.extent, field)
        self.candidates = candidates.none(scene.dimensions)
        self.points: Ints = np.empty(0, dtype=np.int64)
        """For each candidate, the index of the box that is its point mass."""
        self.marked: list[Floats] = []
        """The places at which players have pointed."""
        self.rejected: Floats = np.empty((0, scene.dimensions, 2))
        """The boxes that have been ruled out."""
        self.asked = AskedRegions(scene.dimensions, setup.players.values())
        self._channels: dict[str, Floats] = {}
        self._join_at = _EXACT_BOXES

    @property
    def distribution(self) -> Distribution:
        return Distribution(self.partition, self.probabilities, self.points)

    def channel(self, player: Player) -> Floats:
        """P(answer | truth) far from any edge, as [(outside, inside), regime, answer]."""
        if player.name not in self._channels:
            self._channels[player.name] = player.response.graded(np.array([0.0, 1.0]))
        return self._channels[player.name]

    def mass(self, boxes: Floats) -> float:
        """The probability that the target is in a union of boxes."""
        finer, inside = partition.cut(self.partition, boxes)
        return float(finer.carry(self.probabilities)[:-1] @ inside)

    def quantile(self, axis: int, share: float) -> float:
        everything = np.arange(len(self.partition.base))
        return measure.quantile(
            self.partition, self.probabilities, everything, self.scene.extent, axis, share
        )

    # Splitting and joining boxes.

    def cut(self, region: Floats, spared: Flags | None = None) -> Floats:
        """Split the boxes along a region's edges, and return how much of each box is then inside it."""
        finer, inside = partition.cut(self.partition, region, spared)
        if len(inside) > len(self.partition.base):
            self.refine(finer)
        return inside

    def refine(self, finer: Refinement) -> None:
        self.partition = finer.partition
        self.split(finer.parents, finer.shares)
        if len(self.points):
            self.points = np.searchsorted(finer.parents, self.points)

    def not_worth_cutting(self) -> Flags | None:
        """The point masses and, once there are many boxes, those that are too unlikely to matter.

        The threshold is 1e-10 x (boxes / 1024)^4, which rises so as to hold their number near 10,000. The
        boxes below it hold at most 5% in all, unless more than `_MOST_CUT` would then be left to cut.
        """
        count = len(self.partition.base)
        spared = np.zeros(count, dtype=np.bool_)
        if count > _EXACT_BOXES:
            probabilities = self.probabilities[:-1]
            threshold = min(1e-10 * (count / _EXACT_BOXES) ** 4, 0.05 / count)
            if count > _MOST_CUT:
                threshold = max(threshold, np.partition(probabilities, -_MOST_CUT)[-_MOST_CUT])
            spared = probabilities < threshold
        elif not len(self.points):
            return None
        spared[self.points] = True
        return spared

    def join_negligible(self) -> None:
        """Join neighbouring boxes that are not worth cutting, whenever the number has grown by a quarter."""
        if len(self.partition.base) <= self._join_at or (joinable := self.not_worth_cutting()) is None:
            return
        joinable[self.points] = False
        joinable &= ~self.ruled_out[:-1]
        boxes, starts = partition.join(self.partition.boxes, joinable)
        self.merge(np.append(starts, len(joinable)))
        self.partition = self.partition._replace(
            boxes=boxes, base=np.add.reduceat(self.partition.base, starts)
        )
        self.points = np.searchsorted(starts, self.points)
        self._join_at = max(_EXACT_BOXES, len(boxes) * 5 // 4)

    # Looking ahead to the answers of pending questions.

    def parts(self, probabilities: Floats, pending: Sequence[Question]) -> tuple[Partition, Floats, Ints]:
        """A belief cut along the pending regions. Bit n of a box's group is set if it is in region n."""
        parts, groups = self.partition, np.zeros(len(self.partition.base), dtype=np.int64)
        for bit, question in enumerate(pending):
            finer, inside = partition.cut(parts, question.region.array)
            parts, probabilities = finer.partition, finer.carry(probabilities)
            groups = groups[finer.parents[:-1]] | (inside > 0.5) << bit
        return parts, probabilities, groups

    def futures(
        self, probabilities: Floats, pending: Sequence[Question], most: int = 8
    ) -> tuple[Partition, Floats, Floats]:
        """Up to `most` ways in which the pending questions may be answered.

        Returns a partition, the probability of each way, and the belief after each as [way, hypothesis].
        """
        if not pending:
            return self.partition, np.ones(1), probabilities[None]
        pending = pending[-_MOST_PENDING:]
        parts, probabilities, groups = self.parts(probabilities, pending)
        likelihoods = []
        for bit, question in enumerate(pending):
            player = self.setup.players[question.player]
            false_alarm, miss = self.regimes(player) @ player.response.errors()
            yes = np.where(np.append(groups >> bit & 1, 0), 1 - miss, false_alarm)
            likelihoods.append(np.stack([1 - yes, yes]))
        return parts, *information.futures(probabilities, likelihoods, most)
