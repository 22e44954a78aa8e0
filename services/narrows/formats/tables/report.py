"""How a table was read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from narrows.engine.catalog.space import Catalog
from narrows.formats.tables.options import Kind

_MOST_REMARKS = 50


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
        """The sets of objects that no question tells apart, largest first."""
        alike: dict[bytes, list[str]] = {}
        for name, row in zip(self.catalog.objects, np.ascontiguousarray(self.catalog.cells), strict=True):
            alike.setdefault(row.tobytes(), []).append(name)
        return sorted((tuple(names) for names in alike.values() if len(names) > 1), key=len, reverse=True)
