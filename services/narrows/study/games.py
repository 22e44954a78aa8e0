"""The two kinds of game, as they were shown and played."""

from dataclasses import dataclass, field
from typing import NamedTuple

Reply = float | str | None
"""From -1 to 1 for a graded question, an option for any other, and None where the table is blank."""


class Observation(NamedTuple):
    """A question, and the answer that the computer gave."""

    question: str
    answer: Reply


@dataclass(frozen=True)
class Step:
    options: tuple[str, ...]
    chosen: str
    answer: Reply


@dataclass
class CompleteGame:
    participant: str
    target: str
    steps: list[Step] = field(default_factory=list)

    @property
    def told(self) -> list[Observation]:
        return [Observation(step.chosen, step.answer) for step in self.steps]


@dataclass(frozen=True)
class Ranking:
    """One participant's preferences in a one-shot game.

    Attributes:
        order: Indices into the game's options, best first.
        seen: How often they had been shown each option before, if that is known.
    """

    participant: str
    order: tuple[int, ...]
    seen: tuple[int, ...] | None = None


@dataclass
class OneShotGame:
    target: str
    setup: list[Observation]
    options: tuple[str, ...]
    rankings: list[Ranking] = field(default_factory=list)


@dataclass
class Results:
    """All that the analysis needs. Practice games are not among them."""

    complete: list[CompleteGame]
    one_shot: list[OneShotGame]
