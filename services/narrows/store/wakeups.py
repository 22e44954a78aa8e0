"""Who in this process waits on which topic."""

import asyncio
from collections.abc import Iterable


class Wakeups:
    def __init__(self) -> None:
        self.topics: dict[str, set[Waiter]] = {}
        self.topic_added = asyncio.Event()

    def wake(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for waiter in self.topics.get(topic, ()):
                waiter.wake()


class Waiter:
    """A `Subscription`, and the context in which it lasts."""

    __slots__ = ("_changed", "_topics", "_wakeups")

    def __init__(self, wakeups: Wakeups, topics: Iterable[str]) -> None:
        self._wakeups = wakeups
        self._topics = set(topics)
        self._changed = asyncio.Event()

    async def __aenter__(self) -> "Waiter":
        for topic in self._topics:
            if topic not in self._wakeups.topics:
                self._wakeups.topics[topic] = set()
                self._wakeups.topic_added.set()
            self._wakeups.topics[topic].add(self)
        return self

    async def __aexit__(self, *_: object) -> None:
        for topic in self._topics:
            waiters = self._wakeups.topics[topic]
            waiters.remove(self)
            if not waiters:
                del self._wakeups.topics[topic]

    def wake(self) -> None:
        self._changed.set()

    async def wait(self, timeout_seconds: float | None = None) -> bool:
        try:
            async with asyncio.timeout(timeout_seconds):
                await self._changed.wait()
        except TimeoutError:
            return False
        self._changed.clear()
        return True
