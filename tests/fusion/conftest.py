"""Fusion in the test's own event loop, called over real gRPC."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from narrows.cli.serve import serving
from narrows.client import connect_async
from narrows.runtime.address import Address
from narrows.runtime.settings import Settings


class Deployment:
    """Replicas that share one store."""

    def __init__(self, stack, store_url):
        self._stack, self._store_url = stack, store_url

    async def start(self, names=("fusion",), settings=None, **options):
        settings = Settings(
            **{"store": self._store_url, "listen": Address("127.0.0.1", 0), **(settings or {})}
        )
        return await self._stack.enter_async_context(serving(settings, names, **options))

    async def connect(self, host, **details):
        return await self._stack.enter_async_context(connect_async(str(host.address), **details))

    async def replica(self, **options):
        """A client of a new replica."""
        return await self.connect(await self.start(**options))


@pytest.fixture
async def deployment(redis_url):
    async with AsyncExitStack() as stack:
        yield Deployment(stack, redis_url)


@pytest.fixture
async def client(deployment):
    return await deployment.replica()


@pytest.fixture
async def background():
    """`background(coroutine)` gives a task that ends with the test."""
    tasks = []
    yield lambda work: tasks.append(asyncio.ensure_future(work)) or tasks[-1]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
