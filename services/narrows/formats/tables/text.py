"""Cells as text, without the differences that typing and saving make."""

import re
import unicodedata

import numpy as np

from narrows.formats.spreadsheet import unguard

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_PLAIN = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "------''\"\"")


def as_text(value: object) -> str:
    """A value from a workbook or a data frame, as it would be typed."""
    if isinstance(value, float):
        text = f"{value:.15g}" if value == value else ""
        # The extra zero keeps 1.234 from being read as a thousand and more, whatever other cells suggest.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(value, list | tuple | set | np.ndarray):
        return "|".join(map(as_text, value))
    return "" if value is None else str(value)


def clean(text: str) -> str:
    """The text as it is shown."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(unguard(text).split())


def key(text: str) -> str:
    """Clean text as it is compared."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN).replace("\ufe0f", "")
    return text.casefold()


def brief(text: str) -> str:
    """Quoted, for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
