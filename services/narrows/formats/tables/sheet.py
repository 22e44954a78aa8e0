"""One file's rows, as a header and a grid of codes for its cells."""

import struct
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from narrows.engine import checks, limits
from narrows.engine.arrays import Ints
from narrows.engine.errors import InvalidInput
from narrows.formats.tables import files
from narrows.formats.tables.header import find_header
from narrows.formats.tables.options import MAX_TEXTS, Options
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.text import brief, clean
from narrows.formats.tables.values import Values

Codes = NDArray[np.uint32]

_EXACT_TEXTS = 300_000
"""Past this many distinct cells, further fractions keep five figures, so that memory stays bounded."""
_SPARE_COLUMNS = 20
"""For names, priors and notes, beyond the limit on questions."""


@dataclass
class Sheet:
    """Attributes:
    codes: [row, column], into `Values`.
    rows: [row], each one's number in the file, as a spreadsheet shows it; `columns` likewise, from 0.
    turned: Whether the file has a column for each object, so that rows and columns have been swapped.
    """

    name: str
    headers: list[str]
    codes: Codes
    rows: Ints
    turned: bool = False

    def place(self, row: int, column: int) -> str:
        header = brief(self.headers[column])
        if self.turned:
            return f"{self.name}, column {letters(int(self.rows[row]))} of the row {header}"
        return f"{self.name}, cell {letters(column)}{self.rows[row]} (under {header})"


def letters(column: int) -> str:
    """A spreadsheet's name for a column."""
    return (letters(column // 26 - 1) if column > 25 else "") + chr(ord("A") + column % 26)


class _Vocabulary(dict[str, int]):
    def __init__(self, name: str, first: int) -> None:
        self._name, self._first = name, first

    def __missing__(self, text: str) -> int:
        if len(self) > _EXACT_TEXTS:
            checks.at_most(f"{self._name} (distinct cells)", self._first + len(self), MAX_TEXTS)
            whole, _, fraction = text.lstrip("-").partition(".")
            if len(fraction) > 4 and fraction.isdecimal() and whole.isdecimal() and text.count("-") < 2:
                text = f"{float(text):.4e}"
        return self.setdefault(text, self._first + len(self))


def read_sheet(file: files.Upload, options: Options, values: Values, remarks: Remarks) -> Sheet:
    source = files.rows(file, options)
    if source.note:
        remarks.note(source.note)
    numbered = enumerate(source.cells, 1)
    sample = list(islice(numbered, files.SAMPLE_ROWS + (options.header_row or 0)))
    start = find_header(file.name, [row for _, row in sample], options, remarks)
    headers = [clean(text) for text in sample[start][1]]
    width = max(len(_trimmed(row)) for _, row in sample[start:]) if not source.delimiter else len(headers)
    headers = (headers + [""] * width)[: max(width, 2)]
    width = len(headers)
    checks.at_most(
        f"{file.name} (columns)", width - _SPARE_COLUMNS * (width < 2 * limits.COLUMNS), limits.COLUMNS
    )

    vocabulary = _Vocabulary(file.name, len(values.texts))
    pack, grid, numbers = struct.Struct(f"{width}I").pack, bytearray(), []
    for number, row in chain(sample[start + 1 :], numbered):
        if not number & 1023:
            files.check_size(file.name, number - len(sample), width - 1)
        if len(row) != width:
            if len(row) == 1 and source.delimiter and clean(row[0]):
                remarks.warn(f"{file.name}, row {number}: {brief(row[0])} has no cells, and is left out")
                continue
            if "".join(row[width:]).strip():
                raise InvalidInput(
                    f"{file.name}, row {number}: it has {len(_trimmed(row))} cells, and the header has {width};"
                    " name every column, and put quotes round a cell that holds the separator"
                )
            row = (row + [""] * width)[:width]
        if any(row):
            grid += pack(*itemgetter(*row)(vocabulary))
            numbers.append(number)
    values.add(list(vocabulary), source.delimiter)
    codes = np.frombuffer(grid, dtype=np.uint32).reshape(-1, width)
    return Sheet(file.name, headers, codes, np.array(numbers, dtype=np.int64))


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]
