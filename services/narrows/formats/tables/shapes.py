"""Tables of other shapes, brought to a row for each case and a column for each question."""

from collections import Counter

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.formats.tables import files
from narrows.formats.tables.sheet import Sheet, letters
from narrows.formats.tables.text import brief, key
from narrows.formats.tables.values import Values

_QUESTION_HEADERS = ("question", "feature", "attribute")
_ANSWER_HEADERS = ("answer", "response", "rating", "value")


def is_sideways(sheet: Sheet, values: Values) -> bool:
    """Whether it has a row for each question, and a column for each object."""

    def asks(texts: list[str]) -> bool:
        return sum(text.endswith(("?", "\uff1f")) for text in texts) > len(texts) / 2

    return asks(sheet.texts(0, values)) and not asks(sheet.headers[1:]) and not answer_columns(sheet)


def turn(sheet: Sheet, values: Values) -> Sheet:
    codes = np.vstack([values.add_names(sheet.headers[1:]), sheet.codes[:, 1:]]).T.astype(np.uint32)

    def origin(row: int, column: int) -> str:
        return (
            f"{letters(row + 1)}{sheet.rows[column - 1]}" if column else f"{letters(row + 1)} of the header"
        )

    return Sheet(sheet.name, ["object", *sheet.texts(0, values)], codes, np.arange(len(codes)) + 2, origin)


def answer_columns(sheet: Sheet) -> tuple[int, int] | None:
    """Where the question and the answer are, if it has a row for each answer."""
    headers = [key(header) for header in sheet.headers]
    asked, said = (
        [at for at, h in enumerate(headers) if h in names] for names in (_QUESTION_HEADERS, _ANSWER_HEADERS)
    )
    return (asked[0], said[0]) if asked and said and (len(headers) <= 4 or "question" in headers) else None


def widen(sheet: Sheet, naming: int, asked: int, said: int, values: Values) -> Sheet:
    """An object's second answer to a question goes in its second row, and so on."""
    names, questions = sheet.texts(naming, values), sheet.texts(asked, values)
    rows: dict[tuple[str, int], int] = {}
    columns: dict[str, int] = {}
    repeats = Counter[tuple[str, str]]()
    at = np.empty((len(names), 2), dtype=np.intp)
    for place, pair in enumerate(zip(map(key, names), map(key, questions), strict=True)):
        if not pair[1]:
            raise InvalidInput(
                f"{sheet.place(place, asked)}: the answer to {brief(names[place])} has no question; add it"
            )
        repeats[pair] += 1
        at[place] = (
            rows.setdefault((pair[0], repeats[pair]), len(rows)),
            columns.setdefault(pair[1], len(columns) + 1),
        )
    checks.at_most(f"{sheet.name} (questions)", len(columns), limits.COLUMNS)
    files.check_size(sheet.name, len(rows), len(columns))
    firsts = [np.unique(at[:, axis], return_index=True)[1] for axis in (0, 1)]
    codes = np.zeros((len(rows), len(columns) + 1), dtype=np.uint32)
    codes[:, 0], codes[at[:, 0], at[:, 1]] = sheet.codes[firsts[0], naming], sheet.codes[:, said]

    def origin(row: int, column: int) -> str:
        place = (at == (row, column)).all(axis=1).argmax() if column else firsts[0][row]
        return f"{letters(said if column else naming)}{sheet.rows[place]}"

    headers = ["object", *(questions[place] for place in firsts[1])]
    return Sheet(sheet.name, headers, codes, sheet.rows[firsts[0]], origin)
