"""What a search starts from. Its space is converted apart, since many searches share one."""

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.policies import POLICIES
from narrows.engine.protocols import Space
from narrows.engine.settings import Settings
from narrows.wire import pb
from narrows.wire.blobs import Uploads, decode_image, encode_image
from narrows.wire.geometry import decode_target, encode_target
from narrows.wire.players import decode_method, decode_player, encode_method, encode_player, given


def encode_settings(settings: Settings, space: pb.Space, uploads: Uploads) -> pb.Settings:
    return pb.Settings(
        space=space,
        players=map(encode_player, settings.players),
        policy=encode_method(POLICIES, settings.policy),
        confidence=settings.confidence,
        ignore_confidence=settings.confidence is None,
        absent=settings.absent,
        max_questions=settings.max_questions,
        seed=settings.seed,
        known=encode_target(settings.known),
        description=settings.description,
        picture=encode_image(settings.picture, uploads),
        labels=settings.labels,
        priority=settings.priority,
        parent=settings.parent,
    )


def decode_settings(message: pb.Settings, space: Space) -> Settings:
    checks.at_most("players", len(message.players), limits.PLAYERS)
    checks.at_most("labels", len(message.labels), limits.LABELS)
    numbers = given(message, "confidence", "absent", "max_questions", "seed")
    if message.ignore_confidence:
        if "confidence" in numbers:
            raise InvalidInput("confidence: it is to be ignored; give it or ignore_confidence, not both")
        numbers["confidence"] = None
    return Settings.resolve(
        space,
        map(decode_player, message.players),
        policy=decode_method(POLICIES, message.policy),
        known=decode_target(message.known),
        description=message.description,
        picture=decode_image(message.picture, "picture"),
        labels=dict(message.labels),
        priority=message.priority,
        parent=message.parent,
        **numbers,
    )
