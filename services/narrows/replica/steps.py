"""Runs quick steps of the engine back to back.

With many searches in flight, the engine's code and tables would otherwise be pushed out of the processor's
caches between any two steps, by everything else that a request does.
"""

import asyncio
from collections.abc import Callable
from time import thread_time
from typing import Any, TypeVar

from narrows.engine.search import Search

T = TypeVar("T")


def timed(work: Callable[[Search], T], search: Search) -> tuple[T, float, int]:
    """The work's result, the CPU seconds that it took, and the bytes of the belief afterwards."""
    started = thread_time()
    result = work(search)
    return result, thread_time() - started, search.belief.nbytes


class Steps:
    def __init__(self) -> None:
        self.in_flight = 0
        """How many requests hold a search."""
        self._waiting: list[tuple[Callable[[Search], Any], Search, asyncio.Future[Any]]] = []

    def soon(self, work: Callable[[Search], T], search: Search) -> asyncio.Future[tuple[T, float, int]]:
        """As `timed`, together with whatever else is asked for in this turn of the event loop."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        future = loop.create_future()
        self._waiting.append((work, search, future))
        return future

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, []
        for work, search, future in waiting:
            if not future.cancelled():
                try:
                    future.set_result(timed(work, search))
                except Exception as error:
                    future.set_exception(error)
