"""Turning settings with lists in them into one set of settings for each combination."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.experiments import keys

MOST_ARMS = 1_000
_DEEPEST = 12
_WHOLE = frozenset({"bounds", "cells", "coverage", "options", "table"})
"""The keys whose values are lists by nature."""


class Variant(NamedTuple):
    value: Any
    labels: dict[str, Any]
    """What was chosen, by the path of each key that is swept."""


def variants(value: Any, path: str, whole: bool = False) -> list[Variant]:
    """A list is swept, unless `whole`. `{sweep = [...]}` is always swept, and `{value = ...}` never is."""
    checks.at_most(f"{path} (depth)", path.count("."), _DEEPEST)
    if isinstance(value, Mapping) and set(value) == {"value"}:
        return [Variant(value["value"], {})]
    if isinstance(value, Mapping) and set(value) == {"sweep"}:
        return _alternatives(keys.several(path, value["sweep"]), path, whole=True)
    if isinstance(value, list) and not whole:
        return _alternatives(keys.several(path, value), path, whole=True)
    if not isinstance(value, Mapping) or (whole and path.endswith(".options")):
        return [Variant(value, {})]
    parts = [_entry(key, item, path) for key, item in value.items()]
    return [Variant(dict(zip(value, chosen, strict=True)), labels) for chosen, labels in _combined(parts)]


def columns(labels: list[dict[str, Any]]) -> dict[str, list[object]]:
    """Each swept key's value in each arm. A column holds numbers or text, and not both."""
    found: dict[str, list[object]] = {}
    for path in dict.fromkeys(path for row in labels for path in row):
        values = [row.get(path) for row in labels]
        kinds = {type(value) for value in values if value is not None}
        if kinds == {int, float}:
            values = [None if value is None else float(value) for value in values]
        elif len(kinds) > 1:
            values = [value if isinstance(value, str | None) else json.dumps(value) for value in values]
        found[path.removeprefix("search.")] = values
    return found


def _entry(key: str, value: Any, path: str) -> list[Variant]:
    if key != "player":
        return variants(value, f"{path}.{key}".removeprefix("."), key in _WHOLE)
    # Players are not alternatives: they play together.
    players = [keys.table(key, player) for player in keys.several(key, value)]
    for player in players:
        if not isinstance(player.get("name"), str):
            raise InvalidInput("player.name: it is missing; give each player one")
    return _combined([variants(player, player["name"]) for player in players])


def _alternatives(items: Sequence[Any], path: str, whole: bool) -> list[Variant]:
    checks.at_most(f"{path} (arms)", len(items), MOST_ARMS)
    names = [_name(item, number) for number, item in enumerate(items, 1)]
    repeated = {name for name, count in Counter(names).items() if count > 1}
    found = []
    for number, (item, name) in enumerate(zip(items, names, strict=True), 1):
        if name in repeated:  # Such as one policy with different parameters.
            name = (
                json.dumps(item) if isinstance(item, Mapping) and len(str(item)) < 60 else f"{name} #{number}"
            )
        label = {path: name} if len(items) > 1 else {}
        found += [Variant(value, label | labels) for value, labels in variants(item, path, whole)]
        checks.at_most("arms", len(found), MOST_ARMS)
    return found


def _name(item: Any, number: int) -> Any:
    if isinstance(item, Mapping):
        names = (item.get(key) for key in ("name", "catalog", "policy"))
        return next((name for name in names if isinstance(name, str)), f"#{number}")
    return json.dumps(item) if isinstance(item, list) else item


def _combined(parts: Sequence[Sequence[Variant]]) -> list[Variant]:
    checks.at_most("arms", math.prod(map(len, parts)), MOST_ARMS)
    return [
        Variant([one.value for one in chosen], {path: x for one in chosen for path, x in one.labels.items()})
        for chosen in product(*parts)
    ]
