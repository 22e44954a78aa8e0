"""Adding up a distribution over the objects by the level that each has in each column.

A question's expected information depends on the belief only through these sums. They are the one part of a
step that reads the whole table, so they set its cost.
"""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Bytes, Floats, Ints, kernel
from narrows.engine.catalog import subsets

_FEWEST_CELLS_FOR_MASKS = 20_000
_MOST_MASKS = 16
"""A column with more levels in use is summed faster by a plain histogram, and in less memory."""


class LevelMasses:
    """The sums come in one flat array, where each column has a slot for each level and a last one for blanks.

    In a large table, the objects on each level are kept as a bit mask. Summing over the masks is about four
    times faster than a plain histogram. Only the slots of the levels are sure to be filled in.

    Args:
        cells: The table as [column, object].
        shares: For each column, how common each of its levels is.

    Attributes:
        starts: Where each column's slots begin, and last, how many slots there are.
    """

    def __init__(self, cells: Bytes, shares: Sequence[Floats]) -> None:
        self._cells = cells
        self.starts: Ints = np.cumsum([0, *(len(levels) + 1 for levels in shares)])
        most = _MOST_MASKS if subsets.AVAILABLE and cells.size >= _FEWEST_CELLS_FOR_MASKS else 0
        used = [np.flatnonzero(levels).tolist() for levels in shares]
        self._plain = np.flatnonzero([len(levels) > most for levels in used])
        masked = [(q, level) for q, levels in enumerate(used) if len(levels) <= most for level in levels]
        self._slots = np.array([self.starts[q] + level for q, level in masked])
        self._masks = subsets.pack((cells[q] == level for q, level in masked), len(masked), cells.shape[1])

    def __call__(self, probabilities: Floats) -> Floats:
        masses = np.zeros(self.starts[-1])
        if len(self._slots):
            masses[self._slots] = subsets.sums(self._masks, probabilities)[: len(self._slots)]
        if len(self._plain):
            _add_histograms(masses, self.starts, self._cells, self._plain, probabilities)
        return masses


@kernel
def add_histogram(masses: Floats, cells: Bytes, probabilities: Floats) -> None:
    """Add each object's probability to the slot of its cell in one column."""
    for o in range(len(probabilities)):
        masses[np.uint64(min(cells[o], len(masses) - 1))] += probabilities[o]


@kernel
def _add_histograms(masses: Floats, starts: Ints, cells: Bytes, topics: Ints, probabilities: Floats) -> None:
    for topic in topics:
        add_histogram(masses[starts[topic] : starts[topic + 1]], cells[topic], probabilities)
