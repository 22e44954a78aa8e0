"""Streams a log straight from the store, so that a slow watcher holds nothing that others need."""

from collections.abc import AsyncGenerator, Iterator

from narrows.engine import checks
from narrows.engine.errors import Conflict
from narrows.fusion import indexes, limits
from narrows.fusion.log_writer import LogWriter
from narrows.fusion.waits import Waits
from narrows.replica.search_cache import no_such_search
from narrows.store.interface import Head
from narrows.wire import pb

_MESSAGE_BYTES = 1 << 20


async def watch(
    writer: LogWriter, waits: Waits, request: pb.WatchSearchRequest
) -> AsyncGenerator[pb.WatchSearchResponse, None]:
    search_id, read = checks.identifier("search_id", request.search_id), writer.cache.read
    checks.at_most("after.revision", request.after.revision, limits.LOG_ENTRIES)
    known = Head(request.after.revision, request.after.hash)
    if known.revision and not known.digest:
        entries = (await read((search_id, 0))).entries[: known.revision]
        known = Head(known.revision, Head().after(entries).digest)
    async with writer.store.subscribe(indexes.log_topic(search_id)) as changes:
        while True:
            head, entries = await read((search_id, known.revision))
            if not head.revision:
                raise no_such_search(search_id)
            if known.after(entries) != head:
                raise Conflict("after: the log does not hold that head; watch again from the beginning")
            for batch in _batches(entries):
                known = known.after(batch)
                yield pb.WatchSearchResponse(
                    entries=map(pb.Entry.FromString, batch),
                    head=pb.Head(revision=known.revision, hash=known.digest),
                )
            if request.stop_at_head:
                return
            await waits.wait(changes)


def _batches(entries: list[bytes]) -> Iterator[list[bytes]]:
    start = size = 0
    for end, entry in enumerate(entries, 1):
        size += len(entry)
        if size >= _MESSAGE_BYTES or end == len(entries):
            yield entries[start:end]
            start, size = end, 0
