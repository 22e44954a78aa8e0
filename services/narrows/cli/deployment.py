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
async def private_deployment(detector: str, *, split: bool) -> AsyncIterator[str]:
    """Fusion's address. The services run here on SQLite, or if `split` each in its own process, on Redis.

    `detector` is what the sensor adapter is given as `--detector`.
    """
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="narrows-")))
        if split:
            store = "--store", stack.enter_context(PrivateRedis(folder)).url
            selector = ServeProcess("selector", *store)
            fusion = ServeProcess("fusion", *store, "--selector", selector.address)
            sensor = ServeProcess("sensor", *store, "--server", fusion.address, "--detector", detector)
            for process in (selector, fusion, sensor):
                process.start(wait=False)
                stack.push(process)
            for process in (selector, fusion, sensor):
                await asyncio.to_thread(process.wait_until_ready)
            yield fusion.address
        else:
            settings = Settings(store=f"sqlite:///{folder}/narrows.sqlite", listen=Address("127.0.0.1", 0))
            services = serving(settings, ["selector", "fusion", "sensor"], detector=[detector])
            yield str((await stack.enter_async_context(services)).address)
