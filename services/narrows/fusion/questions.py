"""Questions as callers name them, and as they are handed out."""

from typing import Any

from narrows.engine.errors import NotFound
from narrows.engine.question import Question
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion.log_writer import Snapshot
from narrows.runtime.caller import Caller, Role
from narrows.wire import pb
from narrows.wire.questions import ceiling_of, decode_about, decode_topic, encode_outcome, question_fields
from narrows.wire.views import encode_brief, images_shown


def resolve(search: Search, message: pb.Question) -> Question:
    """The question with this id, or else one of the player's own choosing."""
    if not message.id:
        return search.question(message.player, decode_about(message))
    known = search.state.question(message.id)
    if (
        message.player not in ("", known.player)
        or message.text not in ("", known.header)
        or (message.WhichOneof("topic") and decode_topic(message, ceiling_of(search.space)) != known.topic)
    ):
        raise NotFound("question: it belongs to another search; give one from this search")
    return known


def player_of(state: State, message: pb.Question) -> str:
    return state.question(message.id).player if message.id else message.player


def turn(snapshot: Snapshot, player: str) -> Any:
    """The fields of a `Turn`."""
    state, fields = snapshot.state, {"revision": snapshot.revision, "search_uid": snapshot.uid}
    if asked := state.open.get(player):
        return {
            "question": question_fields(asked.question),
            "deadline": asked.deadline,
            "images": images_shown(state, asked.question),
            **fields,
        }
    return {"outcome": encode_outcome(state.outcome), **fields}


def brief(search_id: str, snapshot: Snapshot, caller: Caller) -> pb.Brief:
    """A player is not shown the labels, which may hold what would bias them, such as a column of truths."""
    message = encode_brief(snapshot.state)
    message.search_id, message.search_uid, message.priority = search_id, snapshot.uid, snapshot.priority
    if caller.role is Role.PLAYER:
        message.labels.clear()
    return message
