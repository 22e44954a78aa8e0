"""A private deployment on loopback that lasts as long as a command."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from narrows.cli.serve import serving
from narrows.runtime.address import Address
from narrows.runtime.processes import PrivateRedis, ServeProcess
from narrows.runtime.settings import Settings


@asynccontextmanager
async def private_deployment(*, split: bool) -> AsyncIterator[str]:
    """Fusion's address: in this process on SQLite, or if `split` in a process of its own, on Redis."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="narrows-")))
        if split:
            redis = stack.enter_context(PrivateRedis(folder))
            selector = ServeProcess("selector", "--store", redis.url)
            fusion = ServeProcess("fusion", "--store", redis.url, "--selector", selector.address)
            for process in (selector, fusion):
                await asyncio.to_thread(stack.enter_context, process)
            yield fusion.address
        else:
            settings = Settings(store=f"sqlite:///{folder}/narrows.sqlite", listen=Address("127.0.0.1", 0))
            yield str((await stack.enter_async_context(serving(settings, ["selector", "fusion"]))).address)
