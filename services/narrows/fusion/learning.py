"""What a search whose truth is known adds to its players' records and to its named catalog.

The store remembers each search's share: its credit to each player, and its lesson for the catalog. When the
truth or the answers change, the share is replaced in the same append, so it is never lost or counted twice.
"""

import secrets
from collections.abc import Mapping
from dataclasses import astuple

from narrows.engine import scoring
from narrows.engine.catalog.learning import Lesson
from narrows.engine.errors import Conflict
from narrows.engine.record import Record
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.fusion.versions import lessons_of, next_version, read_catalog
from narrows.replica.cached_search import CachedSearch
from narrows.store.interface import Store, Write
from narrows.wire import pb
from narrows.wire.players import decode_record, encode_record

PLAYERS, CREDITS = "players", "credits"
HORIZON = "retention", "credits"
"""The collection and key that hold the latest uid among the searches whose credits have been removed."""


def share_key(cached: CachedSearch) -> str:
    return f"{cached.id}/{cached.uid}"


def has_truth(state: State) -> bool:
    return bool(state.confirmed or (state.settings.known is not None and state.outcome))


def earned_records(search: Search) -> dict[str, Record]:
    records = scoring.records(search.state) if has_truth(search.state) else {}
    return {name: record for name, record in records.items() if record.answers}


async def may_have_been_credited(store: Store, cached: CachedSearch) -> bool:
    """Whether a search that is being imported is so old that retention may have removed its credits."""
    (horizon,) = await store.get(HORIZON[0], [HORIZON[1]])
    return horizon is not None and int(cached.uid) <= int(horizon)


async def record_writes(store: Store, cached: CachedSearch, earned: Mapping[str, Record]) -> list[Write]:
    """The writes that replace a search's credits with what its players have now earned."""
    (stored,) = await store.get(CREDITS, [share_key(cached)])
    before, after = pb.StoredCredits.FromString(stored or b"").players, pb.StoredCredits()
    names = sorted({*earned, *before})
    if not names:
        return []
    writes = []
    for name, value in zip(names, await store.get(PLAYERS, names), strict=True):
        player = pb.StoredPlayer.FromString(value or b"")
        player.stamp = secrets.token_hex(8)
        player.generation = player.generation or player.stamp
        total = decode_record(player.record)
        if name in before and before[name].generation == player.generation:
            total = _subtract(total, decode_record(before[name].record))
            player.searches -= 1
        if name in earned:
            total += earned[name]
            player.searches += 1
            after.players[name].record.CopyFrom(encode_record(earned[name]))
            after.players[name].generation = player.generation
        player.record.CopyFrom(encode_record(total))
        writes.append(Write(PLAYERS, name, player.SerializeToString() if player.searches else None, value))
    return [*writes, Write(CREDITS, share_key(cached), after.SerializeToString() or None)]


def _subtract(total: Record, part: Record) -> Record:
    """Rounding must not take a count below zero."""
    return Record(*(max(0.0, a - b) for a, b in zip(astuple(total), astuple(part), strict=True)))


async def lesson_writes(store: Store, cached: CachedSearch, added: str = "") -> list[Write]:
    """The writes that replace a search's lesson. `added` is the new object of an AddObject request."""
    reference, state = cached.settings.space.catalog, cached.search.state
    if not reference.name:
        return []
    value, catalog = await read_catalog(store, reference.name)
    if catalog.origin != reference.origin:
        if added:
            raise Conflict(f"search_id: {reference.name!r} has been replaced since; use a newer search")
        return []
    (stored,) = await store.get(lessons_of(catalog), [share_key(cached)])
    earlier = pb.StoredChange.FromString(stored or b"")
    if earlier.catalog.origin_version != catalog.origin_version:
        earlier.Clear()
    confirmed = state.confirmed
    truth = confirmed and (confirmed.target or confirmed.name)
    added = "" if truth else added or earlier.added
    if truth and catalog.frozen:
        if earlier.lesson and Lesson.from_bytes(earlier.lesson).target == truth:
            return []  # A frozen catalog keeps what it has learnt, unless the truth behind that is withdrawn.
        truth = None
    name = str(truth or added)
    lesson = await cached.run(lambda _: Lesson.of(state, name)) if name else None
    content = lesson.to_bytes() if lesson else b""
    if (content, added) == (earlier.lesson, earlier.added):
        return []
    change = pb.StoredChange(catalog=catalog, search=share_key(cached), lesson=content, added=added)
    writes = next_version(reference.name, value, change)
    return [*writes, Write(lessons_of(catalog), share_key(cached), writes[-1].value)]
