"""Players whose answers follow a table (Cohen and Lake 2016)."""

from dataclasses import dataclass, field

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.models.base import MODELS, ResponseModel
from narrows.engine.scale import FIVE_POINT, YES_NO

TABLE_1 = (
    (0.704, 0.311, 0.185, 0.126, 0.062),
    (0.098, 0.272, 0.129, 0.082, 0.039),
    (0.097, 0.214, 0.380, 0.201, 0.099),
    (0.056, 0.117, 0.172, 0.313, 0.176),
    (0.044, 0.086, 0.133, 0.278, 0.623),
)


@MODELS.register("matrix")
@dataclass(frozen=True)
class Matrix(ResponseModel):
    """P(answer | value), with a row for each answer and a column for each value, so columns sum to one.

    The values run evenly from "no" to "yes", and those in between are interpolated. Two rows answer "no"
    or "yes", and five answer on the five-point scale. A square matrix with other `options` describes the
    catalog columns that have just those options.
    """

    table: tuple[tuple[float, ...], ...]
    options: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        table = checks.masses("table", self.table)
        if table.ndim != 2 or min(table.shape) < 2 or np.abs(table.sum(axis=0) - 1).max() > 0.01:
            raise InvalidInput("table: give a row for each answer, and columns that each sum to one")
        checks.at_most("table (rows or columns)", max(table.shape), limits.OPTIONS)
        options = tuple(self.options) or {2: YES_NO, 5: FIVE_POINT}.get(len(table), ())
        if len(options) != len(table):
            raise InvalidInput(f"options: name the table's {len(table)} answers")
        checks.distinct("options", (checks.name("options", option).casefold() for option in options))
        checks.settle(self, table=tuple(map(tuple, table.tolist())), options=options)

    @property
    def _by_value(self) -> Floats:
        table = np.array(self.table)
        result: Floats = (table / table.sum(axis=0)).T
        return result

    def respond(self, truth: Floats, distance: Floats) -> Floats:
        rows = self._by_value
        values = np.linspace(0, 1, len(rows))
        return np.stack([np.interp(truth, values, answer) for answer in rows.T], axis=1)

    def categorical(self, truth: Floats, options: tuple[str, ...]) -> Floats:
        if options == self.options and len(self.table[0]) == len(options):
            return (truth @ self._by_value)[:, None]
        return super().categorical(truth, options)


@MODELS.register("cohen_lake")
@dataclass(frozen=True)
class CohenLake(Matrix):
    """The paper's Table 1, fitted to people's repeated ratings on the five-point scale."""

    table: tuple[tuple[float, ...], ...] = field(default=TABLE_1, init=False, repr=False)
    options: tuple[str, ...] = field(default=FIVE_POINT, init=False, repr=False)
