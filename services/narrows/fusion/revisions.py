"""Committing a change other than a question or an answer."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from narrows.engine.errors import NarrowsError
from narrows.engine.search import Search
from narrows.fusion import access
from narrows.fusion.log_writer import LogWriter, Snapshot
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller
from narrows.wire.questions import encode_outcome

Work = Callable[[Search], None]


def revision_fields(snapshot: Snapshot) -> dict[str, Any]:
    """The fields of every reply to a revision."""
    return {"revision": snapshot.revision, "outcome": encode_outcome(snapshot.state.outcome)}


async def revise(writer: LogWriter, request: Any, caller: Caller, work: Work) -> dict[str, Any]:
    """Commit what `work` does to the search, and return the fields of the reply."""

    async def step(cached: CachedSearch) -> None:
        await cached.run(work)
        if cached.uncommitted:
            cached.search.expire(time.time())

    return revision_fields(await writer.change(request, caller, step))


async def revise_from_draft(writer: LogWriter, request: Any, caller: Caller, work: Work) -> dict[str, Any]:
    """As `revise`, for work that replays the search, which takes seconds in a large survey.

    The work is first done on a fork, while the other players go on answering. The search is held only to take
    over the fork's belief and add those answers to it. As in `SearchCache.use`, this runs to its end even if
    the caller is cancelled.
    """

    def make_draft(search: Search) -> Search | None:
        draft = search.fork()
        with suppress(NarrowsError):  # The real attempt reports it.
            access.require_member(draft.state, caller)
            epoch = draft.state.epoch
            work(draft)
            if draft.state.epoch != epoch:
                draft.belief.best()
                return draft
        return None

    async def run() -> dict[str, Any]:
        cached = await writer.read(request.search_id)
        async with cached.drafting:
            draft = await writer.cache.workers.run(lambda: make_draft(cached.search))

            def adopt(search: Search) -> None:
                nonlocal draft
                used, draft = draft, None  # Another attempt must not see what this one added to it.
                with search.drafted(used):
                    work(search)

            return await revise(writer, request, caller, adopt)

    task = asyncio.create_task(run())
    # If the caller has left, there is nobody to report an error to.
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return await asyncio.shield(task)
