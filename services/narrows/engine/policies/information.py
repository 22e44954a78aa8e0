"""Expected information gain (Cohen and Lake 2016), and the default policy, which divides it by time."""

from dataclasses import dataclass
from typing import ClassVar

from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.protocols import Belief, Ranking, Turn
from narrows.engine.question import Topic


@POLICIES.register("information")
@dataclass(frozen=True)
class Information(Policy[Belief]):
    """Ask what is expected to tell most, given the pending questions. Scores are in bits."""

    generic = True
    per_second: ClassVar[bool] = False

    def rank(self, turn: Turn) -> Ranking:
        return turn.belief.rank(turn, self.per_second)

    def choose(self, turn: Turn) -> Topic | None:
        return turn.belief.choose(turn, self.per_second)


@POLICIES.register("thrifty")
@dataclass(frozen=True)
class Thrifty(Information):
    """Ask what is expected to tell most for each second of the player's time. Scores are in bits a second."""

    per_second = True
