"""What is worked out once for a catalog, and shared by every search on it."""

from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np
from propcache import cached_property

from narrows.engine.arrays import Bytes, Floats, Singles
from narrows.engine.catalog.masses import LevelMasses
from narrows.engine.catalog.table import BLANK, Column, Table

_SAMPLE = 2000
"""Correlations between columns are estimated from at most this many evenly spaced objects."""


class Layout:
    """Statistics of a catalog's columns.

    Attributes:
        cells: The table as [column, object].
        costs: What each column adds to the seconds that a question takes.
        shares: For each column, how common each level is among its filled cells.
        ambiguity: For each column, how much of its variance lies within cells. See `ambiguity`.
        scales: Lists of the columns that have the same options and levels, which are handled together.
        level_masses: Adds up a distribution over the objects by level, for all columns at once.
    """

    def __init__(self, catalog: Table) -> None:
        self.cells, self.columns = catalog.cells.T, catalog.columns
        costs = np.array([column.cost_seconds for column in self.columns])
        self.costs: Floats | float = costs if costs.any() else 0.0
        self.shares = list(map(_shares, self.columns, self.cells))
        self.ambiguity = np.array(list(map(ambiguity, self.columns, self.shares)))
        scales = defaultdict[object, list[int]](list)
        for topic, column in enumerate(self.columns):
            scales[column.options, column.levels.tobytes()].append(topic)
        self.scales = list(scales.values())
        self.level_masses = LevelMasses(self.cells, self.shares)
        self._restricted = [topic for topic, column in enumerate(self.columns) if column.players is not None]
        self._similarities: dict[int, Singles] = {}

    def answerable(self, player: str) -> bytearray:
        """For each column, 1 if this player may be asked it and 0 if not."""
        allowed = bytearray(b"\1") * len(self.columns)
        for topic in self._restricted:
            allowed[topic] = player in (self.columns[topic].players or ())
        return allowed

    def similarity(self, topic: int) -> Singles:
        """Each column's correlation with this one, to the fourth power so that only near copies count."""
        if topic not in self._similarities:
            similarity = np.square(np.square(self._standardised @ self._standardised[topic]))
            similarity[topic] = 1
            self._similarities[topic] = similarity
        return self._similarities[topic]

    @cached_property
    def _standardised(self) -> Singles:
        """[column, sampled object]. Rows have mean 0 and length 1, so their products are correlations."""
        sample = self.cells[:, :: -(-self.cells.shape[1] // _SAMPLE)]
        rows = np.empty(sample.shape, dtype=np.float32)
        for row, column, shares, cells in zip(rows, self.columns, self.shares, sample, strict=True):
            # A blank cell takes the last value, which is the column's mean.
            values = np.append(_as_numbers(column, shares), 0).take(cells, mode="clip")
            values -= values.mean()
            row[:] = values / (np.linalg.norm(values) + 1e-9)
        return rows


def _shares(column: Column, cells: Bytes) -> Floats:
    counts = np.bincount(cells, minlength=BLANK)[: len(column.levels)]
    return counts / counts.sum() if counts.any() else np.full(len(counts), 1 / len(counts))


def ambiguity(column: Column, shares: Floats) -> float:
    """How far people disagree about a yes-or-no question, as its cells show: E[t (1 - t)] / (m (1 - m)).

    Here t is a cell's share of "yes", and m the column's mean. It is 0 if every cell is a plain yes or no,
    and 1 if all cells are equally split. For pooled votes it is close to one minus Fleiss's kappa. In any
    other kind of column, a mixed cell means that the object varies, so the ambiguity is 0.
    """
    if not column.graded:
        return 0.0
    no, yes = column.levels.T
    return float(shares @ (yes * no) / ((shares @ yes) * (shares @ no) + 1e-9))


def _as_numbers(column: Column, shares: Floats) -> Floats:
    """One number for each level, with mean 0: its score on the column's first principal component."""
    centred: Floats = column.levels - shares @ column.levels
    if column.graded:
        return centred[:, 1]
    return np.asarray(centred @ np.linalg.svd(np.sqrt(shares)[:, None] * centred)[2][0])


_LAYOUTS: WeakKeyDictionary[Table, Layout] = WeakKeyDictionary()


def layout_of(catalog: Table) -> Layout:
    if (layout := _LAYOUTS.get(catalog)) is None:
        layout = _LAYOUTS[catalog] = Layout(catalog)
    return layout
