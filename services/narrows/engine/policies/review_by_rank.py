"""Review by rank: a baseline, and what analysts do with a detector's scores today."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from narrows.engine import checks
from narrows.engine.player import Player
from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.protocols import Ranking, Space, Turn
from narrows.engine.question import Topic
from narrows.engine.scene.geometry import Geometry
from narrows.engine.scene.space import Scene

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief

_MOST_TILES = 1 << 20
_RANKED = 100


@POLICIES.register("review_by_rank")
@dataclass(frozen=True)
class ReviewByRank(Policy["SceneBelief"]):
    """Show the one tile that is likeliest now. Scores are probabilities.

    Tiles cover the scene evenly, and are at most `side` across: by default, twice the tolerance.
    """

    side: float | None = None

    spaces = (Scene,)

    def __post_init__(self) -> None:
        if self.side is not None:
            checks.positive("side", self.side)

    def check(self, space: Space, players: Sequence[Player]) -> None:
        super().check(space, players)
        assert isinstance(space, Scene)
        checks.at_most("side (the number of tiles)", math.prod(self._shape(space)), _MOST_TILES)

    def rank(self, turn: Turn["SceneBelief"]) -> Ranking:
        return list(islice(self._tiles(turn), _RANKED))

    def choose(self, turn: Turn["SceneBelief"]) -> Topic | None:
        return next((tile for tile, _ in self._tiles(turn)), None)

    def _shape(self, scene: Geometry) -> tuple[int, ...]:
        sides = self.side or 2 * np.array(scene.tolerance)
        return tuple(max(1, math.ceil(count - 1e-9)) for count in scene.sides / sides)

    def _tiles(self, turn: Turn["SceneBelief"]) -> Iterator[tuple[Topic, float]]:
        scene, taken = turn.belief.space, {question.topic for question in turn.pending}
        shape = self._shape(scene)
        masses = turn.belief.raster(shape).ravel()
        for place in np.argsort(-masses, kind="stable"):
            shares = np.add.outer(np.unravel_index(place, shape), (0, 1)) / np.array(shape)[:, None]
            box = (1 - shares) * scene.extent[:, :1] + shares * scene.extent[:, 1:]
            tile = scene.region(box[None])
            if tile not in turn.barred and tile not in taken:
                yield tile, float(masses[place])
