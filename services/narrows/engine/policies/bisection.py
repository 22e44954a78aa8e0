"""Probabilistic bisection, sequential and joint (Tsiligkaridis, Sadler and Hero 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from narrows.engine import checks, limits
from narrows.engine.player import Player
from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.protocols import Belief, Ranking, Space, Turn
from narrows.engine.question import Topic
from narrows.engine.scene.space import Scene


@POLICIES.register("bisection")
@dataclass(frozen=True)
class Bisection(Policy[Belief]):
    """Ask about half of the belief; in one dimension, everything below the median. Scores are in bits.

    While other questions are pending, the region holds half of each part that they cut the scene into.
    A detection cannot be halved, so where there are any it asks as `Information` does.
    """

    spaces: ClassVar[tuple[type, ...]] = (Scene,)
    most_pending: ClassVar[int] = 4
    """The most pending questions that it allows for. Each one doubles the boxes in a region."""

    def choose(self, turn: Turn) -> Topic | None:
        if len(turn.pending) > self.most_pending:
            turn = replace(turn, pending=turn.pending[-self.most_pending :])
        return turn.belief.bisect(turn)

    def rank(self, turn: Turn) -> Ranking:
        if not turn.belief.can_halve:
            return turn.belief.rank(turn, per_second=False)
        topic = self.choose(turn)
        return [] if topic is None else [(topic, turn.belief.gain_bits(turn, topic))]


@POLICIES.register("joint")
@dataclass(frozen=True)
class Joint(Bisection):
    """Give M players a round of questions at once, which cut 2^M parts of equal mass (Theorem 2).

    In a catalog, each player gets the column that adds most to those chosen before it.
    """

    spaces = (object,)
    in_rounds = True
    most_pending = limits.JOINT_PLAYERS - 1

    def check(self, space: Space, players: Sequence[Player]) -> None:
        checks.at_most("players in a joint search", len(players), limits.JOINT_PLAYERS)
