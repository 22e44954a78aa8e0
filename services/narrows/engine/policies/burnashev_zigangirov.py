"""The Burnashev-Zigangirov algorithm, which Theorem 4 is about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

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
from narrows.engine.scene.space import Scene

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief

_MOST_BINS = 1_000_000


@POLICIES.register("burnashev_zigangirov")
@dataclass(frozen=True)
class BurnashevZigangirov(Estimating):
    """Bisect a line only at the edges of `bins` equal bins, by default each as wide as the tolerance.

    It cuts at either edge of the median's bin, at random, so that on average half the mass lies on each side.
    Its masses start equal, and it updates them as if an error rate e were sqrt(e) / (sqrt(e) + sqrt(1 - e)).
    Its estimate is the centre of the median's bin.
    """

    bins: int | None = None

    def __post_init__(self) -> None:
        if self.bins is not None:
            checks.whole("bins", self.bins, 2, _MOST_BINS)

    def check(self, space: Space, players: Sequence[Player]) -> None:
        super().check(space, players)
        assert isinstance(space, Scene)
        if space.dimensions != 1:
            raise InvalidInput(
                "policy: 'burnashev_zigangirov' needs a scene of one dimension; try 'bisection'"
            )
        checks.at_most("bins (the scene's length over its tolerance)", self._bins(space), _MOST_BINS)
        if not all(map(can_repeat, players)):
            raise InvalidInput(
                "model: 'burnashev_zigangirov' needs known error rates; give each player a model"
            )

    def rank(self, turn: Turn["SceneBelief"]) -> Ranking:
        scene = turn.belief.space
        below = self._below(scene, list(turn.belief.setup.players.values()), turn.answers)
        median = int(below.searchsorted(0.5, side="right")) - 1
        short, over = 0.5 - below[median], below[median + 1] - 0.5
        edge = median + (turn.random().random() * (short + over) >= over)
        low, high = scene.bounds[0]
        # A cut at either end tells nothing, and is the question of whether the target is in the scene.
        cut = low + (high - low) * edge / (len(below) - 1) if 0 < edge < len(below) - 1 else high
        return [(scene.region(np.array([[[low, cut]]])), 1.0)]

    def estimate(self, scene: Geometry, players: Sequence[Player], answers: Sequence[Answer]) -> Point:
        below = self._below(scene, players, answers)
        low, high = scene.bounds[0]
        return (low + (high - low) * (int(below.searchsorted(0.5, side="right")) - 0.5) / (len(below) - 1),)

    def _bins(self, scene: Geometry) -> int:
        return self.bins or max(2, math.ceil(scene.sides[0] / scene.tolerance[0] - 1e-9))

    def _below(self, scene: Geometry, players: Sequence[Player], answers: Sequence[Answer]) -> Floats:
        """The mass below each edge."""
        bins = self._bins(scene)
        errors = {player.name: max(float(player.response.errors().mean()), 1e-12) for player in players}
        weights = {name: math.log((1 - error) / error) / 2 for name, error in errors.items()}
        votes = np.array([vote(answer) * weights[answer.player] for answer in answers])
        ends = np.array([answer.question.region.array[0, 0] for answer in answers]).reshape(-1, 2)
        first, past = np.rint((ends - scene.extent[0, 0]) / scene.sides[0] * bins).astype(np.int64).T
        log_masses = (np.bincount(first, votes, bins + 1) - np.bincount(past, votes, bins + 1)).cumsum()[:-1]
        below = np.append(0.0, np.exp(log_masses - log_masses.max()).cumsum())
        return np.asarray(below / below[-1])
