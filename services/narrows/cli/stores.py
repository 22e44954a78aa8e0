"""For the commands that open a store themselves, with no server between."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from narrows.store.interface import Store
from narrows.store.urls import open_store

T = TypeVar("T")


def on_store(work: Callable[[Store], Awaitable[T]], url: str, password: str | None) -> T:
    async def run() -> T:
        store = await open_store(url, password=password, allow_volatile=True)
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())
