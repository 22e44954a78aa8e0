"""Tables whose columns are known by their headers, such as detections and manifests."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from narrows.engine.errors import InvalidInput
from narrows.formats.tables import files
from narrows.formats.tables.options import Options
from narrows.formats.tables.text import brief, clean, key
from narrows.formats.tables.values import Form, Parser


def field_name(header: str) -> str:
    """A header without its case, its spacing, or a unit in brackets: "X min (px)" is "xmin"."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", key(header))


_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]{1,30}")

Record = tuple[int, list[str]]
"""A row's number in its file, and its cells."""


@dataclass
class Records:
    """The rows under the first one that `is_header` accepts, each with its number in the file."""

    name: str
    headers: list[str]
    fields: list[str]
    rows: list[Record]
    as_typed: dict[int, list[str]]
    """By their numbers, the rows that cleaning changed. A file's name may well hold two spaces."""
    parser: Parser

    @classmethod
    def read(cls, file: files.Upload, is_header: Callable[[list[str]], bool], remedy: str) -> "Records":
        table = files.rows(file, Options())
        numbered = enumerate(table.cells, 1)
        for _, row in islice(numbered, files.SAMPLE_ROWS):
            headers = [clean(cell) for cell in row]
            if is_header(fields := [field_name(header) for header in headers]):
                break
        else:
            raise InvalidInput(f"{file.name}: no row names the columns that are needed; {remedy}")
        width = max(at for at, header in enumerate(headers) if header) + 1
        rows, as_typed = [], {}
        for number, cells in numbered:
            texts = [clean(cell) for cell in cells]
            if not any(texts) or texts == headers or (texts[0].startswith("#") and not any(texts[1:])):
                continue
            if any(texts[len(headers) :]):
                raise InvalidInput(
                    f"{file.name}, row {number}: it has more cells than the header; "
                    f"put quotation marks round a cell that holds {table.delimiter!r}"
                )
            if texts != cells:
                as_typed[number] = cells
            rows.append((number, texts[:width] + [""] * (width - len(texts))))
        cells = [cell for _, row in rows for cell in row]
        # Where commas part the cells and no cell holds one, no number has a decimal comma.
        plain = table.delimiter == "," and not any("," in cell for cell in cells)
        return cls(
            file.name,
            headers[:width],
            fields[:width],
            rows,
            as_typed,
            Parser(Options(), () if plain else cells, table.delimiter),
        )

    @cached_property
    def has_decimal_points(self) -> bool:
        """Whether "1.250" is surely a fraction. Such numbers are then read without the general parser."""
        return self.parser.parse("1.250").low == 1.25

    def column(self, names: Iterable[str]) -> int | None:
        """Where the first of these fields is that the table has."""
        for name in names:
            if self.fields.count(name) > 1:
                header = self.headers[self.fields.index(name)]
                raise InvalidInput(f"{self.name}: two columns are named {header!r}; keep one")
            if name in self.fields:
                return self.fields.index(name)
        return None

    def number(self, row: Record, column: int, units: Collection[str] = ("", "px")) -> float:
        text = row[1][column]
        if text.isascii() and text.isdigit() and len(text) < 16:
            return float(text)
        if self.has_decimal_points and _PLAIN_DECIMAL.fullmatch(text):
            return float(text)
        value = self.parser.parse(text)
        if value.form is Form.PERCENT and "%" in units:
            return value.low / 100
        if value.form is Form.NUMBER and value.low == value.high and value.unit in units:
            return value.low
        fault = "could be a fraction or thousands" if value.form is Form.DOUBTFUL else "is not a number"
        raise InvalidInput(
            f"{self.name}, row {row[0]}, {self.headers[column]}: {brief(text)} {fault}; write it like 1234.5"
        )
