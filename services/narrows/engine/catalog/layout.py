"""A catalog arranged for its kernels, and the tables of how a player would answer it."""

from collections import defaultdict
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from narrows.engine.arrays import Flags, Floats, Ints
from narrows.engine.catalog import gains
from narrows.engine.catalog.kinship import Kinship
from narrows.engine.catalog.table import BLANK, Column, Table
from narrows.engine.models import ResponseModel

_KEPT_RESPONSES = 64
_MOST_MASKS = 16
"""For a column with more levels, a plain histogram of its cells takes less memory."""


class Responses:
    """P(answer | level) under one model, for all the catalog's levels, padded to the most options."""

    def __init__(self, layout: "Layout", model: ResponseModel) -> None:
        self.model = model
        self._layout = layout
        graded = model.graded(layout.graded_truth) if len(layout.graded_truth) else None
        parts = [model.categorical(column.levels, column.options) for column in layout.other_scales]
        parts = parts if graded is None else [graded, *parts]
        width = max(part.shape[2] for part in parts)
        padded = [np.pad(part, ((0, 0), (0, 0), (0, width - part.shape[2]))) for part in parts]
        self.table: Floats = np.ascontiguousarray(np.concatenate(padded))
        """[row, regime, answer]"""
        self._stated = gains.average_rows(self.table, np.ones(1)) if self.table.shape[1] == 1 else None

    def average(self, regimes: Floats) -> tuple[Floats, Floats]:
        """The [row, answer] table over these regimes, and each row's entropy."""
        return self._stated or gains.average_rows(self.table, regimes)

    def column(self, topic: int, answer: int) -> Floats:
        """[level, regime], the likelihood of one answer. An extra, last level is the column's average."""
        layout = self._layout
        return gains.column_likelihood(
            self.table, layout.first_row, layout.starts, layout.shares, topic, answer
        )


class Layout:
    """What every search on one catalog shares. Columns with the same levels share rows of `Responses`."""

    def __init__(self, catalog: Table) -> None:
        self.cells = catalog.cells.T
        """[column, object], contiguous."""
        self.columns = catalog.columns
        self.costs = np.array([column.cost_seconds for column in self.columns])
        self.starts: Ints = np.cumsum([0, *(len(column.levels) for column in self.columns)])
        """Where each column's levels begin among all columns' levels."""
        self.shares, blanks = gains.level_shares(self.cells, self.starts)
        """How common each level is among its column's known cells."""
        scales: dict[tuple[tuple[str, ...], bytes], Column] = {}
        keys = [(column.options, column.levels.tobytes()) for column in self.columns]
        for key, column in sorted(zip(keys, self.columns, strict=True), key=lambda pair: not pair[1].graded):
            scales.setdefault(key, column)
        rows = dict(zip(scales, np.cumsum([0, *(len(c.levels) for c in scales.values())]), strict=False))
        self.first_row: Ints = np.array([rows[key] for key in keys])
        self.graded_truth = np.concatenate(
            [np.empty(0), *(c.levels[:, 1] for c in scales.values() if c.graded)]
        )
        self.other_scales = [column for column in scales.values() if not column.graded]
        self._order, self._blocks, self._block_shares = self._arrange(blanks)
        self._masks = gains.level_masks(self.cells, self._order, self._blocks)
        self._restricted = [topic for topic, column in enumerate(self.columns) if column.players is not None]
        self._responses: dict[int, Responses] = {}

    def _arrange(self, blanks: Flags) -> tuple[Ints, Ints, Floats]:
        """The `order` and `blocks` that `gains` works in, and the shares laid out likewise."""
        alike = defaultdict[tuple[int, bool], list[int]](list)
        for topic, kind in enumerate(zip(self.first_row.tolist(), blanks.tolist(), strict=True)):
            alike[kind].append(topic)
        blocks, shares = [], []
        for (row, blank), topics in alike.items():
            levels = len(self.columns[topics[0]].levels)
            masked = levels - (not blank)
            blocks.append((len(topics), levels, row, masked if masked <= _MOST_MASKS else 0))
            shares.append(self.shares[np.add.outer(np.arange(levels), self.starts[topics])].ravel())
        return np.concatenate(list(alike.values())), np.array(blocks), np.concatenate(shares)

    def gains_bits(self, probabilities: Floats, table: Floats, row_entropy: Floats, wanted: Flags) -> Floats:
        """Each column's expected information, from a player's `Responses.average`."""
        order, blocks, shares = self._order, self._blocks, self._block_shares
        masses = gains.level_masses(
            self.cells, self._masks, order, blocks, wanted, probabilities, len(shares)
        )
        said, terms = gains.predict(masses, shares, blocks, table, row_entropy, len(order))
        return gains.gains_bits(said, np.log2(said), terms, table.shape[1], order, wanted)

    @cached_property
    def kinship(self) -> Kinship:
        return Kinship(self.cells, self.columns, self.starts, self.shares)

    def responses(self, model: ResponseModel) -> Responses:
        # By identity, since a user's model need not be hashable. Each entry keeps its model alive.
        found = self._responses.get(id(model))
        if found is None:
            if len(self._responses) >= _KEPT_RESPONSES:
                self._responses.clear()
            found = self._responses[id(model)] = Responses(self, model)
        return found

    def answerable(self, player: str) -> bytearray:
        allowed = bytearray(b"\1") * len(self.columns)
        for topic in self._restricted:
            allowed[topic] = player in (self.columns[topic].players or ())
        return allowed

    def twins(self, row: int) -> Ints:
        """The objects that no column tells from this one: wherever both are known, they agree."""
        rows = np.arange(self.cells.shape[1])
        for column in self.cells:
            if column[row] != BLANK and len(rows) > 1:
                rows = rows[(column[rows] == column[row]) | (column[rows] == BLANK)]
        return rows


_LAYOUTS: WeakKeyDictionary[Table, Layout] = WeakKeyDictionary()


def layout_of(catalog: Table) -> Layout:
    if (layout := _LAYOUTS.get(catalog)) is None:
        layout = _LAYOUTS[catalog] = Layout(catalog)
    return layout
