"""A log cut down for a reader that wants to know what happened, and will never compute a belief from it.

Catalogs, rasters and logged estimates are left out because they may be large. The policy and the players'
models are left out because only the server may have their classes.
"""

from collections.abc import Sequence

from narrows.engine import events
from narrows.engine.catalog.space import Catalog
from narrows.wire import pb
from narrows.wire.blobs import Downloads, evidence_blobs, space_blob
from narrows.wire.events import decode_event
from narrows.wire.questions import ceiling_of
from narrows.wire.settings import decode_settings
from narrows.wire.spaces import decode_space


def cut_settings(settings: pb.Settings) -> None:
    settings.ClearField("policy")
    settings.ClearField("known")
    for player in settings.players:
        player.ClearField("model")
    if settings.space.HasField("catalog"):
        settings.space.catalog.Clear()
    elif settings.space.HasField("scene"):
        settings.space.scene.ClearField("prior")


def outline_blobs(settings: pb.Settings, messages: Sequence[pb.Event]) -> list[str]:
    """The blobs that `decode_outline` needs. Only a survey has any."""
    looks = (message.observed for message in messages if not message.observed.HasField("score_map"))
    return [space_blob(settings.space), *(digest for look in looks for digest in evidence_blobs(look))]


def decode_outline(
    settings: pb.Settings, messages: Sequence[pb.Event], downloads: Downloads
) -> list[events.Event]:
    """The log that has these cut settings and these later events. A catalog or score map has one cell."""
    one_cell = Catalog.from_values(["?"], ["?"], [[1]])
    space = one_cell if settings.space.HasField("catalog") else decode_space(settings.space, downloads)
    log: list[events.Event] = [events.Created(decode_settings(settings, space))]
    for message in messages:
        message.ClearField("result")
        if message.HasField("joined"):
            message.joined.ClearField("model")
        elif message.observed.HasField("score_map"):
            message.observed.score_map.CopyFrom(pb.ScoreMap(scores=pb.Array(shape=[1], values=[0])))
        log.append(decode_event(message, ceiling_of(space), downloads))
    return log
