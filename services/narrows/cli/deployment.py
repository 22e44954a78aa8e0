"""A private deployment on loopback that lasts as long as a command."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from narrows.cli.serve import serving
from narrows.runtime.address import Address
from narrows.runtime.host import Host
from narrows.runtime.processes import PrivateRedis, ServeProcess
from narrows.runtime.settings import Settings

_ANY_PORT = Address("127.0.0.1", 0)


class Deployment(NamedTuple):
    address: str
    """Fusion's."""
    console: Host | None


@asynccontextmanager
async def private_deployment(detector: str, *, split: bool, console: bool) -> AsyncIterator[Deployment]:
    """The services run here on SQLite, or if `split` each in its own process, on Redis.

    `detector` is what the sensor adapter is given as `--detector`. The `console` always runs here.
    """
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="narrows-")))
        if split:
            url = stack.enter_context(PrivateRedis(folder)).url
            store = "--store", url
            selector = ServeProcess("selector", *store)
            fusion = ServeProcess("fusion", *store, "--selector", selector.address)
            sensor = ServeProcess("sensor", *store, "--server", fusion.address, "--detector", detector)
            for process in (selector, fusion, sensor):
                process.start(wait=False)
                stack.push(process)
            for process in (selector, fusion, sensor):
                await asyncio.to_thread(process.wait_until_ready)
            address = fusion.address
        else:
            url = f"sqlite:///{folder}/narrows.sqlite"
            settings = Settings(store=url, listen=_ANY_PORT)
            services = serving(settings, ["selector", "fusion", "sensor"], detector=[detector])
            address = str((await stack.enter_async_context(services)).address)
        pages = serving(
            Settings(store=url, listen=_ANY_PORT, server=address), ["console"], console_link=False
        )
        yield Deployment(address, await stack.enter_async_context(pages) if console else None)
