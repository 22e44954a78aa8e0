"""A policy for those who are judged by how far off the estimate is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.protocols import Ranking, Turn
from narrows.engine.question import Topic
from narrows.engine.scene.space import Scene

if TYPE_CHECKING:
    from narrows.engine.scene.belief import SceneBelief


@POLICIES.register("squared_error")
@dataclass(frozen=True)
class SquaredError(Policy["SceneBelief"]):
    """Cut the scene across an axis, where the variance is expected to fall most for each second.

    Scores are in the scene's units squared, for each second. With a `min_gain`, a costly player is asked
    only while much is still at stake.
    """

    spaces = (Scene,)

    def rank(self, turn: Turn["SceneBelief"]) -> Ranking:
        from narrows.engine.scene.variance import cuts  # It loads Numba, which clients never need.

        seconds = turn.player.cost_seconds + turn.player.tile_seconds
        offers = cuts(turn.belief.posterior, turn.player, turn.pending)
        return [(region, fall / seconds) for region, fall in offers if region not in turn.barred]

    def choose(self, turn: Turn["SceneBelief"]) -> Topic | None:
        return next((region for region, score in self.rank(turn) if score >= turn.player.min_gain), None)
