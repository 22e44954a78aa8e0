"""Which objects, and which questions, are alike.

People's answers depart from a table in patterns: they answer as if for a similar object, and they repeat
a mistake on every question that means much the same.
"""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Bytes, Floats, Ints, Singles, kernel
from narrows.engine.catalog.space import Column

_NEIGHBOURS = 10
"""Or a tenth of the catalog, if that is fewer."""
_SAMPLE = 2000
"""In a larger catalog, this many evenly spaced objects stand for the rest."""
_FEATURES = 256
"""Past this many, objects are compared in a random projection of their features."""
_CHUNK = 8192
_LIKENESS = 0.1
"""A stranger, an unlisted object, is this much like one listed object, and otherwise like its neighbours."""


class Kinship:
    def __init__(self, cells: Bytes, columns: Sequence[Column], starts: Ints, shares: Floats) -> None:
        self._cells = cells
        self._features = [
            _features(column, shares[start:end])
            for column, start, end in zip(columns, starts, starts[1:], strict=False)
        ]
        self._first = np.cumsum([0, *(table.shape[1] for table in self._features)])[:-1]
        count = cells.shape[1]
        self._sampled = np.linspace(0, count - 1, min(count, _SAMPLE)).astype(np.int64)
        self._sample = self._rows(self._sampled)
        blocks = np.split(self._sample, self._first[1:], axis=1)
        self._spread = np.array([np.linalg.norm(block.T @ block) for block in blocks]) + 1e-12
        self._overlaps: dict[int, Floats] = {}
        self.neighbours = self._nearest()
        """[object, neighbour], the most similar other objects."""

    def overlap(self, topic: int) -> Floats:
        """Each column's squared correlation with this one; for many options, the RV coefficient."""
        if topic not in self._overlaps:
            block = self._sample[:, self._first[topic] :][:, : self._features[topic].shape[1]]
            shared = np.add.reduceat(np.square(block.T @ self._sample).sum(axis=0), self._first)
            self._overlaps[topic] = shared / (self._spread * self._spread[topic])
            self._overlaps[topic][topic] = 1
        return self._overlaps[topic]

    def likelihood(self, topic: int, table: Floats, blends: Floats, strangers: bool) -> Singles:
        """[regime, hypothesis], from a [regime, level] table, of an answer that may be about a neighbour.

        The hypotheses are the objects, then their `strangers` if there are any, then the average object,
        which like a blank cell takes the last level.
        """
        return _likelihood(self._cells[topic], self.neighbours, table, blends, strangers)

    def disperse(self, probabilities: Floats) -> Floats:
        """The objects' probabilities, with each stranger's shared among the objects that it resembles."""
        return _disperse(probabilities, self.neighbours)

    def _rows(self, objects: Ints | slice) -> Singles:
        parts = [
            table.take(column[objects], axis=0, mode="clip").T
            for table, column in zip(self._features, self._cells, strict=True)
        ]
        return np.concatenate(parts).T

    def _nearest(self) -> Ints:
        count, width = self._cells.shape[1], self._sample.shape[1]
        projection = None
        if count > _SAMPLE and width > _FEATURES:
            projection = np.random.default_rng(0).standard_normal((width, _FEATURES), dtype=np.float32)
        sample = self._sample if projection is None else self._sample @ projection
        wanted = min(_NEIGHBOURS, max(1, count // 10))
        nearest = np.empty((count, wanted), dtype=np.int64)
        for begin in range(0, count, _CHUNK):
            rows = self._rows(slice(begin, begin + _CHUNK))
            rows = rows if projection is None else rows @ projection
            distances = np.square(sample).sum(axis=1) - 2 * rows @ sample.T
            _smallest(distances, self._sampled, begin, nearest)
        return nearest


def _features(column: Column, shares: Floats) -> Singles:
    """[level, feature], centred, with a last level of zeros for blank cells."""
    truth = column.levels[:, 1:] if column.graded else column.levels / np.sqrt(2)
    return np.vstack([truth - shares @ truth, np.zeros(truth.shape[1])]).astype(np.float32)


@kernel
def _smallest(distances: Singles, names: Ints, begin: int, nearest: Ints) -> None:
    """Insert each row's nearest others into `nearest`. Rounding keeps ties the same on every machine."""
    for row in range(len(distances)):
        me = begin + row
        best = np.full(nearest.shape[1], np.inf)
        nearest[me] = me
        for other in range(len(names)):
            distance = np.rint(distances[row, other] * 64)
            if distance < best[-1] and names[other] != me:
                place = len(best) - 1
                while place > 0 and distance < best[place - 1]:
                    best[place], nearest[me, place] = best[place - 1], nearest[me, place - 1]
                    place -= 1
                best[place], nearest[me, place] = distance, names[other]


@kernel
def _likelihood(cells: Bytes, neighbours: Ints, table: Floats, blends: Floats, strangers: bool) -> Singles:
    count, last = len(cells), table.shape[1] - 1
    own, near = np.zeros((last + 1, count), dtype=np.float32), np.zeros((last + 1, count), dtype=np.float32)
    present, share = np.zeros(last + 1, dtype=np.bool_), np.float32(1 / neighbours.shape[1])
    for o in range(count):
        cell = np.uint64(min(cells[o], last))
        own[cell, o], present[cell] = 1, True
        for n in range(neighbours.shape[1]):
            near[np.uint64(min(cells[np.uint64(neighbours[o, n])], last)), o] += share
    likelihood = np.empty((len(table), (1 + strangers) * count + 1), dtype=np.float32)
    mine, theirs = np.empty(count, dtype=np.float32), np.empty(count, dtype=np.float32)
    for k in range(len(table)):
        mine.fill(0)
        theirs.fill(0)
        for level in range(last + 1):
            chance = np.float32(table[k, level])
            for o in range(count if present[level] else 0):
                mine[o] += chance * own[level, o]
                theirs[o] += chance * near[level, o]
        for half in range(1 + strangers):
            blend, row = np.float32(1 - _LIKENESS if half else blends[k]), likelihood[k, half * count :]
            for o in range(count):
                row[o] = mine[o] + blend * (theirs[o] - mine[o])
        likelihood[k, -1] = table[k, last]
    return likelihood


@kernel
def _disperse(probabilities: Floats, neighbours: Ints) -> Floats:
    count = len(neighbours)
    dispersed = probabilities[:count].copy()
    for o in range(count):
        stranger = probabilities[count + o]
        dispersed[o] += _LIKENESS * stranger
        if stranger > 1e-3 / count:
            for n in range(neighbours.shape[1]):
                dispersed[neighbours[o, n]] += (1 - _LIKENESS) * stranger / neighbours.shape[1]
    return dispersed
