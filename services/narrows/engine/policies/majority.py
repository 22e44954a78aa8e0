"""Binary search with majority votes: a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from narrows.engine import checks
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.player import Player
from narrows.engine.policies.base import POLICIES
from narrows.engine.policies.estimating import Estimating, can_repeat, vote
from narrows.engine.protocols import Ranking, Space, Turn
from narrows.engine.question import Answer
from narrows.engine.region import Point
from narrows.engine.scene.geometry import Geometry

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief


@POLICIES.register("majority")
@dataclass(frozen=True)
class Majority(Estimating):
    """Ask about half of a box until one answer has a majority of `votes`, keep that half, and never go back.

    It asks nothing more once the box is within the tolerance of its centre, which is its estimate.
    """

    votes: int = 3

    def __post_init__(self) -> None:
        if checks.whole("votes", self.votes, 1, 9_999) % 2 == 0:
            raise InvalidInput(f"votes: {self.votes} can tie; give an odd number")

    def check(self, space: Space, players: Sequence[Player]) -> None:
        super().check(space, players)
        if len(players) < self.votes and not any(map(can_repeat, players)):
            raise InvalidInput(
                f"votes: a player with no model is never asked twice; give a model, or {self.votes} players"
            )

    def rank(self, turn: Turn["SceneBelief"]) -> Ranking:
        scene = turn.belief.space
        halves = _halves(scene, self._kept(scene, turn.answers))
        return [(scene.region(halves[0][None]), 1.0)] if halves else []

    def estimate(self, scene: Geometry, players: Sequence[Player], answers: Sequence[Answer]) -> Point:
        return tuple(self._kept(scene, answers).mean(axis=1).tolist())

    def _kept(self, scene: Geometry, answers: Sequence[Answer]) -> Floats:
        box, votes = scene.extent, []
        halves = _halves(scene, box)
        for answer in answers:
            # A late answer may be about a half that is already settled.
            if halves and answer.question.region.array.tobytes() == halves[0].tobytes():
                votes.append(side := vote(answer))
                if side and votes.count(side) > self.votes // 2:
                    box, votes = halves[side < 0], []
                    halves = _halves(scene, box)
        return box


def _halves(scene: Geometry, box: Floats) -> tuple[Floats, ...]:
    """The lower and upper halves along the side that is longest in tolerances, or none if all are short."""
    lengths = (box[:, 1] - box[:, 0]) / scene.tolerance
    axis = lengths.argmax()
    if lengths[axis] <= 2 + 1e-9:
        return ()
    lower, upper = box.copy(), box.copy()
    lower[axis, 1] = upper[axis, 0] = (box[axis, 0] + box[axis, 1]) / 2
    return lower, upper
