"""What each distinct cell says. A table repeats few texts many times, so each is parsed once."""

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from narrows.engine.scale import LEANING
from narrows.formats.tables.options import Options
from narrows.formats.tables.text import clean, key


class Form(IntEnum):
    BLANK = 0
    WORD = 1
    """One that leans to "yes" or "no"."""
    PERCENT = 2
    NUMBER = 3
    """Or a range of them."""
    TEXT = 4
    SEVERAL = 5
    DOUBTFUL = 6
    """A number such as 1,234, where nothing shows whether the mark is a decimal one."""


class Value(NamedTuple):
    form: Form
    low: float = math.nan
    high: float = math.nan
    unit: str = ""


_SPELLINGS = {
    1.0: "y,t,true,definitely,definitely yes,always,present,ja,oui,sí,si,sim,tak,да,はい,是,"
    "wahr,vrai,verdadero,vero,waar,+,\u2713,\u2714,\u2705,\u2611",
    0.75: "probably yes,likely,usually,often,mostly",
    0.5: "maybe,sometimes,not sure,uncertain,perhaps",
    0.25: "probably no,unlikely,rarely,seldom,usually not",
    0.0: "n,f,false,definitely not,definitely no,never,absent,nein,non,nee,nej,nei,não,nie,нет,いいえ,否,"
    "falsch,faux,falso,onwaar,\u2717,\u2718,\u274c,\u2610",
}
WORDS = LEANING | {word: leaning for leaning, words in _SPELLINGS.items() for word in words.split(",")}
BLANKS = frozenset(
    ("", "?", "??", "-", "--", ".", "n/a", "n.a.", "na", "nan", "<na>", "null", "unknown", "don't know")
) | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

_DIGITS = r"[-+]?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d[\d.,]{0,30}|[.,]\d{1,30})(?:e[-+]?\d{1,3})?"
_UNIT = r"%|°[cf]?|[kcmμ]?[mglsw]|h|t|in|ft|oz|lbs?|mph|km/h|hp|[$€£]|(?<= )[^\W\d]{1,12}"
_NUMERIC = re.compile(
    r"(?:[~≈] ?|(?:ca?|approx)\.? ?|about )?"
    r"(?P<before>[<>≤≥]=?|under|over|up to|at least|less than|more than|[$€£])?"
    rf" ?(?P<low>{_DIGITS})"
    rf"(?: ?(?:{_UNIT})? ?(?:-|to|\.\.) ?(?P<high>{_DIGITS}))? ?(?P<unit>{_UNIT})?"
    r" ?(?P<after>\+|or more|or less)?"
)
_BRACKETED = re.compile(
    rf"[\[(] ?({_DIGITS}) ?(?:-|to|;|, |\.\.) ?({_DIGITS}) ?[\])](.*)|\[({_DIGITS})\](.*)"
)
"""A range such as [30-38] or (30, 38], or one number in square brackets."""
_PLAIN_DECIMAL = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d{1,2}|\d{4,}))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}
_WEIGHTED = re.compile(r"(.+) \((\d+(?:[.,]\d+)?) ?%\)")
_UPWARDS = (">", ">=", "≥", "over", "at least", "more than", "+", "or more")
_DOWNWARDS = ("<", "<=", "≤", "under", "up to", "less than", "or less")
_BLANK, _TEXT = Value(Form.BLANK), Value(Form.TEXT)


class Values:
    """Arrays indexed by a cell's code. Code 0 is a cell that a file lacks altogether.

    Attributes:
        low: A word's leaning from 0 to 1, a number, or the start of a range; `high` is its end.
        parts: For a cell such as `convex|flat`, each part's code and weight.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        self.form = np.zeros(1, dtype=np.uint8)
        self.low, self.high = np.full(1, math.nan), np.full(1, math.nan)
        self.units: dict[int, str] = {}
        self.texts = [""]
        self.parts: dict[int, list[tuple[int, float]]] = {}

    def add(self, texts: Sequence[str], delimiter: str) -> None:
        """Give the next codes to one file's distinct cells."""
        texts = [clean(text) for text in texts]
        parser = Parser(self._options, texts, delimiter)
        first = len(self.texts)
        self.texts += texts
        parsed = list(map(parser.parse, texts))
        codes: dict[str, int] = {}
        for code in range(first, len(self.texts)):
            if parsed[code - first].form is Form.SEVERAL:
                parts = _split(self.texts[code])
                for part, _ in parts:
                    if codes.setdefault(part, len(self.texts)) == len(self.texts):
                        self.texts.append(part)
                        parsed.append(parser.parse(part))
                self.parts[code] = [(codes[part], weight) for part, weight in parts]
        self._extend(parsed)

    def add_names(self, texts: Sequence[str]) -> list[int]:
        """Codes for texts that are never read as answers."""
        first = len(self.texts)
        self.texts += texts
        self._extend([_TEXT if text else _BLANK for text in texts])
        return list(range(first, len(self.texts)))

    def _extend(self, parsed: list[Value]) -> None:
        self.units |= {code: value.unit for code, value in enumerate(parsed, len(self.form)) if value.unit}
        self.form = np.append(self.form, np.array([value.form for value in parsed], dtype=np.uint8))
        self.low = np.append(self.low, [value.low for value in parsed])
        self.high = np.append(self.high, [value.high for value in parsed])


