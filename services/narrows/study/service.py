"""The study's pages, which the console mounts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from narrows.runtime.host import Host, Service
from narrows.runtime.pages import Section


@asynccontextmanager
async def run(host: Host) -> AsyncIterator[Section]:
    from narrows.study.pages import Pages

    yield Pages(host).section


SERVICE = Service(run)
