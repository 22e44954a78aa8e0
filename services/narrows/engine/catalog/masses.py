"""Adding up a distribution over the objects by the level that each has in each column.

A question's expected information depends on the belief only through these sums. They are the one part of a
step that reads the whole table, so they set its cost.
"""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Bytes, Floats, Ints, kernel
from narrows.engine.catalog import subsets
from narrows.engine.catalog.table import BLANK

_FEWEST_CELLS_FOR_MASKS = 20_000
_MOST_MASKS = 16
"""A column with more levels in use is summed faster by a plain histogram, and in less memory."""


class LevelMasses:
    """The sums come in one flat array, where each column has a slot for each level and a last one for blanks.

    In a large table, each level's objects are kept as a bit mask, which is about four times faster than a
    histogram. A column's commonest level needs no mask, since it holds whatever the others do not.

    Args:
        cells: [column, object].
        sizes: How many levels each column has.
        counts: [column, byte], how many of its cells have that value.

    Attributes:
        starts: Where each column's slots begin, and last, how many slots there are.
    """

    def __init__(self, cells: Bytes, sizes: Sequence[int], counts: Ints) -> None:
        self._cells = cells
        self.starts: Ints = np.cumsum([0, *(size + 1 for size in sizes)])
        masked = np.count_nonzero(counts, axis=1) <= _MOST_MASKS
        masked &= cells.size >= _FEWEST_CELLS_FOR_MASKS and subsets.AVAILABLE
        self._plain = np.flatnonzero(~masked)

        def slots(topics: Ints, values: Ints) -> Ints:
            return np.where(values == BLANK, self.starts[topics + 1] - 1, self.starts[topics] + values)

        commonest = counts.argmax(axis=1)
        topics, values = np.nonzero(
            (counts > 0) & masked[:, None] & (np.arange(BLANK + 1) != commonest[:, None])
        )
        self._masks = subsets.pack(
            (cells[q] == value for q, value in zip(topics, values.tolist(), strict=True)),
            len(topics),
            cells.shape[1],
        )
        self._slots, self._commonest_slots = slots(topics, values), slots(topics, commonest[topics])
        self._all_on_commonest = np.zeros(self.starts[-1])
        self._all_on_commonest[slots(np.flatnonzero(masked), commonest[masked])] = 1

    def __call__(self, probabilities: Floats) -> Floats:
        if len(self._plain) == len(self._cells):
            masses = np.zeros(self.starts[-1])
        else:
            sums = subsets.sums(self._masks, probabilities)
            masses = _move(self._all_on_commonest, probabilities, sums, self._commonest_slots, self._slots)
        if len(self._plain):
            _add_histograms(masses, self.starts, self._cells, self._plain, probabilities)
        return masses


@kernel
def _move(pattern: Floats, probabilities: Floats, amounts: Floats, sources: Ints, targets: Ints) -> Floats:
    """Put all the probability in each slot that `pattern` marks, then move amounts of it to other slots."""
    total = 0.0
    for o in range(len(probabilities)):
        total += probabilities[o]
    masses = np.empty(len(pattern))
    for slot in range(len(pattern)):
        masses[slot] = total * pattern[slot]
    for i in range(len(targets)):
        masses[np.uint64(sources[i])] -= amounts[i]
        masses[np.uint64(targets[i])] = amounts[i]
    return masses


@kernel
def _add_histograms(masses: Floats, starts: Ints, cells: Bytes, topics: Ints, probabilities: Floats) -> None:
    for topic in topics:
        first, blank = starts[topic], starts[topic + 1] - 1
        for o in range(len(probabilities)):
            masses[np.uint64(min(first + cells[topic, o], blank))] += probabilities[o]
