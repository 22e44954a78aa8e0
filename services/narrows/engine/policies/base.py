"""What a policy is given, and what it must give back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic

from typing_extensions import TypeVar

from narrows.engine.errors import InvalidInput
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Ranking, Space, Turn
from narrows.engine.question import Topic
from narrows.engine.registry import Registry

BeliefT = TypeVar("BeliefT", bound=Belief, default=Any)


class Policy(ABC, Generic[BeliefT]):
    """Chooses questions. It keeps no state between turns, since any replica may take the next one.

    A subclass implements `rank`, and `choose` too if that can be faster. Its type parameter is the kind of
    belief that it reads. A log stores the constructor's parameters, so keep each as a plain JSON value in an
    attribute of the same name.
    """

    spaces: ClassVar[tuple[type, ...]] = (object,)
    """The kinds of space that it can play."""

    generic: ClassVar[bool] = False
    """Whether it only passes on the belief's own topics, and so works with any belief."""

    in_rounds: ClassVar[bool] = False
    """Whether every player without a question gets one at the same time."""

    @abstractmethod
    def rank(self, turn: Turn[BeliefT]) -> Ranking:
        """Topics and their scores, best first. A topic is anything that `turn.space.topic` takes."""

    def choose(self, turn: Turn[BeliefT]) -> Topic | None:
        """What to ask, or None if nothing is worth asking this player now."""
        for given, _ in self.rank(turn):
            try:
                topic = turn.space.topic(given)
            except InvalidInput as error:
                raise InvalidInput(f"policy: {type(self).__name__}.rank gave a bad topic. {error}") from None
            if topic not in turn.barred:
                return topic
        return None

    def check(self, space: Space, players: Sequence[Player]) -> None:
        """Refuse a search that it cannot play."""
        if not isinstance(space, self.spaces):
            name, kind = POLICIES.describe(self)[0], type(space).__name__.lower()
            raise InvalidInput(f"policy: {name!r} cannot play a {kind}; try the default")


POLICIES: Registry[Policy] = Registry("policy", Policy)
