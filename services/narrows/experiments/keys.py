"""Reading tables of settings, with errors that say where the fault is."""

import json
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.text import decode

Table = dict[str, Any]


def parse(name: str, data: bytes) -> Table:
    """A TOML file, or a JSON one if its name says so."""
    text = decode(name, data)
    try:
        return table(name, json.loads(text) if name.endswith(".json") else tomllib.loads(text))
    except (json.JSONDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{name}: it cannot be read ({error}); mend that") from None


def table(field: str, value: Any, known: Collection[str] | None = None) -> Table:
    """A copy of a table, which has no key but the known ones."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{field}: {value!r} is not a table; give keys and their values")
    for key in value:
        if known is not None and key not in known:
            near = get_close_matches(str(key), known, 1)
            remedy = f"did you mean {near[0]!r}?" if near else f"use {', '.join(known)}"
            raise InvalidInput(f"{field}: {key!r} is not a key here; {remedy}")
    return dict(value)


def choice(field: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise checks.unknown(field, value, known)
    return value


def flag(field: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{field}: {value!r} is not allowed; give true or false")
    return value


def several(field: str, value: Any) -> list[Any]:
    """One value or a list of them, as a list."""
    values = value if isinstance(value, list) else [value]
    if not values:
        raise InvalidInput(f"{field}: the list is empty; give at least one value")
    return values


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place before the field that an error names."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}.{error}") from None
