"""What settles an ambiguous table, and how large a table may be."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from narrows.engine import checks
from narrows.engine.errors import InvalidInput

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
"""Once unpacked."""
MAX_FILES = 1_000
MAX_ROWS = 2_000_000
MAX_CELLS = 200_000_000
MAX_TEXTS = 3_000_000
"""Distinct cells."""
SAMPLE_ROWS = 100
"""How far the delimiter and the header are looked for."""


class Kind(StrEnum):
    """How a column is read."""

    YES_NO = "yes/no"
    """Words, or shares from 0 to 1."""
    SIGNED = "signed"
    """From -1 to 1."""
    PERCENT = "percent"
    RATING = "rating"
    """From 1 to 5."""
    CATEGORY = "category"
    NUMBER = "number"
    IGNORE = "ignore"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each overrides a guess. None is needed for most tables.

    Attributes:
        names: The header of the column that names the objects.
        kinds: How to read columns, by header. "*" stands for all that are not listed.
        yes: More words that mean "yes"; likewise `no`, and `unknown` for a blank. `no=[""]` makes an empty
            cell of a yes-or-no column mean "no".
        decimal: "." or ",".
        header_row: The header's row number, from 1.
        sheet: A workbook's sheet, by name.
        encoding: A text file's encoding.
        pool: Whether a file's rows with one name are cases of one object. If not, they are numbered.
        frequency: Whether an object's prior is in proportion to its number of rows.
    """

    names: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    yes: Sequence[str] = ()
    no: Sequence[str] = ()
    unknown: Sequence[str] = ()
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    pool: bool = True
    frequency: bool = False

    def __post_init__(self) -> None:
        for kind in self.kinds.values():
            if kind not in tuple(Kind):
                raise checks.unknown("kinds", kind, map(str, Kind))
        for name in ("yes", "no", "unknown"):
            words = getattr(self, name)
            checks.settle(self, **{name: (words,) if isinstance(words, str) else tuple(map(str, words))})
        if self.decimal not in (None, ".", ","):
            raise InvalidInput(f"decimal: {self.decimal!r} is not a decimal mark; give '.' or ','")
        if self.header_row is not None:
            checks.whole("header_row", self.header_row, 1)
        if self.encoding is not None:
            try:
                "a".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError):
                raise InvalidInput(f"encoding: {self.encoding!r} is not known; try 'cp1252'") from None


def check_size(name: str, row_count: int, width: int) -> None:
    checks.at_most(f"{name} (rows)", row_count, MAX_ROWS)
    checks.at_most(f"{name} (cells)", row_count * width, MAX_CELLS)


def option(name: str, value: str) -> str:
    """An option as it is given on the command line and in Python, for a message."""
    return f"--{name.replace('_', '-')} {value} (in Python, {name}={value})"


def kind_option(header: str, kind: Kind) -> str:
    return f"--kind {f'{header}={kind}'!r} (in Python, kinds={{{header!r}: '{kind}'}})"
