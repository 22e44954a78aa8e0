"""Runs the engine's work in threads, so that a slow step in one search holds up no other search.

Most steps take well under a millisecond. If the event loop ran beside them, the two would spend longer
passing Python's global lock back and forth than working. So the loop hands over all the steps that are
waiting, and pauses while a thread does them back to back. If that takes too long, the loop carries on.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

_PAUSE_SECONDS = 0.02
"""The longest that the event loop pauses. A thread starts new steps only during the first half of it."""
_THREADS = 32


class Workers:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "engine")
        self._waiting: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        self._done: deque[tuple[asyncio.Future[Any], Callable[[Any], None], Any]] = deque()

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._hand_over, loop)
        future = loop.create_future()
        self._waiting.append((work, future))
        return future

    def _hand_over(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._waiting:
            batch = self._threads.submit(self._work)
            try:
                batch.result(_PAUSE_SECONDS)
            except TimeoutError:
                batch.add_done_callback(lambda _: self._deliver_late(loop))
        if self._waiting:
            loop.call_soon(self._hand_over, loop)
        self._deliver()

    def _work(self) -> None:
        until = monotonic() + _PAUSE_SECONDS / 2
        with suppress(IndexError):  # Nothing is waiting any more.
            while monotonic() < until:
                work, future = self._waiting.popleft()
                try:
                    self._done.append((future, future.set_result, work()))
                except Exception as error:
                    self._done.append((future, future.set_exception, error))

    def _deliver_late(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        while self._done:
            future, settle, value = self._done.popleft()
            if not future.cancelled():
                settle(value)
