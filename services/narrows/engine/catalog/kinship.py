"""Which objects, and which questions, are alike.

People's answers depart from a table in patterns: they answer as if for a similar object, and they repeat
a mistake on every question that means much the same.
"""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Array, Bytes, Floats, Ints, Singles, kernel
from narrows.engine.catalog.table import BLANK, Column

_NEIGHBOURS = 10
"""Or a tenth of the catalog, if that is fewer."""
_SAMPLE = 2000
"""In a larger catalog, this many evenly spaced objects stand for the rest."""
_FEATURES = 256
"""Past this many, objects are compared in a random projection of their features."""
_CHUNK = 8192
_BLOCK = 256
"""Objects whose likelihoods are worked out together. Their levels fit the fastest cache."""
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
        self.neighbours = self._nearest().T.astype(np.uint32, order="C")
        """[neighbour, object], the most similar other objects."""

    def overlap(self, topic: int) -> Floats:
        """Each column's squared correlation with this one; for many options, the RV coefficient."""
        if topic not in self._overlaps:
            block = self._sample[:, self._first[topic] :][:, : self._features[topic].shape[1]]
            shared = np.add.reduceat(np.square(block.T @ self._sample).sum(axis=0), self._first)
            self._overlaps[topic] = shared / (self._spread * self._spread[topic])
            self._overlaps[topic][topic] = 1
        return self._overlaps[topic]

    def likelihood(self, topic: int, table: Floats, blends: Floats, strangers: bool) -> Singles:
        """[regime, hypothesis], from a [level, regime] table, of an answer that may be about a neighbour.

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
def _likelihood(cells: Bytes, neighbours: Array, table: Floats, blends: Floats, strangers: bool) -> Singles:
    count, regimes = len(cells), table.shape[1]
    levels, chances = _levels_in_use(cells, table)
    likelihood = np.empty((regimes, (1 + strangers) * count + 1), dtype=np.float32)
    own = np.zeros((len(chances), _BLOCK), dtype=np.float32)
    pull = np.zeros((len(chances), _BLOCK), dtype=np.float32)
    mine, shift = np.empty(_BLOCK, dtype=np.float32), np.empty(_BLOCK, dtype=np.float32)
    for begin in range(0, count, _BLOCK):
        size = min(_BLOCK, count - begin)
        _tally(cells, neighbours, begin, size, levels, own, pull)
        for k in range(regimes):
            mine.fill(0)
            shift.fill(0)
            for i in range(0, len(chances), 3):  # Three at a time, which saves most of the stores.
                a, b, c = chances[i, k], chances[i + 1, k], chances[i + 2, k]
                for o in range(_BLOCK):
                    mine[o] += a * own[i, o] + b * own[i + 1, o] + c * own[i + 2, o]
                    shift[o] += a * pull[i, o] + b * pull[i + 1, o] + c * pull[i + 2, o]
            for half in range(1 + strangers):
                blend = np.float32(1 - _LIKENESS if half else blends[k])
                row = likelihood[k, half * count + begin :]
                for o in range(size):
                    row[o] = mine[o] + blend * shift[o]
    for k in range(regimes):
        likelihood[k, -1] = table[-1, k]
    return likelihood


@kernel
def _levels_in_use(cells: Bytes, table: Floats) -> tuple[Bytes, Singles]:
    """The values that the cells have, and their rows of the table, padded with zeros to a multiple of 3."""
    seen = np.zeros(BLANK + 1, dtype=np.bool_)
    for cell in cells:
        seen[cell] = True
    levels, used = np.empty(len(table), dtype=np.uint8), 0
    chances = np.zeros((len(table) + 2, table.shape[1]), dtype=np.float32)
    for level in range(BLANK + 1):
        if seen[level]:
            for k in range(table.shape[1]):
                chances[used, k] = table[min(level, len(table) - 1), k]
            levels[used], used = level, used + 1
    return levels[:used], chances[: (used + 2) // 3 * 3]


@kernel
def _tally(
    cells: Bytes, neighbours: Array, begin: int, size: int, levels: Bytes, own: Singles, pull: Singles
) -> None:
    """Fill in [level, object]: whether it is on the level, and its neighbours' share there, less that."""
    theirs, near = np.zeros((len(neighbours), _BLOCK), dtype=np.uint8), np.empty(_BLOCK, dtype=np.uint8)
    for n in range(len(neighbours)):
        others = neighbours[n, begin:]
        for o in range(size):
            theirs[n, o] = cells[others[o]]
    block, share = cells[begin:], np.float32(1 / len(neighbours))
    for i, level in enumerate(levels):
        near.fill(0)
        for n in range(len(neighbours)):
            for o in range(_BLOCK):
                near[o] += theirs[n, o] == level
        for o in range(size):
            own[i, o] = block[o] == level
            pull[i, o] = share * np.float32(near[o]) - own[i, o]


@kernel
def _disperse(probabilities: Floats, neighbours: Array) -> Floats:
    count, share = neighbours.shape[1], (1 - _LIKENESS) / len(neighbours)
    strangers, dispersed = probabilities[count:], np.empty(count)
    for o in range(count):
        dispersed[o] = probabilities[o] + _LIKENESS * strangers[o]
    for o in range(count):
        if strangers[o] > 1e-3 / count:
            part = share * strangers[o]
            for n in range(len(neighbours)):
                dispersed[neighbours[n, o]] += part
    return dispersed
