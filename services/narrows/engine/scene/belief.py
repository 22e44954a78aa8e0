"""The posterior over a scene."""

import math
from collections.abc import Sequence

import numpy as np

from narrows.engine import information
from narrows.engine.arrays import Array, Flags, Floats, Ints, kernel
from narrows.engine.belief import Belief
from narrows.engine.estimate import Estimate, Guess
from narrows.engine.evidence import Click, Detections, ScoreMap
from narrows.engine.models import Learned
from narrows.engine.player import Player
from narrows.engine.question import Answer, Question
from narrows.engine.scene import candidates, distance, measure, partition, score_maps, summary
from narrows.engine.scene.novelty import Seen
from narrows.engine.scene.partition import Partition, Refinement
from narrows.engine.scene.proposals import Proposer
from narrows.engine.scene.region import Region
from narrows.engine.scene.space import Scene
from narrows.engine.state import State
from narrows.engine.weights import RULED_OUT, Weights

_EXACT_BOXES = 1024
"""Up to this many boxes, the belief is exact. Past it, negligible ones are joined and are no longer cut."""
_FUTURES, _EXACT_FUTURES = 8, 512
_CLICK_RINGS = (1.0, 2.0, 3.0, 4.5)
"""A click's bell is drawn as nested boxes, with these half-widths in standard deviations."""


