"""Work in the background: measuring the backlog, and deleting what is past its retention."""

import asyncio
import logging
import time
from contextlib import suppress

from google.protobuf.message import DecodeError

from narrows.engine.errors import Unavailable
from narrows.fusion import indexes, learning, listing, metrics
from narrows.fusion.log_writer import LogWriter
from narrows.store.interface import Store, Write
from narrows.wire import pb

log = logging.getLogger(__name__)

_PERIOD_SECONDS = 10.0
_CREDITS_A_PERIOD = 1000


async def maintain(writer: LogWriter, retain_seconds: float | None) -> None:
    swept = ""
    while True:
        with suppress(Unavailable):  # The health check reports it.
            metrics.OPEN_SEARCHES.set(await writer.store.count(indexes.by_outcome(None)))
            if retain_seconds is not None:
                before = time.time() - retain_seconds
                await delete_finished(writer, before)
                swept = await delete_credits(writer.store, before, swept)
        await asyncio.sleep(_PERIOD_SECONDS)


async def delete_finished(writer: LogWriter, before: float) -> None:
    """Delete the searches that have an outcome, and have not changed since a time."""
    after = None
    while page := await writer.store.page(indexes.FINISHED, after=after):
        for after in page:
            if indexes.time_of(after.position) >= before:
                return
            ((head, entries),) = await listing.last_entries(writer.store, [after.log])
            with suppress(DecodeError):  # A damaged log is left for its owner to look at.
                last = pb.Entry.FromString(entries[-1] if entries else b"")
                # Giving the head spares a search that is reopened between the read and the deletion.
                if last.status.outcome and last.time < before and await writer.delete(after.log, head):
                    log.info("a search was deleted, since retention ended", extra={"search_id": after.log})


async def delete_credits(store: Store, before: float, after: str = "") -> str:
    """Go through one page of credits, and delete those of deleted searches that began before a time.

    The players' records keep their sums. Returns the key to go on from.
    """
    page = await store.records(learning.CREDITS, after=after, limit=_CREDITS_A_PERIOD)
    old = [(search_id, uid) for search_id, uid in (key.split("/") for key in page) if int(uid) < before * 1e6]
    present = {s.search_id: s.search_uid for s in await listing.summaries(store, [name for name, _ in old])}
    # A search that cannot be read has no uid in its summary, and keeps its credits.
    if gone := [(search_id, uid) for search_id, uid in old if present.get(search_id) not in (uid, "")]:
        collection, key = learning.HORIZON
        (horizon,) = await store.get(collection, [key])
        latest = max(int(horizon or 0), *(int(uid) for _, uid in gone))
        deletions = (Write(learning.CREDITS, "/".join(share), None) for share in gone)
        await store.write([Write(collection, key, b"%d" % latest, horizon), *deletions])
    return max(page) if len(page) == _CREDITS_A_PERIOD else ""
