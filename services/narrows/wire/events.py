"""A log's events, but for the first, which `settings` converts."""

from collections.abc import Iterable
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from google.protobuf.message import DecodeError

from narrows.engine import checks, events
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Estimate
from narrows.engine.region import Point
from narrows.engine.state import State
from narrows.wire import pb
from narrows.wire.blobs import Downloads, Uploads
from narrows.wire.evidence import decode_evidence, encode_evidence
from narrows.wire.geometry import decode_target, encode_target
from narrows.wire.marks import decode_marks, encode_marks
from narrows.wire.players import decode_player, encode_player
from narrows.wire.questions import (
    decode_estimate,
    decode_outcome,
    decode_question,
    encode_estimate,
    encode_outcome,
    question_fields,
)

FORMAT = 2
"""The format of new logs. In format 1, which is still read, an event that ends a search has no estimate."""

_INLINE_ESTIMATE_BYTES = 64 << 10


def event_fields(event: events.Event, uploads: Uploads) -> Any:
    """The fields of an `Event`, which a parent's constructor takes in its place."""
    match event:
        case events.Answered():
            fields = {"question_id": event.question_id, "value": event.value, "seconds": event.seconds}
            return {"answered": fields | {"marks": encode_marks(event.marks)}}
        case events.Asked():
            question = question_fields(event.question)
            return {"asked": {"question": question, "deadline": event.deadline, "own": event.own}}
        case events.Stopped(outcome, estimate):
            return {"stopped": encode_outcome(outcome), **_result_fields(estimate, uploads)}
        case events.Skipped(question_id, seconds):
            return {"skipped": {"question_id": question_id, "seconds": seconds}}
        case events.Expired(question_id):
            return {"expired": {"question_id": question_id}}
        case events.Observed(evidence):
            return {"observed": encode_evidence(evidence, uploads)}
        case events.Joined(player):
            return {"joined": encode_player(player)}
        case events.Retracted(confirmation=True):
            return {"retracted": {"confirmation": True}}
        case events.Retracted():
            return {"retracted": {**asdict(event), "confirmation": None}}
        case events.Rejected(target):
            return {"rejected": encode_target(target) or pb.Target()}
        case events.Confirmed(truth, name, estimate):
            confirmed = pb.Confirmed(target=encode_target(truth), name=name)
            return {"confirmed": confirmed, **_result_fields(estimate, uploads)}
    raise TypeError(f"{event!r} is encoded by encode_settings")


def decode_event(message: pb.Event, ceiling: Point, downloads: Downloads) -> events.Event:
    match message.WhichOneof("kind"):
        case "answered":
            answered = message.answered
            return events.Answered(
                answered.question_id, answered.value, answered.seconds, decode_marks(answered)
            )
        case "asked":
            asked = message.asked
            return events.Asked(decode_question(asked.question, ceiling), asked.deadline or None, asked.own)
        case "stopped" if outcome := decode_outcome(message.stopped):
            return events.Stopped(outcome, _decode_result(message, ceiling, downloads))
        case "skipped":
            return events.Skipped(message.skipped.question_id, message.skipped.seconds)
        case "expired":
            return events.Expired(message.expired.question_id)
        case "observed":
            return events.Observed(decode_evidence(message.observed, downloads))
        case "joined":
            return events.Joined(decode_player(message.joined))
        case "retracted" if what := {field.name: value for field, value in message.retracted.ListFields()}:
            return events.Retracted(**what)
        case "rejected":
            return events.Rejected(decode_target(message.rejected))
        case "confirmed":
            truth, name = decode_target(message.confirmed.target), message.confirmed.name
            return events.Confirmed(truth, name, _decode_result(message, ceiling, downloads))
    raise InvalidInput("event: it is empty, out of place or from a later release; check the log, or upgrade")


def _result_fields(estimate: Estimate | None, uploads: Uploads) -> dict[str, Any]:
    if estimate is None:
        return {}
    message = encode_estimate(estimate)
    if len(data := message.SerializeToString()) <= _INLINE_ESTIMATE_BYTES:
        return {"estimate": message}
    uploads[digest := sha256(data).hexdigest()] = lambda: data
    return {"estimate_blob": digest}


def _decode_result(message: pb.Event, ceiling: Point, downloads: Downloads) -> Estimate | None:
    if message.estimate_blob:
        try:
            return decode_estimate(pb.Estimate.FromString(bytes(downloads[message.estimate_blob])), ceiling)
        except DecodeError:
            raise InvalidInput("estimate_blob: it is not a serialized Estimate; check the log") from None
    return decode_estimate(message.estimate, ceiling) if message.HasField("estimate") else None


def opening(entries: Iterable[pb.Entry]) -> pb.Settings:
    """The settings with which a log begins."""
    first = next(iter(entries), pb.Entry())
    if not (first.events and first.events[0].HasField("created")):
        raise InvalidInput("log: it does not begin with a `created` event; give a whole log")
    if not 1 <= first.format <= FORMAT:
        raise InvalidInput(
            f"log: its format is {first.format}, and this release reads 1 to {FORMAT}; upgrade narrows"
        )
    return first.events[0].created


def search_uid(first: pb.Entry) -> str:
    """What tells a search from others that had its id: the microsecond of its first entry."""
    return str(int(first.time * 1e6))


def check_event(state: State, event: events.Event) -> None:
    """Refuse an event that could not come next. The engine trusts its log, so one from outside needs this."""
    space = state.settings.space
    match event:
        case events.Answered(question_id, value, seconds, marks):
            checks.number("seconds", seconds, 0)
            if value not in state.question(question_id).options or state.replies.get(question_id):
                raise InvalidInput(f"answer: question {question_id} cannot take {value!r}; check the log")
            space.read_reply(state.question(question_id), value if marks is None else marks)
        case events.Asked(question, deadline):
            player, topic = state.seat(question.player).player, space.topic(question.topic)
            new = question.id == len(state.questions) + 1
            if question != (space.pose(player, topic, question.id) if new else state.question(question.id)):
                raise InvalidInput(f"question: {question.id} is not one of this search's; check the log")
            checks.number("deadline", deadline or 0, 0)
        case events.Skipped(question_id, seconds):
            checks.number("seconds", seconds, 0)
            state.question(question_id)
        case events.Expired(question_id):
            state.question(question_id)
        case events.Observed(evidence):
            space.check(evidence)
        case events.Joined(player):
            others = (seat.player for name, seat in state.seats.items() if name != player.name)
            state.settings.check_players((*others, player))
        case events.Retracted(player=str(name)):
            state.seat(name)
        case events.Retracted(rejection=int(index)):
            checks.whole("rejection", index, 0, len(state.rejected) - 1)
        case events.Retracted(confirmation=True):
            pass
        case events.Retracted(question_id=answered, look=look):
            if answered not in state.replies and look not in state.evidence:
                raise InvalidInput("retracted: there is no such answer or look; check the log")
        case events.Rejected(target) | events.Confirmed(target) if target is not None:
            space.target(target)
    if isinstance(event, events.Stopped | events.Confirmed) and (result := event.estimate):
        chances = [guess.probability for guess in result.runners_up]
        checks.finite("estimate", [result.probability, result.absent, result.entropy_bits, *chances])
