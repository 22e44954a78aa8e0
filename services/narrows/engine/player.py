"""A sensor or a person who answers questions."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

from propcache import cached_property

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.models import Dependence, Learned, ResponseModel
from narrows.engine.record import Record
from narrows.engine.region import Box, Point, as_box


@dataclass(frozen=True)
class Player:
    """Who answers, how they err, what they cost and what they can be asked.

    Attributes:
        model: How they err. By default, their error rates are inferred along with the target.
        fresh: Whether each answer comes from new data, so that repeats are independent.
        cost_seconds: What a question takes them.
        tile_seconds: What each box of a question adds to that.
        max_tiles: How many boxes they can be shown at once.
        largest: The longest side of a box that they can examine: one length, or one for each axis.
        smallest: The shortest, likewise.
        coverage: The box that they can see; the whole scene by default.
        clear_area: The area up to which their model holds. Past it, they answer at random with
            probability 1 - clear_area / area.
        min_gain: They are asked only while a question gains this much for each second, in the policy's
            units.
        max_questions: How many answers they give in one search before they are too tired.
        budget_seconds: How much of their time one search may take.
        points: Whether they answer by marking the targets that they see, and not only with a word.
        record: Their answers in earlier searches, against the truth. The services fill this in.
    """

    name: str
    model: ResponseModel | None = None
    fresh: bool = False
    _: KW_ONLY
    cost_seconds: float = 1.0
    tile_seconds: float = 0.0
    max_tiles: int = 9
    largest: float | Point | None = None
    smallest: float | Point | None = None
    coverage: Box | None = None
    clear_area: float | None = None
    min_gain: float = 0.0
    max_questions: int | None = None
    budget_seconds: float | None = None
    points: bool = False
    record: Record = field(default=Record(), repr=False)

    @classmethod
    def analyst(cls, name: str, **fields: Any) -> Self:
        """A person at the console, who sees up to nine tiles at once and points at the targets in them.

        Any other field can be given by keyword.
        """
        fields = {"cost_seconds": 1.5, "tile_seconds": 0.5, "points": True, **fields}
        return cls(name, **fields)

    def __post_init__(self) -> None:
        checks.name("name", self.name)
        if self.model is None:
            checks.settle(self, model=Learned())
        elif not isinstance(self.model, ResponseModel):
            raise InvalidInput(f"model: {self.model!r} is not a response model; try models.Symmetric(0.1)")
        else:
            self.model.check()
        for name in ("fresh", "points"):
            if getattr(self, name) not in (True, False):
                raise InvalidInput(f"{name}: {getattr(self, name)!r} is neither; give True or False")
        checks.positive("cost_seconds", self.cost_seconds)
        checks.number("tile_seconds", self.tile_seconds, 0)
        checks.number("min_gain", self.min_gain, 0)
        checks.whole("max_tiles", self.max_tiles, 1, 1024)
        for name in ("clear_area", "budget_seconds"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))
        if self.max_questions is not None:
            checks.whole("max_questions", self.max_questions)
        for name in ("largest", "smallest"):
            if getattr(self, name) is not None:
                sides = [
                    checks.positive(name, side) for side in checks.finite(name, getattr(self, name)).flat
                ]
                checks.settle(self, **{name: sides[0] if len(sides) == 1 else tuple(sides)})
        if self.coverage is not None:
            checks.settle(self, coverage=as_box(checks.boxes("coverage", self.coverage)[0]))

    @cached_property
    def response(self) -> ResponseModel:
        """Their model, given their record."""
        assert self.model is not None
        return self.model.given(self.record)

    @cached_property
    def dependence(self) -> Dependence | None:
        """How their errors go together, or None if each of their answers is independent of the others."""
        return None if self.fresh else self.response.dependence
