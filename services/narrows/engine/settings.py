"""Everything that a search starts from, with each default resolved."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypedDict, Unpack

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image, check_image
from narrows.engine.player import Player
from narrows.engine.policies import POLICIES, Policy
from narrows.engine.protocols import Space
from narrows.engine.question import Target

DEFAULT_POLICY = "thrifty"
DEFAULT_CONFIDENCE = 0.95
DEFAULT_ABSENT = 0.15


def not_a_policy(given: object) -> InvalidInput:
    if isinstance(given, type):
        return InvalidInput(f"policy: {given.__name__} is a class; give an instance, as {given.__name__}()")
    return InvalidInput(f"policy: {given!r} is not one; use one of {POLICIES.names}")


class Options(TypedDict, total=False):
    """The keyword arguments of a search, local or remote. `Settings` describes them."""

    policy: Policy | str | None
    confidence: float | None
    absent: float | None
    max_questions: int | None
    budget_seconds: float | None
    recall: float | None
    count_within: float | None
    seed: int | None
    known: Target | None
    description: str
    picture: Image | None
    labels: Mapping[str, str] | None
    priority: int
    parent: str


@dataclass(frozen=True)
class Settings:
    """What the `created` event records.

    Attributes:
        policy: What chooses the questions.
        confidence: Stop when one target, or its absence, is this likely. None never stops.
        absent: The prior probability that the target is not in the space.
        max_questions: Stop after this many answers.
        budget_seconds: Stop once the players together have spent this long.
        recall: In a survey, stop when this share of all the targets has been found, with the confidence.
        count_within: In a survey, stop when the number of targets is known to within this share of it.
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
    budget_seconds: float | None = None
    recall: float | None = None
    count_within: float | None = None

    @classmethod
    def resolve(cls, space: Space, players: Iterable[Player], **options: Unpack[Options]) -> Self:
        """Settings from a user's arguments. A policy named `module:Class` is imported."""
        defaults = {
            "policy": DEFAULT_POLICY,
            "absent": DEFAULT_ABSENT,
            "seed": secrets.randbits(53),
            "labels": {},
        }
        fields: dict[str, Any] = {"confidence": DEFAULT_CONFIDENCE, **options}
        fields |= {name: default for name, default in defaults.items() if fields.get(name) is None}
        if isinstance(name := fields["policy"], str):
            POLICIES.load(name)
            fields["policy"] = POLICIES.create(name)
        team: Any = (players,) if isinstance(players, Player | str) else tuple(players)
        return cls(space, team, **fields)

    def __post_init__(self) -> None:
        if not isinstance(self.space, Space):
            raise InvalidInput(f"space: {self.space!r} is not one; give a Scene, a Catalog or a Survey")
        if not isinstance(self.policy, Policy):
            raise not_a_policy(self.policy)
        self.check_players(self.players)
        for name in ("confidence", "recall", "count_within"):
            if getattr(self, name) is not None:
                checks.number(name, getattr(self, name), 0, 1, "()")
        if self.budget_seconds is not None:
            checks.positive("budget_seconds", self.budget_seconds)
        checks.number("absent", self.absent, 0, 1, "[)")
        checks.whole("seed", self.seed)
        if self.max_questions is not None:
            checks.whole("max_questions", self.max_questions)
        if self.known is not None:
            checks.settle(self, known=self.space.target(self.known))
        checks.text("description", self.description)
        check_image("picture", self.picture)
        checks.text("parent", self.parent, limits.NAME_CHARACTERS)
        checks.whole("priority", self.priority, -limits.PRIORITY, limits.PRIORITY)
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
            self.space.check_player(player)
        checks.distinct("players", (player.name for player in players))
        self.policy.check(self.space, players)
