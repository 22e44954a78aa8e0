"""Deciding what kind of column some cells make, and refusing when that cannot be decided."""

import re
from difflib import get_close_matches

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

_SLIP_CELLS, _SLIP_SHARE = 3, 0.02
"""At most this many odd cells are taken for slips of the hand, and are read as unknown."""
_DOUBTFUL_SHARE = 0.25
"""Up to this share, odd cells may be slips or categories. Past it they are categories."""

_AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|has|have|would|will)"
_ASKS_YES_OR_NO = re.compile(rf"{_AUXILIARY}\b.*\?")
_NAMES_A_FEATURE = re.compile(rf"{_AUXILIARY}[ _].*|q\d*|(?!wh|how\b).*[?\uff1f]")
_ASKS_A_NUMBER = re.compile(
    r"how (?:many|much|long|tall|wide|heavy|old|far|fast|big|deep|high)\b.*|(?:number|count|no\.) of\b.*"
    r"|.*[(\[_](?:[kcmμ]?[mgl]|sec|in|ft|lbs?|oz|°[cf]|km/h|m/s|mph|count|years|months|days|hours)[)\]]?\??"
)
_NAMES_A_MEASUREMENT = re.compile(
    rf"(?!{_AUXILIARY}[ _]).*(?:\b|_)"
    r"(?:mass|weight|length|height|width|depth|size|diameter|thickness|area|volume|density|speed|ratio|price)\??"
)
_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
_DATE = re.compile(rf"\d+[-. ]+{_MONTH}|{_MONTH}[-. ]+\d+|\d+[-/.]\d+[-/.]\d+(?: 00:00:00)?")
_MISSING_CODES = (-99999, -9999, -999, -99, -9, 999, 9999, 99999)


def guess_kind(cells: Cells, remarks: Remarks, *, signed: bool, all_shares: bool) -> Kind:
    """The kind of a column. Slips are dropped from `cells` on the way.

    Args:
        signed: Whether most of the table's columns run from -1 to 1.
        all_shares: Whether the table has many columns, and no number beyond -1 to 1 in any.
    """
    header = key(cells.header)
    _refuse_dates(cells)
    if _holds_categories(cells, header, remarks):
        return Kind.CATEGORY
    check_decimals(cells)
    numbers, worded = cells.form == Form.NUMBER, cells.form == Form.WORD
    if not numbers.any():
        if not fits(cells, Kind.PERCENT).all():
            return Kind.CATEGORY if worded.any() else Kind.NUMBER
        return Kind.YES_NO if worded.all() else Kind.PERCENT
    if "%" in header and "?" in header and fits(cells, Kind.PERCENT).all():
        if 0 < cells.low[numbers].max() <= 1:
            raise InvalidInput(
                f"{cells.cite(numbers & (cells.low > 0))} may be out of 1 or out of 100; give"
                f" {kind_option(cells.header, Kind.YES_NO)} for the first, or the kind 'percent'"
            )
        return Kind.PERCENT
    yes_or_no = _ASKS_YES_OR_NO.fullmatch(header)
    if not worded.any() and ((_ASKS_A_NUMBER.fullmatch(header) and not yes_or_no) or units(cells) - {"%"}):
        return _as_numbers(cells, remarks)
    for kind in (Kind.YES_NO, Kind.SIGNED):
        odd = ~fits(cells, kind)
        # A rare -1 belongs to the signed scale, unless the other cells are plainly 0 or 1.
        may_slip = kind is Kind.SIGNED or (not signed and np.isin(cells.low[~odd], (0, 1)).all())
        if not odd.any() or (may_slip and _drop_slips(cells, odd, kind, remarks)):
            if _holds_measurements(cells, header, kind, all_shares):
                return Kind.NUMBER
            return _settle_sign(cells, kind, remarks, signed)
    if worded.any() and cells.count(worded) < cells.count(numbers):
        if not _drop_slips(cells, worded, Kind.NUMBER, remarks):
            raise _mixed(cells, worded, "is not a number, as most of its column is")
    elif worded.any() or (yes_or_no and (cells.low == cells.high).all()):
        fitting = [kind for kind in (Kind.RATING, Kind.PERCENT) if fits(cells, kind).all()]
        raise InvalidInput(
            f"{cells.cite(~fits(cells, Kind.SIGNED))} does not answer a yes-or-no question; correct it, or"
            f" say whether the column is a number, a percent or a rating from 1 to 5, as with"
            f" {kind_option(cells.header, (*fitting, Kind.NUMBER)[0])}"
        )
    return _as_numbers(cells, remarks)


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


def _refuse_dates(cells: Cells) -> None:
    """A spreadsheet turns the range 3-5 into the third of May."""
    if (cells.form == Form.TEXT).any() or units(cells):
        dates = np.array([bool(_DATE.fullmatch(key(text))) for text in cells.texts])
        if dates.any() and (
            fits(cells, Kind.NUMBER)[~dates].any() or _ASKS_A_NUMBER.fullmatch(key(cells.header))
        ):
            raise _mixed(cells, dates, "looks like a range, such as '3 to 5', that a spreadsheet made a date")


