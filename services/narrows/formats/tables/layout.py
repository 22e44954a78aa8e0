"""Which of a sheet's rows are objects, and which of its columns are questions."""

import re
from collections import Counter
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Array, Ints
from narrows.engine.errors import InvalidInput
from narrows.formats.tables import shapes
from narrows.formats.tables.naming import SERIAL, is_for_bookkeeping, naming_column
from narrows.formats.tables.options import Kind, Options
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.sheet import Sheet, letters
from narrows.formats.tables.text import brief, key
from narrows.formats.tables.values import Form, Values

_PRIOR = re.compile(r"prior(?:[ _](?:probability|weight))?(?: \(%\))?")
EXTRA_ROW = re.compile(r"\(?(cost|players|kind)\)?(?:[ _]\(?s(?:econds)?\)?)?")
_RULE = re.compile(r":?[-=_]{3,}:?")
_TOTALS = re.compile(r"(?:grand )?totals?:?|sum|average|mean|summe|gesamt")
_NOTE = re.compile(r"(?:source|notes?):.*|[*#`].*")
_UNIT = re.compile(r"|-|%|[(\[].*[)\]]|[kcm]?[mgls]|°[CF]|count|text|yes/no")


@dataclass
class Layout:
    """The parts of a sheet.

    Attributes:
        cases: The rows that describe objects, and `names` the object of each.
        questions: The column of each question, by its header's key.
        bookkeeping: Those that look like serial numbers or notes, and are no questions unless given a kind.
        extras: The row of "cost", "players" or "kind".
    """

    sheet: Sheet
    cases: Ints
    names: list[str]
    questions: dict[str, int] = field(default_factory=dict)
    bookkeeping: set[str] = field(default_factory=set)
    prior: int | None = None
    extras: dict[str, int] = field(default_factory=dict)


def lay_out(sheet: Sheet, options: Options, values: Values, remarks: Remarks) -> Layout:
    if not len(sheet.rows):
        raise InvalidInput(f"{sheet.name}: it has a header and nothing else; add a row for each object")
    if options.names is None and shapes.is_sideways(sheet, values):
        remarks.note(f"{sheet.name}: it has a row for each question, and a column for each object")
        sheet = shapes.turn(sheet, values)
    long = shapes.long_columns(sheet)
    taken = [column for column in long or () if column is not None]
    naming = naming_column(sheet, values, remarks, options.names, taken)
    if long:
        others = [header for at, header in enumerate(sheet.headers) if at not in (naming, *taken)]
        lost = [brief(header) for header in others if not is_for_bookkeeping(key(header))]
        remarks.note(f"{sheet.name}: it has a row for each answer")
        if lost:
            remarks.warn(f"{sheet.name}: it has a row for each answer, so {', '.join(lost[:5])} is left out")
        sheet, naming = shapes.widen(sheet, naming, long, values), 0
    layout = _sort_rows(sheet, naming, values, remarks)
    if not options.pool:
        layout.names = _numbered(layout.names)
    for column, header in enumerate(sheet.headers):
        if column != naming:
            _sort_column(layout, column, key(header), values)
    return layout


