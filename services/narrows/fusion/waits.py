"""Waiting for a wake-up, in a way that ends as soon as the process drains."""

import asyncio

from narrows.engine.errors import Unavailable
from narrows.fusion import metrics
from narrows.store.interface import Subscription

_LOOK_AGAIN_SECONDS = 30.0
"""A wake-up can be lost, so no wait relies on one for longer than this."""


class Waits:
    def __init__(self, draining: asyncio.Event) -> None:
        self._draining = draining
        self._open: set[asyncio.Timeout] = set()
        metrics.WAITING.set_function(lambda: len(self._open))

    async def wait(self, subscription: Subscription, seconds: float = _LOOK_AGAIN_SECONDS) -> None:
        """Return when it is worth looking again."""
        if not self._draining.is_set():
            timeout = asyncio.timeout(min(seconds, _LOOK_AGAIN_SECONDS))
            try:
                async with timeout:
                    self._open.add(timeout)
                    await subscription.wait()
            except TimeoutError:
                pass
            finally:
                self._open.discard(timeout)
        if self._draining.is_set():
            raise Unavailable("the server is shutting down; call again")

    async def end_on_drain(self) -> None:
        await self._draining.wait()
        for timeout in self._open:
            if not timeout.expired():
                timeout.reschedule(0)
