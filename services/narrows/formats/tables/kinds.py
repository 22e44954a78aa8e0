"""Deciding what kind of column some cells make, and when that cannot be decided."""

import re

import numpy as np

from narrows.engine.arrays import Flags
from narrows.engine.errors import InvalidInput
from narrows.formats.tables.cells import Cells
from narrows.formats.tables.options import Kind, kind_option, option
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.text import key
from narrows.formats.tables.values import Form

SCALES = {Kind.YES_NO: (0, 1), Kind.SIGNED: (-1, 1), Kind.PERCENT: (0, 100), Kind.RATING: (1, 5)}
"""The numbers that mean "no" and "yes"."""
FEW_OPTIONS = 12

_STRAY_CELLS, _STRAY_SHARE = 3, 0.02
"""So few odd cells are slips, and are read as unknown."""
_DOUBTFUL_SHARE = 0.25
"""Up to this share, odd cells may be slips or categories. Past it they are categories."""

_ASKS_YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|can|could|has|have|would|will)\b.*\?")
_ASKS_A_NUMBER = re.compile(
    r"how (?:many|much|long|tall|wide|heavy|old|far|fast|big|deep|high)\b.*|(?:number|count|no\.) of\b.*"
    r"|.*[(\[_](?:[kcm]?[mgl]|sec|in|ft|lbs?|oz|°[cf]|km/h|mph|count)[)\]]?\??"
)
_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_DATE = re.compile(rf"\d+[-. ]+{_MONTH}|{_MONTH}[-. ]+\d+|\d+[-/.]\d+[-/.]\d+(?: 00:00:00)?")


def guess_kind(cells: Cells, remarks: Remarks, signed_file: bool) -> Kind:
    """Slips are dropped from `cells` on the way."""
    header = key(cells.header)
    if not _settle_text(cells, remarks):
        return Kind.CATEGORY
    check_decimals(cells)
    numbers = cells.form == Form.NUMBER
    if not numbers.any():
        percent = cells.form == Form.PERCENT
        if not fits(cells, Kind.PERCENT).all():
            return Kind.NUMBER if percent.all() else Kind.CATEGORY
        return Kind.PERCENT if percent.any() else Kind.YES_NO
    if "%" in header and "?" in header and fits(cells, Kind.PERCENT).all():
        return Kind.PERCENT
    worded = cells.form == Form.WORD
    yes_or_no = _ASKS_YES_OR_NO.fullmatch(header)
    if not worded.any() and ((_ASKS_A_NUMBER.fullmatch(header) and not yes_or_no) or units(cells) - {"%"}):
        return Kind.NUMBER
    for kind in (Kind.YES_NO, Kind.SIGNED):
        odd = ~fits(cells, kind)
        # A rare -1 is the signed scale's own, unless the other cells are plainly 0 or 1.
        plain = not signed_file and bool(np.isin(cells.low[~odd], (0, 1)).all())
        if not odd.any() or ((plain or kind is Kind.SIGNED) and _drop_slips(cells, odd, kind, remarks)):
            return kind
    if worded.any() and cells.count(worded) < cells.count(numbers):
        if _drop_slips(cells, worded, Kind.NUMBER, remarks):
            return Kind.NUMBER
        raise _mixed(cells, worded, "is not a number, as most of its column is")
    if worded.any() or (yes_or_no and (cells.low == cells.high).all()):
        fitting = [kind for kind in (Kind.RATING, Kind.PERCENT) if fits(cells, kind).all()]
        raise InvalidInput(
            f"{cells.cite(~fits(cells, Kind.SIGNED))} does not answer a yes-or-no question; correct it, or"
            f" say whether the column is a number, a percent or a rating from 1 to 5, as with"
            f" {kind_option(cells.header, (*fitting, Kind.NUMBER)[0])}"
        )
    return Kind.NUMBER


def fits(cells: Cells, kind: Kind) -> Flags:
    """Which values a column of this kind can hold."""
    if kind is Kind.NUMBER:
        return np.isin(cells.form, (Form.NUMBER, Form.PERCENT))
    low, high = SCALES[kind]
    within = (
        (cells.form == Form.NUMBER) & (cells.low == cells.high) & (cells.low >= low) & (cells.low <= high)
    )
    percent = (cells.form == Form.PERCENT) & (cells.low >= 0) & (cells.low <= 100)
    result: Flags = within | percent | (cells.form == Form.WORD)
    return result


def units(cells: Cells) -> set[str]:
    known = cells.values.units
    return {known[code] for code in cells.codes.tolist() if code in known} if known else set()


def check_decimals(cells: Cells) -> None:
    if (doubtful := cells.form == Form.DOUBTFUL).any():
        raise InvalidInput(
            f"{cells.cite(doubtful)} may hold a decimal mark or a thousands separator; say which mark is the"
            f" decimal one, as with {option('decimal', repr(','))}"
        )


def _settle_text(cells: Cells, remarks: Remarks) -> bool:
    """Whether the column is free of plain text, once slips are dropped."""
    text = cells.form == Form.TEXT
    if not text.any():
        return True
    words = [key(word) for word in cells.texts]
    if ((cells.form == Form.NUMBER) & (cells.low < cells.high)).any():
        dates = text & np.array([bool(_DATE.fullmatch(word)) for word in words])
        if dates.any():
            raise InvalidInput(
                f"{cells.cite(dates)} looks like a range that a spreadsheet turned into a date; type it again"
                " as '10 to 20', which stays text"
            )
    if all(len(word) == 1 and word.isalpha() for word in words) and not {"y", "n"} <= set(words):
        return False  # Letter codes, such as M and F.
    numeric = np.isin(cells.form, (Form.NUMBER, Form.DOUBTFUL))
    kind = Kind.NUMBER if cells.count(numeric & (np.abs(cells.low) > 1)) else Kind.YES_NO
    if _drop_slips(cells, text, kind, remarks):
        return True
    mostly_numbers = numeric.sum() > FEW_OPTIONS and cells.count(numeric) > cells.count(text)
    if mostly_numbers or cells.count(text) <= _DOUBTFUL_SHARE * cells.counts.sum():
        raise _mixed(
            cells, text, f"is not {'a number' if numeric.any() else 'yes or no'}, as most of its column is"
        )
    return False


def _drop_slips(cells: Cells, odd: Flags, kind: Kind, remarks: Remarks) -> bool:
    if cells.count(odd) > min(_STRAY_CELLS, _STRAY_SHARE * cells.counts.sum()):
        return False
    other = Kind.NUMBER if fits(cells, Kind.NUMBER).all() else Kind.CATEGORY
    if other is Kind.NUMBER and fits(cells, Kind.SIGNED).all():
        other = Kind.SIGNED
    for value in np.flatnonzero(odd):
        remarks.warn(
            f"{cells.cite(np.arange(len(odd)) == value)} does not fit a {kind} column, and is read as"
            f" unknown; correct it, or keep it with {kind_option(cells.header, other)}"
        )
    cells.drop(odd)
    return True


def _mixed(cells: Cells, odd: Flags, fault: str) -> InvalidInput:
    word = repr(cells.texts[int(odd.argmax())][:60])
    return InvalidInput(
        f"{cells.cite(odd)} {fault}; correct it, read it as a blank with {option('unknown', word)}, or read"
        f" the column as categories with {kind_option(cells.header, Kind.CATEGORY)}"
    )
