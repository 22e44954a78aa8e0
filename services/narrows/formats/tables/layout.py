"""Which of a sheet's rows are objects, and which of its columns are questions."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Ints
from narrows.engine.errors import InvalidInput
from narrows.formats.tables import shapes
from narrows.formats.tables.options import Options, option
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.sheet import Sheet, letters
from narrows.formats.tables.text import brief, key
from narrows.formats.tables.values import Form, Values

_NAME_HEADERS = ("object", "name", "exemplar", "item", "species", "target", "label", "class")
_SERIAL = re.compile(r"|#|no\.?|nr\.?|id|.*[ _]id|index|row|case|unnamed: \d+")
_BOOKKEEPING = re.compile(r"rater|participant|timestamp|notes?|comments?|remarks?|description|url|link")
_PRIOR = re.compile(r"prior(?:[ _](?:probability|weight))?(?: \(%\))?")
_EXTRA_ROW = re.compile(r"\(?(cost|players|kind)\)?(?:[ _]\(?s(?:econds)?\)?)?")
_RULE = re.compile(r":?[-=_]{3,}:?")
_FOOTER = re.compile(r"(?:grand )?totals?:?|sum|average|mean|summe|gesamt|(?:source|notes?):.*|[*#`].*")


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
    long = shapes.answer_columns(sheet)
    naming = _naming_column(sheet, options, values, remarks, long or ())
    if long:
        remarks.note(f"{sheet.name}: it has a row for each answer; any other columns are left out")
        sheet, naming = shapes.widen(sheet, naming, *long, values), 0
    layout = _sort_rows(sheet, naming, values, remarks)
    if not options.pool:
        layout.names = _numbered(layout.names)
    for column, header in enumerate(sheet.headers):
        if column != naming:
            _sort_column(layout, column, key(header), values)
    return layout


def _naming_column(
    sheet: Sheet, options: Options, values: Values, remarks: Remarks, taken: tuple[int, ...]
) -> int:
    headers = [key(header) for header in sheet.headers]
    if options.names is not None:
        if key(options.names.strip()) not in headers:
            raise checks.unknown(f"names (in {sheet.name})", options.names, sheet.headers)
        return headers.index(key(options.names.strip()))
    if "object" in headers:
        return headers.index("object")

    def is_text(column: int) -> bool:
        forms = values.form[sheet.codes[:, column]]
        return (
            not headers[column].endswith("?") and (forms == Form.TEXT).sum() > (forms != Form.BLANK).sum() / 2
        )

    def is_distinct(column: int) -> bool:
        return len(np.unique(sheet.codes[:, column])) > 0.9 * len(sheet.codes)

    free = [column for column in range(len(headers)) if column not in taken]
    ordinary = [c for c in free if not (_SERIAL.fullmatch(headers[c]) or _BOOKKEEPING.fullmatch(headers[c]))]
    titled = [headers.index(header) for header in _NAME_HEADERS if header in headers]
    first, last = ([column for column in end if is_text(column)] for end in (ordinary[:1], ordinary[-1:]))
    serial = [0] if _SERIAL.fullmatch(headers[0]) and is_distinct(0) else []
    clear = [
        *([0] if not headers[0] and is_text(0) else []),
        *(column for column in titled if headers[column] == "name"),
        *filter(is_distinct, first),
        *(column for column in titled if headers[column] not in ("label", "class") or not first),
    ]
    if clear:
        return clear[0]
    if likely := list(dict.fromkeys([*filter(is_text, serial), *first, *titled, *serial, *last])):
        if likely[1:]:
            remarks.warn(
                f"{sheet.name}: {brief(sheet.headers[likely[0]])} is taken to name the objects; head the"
                f" right column 'object', or give {option('names', repr(sheet.headers[likely[1]]))}"
            )
        return likely[0]
    raise InvalidInput(
        f"{sheet.name}: no column clearly names the objects; head one 'object', or choose it with"
        f" {option('names', repr(sheet.headers[0]))}"
    )


def _sort_rows(sheet: Sheet, naming: int, values: Values, remarks: Remarks) -> Layout:
    layout = Layout(sheet, np.empty(0, dtype=np.int64), [])
    cases: list[int] = []
    names = sheet.texts(naming, values)
    end = len(names)
    while end > 1 and (not names[end - 1] or _FOOTER.fullmatch(key(names[end - 1]))):
        end -= 1
    header = key(sheet.headers[naming])
    for row, name in enumerate(names):
        word = key(name)
        if not name or row >= end or word == header:
            cells = [values.texts[code] for code in sheet.codes[row].tolist()]
            filled = int((values.form[sheet.codes[row]] != Form.BLANK).sum())
            if not filled or cells == sheet.headers:
                continue
            if (row >= end and name and (filled == 1 or word[0] not in "*#`")) or _is_units(row, name, cells):
                say = remarks.warn if name and filled > 1 else remarks.note
                say(f"{sheet.name}, row {sheet.rows[row]}: left out, as totals, units or a note")
                continue
            if not name:
                raise InvalidInput(f"{sheet.place(row, naming)}: the row has no name; name it, or delete it")
        if _RULE.fullmatch(name):
            continue
        if extra := _EXTRA_ROW.fullmatch(word):
            layout.extras[extra[1]] = row
            continue
        if len(name) > limits.NAME_CHARACTERS:
            checks.at_most(f"{sheet.place(row, naming)} (characters)", len(name), limits.NAME_CHARACTERS)
        cases.append(row)
        layout.names.append(name)
    if not cases:
        raise InvalidInput(f"{sheet.name}: it names no object; add a row for each")
    layout.cases = np.array(cases)
    return layout


def _is_units(row: int, name: str, cells: list[str]) -> bool:
    unit = re.compile(r"|-|%|[(\[].*[)\]]|[kcm]?[mgls]|°[CF]|count|text|yes/no")
    return row == 0 and not name and all(map(unit.fullmatch, cells))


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
    elif _SERIAL.fullmatch(header) or _BOOKKEEPING.fullmatch(header):
        layout.bookkeeping.add(header)
