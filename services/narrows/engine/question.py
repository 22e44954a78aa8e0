"""Questions and answers."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from narrows.engine.errors import InvalidInput
from narrows.engine.marks import Mark
from narrows.engine.region import Box, Region, Tile

Topic = Hashable
"""What a question is about. Each space has its own kind: a catalog's is the index of a column."""

Target = str | tuple[Any, ...]
"""What a search looks for: a name, as in a catalog, coordinates, as in a scene, or a `Tile` in a survey."""


class Question(NamedTuple):
    """A question for one player.

    Its `id` counts from 1 within the search. It is 0 for a question that was only ranked, or that the
    player chose, until that is answered.
    """

    id: int
    player: str
    topic: Topic
    options: tuple[str, ...]
    header: str = ""

    @property
    def text(self) -> str:
        return self.header or f"Is it in {self.topic}?"

    @property
    def region(self) -> Region:
        if not isinstance(self.topic, Region):
            raise InvalidInput("question: it is not about a region; use its text")
        return self.topic

    @property
    def boxes(self) -> tuple[Box, ...]:
        return self.region.boxes

    @property
    def tiles(self) -> tuple[Tile, ...]:
        """What the player is shown."""
        return self.region.tiles

    @property
    def settled(self) -> tuple[Tile, ...]:
        """The known targets and rejected places in the tiles, which the player should pass over."""
        return self.region.settled

    def contains(self, point: ArrayLike) -> bool:
        return self.region.contains(point)


class Answer(NamedTuple):
    """One of a question's options, and how long it took: as measured, or else as expected.

    If the player pointed, `marks` holds what they marked, and `value` says whether that was anything.
    """

    question: Question
    value: str
    seconds: float
    marks: tuple[Mark, ...] | None = None

    @property
    def player(self) -> str:
        return self.question.player
