"""KEY=VALUE, as it is typed on a command line."""

import json
from collections.abc import Iterable
from typing import Any

from narrows.engine.errors import InvalidInput


def pairs(
    texts: Iterable[str], option: str, form: str = "KEY=VALUE", *, at_last: bool = False
) -> dict[str, str]:
    """Split each text at its first "=", or at its last. `option` and `form` are for the message."""
    found = {}
    for text in texts:
        key, equals, value = text.rpartition("=") if at_last else text.partition("=")
        if not equals:
            raise InvalidInput(f"{option}: {text!r} has no value; write {form}")
        found[key.strip()] = value.strip()
    return found


def typed(text: str) -> Any:
    """The number, truth value or other JSON value that a text spells, or else the text itself."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false", "null") else text)
    except ValueError:
        return text
