"""CSV that opens safely in a spreadsheet: text that starts like a formula stays text.

Such text is written after an apostrophe, which `unguard` takes off again. Pass numbers as numbers, so
that a negative one is left alone.
"""

import csv
import io
import re
from collections.abc import Iterable
from os import PathLike
from typing import Any, TextIO

from narrows.formats.destinations import writable

Rows = Iterable[Iterable[Any]]

# A spreadsheet that expects semicolons or tabs starts a new cell at each, whatever the quotes say.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""(?=['"\s]*[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


def guard(cell: Any) -> Any:
    return _UNGUARDED.sub("'", cell) if isinstance(cell, str) else cell


def unguard(text: str) -> str:
    return _GUARDED.sub("", text) if "'" in text else text


def csv_text(rows: Rows) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(guard, row) for row in rows)
    return text.getvalue()


def csv_bytes(rows: Rows) -> bytes:
    """UTF-8, with the byte-order mark that Excel needs unless the text is plain ASCII."""
    text = csv_text(rows)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def write_csv(destination: str | PathLike[str] | TextIO, rows: Rows) -> None:
    if isinstance(destination, str | PathLike):
        writable("path", destination).write_bytes(csv_bytes(rows))
    else:
        destination.write(csv_text(rows))
