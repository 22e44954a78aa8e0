"""Lists of searches. They are made from each log's first and last entries, with no replay and no blob."""

from collections.abc import Sequence

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import InvalidInput
from narrows.fusion import indexes, limits
from narrows.fusion.records import page_size
from narrows.store.interface import Listed, Store, Tail
from narrows.wire import pb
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
    if settings.space.HasField("scene"):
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
    found = []
    for search_id, record, tail in zip(ids, records, tails, strict=True):
        if record and tail.entries:
            first, last = pb.Entry.FromString(record), pb.Entry.FromString(tail.entries[-1])
            found.append(
                pb.SearchSummary(
                    search_id=search_id,
                    settings=first.events[0].created,
                    status=last.status,
                    revision=tail.head.revision,
                    create_time=first.time,
                    update_time=last.time,
                )
            )
    return found


async def list_searches(store: Store, request: pb.ListSearchesRequest) -> pb.ListSearchesResponse:
    size, index, after = page_size(request.page_size), await _narrowest(store, request), _after(request)
    response, read = pb.ListSearchesResponse(), 0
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


async def _narrowest(store: Store, request: pb.ListSearchesRequest) -> str:
    """Every one of these indexes gives a search the same position, so a token suits them all."""
    checks.at_most("labels", len(request.labels), engine_limits.LABELS)
    for text in (request.parent, *request.labels, *request.labels.values()):
        checks.text("labels and parent", text, engine_limits.NAME_CHARACTERS)
    if request.outcome not in pb.Outcome.values():
        raise InvalidInput(f"outcome: {request.outcome} is not one; use one of {pb.Outcome.keys()}")
    if request.player:  # A summary does not show who joined later, so only this index can tell.
        return indexes.by_player(checks.name("player", request.player))
    names = [indexes.by_label(key, value) for key, value in request.labels.items()]
    if request.parent:
        names.append(indexes.by_parent(request.parent))
    if request.HasField("outcome"):
        names.append(indexes.by_outcome(decode_outcome(request.outcome)))
    if len(names) > 1:
        return min([(await store.count(name), name) for name in names])[1]
    return names[0] if names else indexes.ALL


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
    )
