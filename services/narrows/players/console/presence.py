"""Who has their questions on screen. It is kept in the store, so that every replica sees the same."""

import time

from narrows.runtime.records import all_records
from narrows.store.interface import Store, Write

_COLLECTION = "console-presence"
_LASTS_SECONDS = 30.0
_RENEW_SECONDS = 10.0


class Presence:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._written: dict[str, tuple[str, float]] = {}

    async def mark(self, name: str, search_id: str) -> None:
        """`search_id` is empty while they wait for a question."""
        now = time.monotonic()
        place, when = self._written.get(name, (None, 0.0))
        if place != search_id or now - when > _RENEW_SECONDS:
            value = f"@{search_id}".encode()
            await self._store.write([Write(_COLLECTION, name, value, ttl_seconds=_LASTS_SECONDS)])
            recent = {who: seen for who, seen in self._written.items() if now - seen[1] < _RENEW_SECONDS}
            self._written = recent | {name: (search_id, now)}

    async def everyone(self) -> dict[str, str]:
        """The search that each is looking at."""
        found = await all_records(self._store, _COLLECTION)
        return {name: value[1:].decode() for name, value in found.items()}
