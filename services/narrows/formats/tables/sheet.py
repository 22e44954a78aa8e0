"""One file's rows, as a header and a grid of codes for its cells."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from narrows.engine import checks, limits
from narrows.engine.arrays import Ints
from narrows.engine.errors import InvalidInput
from narrows.formats.tables import files
from narrows.formats.tables.header import find_header
from narrows.formats.tables.options import MAX_TEXTS, SAMPLE_ROWS, Options, check_size
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.text import brief, clean
from narrows.formats.tables.values import Values

Codes = NDArray[np.uint32]
Numbered = tuple[int, list[str]]

_EXACT_TEXTS = 300_000
"""Past this many distinct cells, further fractions keep five figures, so that memory stays bounded."""
_LONG_FRACTION = re.compile(r"-?\d+\.\d{5,}(?:[eE][-+]?\d+)?")
_SPARE_COLUMNS = 20
"""For names, priors and notes, beyond the limit on questions."""


@dataclass
class Sheet:
    """What lies under a header.

    Attributes:
        codes: [row, column], into `Values`.
        rows: [row], each one's number in the file, as a spreadsheet shows it.
        origin: Where a row and column's cell is in the file, if that has another shape.
    """

    name: str
    headers: list[str]
    codes: Codes
    rows: Ints
    origin: Callable[[int, int], str] | None = None

    def place(self, row: int, column: int) -> str:
        cell = self.origin(row, column) if self.origin else f"{letters(column)}{self.rows[row]}"
        return f"{self.name}, cell {cell} ({'for' if self.origin else 'under'} {brief(self.headers[column])})"

    def texts(self, column: int, values: Values) -> list[str]:
        return [values.texts[code] for code in self.codes[:, column].tolist()]


def letters(column: int) -> str:
    """A spreadsheet's name for a column."""
    return (letters(column // 26 - 1) if column > 25 else "") + chr(ord("A") + column % 26)


def read_sheet(name: str, source: files.Rows, options: Options, values: Values, remarks: Remarks) -> Sheet:
    if source.note:
        remarks.note(source.note)
    numbered = enumerate(source.cells, 1)
    sample = list(islice(numbered, SAMPLE_ROWS + (options.header_row or 0)))
    start = find_header(name, [row for _, row in sample], options, remarks)
    headers = [clean(text) for text in sample[start][1]]
    width = max(len(_trimmed(row)) for _, row in sample[start:]) if not source.delimiter else len(headers)
    headers = (headers + [""] * width)[: max(width, 2)]
    width = len(headers)
    checks.at_most(f"{name} (columns)", width, limits.COLUMNS + _SPARE_COLUMNS)
    body = _regular(name, chain(sample[start + 1 :], numbered), width, remarks)
    codes, numbers, texts = _encode(name, body, width, len(values.texts))
    values.add(texts, source.delimiter)
    return Sheet(name, headers, codes, numbers)


def _regular(name: str, rows: Iterator[Numbered], width: int, remarks: Remarks) -> Iterator[Numbered]:
    """The rows that are not empty, each as wide as the header."""
    for number, row in rows:
        if not number % 1024:
            check_size(name, number - SAMPLE_ROWS, width - 1)
        if len(row) == 1 and clean(row[0]):
            remarks.warn(f"{name}, row {number}: {brief(row[0])} has no cells, and is left out")
        elif "".join(row[width:]).strip():
            raise InvalidInput(
                f"{name}, row {number}: it has {len(_trimmed(row))} cells, and the header has {width};"
                " name every column, and put quotes round a cell that holds the separator"
            )
        elif any(row):
            yield number, row if len(row) == width else (row + [""] * width)[:width]


def _encode(name: str, rows: Iterator[Numbered], width: int, first: int) -> tuple[Codes, Ints, list[str]]:
    """The rows' codes, their numbers, and the texts, from code `first` on."""
    vocabulary: dict[str, int] = defaultdict(count(first).__next__)
    pack, grid, numbers = struct.Struct(f"{width}I").pack, bytearray(), []
    for number, row in rows:
        numbers.append(number)
        if len(vocabulary) - len(numbers) > _EXACT_TEXTS:
            checks.at_most(f"{name} (distinct cells)", first + len(vocabulary), MAX_TEXTS)
            row = [text if text in vocabulary else _rounded(text) for text in row]
        grid += pack(*itemgetter(*row)(vocabulary))  # The one step that every cell takes, kept within C.
    codes = np.frombuffer(grid, dtype=np.uint32).reshape(-1, width)
    return codes, np.array(numbers, dtype=np.int64), list(vocabulary)


def _rounded(text: str) -> str:
    return f"{float(text):.4e}" if _LONG_FRACTION.fullmatch(text) else text


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]
