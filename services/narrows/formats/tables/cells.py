"""One question's cells, gathered from every file."""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Flags, Floats
from narrows.formats.tables.layout import Layout
from narrows.formats.tables.text import brief
from narrows.formats.tables.values import Form, Values


class Cells:
    """A column, by its distinct values. A cell such as `convex|flat` holds two, and a blank holds none.

    Attributes:
        codes: [value], into `Values`; `form`, `low` and `high` are as they are there.
        counts: [value], how many cells hold it.
        distinct: [case], which of the column's distinct cells each case has.
    """

    def __init__(self, layouts: Sequence[Layout], columns: Sequence[int | None], values: Values) -> None:
        self._places = list(zip(layouts, columns, strict=True))
        self.values = values
        self.header = next(layout.sheet.headers[at] for layout, at in self._places if at is not None)
        self._cases = np.concatenate(
            [
                np.zeros(len(layout.cases), dtype=np.uint32)
                if at is None
                else layout.sheet.codes[layout.cases, at]
                for layout, at in self._places
            ]
        ).astype(np.intp)
        self._present, self.distinct, counts = np.unique(self._cases, return_inverse=True, return_counts=True)
        owners, parts, weights = np.arange(len(self._present)), self._present, np.ones(len(self._present))
        if (values.form[parts] == Form.SEVERAL).any():
            found = [
                (at, *part)
                for at, code in enumerate(parts.tolist())
                for part in values.parts.get(code, [(code, 1.0)])
            ]
            owners, parts, weights = map(np.array, zip(*found, strict=True))
        self._owners, self._weights, self.codes, self.counts = owners, weights, parts, counts[owners]
        self.drop(values.form[parts] == Form.BLANK)

    def drop(self, which: Flags) -> None:
        """Treat these values as blank."""
        kept = ~which
        self._owners, self._weights = self._owners[kept], self._weights[kept]
        self.codes, self.counts = self.codes[kept], self.counts[kept]
        values = self.values
        self.form = values.form[self.codes]
        self.low, self.high = values.low[self.codes], values.high[self.codes]

    @property
    def texts(self) -> list[str]:
        return [self.values.texts[code] for code in self.codes.tolist()]

    @property
    def empty(self) -> Flags:
        """[distinct cell], which have nothing typed in them. A cell that its file lacks is not one."""
        empty: Flags = (self._present > 0) & (self.values.form[self._present] == Form.BLANK)
        empty[empty] = [not self.values.texts[code] for code in self._present[empty].tolist()]
        return empty

    def count(self, which: Flags) -> int:
        return int(self.counts[which].sum())

    def mix(self, distributions: Floats) -> Floats:
        """From [value, option] to [distinct cell, option], with zeros for a blank."""
        size = len(self._present)
        mixed = np.stack(
            [np.bincount(self._owners, self._weights * share, size) for share in distributions.T], axis=1
        )
        result: Floats = mixed / np.maximum(mixed.sum(axis=1, keepdims=True), 1e-300)
        return result

    def cite(self, which: Flags) -> str:
        """The first cell that holds one of these values, and where it is."""
        case = int(np.isin(self.distinct, self._owners[which]).argmax())
        text = brief(self.values.texts[self._cases[case]])
        for layout, at in self._places:
            if case < len(layout.cases):
                assert at is not None
                return f"{layout.sheet.place(layout.cases[case], at)}: {text}"
            case -= len(layout.cases)
        raise AssertionError("every case is in a file")
