"""Everything that a search starts from, with each default resolved."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from narrows.engine import checks, limits
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image, check_image
from narrows.engine.player import Player
from narrows.engine.policies import POLICIES, Policy
from narrows.engine.question import Target
from narrows.engine.scene.space import Scene

Space = Catalog | Scene

DEFAULT_POLICY = "thrifty"
DEFAULT_ABSENT = 0.15


def not_a_policy(given: object) -> InvalidInput:
    if isinstance(given, type):
        return InvalidInput(f"policy: {given.__name__} is a class; give an instance, as {given.__name__}()")
    return InvalidInput(f"policy: {given!r} is not one; use one of {POLICIES.names}")


@dataclass(frozen=True)
class Settings:
    """What the `created` event records.

    Attributes:
        policy: What chooses the questions.
        confidence: Stop when one target, or its absence, is this likely. None never stops.
        absent: The prior probability that the target is not in the space.
        max_questions: Stop after this many answers.
        seed: For policies that draw random numbers.
        known: The truth, in a search that is set to measure its players. It never touches the belief.
        description: What is sought, in words.
        picture: What is sought, or in a catalog search the thing to identify.
        labels: For filtering lists of searches.
        priority: Of a player's searches, those with a higher one are asked first.
        parent: The id of the search that located what this one identifies.
    """

    space: Space
    players: tuple[Player, ...]
    policy: Policy
    confidence: float | None
    absent: float
    seed: int
    max_questions: int | None = None
    known: Target | None = None
    description: str = ""
    picture: Image | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    priority: int = 0
    parent: str = ""

    @classmethod
    def resolve(
        cls,
        space: Space,
        players: Iterable[Player],
        *,
        policy: Policy | str | None = None,
        confidence: float | None = 0.95,
        absent: float | None = None,
        seed: int | None = None,
        **others: Any,
    ) -> Self:
        """Settings from a user's arguments. A policy named `module:Class` is imported."""
        if policy is None or isinstance(policy, str):
            name = DEFAULT_POLICY if policy is None else policy
            POLICIES.load(name)
            policy = POLICIES.create(name)
        absent = DEFAULT_ABSENT if absent is None else absent
        seed = secrets.randbits(53) if seed is None else seed
        team: Any = (players,) if isinstance(players, Player | str) else tuple(players)
        return cls(space, team, policy, confidence, absent, seed, **others)

    def __post_init__(self) -> None:
        if not isinstance(self.space, Catalog | Scene):
            raise InvalidInput(f"space: {self.space!r} is neither; give a Catalog or a Scene")
        if not isinstance(self.policy, Policy):
            raise not_a_policy(self.policy)
        self.check_players(self.players)
        if self.confidence is not None:
            checks.number("confidence", self.confidence, 0, 1, "()")
        checks.number("absent", self.absent, 0, 1, "[)")
        checks.whole("seed", self.seed)
        if self.max_questions is not None:
            checks.whole("max_questions", self.max_questions)
        if self.known is not None:
            checks.settle(self, known=self.space.target(self.known))
        checks.text("description", self.description)
        check_image("picture", self.picture)
        checks.text("parent", self.parent, limits.NAME_CHARACTERS)
        checks.whole("priority", self.priority, -1_000_000, 1_000_000)
        checks.at_most("labels", len(self.labels), limits.LABELS)
        labels = {
            checks.name("labels", key): checks.text(f"labels[{key!r}]", value, limits.NAME_CHARACTERS)
            for key, value in self.labels.items()
        }
        checks.settle(self, labels=labels)

    def check_players(self, players: tuple[Player, ...]) -> None:
        """Refuse a team that cannot play this search."""
        checks.at_most("players", len(players), limits.PLAYERS)
        for player in players:
            if not isinstance(player, Player):
                raise InvalidInput(f"players: {player!r} is not a Player; give Player({player!r})")
            if isinstance(self.space, Scene):
                if player.coverage is not None:
                    self.space.topic(player.coverage, "coverage")
                largest = self.space.per_axis("largest", player.largest or self.space.sides)
                if player.smallest and (self.space.per_axis("smallest", player.smallest) > largest).any():
                    raise InvalidInput("smallest: it is past the player's largest, or the scene; lower it")
        checks.distinct("players", (player.name for player in players))
        self.policy.check(self.space, players)
