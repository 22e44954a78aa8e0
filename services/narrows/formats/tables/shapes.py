"""Tables of other shapes, brought to a row for each case and a column for each question."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.formats.tables.naming import is_for_bookkeeping
from narrows.formats.tables.options import check_size
from narrows.formats.tables.sheet import Sheet, letters
from narrows.formats.tables.text import brief, key
from narrows.formats.tables.values import Form, Values

_QUESTION = re.compile(
    r"(?:question|feature|attribute|trait|character|variable|property|key|measurement)(?:[ _]?(?:name|type))?"
)
_ANSWER = re.compile(r"answer|response|rating|state|(?:(?:trait|measurement|std)[ _]?)?value")
_UNIT = re.compile(r"(?:measurement[ _]?)?units?(?:[ _]?name)?")


class LongColumns(NamedTuple):
    """The columns of a table that has a row for each answer."""

    question: int
    answer: int
    unit: int | None


def is_sideways(sheet: Sheet, values: Values) -> bool:
    """Whether it has a row for each question, and a column for each object."""

    def asks(texts: list[str]) -> bool:
        return sum(text.endswith(("?", "\uff1f")) for text in texts) > len(texts) / 2

    return asks(sheet.texts(0, values)) and not asks(sheet.headers[1:]) and not long_columns(sheet)


def turn(sheet: Sheet, values: Values) -> Sheet:
    codes = np.vstack([values.add_names(sheet.headers[1:]), sheet.codes[:, 1:]]).T.astype(np.uint32)

    def origin(row: int, column: int) -> str:
        return (
            f"{letters(row + 1)}{sheet.rows[column - 1]}" if column else f"{letters(row + 1)} of the header"
        )

    return Sheet(sheet.name, ["object", *sheet.texts(0, values)], codes, np.arange(len(codes)) + 2, origin)


def long_columns(sheet: Sheet) -> LongColumns | None:
    """None unless the headers name a question and an answer, and objects take several rows."""
    headers = [key(header) for header in sheet.headers]
    asked, said, unit = (
        next((at for at, header in enumerate(headers) if pattern.fullmatch(header)), None)
        for pattern in (_QUESTION, _ANSWER, _UNIT)
    )
    if asked is None or said is None:
        return None
    # A wide table may have a column "trait" and another "value". Its names, in front, do not repeat.
    front = (
        at
        for at in range(max(asked, 1))
        if not (is_for_bookkeeping(headers[at]) or headers[at].endswith("id"))
    )
    is_wide = any(len(np.unique(sheet.codes[:, at])) == len(sheet.rows) for at in front)
    return None if is_wide and headers[asked] != "question" else LongColumns(asked, said, unit)


def widen(sheet: Sheet, naming: int, long: LongColumns, values: Values) -> Sheet:
    """An object's second answer to a question goes in its second row, and so on."""
    asked, said = long.question, long.answer
    names, questions = sheet.texts(naming, values), [text.rstrip(".") for text in sheet.texts(asked, values)]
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
    check_size(sheet.name, len(rows), len(columns))
    firsts = [np.unique(at[:, axis], return_index=True)[1] for axis in (0, 1)]
    codes = np.zeros((len(rows), len(columns) + 1), dtype=np.uint32)
    codes[:, 0], codes[at[:, 0], at[:, 1]] = sheet.codes[firsts[0], naming], sheet.codes[:, said]

    def origin(row: int, column: int) -> str:
        place = (at == (row, column)).all(axis=1).argmax() if column else firsts[0][row]
        return f"{letters(said if column else naming)}{sheet.rows[place]}"

    units = {} if long.unit is None else _units(sheet, questions, long.unit, values)
    headers = ["object", *(questions[place] + units.get(key(questions[place]), "") for place in firsts[1])]
    return Sheet(sheet.name, headers, codes, sheet.rows[firsts[0]], origin)


def _units(sheet: Sheet, questions: list[str], column: int, values: Values) -> dict[str, str]:
    """What to put after each question that has a unit, such as " (m)", by the question's key."""
    units: dict[str, str] = {}
    for row, (question, code) in enumerate(zip(questions, sheet.codes[:, column].tolist(), strict=True)):
        unit = f" ({values.texts[code]})"
        if values.form[code] != Form.BLANK and units.setdefault(key(question), unit) != unit:
            raise InvalidInput(f"{sheet.place(row, column)}: {brief(question)} is in two units; use one")
    return units