class SceneBelief(Belief[Scene]):
    """One hypothesis for each box of a partition, and one for "absent"."""

    def __init__(self, scene: Scene, state: State) -> None:
        super().__init__(state)
        self.space = scene
        self.tolerance = np.array(scene.tolerance)
        self._channels: dict[str, Floats] = {}
        self._proposers: dict[str, Proposer] = {}
        self._join_at = _EXACT_BOXES
        players = [seat.player for seat in state.seats.values() if not seat.retracted]
        people = {p.name: p.model for p in players if isinstance(p.model, Learned) and not p.fresh}
        self.seen = Seen(scene.dimensions, people)
        evidence = list(state.evidence.values())
        maps = [look for look in evidence if isinstance(look, ScoreMap)]
        field, present = score_maps.fused(scene, maps, {player.name for player in players if player.fresh})
        self._field_bytes = field.sums.nbytes if maps else 0  # The prior's own field is the scene's.
        self.partition = partition.whole(scene.extent, field)
        absent = state.settings.absent
        log_prior = np.array([math.log(present * (1 - absent)), math.log(absent) if absent else -np.inf])
        self.weights = Weights(
            log_prior, _doubts(scene, [p for p in players if p.name in people and p.max_questions != 0])
        )
        self.specks: Ints = np.empty(0, dtype=np.int64)
        """Which box of the partition is each candidate's speck."""
        self._detect([look for look in evidence if isinstance(look, Detections)])
        latest = {look.player or look.look: look for look in evidence if isinstance(look, Click)}
        self.clicks = list(latest.values())
        for click in self.clicks:
            self._click(click)
        for point in state.rejected:
            inside = self._cut(self.surroundings(np.array(point))[None])
            self.weights.scale(np.append(inside * RULED_OUT, 0))

    # Evidence.

    def _detect(self, looks: Sequence[Detections]) -> None:
        self.candidates = candidates.gather(self.space, self.partition, looks)
        if not looks:
            return
        log_present = self.weights.log_prior[0]
        areas = np.array([candidates.area_of(self.space, look) for look in looks])
        for area in areas:
            self._cut(area[None])
        if len(self.candidates.specks):
            self._cut(self.candidates.specks[np.argsort(-self.candidates.masses, kind="stable")])
        boxes = self.partition.boxes
        missed = np.ones(len(boxes))
        for area, look in zip(areas, looks, strict=True):
            seen = ((area[:, 0] <= boxes[..., 0]) & (boxes[..., 1] <= area[:, 1])).all(axis=1)
            missed[seen] = np.minimum(missed[seen], 1 - look.recall)
        self.weights.log_prior[:-1] += np.log(missed)
        corners = {corner.tobytes(): i for i, corner in enumerate(boxes[..., 0].copy())}
        found = np.array(
            [corners.get(speck[:, 0].tobytes(), -1) for speck in self.candidates.specks], np.int64
        )
        possible = (found >= 0) & (self.partition.base[found] > 0)  # Not where the prior is zero.
        self.candidates = candidates.Candidates(*(part[possible] for part in self.candidates))
        self.specks = found[possible]
        self.weights.log_prior[self.specks] = log_present + np.log(self.candidates.masses)

    def _click(self, click: Click) -> None:
        """A mistaken click falls like the prior; a true one, on the target's candidate or near it."""
        point = np.array(click.point)
        if (candidate := self.candidates.at(point)) is not None:
            aim = np.zeros(len(self.partition.base))
            aim[self.specks[candidate]] = 1
        else:
            spread = (
                self.tolerance / 3 if click.spread is None else self.space.per_axis("spread", click.spread)
            )
            for ring in _CLICK_RINGS:
                self._cut((point[:, None] + np.outer(spread, (-ring, ring)))[None])
            rings = np.array([0.0, *_CLICK_RINGS])
            held = np.diff([math.erf(ring / math.sqrt(2)) ** len(point) for ring in rings])
            heights = np.append(held / np.diff(rings ** len(point)), 0)
            reach = (np.abs(self.partition.boxes.mean(axis=2) - point) / spread).max(axis=1)
            aim = heights[np.searchsorted(_CLICK_RINGS, reach)]
        prior = np.exp(self.weights.log_prior[:-1] - self.weights.log_prior[:-1].max())
        expected = max(aim @ prior / prior.sum(), 1e-200)
        seat = self.state.seats.get(click.player or "")
        ratio = 1 + (1 - click.mistaken) / click.mistaken * aim / expected
        self.weights.scale(np.append(np.log(ratio), 0), seat.player if seat else None)

    def surroundings(self, point: Floats) -> Floats:
        """What counts as the same place as a point: its candidate, or else all within the tolerance."""
        candidate = self.candidates.at(point)
        return self.space.window(point) if candidate is None else self.candidates.boxes[candidate]

    # Answers.

    def update(self, answer: Answer) -> None:
        question = answer.question
        player, region = self.state.seats[question.player].player, question.region.array
        said = question.options.index(answer.value)
        inside = self._cut(region, self._negligible())
        smooth = player.response.uses_distance
        table = (self._smooth(player, region, inside) if smooth else self.channel(player))[:, :, said]
        if player.clear_area:
            clear = min(1.0, player.clear_area / np.diff(region).prod(axis=1).sum())
            table = clear * table + (1 - clear) * self.channel(player)[:, :, said].mean(axis=0)
        if player.name in self.seen.people:
            table = table ** self.seen.add(player.name, region)
        if table.shape[1] > 1:
            table = table.astype(np.float32)
        self.weights.hear(player, table.T.copy() if smooth else _mix(table, inside))
        if len(self.partition.base) > self._join_at:
            self._join()

    def channel(self, player: Player) -> Floats:
        """[(outside, inside), regime, answer], far from any edge."""
        if player.name not in self._channels:
            self._channels[player.name] = player.response.graded(np.array([0.0, 1.0]))
        return self._channels[player.name]

    def _smooth(self, player: Player, region: Floats, inside: Floats) -> Floats:
        edge = distance.Edge(self.space.extent, region)
        while True:
            samples = edge.sample(player.response, self.partition.boxes, inside)
            axes, pieces = distance.divisions(self.partition, self.weights.probabilities, samples)
            if pieces.max() == 1:
                return np.concatenate([distance.average(samples), self.channel(player)[:1]])
            finer = partition.divide(self.partition, axes, pieces)
            self._refine(finer)
            inside = inside[finer.parents[:-1]]

    def _cut(self, region: Floats, spared: Flags | None = None) -> Floats:
        finer, inside = partition.cut(self.partition, region, spared)
        if len(inside) > len(self.partition.base):
            self._refine(finer)
        return inside

    def _refine(self, finer: Refinement) -> None:
        self.partition = finer.partition
        self.weights.split(finer.parents, finer.shares)
        if len(self.specks):
            self.specks = np.searchsorted(finer.parents, self.specks)

    def _negligible(self) -> Flags | None:
        """Boxes below 1e-10 x (boxes / 1024)^4, a bar that rises so as to hold their number near 10,000."""
        crowding = len(self.partition.base) / _EXACT_BOXES
        if crowding <= 1 and not len(self.specks):
            return None
        bar = 1e-10 * crowding**4 if crowding > 1 else 0.0
        spared = self.weights.probabilities[:-1] < min(bar, 0.05 / len(self.partition.base))
        spared[self.specks] = True
        return spared

    def _join(self) -> None:
        joinable = self._negligible()
        assert joinable is not None
        joinable[self.specks] = False
        boxes, starts = partition.join(self.partition.boxes, joinable)
        self.weights.merge(np.append(starts, len(joinable)))
        self.partition = self.partition._replace(
            boxes=boxes, base=np.add.reduceat(self.partition.base, starts)
        )
        self.specks = np.searchsorted(starts, self.specks)
        self._join_at = max(_EXACT_BOXES, len(boxes) * 5 // 4)

    # What it believes.

    @property
    def absent(self) -> float:
        return float(self.weights.probabilities[-1]) if self.state.settings.absent else 0.0

    @property
    def nbytes(self) -> int:
        return self.weights.nbytes + self.partition.boxes.nbytes + self._field_bytes

    def sure(self, confidence: float) -> bool:
        return summary.leading(self, self.partition, self.weights.probabilities, confidence)[1] >= confidence

    def best(self) -> Guess:
        return summary.guesses(self, 1)[0][0]

    def entropy_bits(self) -> float:
        return summary.entropy_bits(self)

    def estimate(self) -> Estimate:
        return summary.estimate(self)

    def mass(self, boxes: Floats) -> float:
        """The probability that the target is in a union of boxes."""
        finer, inside = partition.cut(self.partition, boxes)
        return float(finer.carry(self.weights.probabilities)[:-1] @ inside)

    def quantile(self, axis: int, share: float) -> float:
        """The coordinate below which the target lies with this probability, if it is present."""
        everything = np.arange(len(self.partition.base))
        return measure.quantile(
            self.partition, self.weights.probabilities, everything, self.space.extent, axis, share
        )

    def median(self) -> tuple[float, ...]:
        return tuple(self.quantile(axis, 0.5) for axis in range(self.space.dimensions))

    def raster(self, shape: Sequence[int], box: Floats | None = None) -> Floats:
        """The probability in each cell of a grid over a box, by default the scene, indexed like the axes."""
        frame = self.space.extent if box is None else np.array(box, dtype=np.float64)
        cells = np.array(shape, dtype=np.int64)
        return measure.grid_masses(self.partition, self.weights.probabilities, frame, cells).reshape(shape)

    # For policies.

    def proposer(self, player: Player) -> Proposer:
        if player.name not in self._proposers:
            self._proposers[player.name] = Proposer(self, player, self.state.settings.confidence is None)
        return self._proposers[player.name]

    def half(self, pending: Sequence[Question] = (), start: float = 0.0) -> Region | None:
        """A region with half of each part that the pending regions cut the belief into."""
        parts, probabilities, groups = self.parts(self.weights.probabilities, pending)
        boxes = measure.halves(parts, probabilities, groups, self.tolerance, start)
        return self.space.region(boxes) if len(boxes) else None

    def gain_bits(self, player: Player, region: Region, pending: Sequence[Question] = ()) -> float:
        """What the player's answer about a region is expected to add to the pending questions' answers."""
        parts, chances, beliefs = self.futures(self.weights.probabilities, pending, _EXACT_FUTURES)
        finer, inside = partition.cut(parts, region.array)
        table = self.channel(player)[np.append(inside > 0.5, False).astype(np.int64)]
        if player.response.uses_distance:
            edge = distance.Edge(self.space.extent, region.array)
            table[:-1] = distance.average(edge.sample(player.response, finer.partition.boxes, inside))
        return float(
            chances @ information.gain_bits(finer.carry(beliefs), self.weights.regimes(player) @ table)
        )

    def parts(self, probabilities: Floats, pending: Sequence[Question]) -> tuple[Partition, Floats, Ints]:
        """A belief cut along the pending regions. Bit n of a box's group is set if it is in region n."""
        parts, groups = self.partition, np.zeros(len(self.partition.base), dtype=np.int64)
        for bit, question in enumerate(pending):
            finer, inside = partition.cut(parts, question.region.array)
            parts, probabilities = finer.partition, finer.carry(probabilities)
            groups = groups[finer.parents[:-1]] | (inside > 0.5) << bit
        return parts, probabilities, groups

    def futures(
        self, probabilities: Floats, pending: Sequence[Question], most: int = _FUTURES
    ) -> tuple[Partition, Floats, Floats]:
        """The chances of the pending questions' answers, and the [answers, hypothesis] belief after each."""
        if not pending:
            return self.partition, np.ones(1), probabilities[None]
        parts, probabilities, groups = self.parts(probabilities, pending[-60:])
        likelihoods = []
        for bit, question in enumerate(pending[-60:]):
            player = self.state.seats[question.player].player
            false_alarm, miss = self.weights.regimes(player) @ player.response.errors()
            yes = np.where(np.append(groups >> bit & 1, 0), 1 - miss, false_alarm)
            likelihoods.append(np.stack([1 - yes, yes]))
        return parts, *information.futures(probabilities, likelihoods, most)


def _doubts(scene: Scene, people: Sequence[Player]) -> dict[str, tuple[float, float]]:
    """The chances of being fooled or blind, for those who share some of their view with another."""
    if len(people) < 2:
        return {}
    views = np.array([player.coverage or scene.bounds for player in people])
    meeting = (views[:, None, :, 0] < views[None, :, :, 1]).all(axis=2)
    return {
        player.name: (player.model.fooled, player.model.blind)
        for player, met in zip(people, (meeting & meeting.T).sum(axis=1), strict=True)
        if met > 1 and isinstance(player.model, Learned)
    }


@kernel
def _mix(table: Array, inside: Floats) -> Array:
    """[regime, hypothesis], from an [(outside, inside), regime] table."""
    mixed = np.empty((table.shape[1], len(inside) + 1), dtype=table.dtype)
    for k in range(len(mixed)):
        mixed[k, -1] = table[0, k]
        for i in range(len(inside)):
            mixed[k, i] = (1 - inside[i]) * table[0, k] + inside[i] * table[1, k]
    return mixed
