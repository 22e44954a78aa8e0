"""Holds a search's history against its stored log."""

from collections import Counter

from narrows.engine import events
from narrows.engine.search import Search
from narrows.store.interface import Head
from narrows.wire import pb
from narrows.wire.events import decode_event
from narrows.wire.questions import ceiling_of
from narrows.wire.settings import decode_settings

TOLERANCE = 1e-6


def violations(history, tail):
    entries = [pb.Entry.FromString(data) for data in tail.entries]
    logged = [event for entry in entries for event in entry.events]
    if not entries or Head().after(tail.entries) != tail.head:
        yield "lost: the log is missing, or its hash is wrong"
        return

    answers = [event.answered for event in logged if event.HasField("answered")]
    times = Counter(answer.seconds for answer in answers)
    yield from (f"lost: answer {serial}" for serial in history.tells if not times[serial])
    yield from (f"doubled: {history.tells.get(serial)!r}" for serial, count in times.items() if count > 1)
    for answer in answers:
        sent = history.tells.get(answer.seconds)
        if sent is None or _reply(sent) != _reply(answer) or sent.question.id not in (0, answer.question_id):
            yield f"invented: answer {answer.seconds:g}"
    retracted = [event.retracted.question_id for event in logged if event.HasField("retracted")]
    if sorted(retracted) != sorted(history.retractions):
        yield f"retractions: {retracted} were logged for {history.retractions}"
    looks = [event.observed.look for event in logged if event.HasField("observed")]
    if sorted(looks) != sorted(history.looks):
        yield f"looks: {looks} were logged for {history.looks}"

    asked = {event.asked.question.id: event.asked.question for event in logged if event.HasField("asked")}
    for turn in history.turns:
        if turn.question.id not in asked or _topic(asked[turn.question.id]) != _topic(turn.question):
            yield f"question: {turn.question.id} was handed out, and another is in the log"
    yield from ("retry: it got another reply" for first, again in history.repeated_replies if first != again)

    watched = history.watched
    if watched.entries != entries[: watched.head.revision] or len(watched.entries) != watched.head.revision:
        yield "watch: a gap, a repeat, or an entry that is not in the log"

    for reply in history.estimates:
        if (error := belief_error(history, entries, reply)) > TOLERANCE:
            yield f"belief: at revision {reply.revision} it is {error:g} from a replay"


def belief_error(history, entries, reply):
    space = history.space
    first, *rest = (event for entry in entries[: reply.revision] for event in entry.events)
    log = [decode_event(event, ceiling_of(space), history.blobs) for event in rest]
    replayed = Search.replay([events.Created(decode_settings(first.created, space)), *log]).estimate
    names = "probability", "absent", "entropy_bits"
    errors = [abs(getattr(replayed, name) - getattr(reply.estimate, name)) for name in names]
    errors.append(abs(len(replayed.targets) - len(reply.estimate.targets)))
    errors.append(abs((replayed.count.expected if replayed.count else 0) - reply.estimate.count.expected))
    return max(error if error == error else float("inf") for error in errors)


def _topic(question):
    return question.player, question.column, question.region, question.sheet.images


def _reply(message):
    """Of a request or of a logged answer."""
    if message.HasField("marks"):
        return message.marks
    return message.answer if isinstance(message, pb.TellRequest) else message.value
