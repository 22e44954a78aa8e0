"""Validation of what users pass in. Every message starts with the field."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

from narrows.engine import limits
from narrows.engine.arrays import Array, Floats
from narrows.engine.errors import InvalidInput, NotFound

_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,127}")
_CONTROL = re.compile(r"[\0-\x1f]")
# The plain types go first, since a test against an abstract one takes ten times as long.
_REAL, _WHOLE = (float, int, Real), (int, Integral)


def number(field: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> float:
    """A finite number in an interval, whose ends are included where `ends` has a square bracket."""
    if not isinstance(value, _REAL) or isinstance(value, bool) or not math.isfinite(value):
        raise InvalidInput(f"{field}: {value!r} is not a finite number; give one")
    result = float(value)
    above = result >= low if ends[0] == "[" else result > low
    below = result <= high if ends[1] == "]" else result < high
    if not (above and below):
        wanted = f"{'at least' if ends[0] == '[' else 'above'} {low:g}"
        if high < math.inf:
            wanted += f" and {'at most' if ends[1] == ']' else 'below'} {high:g}"
        raise InvalidInput(f"{field}: {result:g} is out of range; give a number that is {wanted}")
    return result


def positive(field: str, value: Any) -> float:
    return number(field, value, 0, ends="(]")


def whole(field: str, value: Any, low: int = 0, high: int = 2**63 - 1) -> int:
    if not isinstance(value, _WHOLE) or isinstance(value, bool) or not low <= int(value) <= high:
        raise InvalidInput(f"{field}: {value!r} is not allowed; give a whole number from {low} to {high:,}")
    return int(value)


def at_most(field: str, count: int, limit: int) -> None:
    if count > limit:
        raise InvalidInput(f"{field}: {count:,} is past the limit; use at most {limit:,}")


def text(field: str, value: Any, limit: int = limits.TEXT_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{field}: {value!r} is not text; give a string")
    at_most(f"{field} (characters)", len(value), limit)
    return str(value)


def name(field: str, value: Any) -> str:
    result = text(field, value, limits.NAME_CHARACTERS)
    if not result.strip() or _CONTROL.search(result):
        raise InvalidInput(f"{field}: {value!r} is blank or holds a control character; give a plain name")
    return result


def identifier(field: str, value: str) -> str:
    """An id, which is safe in a store's key, a URL and a file's name."""
    if not _ID.fullmatch(value):
        raise InvalidInput(
            f"{field}: {value[:140]!r} is not allowed; use 1 to 128 letters, digits, dots, hyphens and "
            "underscores, and start with neither a dot nor a hyphen"
        )
    return value


def distinct(field: str, names: Iterable[str]) -> None:
    for repeated, count in Counter(names).most_common(1):
        if count > 1:
            raise InvalidInput(f"{field}: {repeated!r} appears {count} times; give each its own name")


def unknown(field: str, value: Any, known: Iterable[str]) -> NotFound:
    """The error for a name that is not among `known`, with the nearest ones."""
    names = list(known)
    if not names:
        return NotFound(f"{field}: {value!r} is not known, and there are none to choose from")
    shown = names if len(names) <= 12 else get_close_matches(str(value), names[:5_000], cutoff=0.4)
    remedy = f"use {'one of' if shown is names else 'a listed one, such as'} {', '.join(map(repr, shown))}"
    return NotFound(f"{field}: {value!r} is not known; {remedy if shown else 'use a listed one'}")


def finite(field: str, values: Any, dtype: type[np.floating] = np.float64) -> Array:
    """The values as an array, which is `values` itself where that already has the type."""
    try:
        array = np.asarray(values, dtype=dtype)
    except (TypeError, ValueError):
        raise InvalidInput(f"{field}: this is not a regular array of numbers; give one") from None
    if not np.isfinite(array).all():
        raise InvalidInput(f"{field}: it holds NaN or infinity; give finite numbers")
    return array


def masses(field: str, values: Any) -> Floats:
    """Weights that can be normalised into probabilities."""
    array = finite(field, values)
    if array.size == 0 or array.min() < 0 or array.max() == 0:
        raise InvalidInput(f"{field}: give weights that are not negative, and not all zero")
    return array


def boxes(field: str, values: Any) -> Floats:
    """Boxes as [box, axis, (low, high)]. One box may stand alone."""
    array = finite(field, values)
    if array.ndim in (1, 2) and array.size:
        array = array.reshape((1,) * (3 - array.ndim) + array.shape)
    if array.ndim != 3 or array.shape[2] != 2 or array.size == 0:
        raise InvalidInput(f"{field}: give a box as one (low, high) pair for each axis")
    for box, axis in np.argwhere(array[..., 0] >= array[..., 1])[:1]:
        low, high = array[box, axis]
        fault = "empty" if low == high else "inverted"
        raise InvalidInput(f"{field}: ({low:g}, {high:g}) on axis {axis} is {fault}; put low below high")
    return np.array(array, order="C")


def settle(instance: object, **fields: Any) -> None:
    """Give a frozen dataclass the checked, canonical form of its fields."""
    for field, value in fields.items():
        object.__setattr__(instance, field, value)