def _split(text: str) -> list[tuple[str, float]]:
    """The parts of `convex|flat`, or of `convex (75%)|flat (25%)`."""
    parts = [part.strip() for part in text.split("|")]
    weighted = [match for part in parts if (match := _WEIGHTED.fullmatch(part))]
    if len(weighted) == len(parts):
        return [(match[1], float(match[2].replace(",", "."))) for match in weighted]
    return [(part, 1.0) for part in parts]


class Parser:
    """Reads cells by one file's conventions, which its other cells reveal."""

    def __init__(self, options: Options, texts: Sequence[str] = (), delimiter: str = ",") -> None:
        words = dict(WORDS)
        marks = {key(text) for text in texts if len(text) <= 2}
        words["x"] = 0.0 if marks & {"\u2713", "\u2714", "\u2705", "\u221a"} else 1.0
        if "+" in marks:
            words["-"] = 0.0
        self._known = dict.fromkeys(BLANKS, _BLANK)
        words |= {key(clean(word)): 1.0 for word in options.yes} | {
            key(clean(word)): 0.0 for word in options.no
        }
        self._known |= {word: Value(Form.WORD, leaning, leaning) for word, leaning in words.items()}
        self._known |= {key(clean(word)): _BLANK for word in ("", *options.unknown)}
        self._texts, self._delimiter = texts, delimiter
        self._decimal = options.decimal
        # A code such as -999 is the same code where a program has written it as -999.0.
        for word in options.unknown:
            self._known |= {
                f"{word}{zeros}": _BLANK for zeros in (".0", ".00", ",0", ",00") if word[-1:].isdigit()
            }

    def parse(self, text: str) -> Value:
        word = key(text)
        if value := self._known.get(word):
            return value
        if _PLAIN_DECIMAL.fullmatch(word) and math.isfinite(number := float(word)):
            return Value(Form.NUMBER, number, number)
        if "|" in word:
            return Value(Form.SEVERAL)
        if word.endswith((".", "!")) and (value := self._known.get(word[:-1])):
            return value
        match = _match_number(word)
        try:
            return self._numeric(match) if match else _TEXT
        except ValueError:
            return _TEXT

    def _numeric(self, match: re.Match[str]) -> Value:
        ends = [self._number(digits) for digits in (match["low"], match["high"] or match["low"])]
        if any(map(math.isnan, ends)):
            return Value(Form.DOUBTFUL)
        low, high = ends
        unit, opening = match["unit"] or "", match["after"] or match["before"]
        if low > high or max(-low, high) > 1e100:
            return _TEXT
        if opening in _UPWARDS:
            high = math.inf
        elif opening in _DOWNWARDS:
            low = -math.inf
        elif opening:
            unit = opening
        return Value(Form.PERCENT if unit == "%" and low == high else Form.NUMBER, low, high, unit)

    def _number(self, digits: str) -> float:
        """NaN if it could be read in two ways."""
        digits = digits.replace(" ", "").replace("'", "")
        marks = [mark for mark in digits if mark in ".,"]
        if not marks:
            return float(digits)
        decimal = _decimal_mark(digits) or self._file_decimal()
        if not decimal:
            return math.nan
        whole, _, fraction = digits.partition(decimal)
        other = "." if decimal == "," else ","
        if other in whole and not _GROUPED[other].fullmatch(whole):
            raise ValueError(digits)
        return float(whole.replace(other, "") + "." + fraction)

    def _file_decimal(self) -> str:
        if self._decimal is None:
            matches = (_match_number(key(text)) for text in self._texts if "," in text or "." in text)
            seen = {
                _decimal_mark(digits) for m in matches if m for digits in m.group("low", "high") if digits
            }
            seen.discard("")
            if not seen and self._delimiter in (",", ""):
                seen = {"."}
            self._decimal = seen.pop() if len(seen) == 1 else ""
        return self._decimal


def _match_number(word: str) -> re.Match[str] | None:
    if bracketed := _BRACKETED.fullmatch(word):
        word = bracketed.expand(r"\1 to \2\3" if bracketed[1] else r"\4\5")
    return _NUMERIC.fullmatch(word)


def _decimal_mark(digits: str) -> str:
    """The decimal mark that a number's own form implies, if it does."""
    marks = [mark for mark in digits if mark in ".,"]
    if len(marks) > 1 and len(set(marks)) == 1:
        return "." if marks[0] == "," else ","
    return "" if not marks or _GROUPED[marks[-1]].fullmatch(digits) else marks[-1]
