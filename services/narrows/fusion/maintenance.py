"""Work in the background: the backlog's gauge, and retention."""

import asyncio
import logging
import time

from narrows.engine.errors import Unavailable
from narrows.fusion import indexes, listing, metrics
from narrows.fusion.log_writer import LogWriter
from narrows.wire import pb

log = logging.getLogger(__name__)

_PERIOD_SECONDS = 10.0


async def maintain(writer: LogWriter, retain_seconds: float | None) -> None:
    while True:
        try:
            metrics.OPEN_SEARCHES.set(await writer.store.count(indexes.by_outcome(None)))
            if retain_seconds is not None:
                await delete_finished(writer, time.time() - retain_seconds)
        except Unavailable:
            pass  # The store's own probe reports it.
        await asyncio.sleep(_PERIOD_SECONDS)


async def delete_finished(writer: LogWriter, before: float) -> None:
    """Delete the searches that have an outcome, and have not changed since a time."""
    after = None
    while page := await writer.store.page(indexes.FINISHED, after=after):
        for after in page:
            if indexes.time_of(after.position) >= before:
                return
            ((head, entries),) = await listing.last_entries(writer.store, [after.log])
            last = pb.Entry.FromString(entries[-1] if entries else b"")
            # The head spares a search that is reopened between this look and the deletion.
            if last.status.outcome and last.time < before and await writer.delete(after.log, head):
                log.info("a search was deleted, since retention ended", extra={"search_id": after.log})
