"""Text with a line for each detection and no header, whose words the user names with `header`."""

import csv
import re
from dataclasses import replace

from narrows.engine.errors import InvalidInput
from narrows.formats.detections import fields, tables
from narrows.formats.detections.listing import Listing
from narrows.formats.detections.options import Options
from narrows.formats.detections.poses import LARGEST_SHARE
from narrows.formats.records import Records, field_name
from narrows.formats.tables.options import Options as TableOptions
from narrows.formats.tables.values import Parser

_SKIP_ONE, _SKIP_ANY = "-", "..."


def read(name: str, text: str, options: Options) -> Listing:
    header = re.split(r"[\s,]+", (options.header or "").strip())
    if header.count(_SKIP_ANY) > 1:
        raise InvalidInput(f"header: it has {_SKIP_ANY} more than once; give {_SKIP_ONE} for a single word")
    rows = [
        (at, _named_words(f"{name}, line {at}", line, header))
        for at, line in enumerate(map(str.strip, text.splitlines()), 1)
        if line and not line.startswith("#")
    ]
    names = [word for word in header if word not in (_SKIP_ONE, _SKIP_ANY)]
    table = Records(name, names, list(map(field_name, names)), rows, {}, Parser(TableOptions(decimal=".")))
    listing = tables.from_records(table, options)
    if not listing.pages and not fields.find("image", names, options):
        listing.page("", name)  # As in YOLO, an empty file says that nothing was seen.
    pages = [page for page in listing.pages.values() if not page.units]
    if all(max(row.outline) <= LARGEST_SHARE for page in pages for row in page.rows):
        if not options.units and fields.find("angle", names, options):
            return read(name, text, replace(options, units="shares"))
        listing.first_class = 0
        for page in pages:
            page.units = "shares"
    return listing


def _named_words(place: str, line: str, header: list[str]) -> list[str]:
    """Words are parted by tabs or by commas if the line has any, and otherwise by spaces."""
    delimiter = next((mark for mark in "\t," if mark in line), " ")
    try:
        words = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InvalidInput(f"{place}: it cannot be split into words ({error}); correct it") from None
    if _SKIP_ANY in header:
        at = header.index(_SKIP_ANY)
        header = header[:at] + [_SKIP_ONE] * (len(words) - len(header) + 1) + header[at + 1 :]
    if len(words) != len(header):
        raise InvalidInput(
            f"{place}: it has {len(words)} words, and the header names {len(header)}; name each, with "
            f"{_SKIP_ONE} for one that is not needed or {_SKIP_ANY} for any number of them"
        )
    return [word.strip() for word, part in zip(words, header, strict=True) if part != _SKIP_ONE]
