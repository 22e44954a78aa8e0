"""The selector's options, and its assembly."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

from narrows.runtime.host import Host, Service


@asynccontextmanager
async def run(host: Host, selector_cache_mb: int = 512) -> AsyncIterator[None]:
    from narrows.replica.search_cache import SearchCache
    from narrows.selector.advice import CACHE_BYTES, SelectorService
    from narrows.wire.methods import SERVICES

    cache = SearchCache(host.store, selector_cache_mb << 20)
    selector = SelectorService(cache, host.draining, host.settings.max_calls)
    host.serve(SERVICES["SelectorService"], selector)
    host.spawn(selector.drop_finished())
    CACHE_BYTES.set_function(lambda: cache.nbytes)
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
