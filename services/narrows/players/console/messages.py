"""Fusion's messages as JSON, and back. The pages speak the API's own vocabulary, and fusion validates it."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError
from google.protobuf.message import Message

from narrows.engine import checks
from narrows.engine.errors import InvalidInput

M = TypeVar("M", bound=Message)


def to_json(value: object) -> bytes:
    return json.dumps(value, default=_fields, separators=(",", ":")).encode()


def _fields(message: Message) -> dict[str, Any]:
    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)


def parse(kind: type[M], fields: Any, **fixed: Any) -> M:
    """A message from what a page sent, and from the fields that the page has no say in."""
    try:
        message = ParseDict(dict(fields), kind())
        for name in fixed:
            message.ClearField(name)
        return ParseDict(fixed, message)
    except (ParseError, TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"request: {str(error).splitlines()[0]}") from None


def options(given: object, types: Mapping[str, Any]) -> dict[str, Any]:
    """A file reader's keyword arguments, if each is one of those in `types` and has its type."""
    if not isinstance(given, Mapping):
        raise InvalidInput("options: they are not a JSON object; send one")
    for name, value in given.items():
        if name not in types:
            raise InvalidInput(str(checks.unknown("option", name, types)))
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if not (isinstance(value, types[name]) and all(isinstance(item, str) for item in items)):
            raise InvalidInput(f"{name}: {value!r} is not allowed; give another type of value")
    return dict(given)


def whole(text: str, field: str) -> int:
    """A number in a path or a query."""
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InvalidInput(f"{field}: {text[:40]!r} is not allowed; give a whole number")
    return int(text)
