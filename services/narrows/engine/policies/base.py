"""What a policy is given, and what it must give back."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.player import Player
from narrows.engine.question import Answer, Question, Topic
from narrows.engine.registry import Registry
from narrows.engine.scene.region import Region
from narrows.engine.scene.space import Scene

Ranking = list[tuple[Topic, float]]


@dataclass(slots=True)
class Turn:
    """A player needs a question. A policy reads this and changes none of it.

    Attributes:
        belief: A `CatalogBelief` or a `SceneBelief`.
        pending: Other players' questions that are still unanswered.
        barred: What this player must not be asked: what they skipped, and repeats that would tell nothing.
        answers: All that count so far.
        confidence: At which the search stops.
        seed: Differs from turn to turn, and is the same on every replica.
    """

    belief: Any
    player: Player
    pending: Sequence[Question]
    barred: Collection[Topic]
    answers: Sequence[Answer]
    confidence: float | None
    seed: tuple[int, ...]

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Policy(ABC):
    """Chooses questions. It keeps no state between turns, since any replica may take the next one.

    A subclass implements `rank`, and `choose` too if that can be faster. Its constructor's parameters,
    which must be plain JSON values kept as attributes of the same names, are what a log stores.
    """

    spaces: ClassVar[tuple[type, ...]] = (Catalog, Scene)
    """The kinds of space that it can play."""

    in_rounds: ClassVar[bool] = False
    """Whether every player without a question gets one at the same time."""

    @abstractmethod
    def rank(self, turn: Turn) -> Ranking:
        """Topics and their scores, best first: columns' indices, or `turn.belief.space.topic(boxes)`."""

    def choose(self, turn: Turn) -> Topic | None:
        """What to ask, or None if nothing is worth asking this player now."""
        for given, _ in self.rank(turn):
            try:
                topic: Topic = given if isinstance(given, Region) else turn.belief.space.topic(given)
            except InvalidInput as error:
                raise InvalidInput(f"policy: {type(self).__name__}.rank gave a bad topic. {error}") from None
            if topic not in turn.barred:
                return topic
        return None

    def check(self, space: Catalog | Scene, players: Sequence[Player]) -> None:
        """Refuse a search that it cannot play."""
        if not isinstance(space, self.spaces):
            kind = "catalog" if isinstance(space, Catalog) else "scene"
            raise InvalidInput(
                f"policy: {POLICIES.describe(self)[0]!r} cannot play a {kind}; try the default"
            )


POLICIES: Registry[Policy] = Registry("policy", Policy)
