"""Players, and the named classes that response models and policies are."""

import json
from functools import lru_cache
from typing import Any, TypeVar

from google.protobuf.message import Message

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.models import MODELS
from narrows.engine.player import Player
from narrows.engine.record import Record
from narrows.engine.registry import Registry
from narrows.wire import pb
from narrows.wire.geometry import decode_box, decode_lengths, encode_box, encode_lengths

Member = TypeVar("Member")

PARAMETER_CHARACTERS = 2_000_000
_CACHED_CHARACTERS = 2_000
_NUMBERS = (
    "cost_seconds",
    "tile_seconds",
    "max_tiles",
    "clear_area",
    "min_gain",
    "max_questions",
    "budget_seconds",
)


def given(message: Message, *fields: str) -> dict[str, Any]:
    """Those of these fields that are set, so that the engine's own defaults stand for the rest."""
    return {field: getattr(message, field) for field in fields if message.HasField(field)}


def encode_method(registry: Registry[Member], member: Member) -> pb.Method:
    name, parameters = registry.describe(member)
    try:
        text = json.dumps(parameters, separators=(",", ":"), default=lambda value: value.tolist())
    except AttributeError:
        raise InvalidInput(f"{name}: its parameters cannot be sent; use plain JSON values") from None
    return pb.Method(name=name, parameters_json=text if parameters else "")


def decode_method(registry: Registry[Member], message: pb.Method) -> Member | None:
    """Only a registered class is made, and nothing is imported. Equal members are shared."""
    if not message.ByteSize():
        return None
    create = _create_once if message.ByteSize() <= _CACHED_CHARACTERS else _create
    member: Member = create(registry, message.name, message.parameters_json)
    return member


def _create(registry: Registry[Any], name: str, text: str) -> Any:
    if not name:
        raise InvalidInput(
            f"name: it is missing beside parameters_json; give one of {', '.join(registry.names)}"
        )
    checks.name("name", name)
    checks.at_most("parameters_json (characters)", len(text), PARAMETER_CHARACTERS)
    try:
        parameters = json.loads(text or "{}")
    except (ValueError, RecursionError):
        parameters = None
    if not isinstance(parameters, dict):
        raise InvalidInput(f'parameters_json: for {name!r}, give a JSON object such as {{"error": 0.2}}')
    try:
        return registry.create(name, parameters)
    except InvalidInput:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(
            f"parameters_json: {name!r} cannot take them ({error}); check their types"
        ) from None


_create_once = lru_cache(maxsize=1024)(_create)


def encode_record(record: Record) -> pb.Record:
    return pb.Record(**vars(record))


def decode_record(message: pb.Record) -> Record:
    return Record(message.hits, message.misses, message.false_alarms, message.correct_rejections)


def encode_player(player: Player) -> pb.Player:
    if not isinstance(player, Player):
        raise InvalidInput(f"players: {player!r} is not a Player; give Player({player!r})")
    assert player.model is not None
    return pb.Player(
        name=player.name,
        model=encode_method(MODELS, player.model),
        fresh=bool(player.fresh),
        points=bool(player.points),
        largest=encode_lengths(player.largest),
        smallest=encode_lengths(player.smallest),
        coverage=encode_box(player.coverage),
        record=encode_record(player.record) if player.record.answers else None,
        **{field: getattr(player, field) for field in _NUMBERS},
    )


def decode_player(message: pb.Player) -> Player:
    return (Player.analyst if message.analyst else Player)(
        message.name,
        model=decode_method(MODELS, message.model),
        fresh=message.fresh,
        points=message.points or message.analyst,
        largest=decode_lengths(message.largest),
        smallest=decode_lengths(message.smallest),
        coverage=decode_box(message.coverage, "coverage") if message.HasField("coverage") else None,
        record=decode_record(message.record),
        **given(message, *_NUMBERS),
    )
