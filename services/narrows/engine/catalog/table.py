"""The contents of a catalog: its objects, its questions, and how each object answers each question."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from propcache import cached_property

from narrows.engine import checks, limits
from narrows.engine.arrays import Bytes, Floats, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.scale import YES_NO

BLANK = 255
"""The cell of an object whose answer is unknown."""


def graded_levels(shares: ArrayLike) -> Floats:
    """The levels of a yes-or-no column, from how far each leans to "yes" (0 to 1)."""
    yes = np.asarray(shares, dtype=np.float64)
    return np.stack([1 - yes, yes], axis=1)


FIVE_LEVELS = frozen(graded_levels(np.linspace(0, 1, 5)))
"""The values -1, -0.5, 0, 0.5 and 1."""


@dataclass(frozen=True, eq=False)
class Column:
    """One question of a catalog.

    Attributes:
        text: The question.
        options: What can be true of an object. ("no", "yes") makes the column graded: players answer it
            on their own scale, which may have five points.
        levels: [level, option], the distinct distributions over the options that the column's cells
            hold. "Convex or flat" is a level with a half on each of the two. By default a graded
            column has `FIVE_LEVELS`, and any other has a level for each option.
        edges: For a numeric column, the rising numbers at which each option gives way to the next.
        cost_seconds: What asking takes, on top of the player's own cost.
        players: Who can answer; None for everybody.
    """

    text: str
    options: tuple[str, ...] = YES_NO
    levels: Floats = field(default_factory=lambda: np.empty(0), repr=False)
    edges: tuple[float, ...] = ()
    cost_seconds: float = 0.0
    players: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        label = f"column {checks.text('column', self.text)!r}"
        options = tuple(checks.name(f"{label} options", option) for option in self.options)
        checks.whole(f"{label}, number of options", len(options), 1, limits.OPTIONS)
        checks.distinct(f"{label} options", (option.casefold() for option in options))
        levels = checks.finite(f"{label} levels", self.levels)
        if not levels.size:
            levels = FIVE_LEVELS if options == YES_NO else np.eye(len(options))
        checks.masses(f"{label} levels", levels)
        if levels.shape[1:] != (len(options),) or np.abs(levels.sum(axis=1) - 1).max() > 1e-6:
            raise InvalidInput(f"{label} levels: give rows of {len(options)} probabilities that sum to one")
        checks.at_most(f"{label} levels", len(levels), BLANK)
        edges = checks.finite(f"{label} edges", self.edges)
        if edges.size and (edges.shape != (len(options) - 1,) or (np.diff(edges) <= 0).any()):
            raise InvalidInput(f"{label} edges: give {len(options) - 1} rising numbers, between the options")
        checks.settle(
            self,
            options=options,
            levels=frozen(levels.copy()),
            edges=tuple(edges.tolist()),
            cost_seconds=checks.number(f"{label} cost_seconds", self.cost_seconds, 0),
            players=None if self.players is None else tuple(self.players),
        )

    @cached_property
    def graded(self) -> bool:
        return self.options == YES_NO

    def option_at(self, value: float) -> str:
        """The option of a numeric column whose range holds this number."""
        return self.options[bisect_right(self.edges, value)]


class Table:
    """Objects, and how each answers each question.

    Args:
        objects: Their names.
        columns: The questions.
        cells: [object, column], each an index into its column's levels, or BLANK.
        prior: A weight for each object; equal by default.
    """

    def __init__(
        self,
        objects: Sequence[str],
        columns: Sequence[Column],
        cells: ArrayLike,
        prior: ArrayLike | None = None,
    ) -> None:
        checks.whole("objects, number of", len(objects), 1, limits.OBJECTS)
        checks.whole("columns, number of", len(columns), 1, limits.COLUMNS)
        checks.at_most("cells", len(objects) * len(columns), limits.CELLS)
        self.objects = tuple(checks.name("objects", name) for name in objects)
        self.columns = tuple(columns)
        self.questions = tuple(column.text for column in self.columns)
        checks.distinct("objects", self.objects)
        checks.distinct("questions", self.questions)
        self.cells: Bytes = frozen(self._checked(np.asarray(cells)))
        weights = np.ones(len(objects)) if prior is None else checks.masses("prior", prior)
        if weights.shape != (len(objects),):
            raise InvalidInput(f"prior: give one weight for each of the {len(objects)} objects")
        if weights.max() > 1e300:  # Their sum could overflow.
            weights = weights / weights.max()
        self.prior: Floats = frozen(weights / weights.sum() if abs(weights.sum() - 1) > 1e-12 else +weights)

    @classmethod
    def from_values(
        cls,
        objects: Sequence[str],
        questions: Sequence[str],
        values: ArrayLike,
        prior: ArrayLike | None = None,
    ) -> Self:
        """A catalog from [object, question] values of -1, -0.5, 0, 0.5 or 1, with NaN for unknown."""
        places = np.asarray(values, dtype=np.float32) * 2 + 2
        blank = np.isnan(places)
        if not (blank | np.isin(places, np.arange(5))).all():
            raise InvalidInput("values: use only -1, -0.5, 0, 0.5, 1 and NaN")
        cells = np.where(blank, BLANK, places).astype(np.uint8)
        return cls(objects, [Column(text) for text in questions], cells, prior)

    def _checked(self, cells: np.ndarray) -> Bytes:
        shape = (len(self.objects), len(self.columns))
        if cells.shape != shape or cells.dtype.kind not in "iu" or cells.min() < 0 or cells.max() > BLANK:
            raise InvalidInput(f"cells: give {shape[0]} x {shape[1]} whole numbers from 0 to {BLANK}")
        # A column at a time is how every step reads them.
        result = np.array(cells, dtype=np.uint8, order="F")
        for column, values in zip(self.columns, result.T, strict=True):
            if (values + np.uint8(1)).max() > len(column.levels):  # BLANK wraps round to 0.
                raise InvalidInput(f"cells: in {column.text!r}, use levels below {len(column.levels)}")
        return result

    @cached_property
    def digest(self) -> str:
        """A hash of everything in the catalog."""
        content = hashlib.sha256(repr((self.objects, self.columns)).encode())
        for array in (*(column.levels for column in self.columns), self.cells.T, self.prior):
            content.update(np.ascontiguousarray(array).data)
        return content.hexdigest()

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.objects)}

    @cached_property
    def _topics(self) -> dict[str, int]:
        return {text: topic for topic, text in enumerate(self.questions)}

    def row(self, name: Any) -> int:
        if not isinstance(name, str) or name not in self._rows:
            raise checks.unknown("object", name, self.objects)
        return self._rows[name]

    def topic(self, question: Any) -> int:
        """A column's index, from its header or its index."""
        if isinstance(question, int | Integral):
            return checks.whole("question", question, 0, len(self.columns) - 1)
        if not isinstance(question, str) or question not in self._topics:
            raise checks.unknown("question", question, self.questions)
        return self._topics[question]

    def column(self, topic: Any) -> Column:
        return self.columns[int(topic)]

    def target(self, name: Any) -> str:
        return self.objects[self.row(name)]

    def indistinguishable(self, row: int) -> list[int]:
        """The rows that no column tells from this one, itself included: where both are filled, they agree."""
        rows = np.arange(len(self.objects))
        for column in self.cells.T:
            if len(rows) == 1:
                break
            if column[row] != BLANK:
                cells = column[rows]
                rows = rows[(cells == column[row]) | (cells == BLANK)]
        return list(rows.tolist())

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Table) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Catalog of {len(self.objects):,} objects and {len(self.columns):,} questions>"
