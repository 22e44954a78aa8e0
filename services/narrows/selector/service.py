"""The selector's options, and its assembly."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

from narrows.runtime.host import Host, Service


@asynccontextmanager
async def run(host: Host, selector_cache_mb: int = 512) -> AsyncIterator[None]:
    from narrows.replica.copies import Copies
    from narrows.selector.advice import SelectorService
    from narrows.wire.methods import SERVICES

    copies = Copies(host.store, selector_cache_mb << 20)
    host.serve(SERVICES["SelectorService"], SelectorService(copies, host.draining, host.settings.max_calls))
    yield


SERVICE = Service(
    run,
    [
        click.Option(
            ["--selector-cache-mb"],
            type=click.IntRange(1),
            default=512,
            help="How much memory the selector's cached searches may take.",
        )
    ],
)
