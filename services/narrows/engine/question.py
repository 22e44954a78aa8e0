"""Questions and answers."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from narrows.engine.errors import InvalidInput
from narrows.engine.scene.region import Box, Point, Region

Topic = int | Region
"""What a question is about: a catalog's column, or a scene's region."""

Target = str | Point
"""A catalog's object, or a scene's point."""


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
        return f"Is it in {self.topic}?" if isinstance(self.topic, Region) else self.header

    @property
    def region(self) -> Region:
        if not isinstance(self.topic, Region):
            raise InvalidInput("question: a catalog's question has no region; use its text")
        return self.topic

    @property
    def boxes(self) -> tuple[Box, ...]:
        return self.region.boxes

    def contains(self, point: ArrayLike) -> bool:
        return self.region.contains(point)


class Answer(NamedTuple):
    """One of a question's options, and how long it took: as measured, or else the player's cost."""

    question: Question
    value: str
    seconds: float

    @property
    def player(self) -> str:
        return self.question.player
