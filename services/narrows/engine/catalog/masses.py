"""Adding up a distribution over the objects by the level that each has in each column.

A question's expected information depends on the belief only through these sums. They are the one part of a
step that reads the whole table, so they set its cost.
"""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Array, Bytes, Floats, Ints, kernel
from narrows.engine.catalog.subsets import AVAILABLE, pack, sums
from narrows.engine.catalog.table import BLANK

_FEWEST_CELLS_FOR_MASKS = 20_000
_MOST_MASKS = 16
"""A column with more levels in use is summed faster by a plain histogram, and in less memory."""


class LevelMasses:
    """The sums come in one flat array, where each column has a slot for each level and a last one for blanks.

    In a large table, the objects in each slot are kept as a bit mask. Summing over the masks is about four
    times faster than a plain histogram. A column's last slot in use needs no mask, since it takes what the
    others leave.

    Args:
        cells: The table as [column, object].
        shares: For each column, how common each of its levels is.

    Attributes:
        starts: Where each column's slots begin, and last, how many slots there are.
    """

    def __init__(self, cells: Bytes, shares: Sequence[Floats]) -> None:
        self._cells = cells
        self.starts: Ints = np.cumsum([0, *(len(levels) + 1 for levels in shares)])
        most = _MOST_MASKS if AVAILABLE and cells.size >= _FEWEST_CELLS_FOR_MASKS else 0
        used = [np.flatnonzero(levels).tolist() for levels in shares]
        self._plain = np.flatnonzero([len(levels) > most for levels in used])
        masked, remainders = [], []
        for topic, levels in enumerate(used):
            if len(levels) <= most:
                *others, last = [*levels, len(shares[topic])] if BLANK in cells[topic] else levels
                masked += [(topic, level) for level in others]
                remainders.append((self.starts[topic], self.starts[topic] + last))
        self._slots = np.array([self.starts[topic] + level for topic, level in masked], dtype=np.int64)
        self._remainders = np.array(remainders, dtype=np.int64)
        self._masks = pack((cells[q] == level for q, level in masked), len(masked), cells.shape[1])

    def __call__(self, probabilities: Floats) -> Floats:
        masses = np.zeros(self.starts[-1])
        if len(self._remainders):
            _add_masked(masses, self._masks, self._slots, self._remainders, probabilities)
        if len(self._plain):
            _add_histograms(masses, self.starts, self._cells, self._plain, probabilities)
        return masses


@kernel
def _add_masked(masses: Floats, masks: Array, slots: Ints, remainders: Ints, probabilities: Floats) -> None:
    """`slots` has each mask's slot. A row of `remainders` has a column's first slot, and its last in use."""
    by_mask, total = sums(masks, probabilities), 0.0
    for mask in range(len(slots)):
        masses[np.uint64(slots[mask])] = by_mask[mask]
    for o in range(len(probabilities)):
        total += probabilities[o]
    for column in range(len(remainders)):
        left, last = total, remainders[column, 1]
        for slot in range(remainders[column, 0], last):
            left -= masses[np.uint64(slot)]
        masses[last] = left


@kernel
def add_histogram(masses: Floats, cells: Bytes, probabilities: Floats) -> None:
    """Add each object's probability to the slot of its cell in one column."""
    for o in range(len(probabilities)):
        masses[np.uint64(min(cells[o], len(masses) - 1))] += probabilities[o]


@kernel
def _add_histograms(masses: Floats, starts: Ints, cells: Bytes, topics: Ints, probabilities: Floats) -> None:
    for topic in topics:
        add_histogram(masses[starts[topic] : starts[topic + 1]], cells[topic], probabilities)
