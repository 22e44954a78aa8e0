"""The default policy."""

from dataclasses import dataclass

from narrows.engine.arrays import Floats
from narrows.engine.policies.base import POLICIES, Turn
from narrows.engine.policies.information import Information


@POLICIES.register("thrifty")
@dataclass(frozen=True)
class Thrifty(Information):
    """Ask what is expected to tell most for each second of the player's time. Scores are in bits a second."""

    per_second = True

    def column_scores(self, turn: Turn) -> Floats:
        result: Floats = super().column_scores(turn) / (turn.player.cost_seconds + turn.belief.layout.costs)
        return result
