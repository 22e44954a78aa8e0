"""Expected information gain (Cohen and Lake 2016)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import Catalog
from narrows.engine.policies.base import POLICIES, Policy, Ranking, Turn
from narrows.engine.question import Topic

if TYPE_CHECKING:
    from narrows.engine.scene.offers import Offers


def ranked(scores: Floats) -> Ranking:
    """A catalog's columns, best first, without those scored -inf."""
    order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    return list(zip(order.tolist(), scores[order].tolist(), strict=True))


@POLICIES.register("information")
@dataclass(frozen=True)
class Information(Policy):
    """Ask what is expected to tell most, given the pending questions. Scores are in bits.

    In a scene, it chooses among the regions that the player can examine.
    """

    per_second: ClassVar[bool] = False

    def rank(self, turn: Turn) -> Ranking:
        if isinstance(turn.belief.space, Catalog):
            return ranked(self.column_scores(turn))
        return list(self._offers(turn).ranked())

    def choose(self, turn: Turn) -> Topic | None:
        if isinstance(turn.belief.space, Catalog):
            scores = self.column_scores(turn)
            best = int(scores.argmax())
            return best if scores.item(best) >= self.least_score(turn, best) else None
        region, score = self._offers(turn).best()
        return region if score >= turn.player.min_gain else None

    def least_score(self, turn: Turn, topic: int) -> float:
        return turn.player.min_gain

    def column_scores(self, turn: Turn) -> Floats:
        belief, player = turn.belief, turn.player
        return belief.gains_bits(player, belief.askable(player, turn.barred), turn.pending)  # type: ignore[no-any-return]

    def _offers(self, turn: Turn) -> "Offers":
        from narrows.engine.scene.offers import Offers  # Loads the compiler.

        return Offers(turn, self.per_second)
