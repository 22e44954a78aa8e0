"""The default policy."""

from dataclasses import dataclass

from narrows.engine.arrays import Floats
from narrows.engine.policies.base import POLICIES, Turn
from narrows.engine.policies.information import Information

_FAINTEST = 0.02
"""In bits, for each unit of doubt that the search may end with."""


@POLICIES.register("thrifty")
@dataclass(frozen=True)
class Thrifty(Information):
    """Ask what is expected to tell most for each second of the player's time. Scores are in bits a second."""

    per_second = True

    def column_scores(self, turn: Turn) -> Floats:
        result: Floats = super().column_scores(turn) / (turn.player.cost_seconds + turn.belief.layout.costs)
        return result

    def least_score(self, turn: Turn, topic: int) -> float:
        """Questions that cannot be repeated are also dropped once they are too faint to decide anything."""
        player = turn.player
        if turn.confidence is None or player.fresh:
            return player.min_gain
        seconds = player.cost_seconds + turn.belief.space.columns[topic].cost_seconds
        return float(max(player.min_gain, _FAINTEST * (1 - turn.confidence) / seconds))