def _holds_categories(cells: Cells, header: str, remarks: Remarks) -> bool:
    """Whether the column's plain text is categories. If it is a few slips, they are dropped."""
    text = cells.form == Form.TEXT
    if not text.any():
        return False
    words = np.array([key(word) for word in cells.texts], dtype=object)
    if all(len(word) == 1 and word.isalpha() for word in words) and not {"y", "n"} <= set(words):
        return True  # Letter codes, such as M and F.
    numeric = np.isin(cells.form, (Form.NUMBER, Form.DOUBTFUL))
    if (
        not numeric.any()
        and len(set(cells.low[~text].tolist())) == 1
        and not _ASKS_YES_OR_NO.fullmatch(header)
    ):
        # "Absent" is one more category beside "upper side" and "lower side", however common it is.
        answers = ["yes", "no", "present", *words[~text]]
        if not all(get_close_matches(word, answers, 1) for word in words[text]):
            return True
    kind = Kind.NUMBER if cells.count(numeric & (np.abs(cells.low) > 1)) else Kind.YES_NO
    if _drop_slips(cells, text, kind, remarks):
        return False
    mostly_numbers = numeric.sum() > FEW_OPTIONS and cells.count(numeric) > cells.count(text)
    if mostly_numbers or cells.count(text) <= _DOUBTFUL_SHARE * cells.counts.sum():
        usual = "a number" if numeric.any() else "yes or no"
        raise _mixed(cells, text, f"is not {usual}, as most of its column is")
    if _ASKS_A_NUMBER.fullmatch(header) or _NAMES_A_MEASUREMENT.fullmatch(header):
        unread = text & np.array([bool(re.match(r"\W*\d", word)) for word in words])
        if unread.any():
            raise _mixed(cells, unread, "is neither a number nor a range such as '10 to 20'")
    return True


def _holds_measurements(cells: Cells, header: str, kind: Kind, all_shares: bool) -> bool:
    """Whether numbers from -1 to 1 measure something, and do not say how far the answer is "yes"."""
    if (cells.form != Form.NUMBER).any() or (cells.low % 1 == 0).all():
        return False
    if _NAMES_A_MEASUREMENT.fullmatch(header) and not all_shares:
        return True
    low, high = SCALES[kind]
    between = 4 * (cells.low - low) / (high - low) % 1 != 0  # Not on the five-point scale.
    spans_scale = low in cells.low and high in cells.low
    if between.any() and not (all_shares or spans_scale or _NAMES_A_FEATURE.fullmatch(header)):
        raise InvalidInput(
            f"{cells.cite(between)} may be a measurement, or how far the answer is 'yes'; give"
            f" {kind_option(cells.header, Kind.NUMBER)} for the first, or the kind '{kind}' for the second"
        )
    return False


def _settle_sign(cells: Cells, kind: Kind, remarks: Remarks, signed: bool) -> Kind:
    """0 means "no" on the scale from 0 to 1, and "unsure" on that from -1 to 1."""
    numbers = cells.form == Form.NUMBER
    if signed and kind is Kind.YES_NO:
        if (doubtful := numbers & (cells.low < 1)).any():
            remarks.warn(
                f"{cells.cite(doubtful)} is read on the scale from -1 to 1, as in most other columns; if"
                f" this one runs from 0 to 1, give {kind_option(cells.header, Kind.YES_NO)}"
            )
        return Kind.SIGNED
    if not signed and set(cells.low[numbers].tolist()) == {-1, 0, 1}:
        remarks.warn(
            f"{cells.cite(cells.low == -1)} is read as 'no', and this column's 0 as 'unsure'; if -1 marks a"
            f" blank, give {option('unknown', repr('-1'))}"
        )
    return kind


def _as_numbers(cells: Cells, remarks: Remarks) -> Kind:
    """Refuse a number such as -999 that lies far from the others, since it often stands for a blank."""
    codes = np.isin(cells.low, _MISSING_CODES) & (cells.low == cells.high)
    others = cells.low[~codes & np.isfinite(cells.low)]
    if codes.any() and len(others):
        far = (np.abs(cells.low) > 5 * np.abs(others).max()) | ((cells.low < 0) & (others.min() >= 0))
        if (suspect := codes & far).any():
            raise InvalidInput(
                f"{cells.cite(suspect)} may stand for a blank; if so, give {_unknown(cells, suspect)}, and if"
                f" not, {kind_option(cells.header, Kind.NUMBER)}"
            )
    if (lone := cells.low == -1).any() and (cells.low[~lone] >= 0).all():
        remarks.warn(
            f"{cells.cite(lone)} is read as a number; if it marks a blank, give {_unknown(cells, lone)}"
        )
    return Kind.NUMBER


def _drop_slips(cells: Cells, odd: Flags, kind: Kind, remarks: Remarks) -> bool:
    """Drop the odd values with a warning if they are few enough, and return whether they were."""
    if cells.count(odd) > min(_SLIP_CELLS, _SLIP_SHARE * cells.counts.sum()):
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


def _unknown(cells: Cells, which: Flags) -> str:
    return option("unknown", repr(cells.texts[int(which.argmax())][:60]))


def _mixed(cells: Cells, odd: Flags, fault: str) -> InvalidInput:
    return InvalidInput(
        f"{cells.cite(odd)} {fault}; correct it, read it as a blank with {_unknown(cells, odd)}, or read"
        f" the column as categories with {kind_option(cells.header, Kind.CATEGORY)}"
    )
