"""The rows of an xlsx workbook, as the text that its cells show."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.tables.options import MAX_WORKBOOK_BYTES, SAMPLE_ROWS, check_size, option
from narrows.formats.tables.text import as_text

# openpyxl reports neither of these when it streams a sheet, so they are looked up in the sheet's XML.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="(\w+:\w+)"')
_NEVER_CALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_LITERAL = re.compile(r'"[^"]*"|\\.')


def workbook_rows(name: str, data: bytes, wanted: str | None) -> Iterator[list[str]]:
    """The rows of the sheet that is wanted, or else of the only one that holds a table."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        checks.at_most(f"{name} (bytes, unpacked)", unpacked, MAX_WORKBOOK_BYTES)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheet = _choose_sheet(name, book.worksheets, wanted)
        with sheet._get_source() as source:
            xml = source.read()
        if formula := _NEVER_CALCULATED.search(xml):
            raise InvalidInput(
                f"{name}, cell {formula[1].decode()}: its formula has no saved value; open the workbook in a"
                " spreadsheet program, and save it again"
            )
        merged = [range_boundaries(cells.decode()) for cells in _MERGED.findall(xml)]
        sheet.reset_dimensions()  # Many programs state them wrongly.
        yield from _unmerged(name, (list(map(_shown, row)) for row in sheet.iter_rows()), merged)
    except InvalidInput:
        raise
    except Exception as error:  # A damaged workbook fails in the zip, XML or any other layer.
        raise InvalidInput(f"{name}: this is not a whole xlsx workbook; save it as xlsx or CSV") from error


def _shown(cell: Any) -> str:
    """A cell that shows 30% holds 0.3."""
    if type(cell.value) in (int, float) and "%" in _LITERAL.sub("", cell.number_format):
        return as_text(100.0 * cell.value) + "%"
    return as_text(cell.value)


def _unmerged(name: str, rows: Iterator[list[str]], merged: list[Any]) -> Iterator[list[str]]:
    """Give each cell of a merged range its value. Ranges are (left, top, right, bottom), from 1.

    A range that runs across an otherwise empty row is a title or a heading. That row is given as one cell,
    as a line of a CSV file with no separator would be.
    """
    check_size(name, 1, sum((right - left + 1) * (bottom - top + 1) for left, top, right, bottom in merged))
    waiting = sorted(merged, key=lambda cells: -cells[1])
    filling: list[tuple[int, int, int, str]] = []
    for number, row in enumerate(rows, 1):
        row += [""] * (2 - len(row))
        while waiting and waiting[-1][1] == number:
            left, _, right, bottom = waiting.pop()
            text = "".join(row[left - 1 : left])
            if text and right > left and sum(map(bool, row)) == 1:
                row = [text]
            else:
                filling.append((left - 1, right, bottom, text))
        filling = [cells for cells in filling if cells[2] >= number]
        for start, end, _, text in filling if row[1:] else ():
            row += [""] * (end - len(row))
            row[start:end] = [text] * (end - start)
        yield row


def _choose_sheet(name: str, sheets: list[Any], wanted: str | None) -> Any:
    if wanted is not None:
        for sheet in sheets:
            if sheet.title.casefold() == wanted.casefold():
                return sheet
        raise checks.unknown("sheet", wanted, (sheet.title for sheet in sheets))
    sizes = [_wide_rows(sheet) if sheet.sheet_state == "visible" else 0 for sheet in sheets]
    titles = [repr(sheet.title) for sheet, size in zip(sheets, sizes, strict=True) if size > 1]
    if len(titles) > 1:
        remedy = f"choose one with {option('sheet', titles[0])}"
        raise InvalidInput(f"{name}: the sheets {', '.join(titles)} each hold a table; {remedy}")
    return sheets[sizes.index(max(sizes))]


def _wide_rows(sheet: Any) -> int:
    """How many of its first rows have several cells, counted no further than two."""
    sheet.reset_dimensions()
    sample = islice(sheet.iter_rows(values_only=True), SAMPLE_ROWS)
    return len(list(islice((row for row in sample if len(row) - row.count(None) > 1), 2)))
