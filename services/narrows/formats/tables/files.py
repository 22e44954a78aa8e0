"""From paths and uploads to rows of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.tables import options as limits
from narrows.formats.tables.frames import is_frame
from narrows.formats.tables.options import SAMPLE_ROWS as SAMPLE_ROWS
from narrows.formats.tables.options import Options, check_size
from narrows.formats.text import decode, encoding_of

_SUFFIXES = (".csv", ".tsv", ".xlsx")
_DELIMITERS = "\t;,|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|.+")


class Upload(NamedTuple):
    """A file's content, and its name for messages."""

    name: str
    data: bytes


Source = str | PathLike[str] | bytes | Upload | IO[str] | IO[bytes]


class Rows(NamedTuple):
    cells: Iterator[list[str]]
    delimiter: str = ""
    note: str = ""


def load(sources: Source | Sequence[Source]) -> Iterator[Upload]:
    """Each file in turn, once all are known to be within the limits. A folder stands for its tables."""
    found: list[Path | Upload] = []
    alone = isinstance(sources, str | PathLike | bytes | Upload) or hasattr(sources, "read")
    listed: Any = sources if isinstance(sources, Iterable) and not (alone or is_frame(sources)) else [sources]
    for source in listed:
        if isinstance(source, bytes | Upload):
            found.append(Upload("table", source) if isinstance(source, bytes) else source)
        elif hasattr(source, "read"):
            data = source.read()
            found.append(Upload("table", data.encode() if isinstance(data, str) else data))
        elif not isinstance(source, str | PathLike):
            raise InvalidInput(f"files: a {type(source).__name__} is not one; give a path or a file's bytes")
        elif Path(source).is_dir():
            tables = (path for path in Path(source).iterdir() if path.suffix.lower() in _SUFFIXES)
            found += sorted(path for path in tables if not path.name.startswith((".", "~$")))
        else:
            found.append(Path(source))
    if not found:
        raise InvalidInput("files: there is none, or the folder holds no table; give a CSV, TSV or xlsx file")
    checks.at_most("files", len(found), limits.MAX_FILES)
    try:
        size = sum(file.stat().st_size if isinstance(file, Path) else len(file.data) for file in found)
        checks.at_most(f"{found[0].name} (bytes)", size, limits.MAX_BYTES)
        for file in found:
            yield _read(file) if isinstance(file, Path) else file
    except OSError as error:
        raise InvalidInput(f"{error.filename}: {error.strerror}; give a file that can be read") from None


def _read(path: Path) -> Upload:
    with path.open("rb") as file:
        data = file.read(path.stat().st_size or limits.MAX_BYTES + 1)  # A pipe has no size.
    checks.at_most(f"{path.name} (bytes)", len(data), limits.MAX_BYTES)
    return Upload(path.name, data)


def rows(file: Upload, options: Options) -> Rows:
    """What a file is goes by its content, since names are often wrong."""
    if file.data.startswith(b"PK\x03\x04"):
        from narrows.formats.tables.workbooks import workbook_rows  # openpyxl is slow to import.

        return Rows(workbook_rows(file.name, file.data, options.sheet))
    if file.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput(f"{file.name}: this is an old or locked workbook; save it as xlsx or CSV")
    encoding = options.encoding or encoding_of(file.name, file.data)
    text = decode(file.name, file.data, encoding)

    def read(delimiter: str, strict: bool = False) -> Iterator[list[str]]:
        return _text_rows(file.name, text, delimiter, strict)

    widths = {mark: [len(row) for row in islice(read(mark), SAMPLE_ROWS) if row[1:]] for mark in _DELIMITERS}
    usual = {mark: (Counter(found).most_common(1) or [(0, 0)])[0] for mark, found in widths.items()}
    delimiter = max(_DELIMITERS, key=lambda mark: len(widths[mark]) + usual[mark][1])
    lines = file.data.count(b"\n") or file.data.count(b"\r")
    check_size(file.name, lines - 1, usual[delimiter][0] - 1)
    guessed = not (options.encoding or encoding.lower().startswith(("utf", "ascii")))
    note = f"{file.name}: read as {encoding}; if letters look wrong, save it as UTF-8 or give --encoding"
    return Rows(read(delimiter, strict=True), delimiter, note if guessed else "")


def _text_rows(name: str, text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    reader = csv.reader(
        (line[0] for line in _LINE.finditer(text)), delimiter=delimiter, skipinitialspace=True
    )
    line = 0
    try:
        for row in reader:
            # A quote that is never closed swallows the rows below it, with no error of its own.
            if strict and reader.line_num > line + 1 and any(_holds_rows(cell, delimiter) for cell in row):
                raise csv.Error("a quotation mark is not closed")
            line = reader.line_num
            yield row
    except csv.Error as error:
        if strict:
            raise InvalidInput(f"{name}, line {line + 1}: {error}; check that line's quotes") from None


def _holds_rows(cell: str, delimiter: str) -> bool:
    """Whether a cell of several lines has a delimiter on each, and not as prose does, before a space."""
    lines = [line.replace(delimiter + " ", "") for line in cell.splitlines() if line]
    return sum(delimiter in line for line in lines) > len(lines) / 2
