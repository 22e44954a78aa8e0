"""The little that a search needs to know of a space's posterior."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from narrows.engine.estimate import Estimate, Guess, Outcome
from narrows.engine.evidence import Click
from narrows.engine.question import Answer
from narrows.engine.state import State
from narrows.engine.weights import Weights

SpaceKind = TypeVar("SpaceKind")

CREDIBLE = 0.95
RUNNERS_UP = 4


class Belief(ABC, Generic[SpaceKind]):
    """A posterior over a space. It starts from a state's evidence and rejections, and then hears answers."""

    space: SpaceKind
    weights: Weights
    all_rejected = False
    """With no chance of an absent target, whatever was rejected last would otherwise be found again."""

    def __init__(self, state: State) -> None:
        self.state = state

    @abstractmethod
    def update(self, answer: Answer) -> None: ...

    @property
    @abstractmethod
    def absent(self) -> float:
        """The probability that the target is not in the space."""

    @abstractmethod
    def best(self) -> Guess: ...

    @abstractmethod
    def sure(self, confidence: float) -> bool:
        """Whether the best guess is this likely. It is asked after every answer, so it must be quick."""

    @abstractmethod
    def entropy_bits(self) -> float: ...

    @abstractmethod
    def estimate(self) -> Estimate: ...

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, apart from its space."""
        return self.weights.nbytes

    def verdict(self, confidence: float) -> Outcome | None:
        if self.all_rejected:
            return Outcome.EXHAUSTED
        if self.sure(confidence):
            return Outcome.FOUND
        return Outcome.ABSENT if self.absent >= confidence else None

    def rests_on(self) -> str | None:
        """The only player to have testified, unless each of their answers came from new data."""
        state = self.state
        clickers = (given.player for given in state.evidence.values() if isinstance(given, Click))
        names = {answer.player for answer in state.answers}.union(filter(None, clickers))
        if len(names) != 1:
            return None
        name = names.pop()
        return None if name in state.seats and state.seats[name].player.fresh else name
