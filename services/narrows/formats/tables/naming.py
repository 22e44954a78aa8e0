"""Which column names the objects. A wrong choice changes the whole catalog, so a doubtful one is refused."""

import re
from collections.abc import Collection

import numpy as np

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.tables.options import option
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.sheet import Sheet
from narrows.formats.tables.text import brief, clean, key
from narrows.formats.tables.values import Form, Values

SERIAL = re.compile(r"#|no\.?|nr\.?|index|row|case")
"""Headers of rows' numbers."""
_BOOKKEEPING = re.compile(
    r"|unnamed: \d+|(?:.*[ _])?id|rater|participant|timestamp|notes?|comments?|remarks?|description|url|link"
)
_NAME_HEADERS = ("exemplar", "item", "species", "target")
_CLASS_HEADERS = ("label", "class")


def is_for_bookkeeping(header: str) -> bool:
    return bool(SERIAL.fullmatch(header) or _BOOKKEEPING.fullmatch(header))


def naming_column(
    sheet: Sheet, values: Values, remarks: Remarks, chosen: str | None, taken: Collection[int]
) -> int:
    """The column that is `chosen`, or else the clear one among those that are not `taken`."""
    headers = [key(header) for header in sheet.headers]
    if chosen is not None:
        if key(clean(chosen)) not in headers:
            raise checks.unknown(f"names (in {sheet.name})", chosen, sheet.headers)
        return headers.index(key(clean(chosen)))

    def is_text(column: int) -> bool:
        forms = values.form[sheet.codes[:, column]]
        return not headers[column].endswith("?") and 2 * np.sum(forms == Form.TEXT) > np.count_nonzero(forms)

    def names(column: int) -> list[str]:
        return [key(text) for text in sheet.texts(column, values) if text and text != sheet.headers[column]]

    def titled(titles: tuple[str, ...]) -> list[int]:
        return [headers.index(title) for title in titles if title in headers]

    if clear := [*titled(("object",)), *([0] if not headers[0] and is_text(0) else []), *titled(("name",))]:
        return clear[0]
    free = [column for column in range(len(headers)) if column not in taken]
    ordinary = [c for c in free if not is_for_bookkeeping(headers[c])]
    first = list(filter(is_text, ordinary[:1]))
    if first and len(set(held := names(first[0]))) == len(held):
        return first[0]

    last = list(filter(is_text, ordinary[-1:]))
    if likely := [*titled(_NAME_HEADERS), *first, *titled(_CLASS_HEADERS)]:
        # Rows with one name are pooled. That is wrong if the column only groups objects that another names.
        held, best = names(likely[0]), likely[0]
        if headers[best] == "species" and "genus" in headers:
            pairs = set(zip(*(sheet.texts(c, values) for c in (headers.index("genus"), best)), strict=True))
            if len(pairs) > len({species for _, species in pairs}):
                raise InvalidInput(
                    f"{sheet.name}: species of different genera share a name; join the two columns into one"
                )
        enough = len(held) if headers[best] in _NAME_HEADERS else len(set(held))
        rivals = ordinary if len(set(held)) < len(held) else []
        candidates = [*(c for c in rivals if c != best and is_text(c) and len(set(names(c))) >= enough), best]
        if candidates == first and (others := [c for c in (*titled(_CLASS_HEADERS), *last) if c != best]):
            remarks.warn(
                f"{sheet.name}: {brief(sheet.headers[best])} is taken to name the objects; head the right"
                f" column 'object', or give {option('names', repr(sheet.headers[others[0]]))}"
            )
    else:
        numbered = 0 not in ordinary and 0 in free and len(set(names(0))) == len(sheet.rows)
        candidates = [*last, *([0] if numbered else [])]
    if len(candidates) == 1:
        return candidates[0]
    titles = [sheet.headers[column] for column in candidates]
    raise InvalidInput(
        f"{sheet.name}: no column clearly names the objects"
        + (f" (it may be {' or '.join(map(brief, titles[:5]))})" if titles else "")
        + f"; head one 'object', or choose it with {option('names', repr((titles or sheet.headers)[0]))}"
    )
