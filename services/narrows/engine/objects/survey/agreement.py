"""Noticing an analyst who marks far less, or far more, than the rest of the team.

Sites are drawn at random within a stratum, so everybody's first looks at it should yield marks at the same
rate. An analyst's marks are compared with the number that their teammates' rates predict. A difference counts
only when it is more than three standard deviations, and is then taken at its face value.
"""

import numpy as np

from narrows.engine.arrays import Array, Floats
from narrows.engine.objects.perception import Lapses
from narrows.engine.objects.survey import strata

_SIGNIFICANT = 3.0
_RICH, _POOR = 0.5, 0.2
"""Misses show where teammates mark most candidates, and false marks where they mark few."""
_LEAST_ATTENTION = 0.1


class Agreement:
    """Counts of each analyst's first looks, by stratum.

    Attributes:
        looked: [analyst, stratum]. The candidates or area at which they had the first look.
        marked: Their marks at those looks.
    """

    def __init__(self) -> None:
        self._columns: dict[int, int] = {}
        self.looked, self.marked = np.zeros((2, 0, 0))

    def count(self, person: int, keys: Array, amounts: Array, marked: Array) -> None:
        columns = [self._columns.setdefault(key, len(self._columns)) for key in keys.tolist()]
        more = [(0, max(0, person + 1 - len(self.looked))), (0, len(self._columns) - self.looked.shape[1])]
        if more[0][1] or more[1][1]:
            self.looked, self.marked = np.pad(self.looked, more), np.pad(self.marked, more)
        np.add.at(self.looked[person], columns, amounts)
        np.add.at(self.marked[person], columns, marked)

    def lapses(self) -> list[Lapses]:
        """For each analyst who has answered. The figures are rounded, so that they seldom change."""
        looked, marked = self.looked, self.marked
        others = looked.sum(axis=0) - looked
        rates = (marked.sum(axis=0) - marked) / np.maximum(others, 1e-9)
        ground = strata.family_of(np.array(list(self._columns), int)) == strata.GROUND
        # The variance allows for chance in the teammates' marks too, and for targets that come in groups.
        inflation = (1 + looked / np.maximum(others, 1e-9)) * np.where(ground, 2, 1)

        def compare(chosen: Array) -> tuple[Floats, Floats, Floats, Array]:
            chosen = chosen & (others > 0)
            seen, expected = (marked * chosen).sum(axis=1), (looked * rates * chosen).sum(axis=1)
            pooled = (marked.sum(axis=0) + 0.5) / (looked.sum(axis=0) + 1)
            variances = looked * pooled * np.where(ground, 1, 1 - pooled) * inflation
            spread = np.sqrt(1 + (variances * chosen).sum(axis=1))
            return (
                seen,
                expected,
                (looked * chosen).sum(axis=1) + 1e-9,
                abs(seen - expected) > _SIGNIFICANT * spread,
            )

        seen, expected, _, differs = compare(ground | (rates >= _RICH))
        attention = np.where(differs, (seen + 1) / (expected + 1), 1).clip(_LEAST_ATTENTION, 1).round(1)
        excesses = []
        for chosen in (~ground & (rates <= _POOR), ground):
            seen, expected, amount, differs = compare(chosen)
            excess = np.exp2(np.round(np.log2(np.maximum(seen - expected, 1e-9) / amount)))
            excesses.append((excess * (differs & (seen > expected))).tolist())
        return list(map(Lapses, attention.tolist(), *excesses))
