"""How a table was read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from narrows.engine.catalog.space import BLANK, Catalog
from narrows.formats.tables.options import Kind

_MOST_REMARKS = 50
_PAIRWISE_OBJECTS = 3_000


class TableWarning(UserWarning):
    """Part of a table was left out, or was read in one of two possible ways."""


@dataclass
class Remarks:
    """Notes tell what was done. Warnings tell what may not have been meant."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        _add(self.notes, text)

    def warn(self, text: str) -> None:
        _add(self.warnings, text)


def _add(remarks: list[str], text: str) -> None:
    if len(remarks) <= _MOST_REMARKS:
        remarks.append(text if len(remarks) < _MOST_REMARKS else "and more of the same")


@dataclass(frozen=True)
class Reading:
    """A catalog, with the kind of each of its columns."""

    catalog: Catalog
    kinds: tuple[Kind, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The sets of objects that no question tells apart, largest first.

        Those that differ only where one is blank count too, unless there are too many to compare in pairs.
        """
        catalog = self.catalog
        alike: dict[object, list[int]] = {}
        if len(catalog.objects) <= _PAIRWISE_OBJECTS and (catalog.cells == BLANK).any():
            twins = {tuple(catalog.indistinguishable(row)) for row in range(len(catalog.objects))}
            alike = {rows: list(rows) for rows in sorted(twins)}
        else:
            for row, cells in enumerate(np.ascontiguousarray(catalog.cells)):
                alike.setdefault(cells.tobytes(), []).append(row)
        groups = (tuple(catalog.objects[row] for row in rows) for rows in alike.values() if len(rows) > 1)
        return sorted(groups, key=len, reverse=True)
