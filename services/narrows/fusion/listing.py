"""Lists of searches. They are made from each log's first and last entries, with no replay and no blob."""

import math
from collections.abc import Sequence

from google.protobuf.message import DecodeError

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import InvalidInput
from narrows.fusion import indexes, limits
from narrows.fusion.records import page_size
from narrows.store.interface import Listed, Store, Tail
from narrows.wire import pb
from narrows.wire.events import search_uid
from narrows.wire.questions import decode_outcome

OPENINGS = "openings"
"""The collection that holds a slim form of each log's first entry."""

_PAST_THE_END = limits.LOG_ENTRIES + 1
_MOST_READ = 2000
"""How many searches one request examines, however few of them pass its filters."""


def opening_record(first: pb.Entry) -> bytes:
    slim = pb.Entry(events=first.events[:1], time=first.time, request_hash=first.request_hash)
    settings = slim.events[0].created
    names = [pb.Player(name=player.name) for player in settings.players]
    del settings.players[:]
    settings.players.extend(names)
    if settings.space.scene.HasField("prior"):
        settings.space.scene.ClearField("prior")
    return slim.SerializeToString()


async def last_entries(store: Store, ids: Sequence[str]) -> list[Tail]:
    """Each log's head, with entries of which the last is the one at that head. A deleted log has none."""
    heads = await store.read([(search_id, _PAST_THE_END) for search_id in ids])
    starts = [max(tail.head.revision - 1, 0) for tail in heads]
    return await store.read(list(zip(ids, starts, strict=True)))


async def summaries(store: Store, ids: Sequence[str]) -> list[pb.SearchSummary]:
    """Of those that still exist."""
    if not ids:
        return []
    records, tails = await store.get(OPENINGS, ids), await last_entries(store, ids)
    return [
        _summary(search_id, record, tail)
        for search_id, record, tail in zip(ids, records, tails, strict=True)
        if record and tail.entries
    ]


def _summary(search_id: str, opening: bytes, tail: Tail) -> pb.SearchSummary:
    """A search that cannot be read is still listed, so that its owner can see it and delete it."""
    try:
        first, last = pb.Entry.FromString(opening), pb.Entry.FromString(tail.entries[-1])
        settings, status, uid = first.events[0].created, last.status, search_uid(first)
    except (DecodeError, IndexError, ValueError, OverflowError):
        return pb.SearchSummary(search_id=search_id, error="its log is damaged")
    result = status.result
    if not all(
        map(math.isfinite, (status.entropy_bits, result.probability, *result.target.point.coordinates))
    ):
        status.ClearField("entropy_bits")  # An earlier release could log these, and JSON cannot hold them.
        status.ClearField("result")
    if status.HasField("priority"):
        settings.priority = status.priority
    return pb.SearchSummary(
        search_id=search_id,
        search_uid=uid,
        settings=settings,
        status=status,
        revision=tail.head.revision,
        create_time=first.time,
        update_time=last.time,
    )


async def list_searches(store: Store, request: pb.ListSearchesRequest) -> pb.ListSearchesResponse:
    size, names, after = page_size(request.page_size), _indexes(request), _after(request)
    counts = {name: await store.count(name) for name in names or [indexes.ALL]}
    # A summary does not show who joined later, so only the player's own index can filter by player.
    index = names[0] if request.player else min(counts, key=counts.__getitem__)
    response, read = pb.ListSearchesResponse(), 0
    if len(names) + request.finished <= 1 and not request.text:
        response.total = await store.count(indexes.FINISHED) if request.finished else counts[index]
    while read < _MOST_READ:
        limit = max(size, 100) if read else size
        page = await store.page(index, after=after, limit=limit, reverse=True)
        found = {summary.search_id: summary for summary in await summaries(store, [log for _, log in page])}
        for after in page:
            if (summary := found.get(after.log)) and _passes(summary, request):
                response.searches.append(summary)
                if len(response.searches) == size:
                    if await store.page(index, after=after, limit=1, reverse=True):
                        response.next_page_token = ":".join(after)
                    return response
        if len(page) < limit:
            return response
        read += limit
    response.next_page_token = ":".join(after or ())
    return response


def _indexes(request: pb.ListSearchesRequest) -> list[str]:
    """The index for each filter. All give a search the same position, so a page token suits any of them."""
    checks.at_most("labels", len(request.labels), engine_limits.LABELS)
    for text in (request.parent, request.text, *request.labels, *request.labels.values()):
        checks.text("labels, parent and text", text, engine_limits.NAME_CHARACTERS)
    if request.outcome not in pb.Outcome.values():
        raise InvalidInput(f"outcome: {request.outcome} is not one; use one of {pb.Outcome.keys()}")
    names = [indexes.by_player(checks.name("player", request.player))] if request.player else []
    names += [indexes.by_label(key, value) for key, value in request.labels.items()]
    if request.parent:
        names.append(indexes.by_parent(request.parent))
    if request.HasField("outcome"):
        names.append(indexes.by_outcome(decode_outcome(request.outcome)))
    return names


def _after(request: pb.ListSearchesRequest) -> Listed | None:
    if not request.page_token:
        return None
    position, _, search_id = checks.name("page_token", request.page_token).partition(":")
    if not (position.isdigit() and search_id):
        raise InvalidInput("page_token: it is not one; give the last page's next_page_token")
    return Listed(position, search_id)


def _passes(summary: pb.SearchSummary, request: pb.ListSearchesRequest) -> bool:
    settings = summary.settings
    return (
        all(settings.labels.get(key) == value for key, value in request.labels.items())
        and request.parent in ("", settings.parent)
        and (not request.HasField("outcome") or request.outcome == summary.status.outcome)
        and (not request.finished or bool(summary.status.outcome))
        and request.text.casefold() in f"{summary.search_id}\n{settings.description}".casefold()
    )