def _sort_rows(sheet: Sheet, naming: int, values: Values, remarks: Remarks) -> Layout:
    layout = Layout(sheet, np.empty(0, dtype=np.int64), [])
    cases: list[int] = []
    names = sheet.texts(naming, values)
    end = len(names)
    while end > 1 and (not names[end - 1] or _is_footer(names[end - 1], values.form[sheet.codes[end - 1]])):
        end -= 1
    header = key(sheet.headers[naming])
    for row, name in enumerate(names):
        word = key(name)
        if not name or row >= end or word == header:
            cells = [values.texts[code] for code in sheet.codes[row].tolist()]
            filled = np.count_nonzero(values.form[sheet.codes[row]])
            if not filled or cells == sheet.headers:
                continue
            if (row >= end and name) or (row == 0 and not name and all(map(_UNIT.fullmatch, cells))):
                say = remarks.warn if name and filled > 1 else remarks.note
                say(f"{sheet.name}, row {sheet.rows[row]}: left out, as totals, units or a note")
                continue
            if not name:
                raise InvalidInput(f"{sheet.place(row, naming)}: the row has no name; name it, or delete it")
        if _RULE.fullmatch(name):
            continue
        # Only the first row called "cost", "players" or "kind" is special. Another is an object.
        extra = EXTRA_ROW.fullmatch(word)
        if (
            extra
            and extra[1] not in layout.extras
            and (extra[1] != "kind" or _holds_kinds(sheet, row, values))
        ):
            layout.extras[extra[1]] = row
            continue
        if len(name) > limits.NAME_CHARACTERS:
            checks.at_most(f"{sheet.place(row, naming)} (characters)", len(name), limits.NAME_CHARACTERS)
        cases.append(row)
        layout.names.append(name)
    if not cases:
        raise InvalidInput(f"{sheet.name}: it names no object; add a row for each")
    layout.cases = np.array(cases)
    if len(sheet.headers) > 3:
        sparse = layout.cases[np.count_nonzero(values.form[sheet.codes[layout.cases, :4]], axis=1) <= 1]
        for row in sparse.tolist():
            if np.count_nonzero(values.form[sheet.codes[row]]) <= 1:
                remarks.warn(
                    f"{sheet.place(row, naming)}: {brief(names[row])} is read as an object with no answers;"
                    " delete the row if it is a heading"
                )
    return layout


def _is_footer(name: str, forms: Array) -> bool:
    """Whether a row at the end is a note, or totals. One called "Mean" that holds words is an object."""
    if _NOTE.fullmatch(key(name)):
        return np.count_nonzero(forms) == 1 or ":" in name
    return bool(_TOTALS.fullmatch(key(name)) and np.isin(forms, (Form.WORD, Form.TEXT)).sum() == 1)


def _holds_kinds(sheet: Sheet, row: int, values: Values) -> bool:
    words = [key(values.texts[code]) for code in sheet.codes[row].tolist() if values.form[code]]
    return len(words) == 1 or any(get_close_matches(word, list(Kind), 1, 0.8) for word in words)


def _numbered(names: list[str]) -> list[str]:
    total, seen = Counter(map(key, names)), Counter[str]()
    numbered = []
    for name in names:
        seen[key(name)] += 1
        numbered.append(f"{name} ({seen[key(name)]})" if total[key(name)] > 1 else name)
    return numbered


def _sort_column(layout: Layout, column: int, header: str, values: Values) -> None:
    sheet = layout.sheet
    if not header:
        filled = np.flatnonzero(values.form[sheet.codes[:, column]] != Form.BLANK)
        if column and len(filled):
            raise InvalidInput(f"{sheet.place(filled[0], column)}: its column has no header; add one")
    elif _PRIOR.fullmatch(header):
        layout.prior = column
    elif layout.questions.setdefault(header, column) != column:
        raise InvalidInput(
            f"{sheet.name}: {brief(sheet.headers[column])} heads both columns"
            f" {letters(layout.questions[header])} and {letters(column)}; reword one, or delete it"
        )
    elif is_for_bookkeeping(header) and not _holds_answers(header, sheet.codes[layout.cases, column], values):
        layout.bookkeeping.add(header)


def _holds_answers(header: str, codes: Array, values: Values) -> bool:
    """Whether a column such as "case" or "carries an id" is a question, in spite of its header."""
    filled = codes[values.form[codes] != Form.BLANK]
    forms, is_binary = values.form[filled], np.isin(values.low[filled], (0, 1))
    if not len(filled) or header.startswith(("rater", "participant", "unnamed")):
        return False
    if SERIAL.fullmatch(header):
        numbers = values.low[filled]
        return bool(is_binary.all() or not ((numbers % 1 == 0).all() and len(set(numbers)) == len(numbers)))
    return bool((forms == Form.WORD).all() or (is_binary.all() and header != "id"))
