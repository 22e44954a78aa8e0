"""What a search starts from. Its space is converted apart, since many searches share one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.image import check_image
from narrows.engine.player import Player
from narrows.engine.policies import POLICIES, Policy
from narrows.engine.protocols import Space
from narrows.engine.settings import DEFAULT_CONFIDENCE, Options, Settings, not_a_policy
from narrows.wire import pb
from narrows.wire.blobs import Uploads, decode_image, encode_image
from narrows.wire.geometry import decode_target, encode_given_target
from narrows.wire.players import decode_method, decode_player, encode_method, encode_player

_CHECKS: dict[int, Callable[[str, Any], Any]] = {
    FieldDescriptor.TYPE_DOUBLE: checks.number,
    FieldDescriptor.TYPE_UINT64: checks.whole,
    FieldDescriptor.TYPE_SINT32: lambda name, value: checks.whole(name, value, -(2**31), 2**31 - 1),
    FieldDescriptor.TYPE_STRING: checks.text,
}
_SCALARS = {
    field.name: _CHECKS[field.type]
    for field in pb.Settings.DESCRIPTOR.fields
    if field.name in Options.__annotations__ and not field.message_type
}
"""The options that travel as they are, in a field of the same name, and the check that each fits it."""


def encode_options(
    space: pb.Space, players: Iterable[Player], options: Mapping[str, Any], uploads: Uploads
) -> pb.Settings:
    """A user's arguments. The server checks their ranges, and resolves those that are left out."""
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"{min(unknown)!r} is not an option of a search")
    options = {"confidence": DEFAULT_CONFIDENCE, **options}
    return pb.Settings(
        space=space,
        players=[
            encode_player(player) for player in ((players,) if isinstance(players, Player) else players)
        ],
        policy=_encode_policy(options.get("policy")),
        ignore_confidence=options["confidence"] is None,
        known=encode_given_target(options.get("known")),
        picture=encode_image(check_image("picture", options.get("picture")), uploads),
        labels=encode_labels(options.get("labels")),
        **{
            name: check(name, options[name])
            for name, check in _SCALARS.items()
            if options.get(name) is not None
        },
    )


def encode_settings(settings: Settings, space: pb.Space, uploads: Uploads) -> pb.Settings:
    options = {name: getattr(settings, name) for name in Options.__annotations__}
    return encode_options(space, settings.players, options, uploads)


def decode_settings(message: pb.Settings, space: Space) -> Settings:
    checks.at_most("players", len(message.players), limits.PLAYERS)
    checks.at_most("labels", len(message.labels), limits.LABELS)
    scalars: Any = {field.name: value for field, value in message.ListFields() if field.name in _SCALARS}
    if message.ignore_confidence:
        if "confidence" in scalars:
            raise InvalidInput("confidence: it is to be ignored; give it or ignore_confidence, not both")
        scalars["confidence"] = None
    return Settings.resolve(
        space,
        map(decode_player, message.players),
        policy=decode_method(POLICIES, message.policy),
        known=decode_target(message.known),
        picture=decode_image(message.picture, "picture"),
        labels=dict(message.labels),
        **scalars,
    )


def encode_labels(labels: Mapping[str, str] | None) -> dict[str, str]:
    items = (labels or {}).items()
    return {checks.name("labels", key): checks.text(f"labels[{key!r}]", value) for key, value in items}


def _encode_policy(policy: Policy | str | None) -> pb.Method | None:
    """A name is left for the server to look up, since its operator may have registered more."""
    if policy is None:
        return None
    if isinstance(policy, Policy):
        return encode_method(POLICIES, policy)
    if not isinstance(policy, str):
        raise not_a_policy(policy)
    return pb.Method(name=checks.name("policy", policy))
