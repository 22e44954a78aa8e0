"""Random questions: a baseline."""

from dataclasses import dataclass

from narrows.engine.policies.base import POLICIES, Policy
from narrows.engine.protocols import Belief, Ranking, Turn


@POLICIES.register("random")
@dataclass(frozen=True)
class RandomQuestions(Policy[Belief]):
    """Ask about any column, or about everything below a cut that falls anywhere along any axis."""

    def rank(self, turn: Turn) -> Ranking:
        return turn.belief.random_topics(turn)
