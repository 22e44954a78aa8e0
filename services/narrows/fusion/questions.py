"""Questions as callers name them, and as they are handed out."""

from collections.abc import Iterable
from typing import Any

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.evidence import Detections
from narrows.engine.question import Question
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion.log_writer import Snapshot
from narrows.runtime.caller import Caller, Role
from narrows.wire import pb
from narrows.wire.blobs import encode_image
from narrows.wire.geometry import decode_boxes, encode_box, encode_boxes
from narrows.wire.questions import ceiling_of, decode_topic, encode_outcome, question_fields


def resolve(search: Search, message: pb.Question) -> Question:
    """The question with this id, or else one of the player's own choosing."""
    kind, ceiling = message.WhichOneof("topic"), ceiling_of(search.space)
    if message.id:
        known = search.state.question(message.id)
        if (
            message.player not in ("", known.player)
            or message.text not in ("", known.header)
            or (
                kind
                and (bool(ceiling) != (kind == "region") or decode_topic(message, ceiling) != known.topic)
            )
        ):
            raise NotFound("question: it belongs to another search; give one from this search")
        return known
    about: Any
    if ceiling and kind == "region":
        checks.at_most("boxes", len(message.region.boxes), engine_limits.REGION_BOXES)
        about = decode_boxes(message.region.boxes, "boxes")
    elif not ceiling and (kind == "column" or message.text):
        about = message.text or message.column
    else:
        topic = "a region" if ceiling else "a column or its text"
        raise InvalidInput(f"question: give the id of one that was asked, or a player and {topic}")
    return search.question(message.player, about)


def player_of(state: State, message: pb.Question) -> str:
    return state.question(message.id).player if message.id else message.player


def turn(snapshot: Snapshot, player: str) -> Any:
    """The fields of a `Turn`."""
    state, fields = snapshot.state, {"revision": snapshot.revision, "search_uid": snapshot.uid}
    if asked := state.open.get(player):
        return {"question": question_fields(asked.question), "deadline": asked.deadline, **fields}
    return {"outcome": encode_outcome(state.outcome), **fields}


def brief(search_id: str, snapshot: Snapshot, caller: Caller) -> pb.Brief:
    """A player is not shown the labels, which may hold what would bias them, such as a column of truths."""
    state = snapshot.state
    settings, space = state.settings, state.settings.space
    scene = None
    if isinstance(space, Scene):
        image = encode_image(space.image, {})
        scene = pb.Scene(bounds=encode_box(space.bounds), tolerance=space.tolerance, image=image)
    return pb.Brief(
        search_id=search_id,
        description=settings.description,
        picture=encode_image(settings.picture, {}),
        search_uid=snapshot.uid,
        priority=snapshot.priority,
        scene=scene,
        candidates=_candidates(state),
        looks=state.evidence,
        outcome=encode_outcome(state.outcome),
        labels=None if caller.role is Role.PLAYER else settings.labels,
    )


def _candidates(state: State) -> Iterable[pb.Box]:
    room = engine_limits.DETECTIONS
    for evidence in state.evidence.values():
        if isinstance(evidence, Detections) and room > 0:
            yield from encode_boxes(evidence.boxes[:room])
            room -= len(evidence.boxes)
