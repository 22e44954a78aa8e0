"""Fusion's options, and its assembly."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import click

from narrows.runtime.host import Host, Service

_SELECTOR_SECONDS = 10.0
"""After this long without a choice, an answer is committed alone."""


@asynccontextmanager
async def run(
    host: Host, selector: str | None = None, fusion_cache_mb: int = 512, retain_days: float | None = None
) -> AsyncIterator[None]:
    from narrows.client.multiplex import Multiplexer
    from narrows.fusion import metrics
    from narrows.fusion.blobs import BlobService, look_after
    from narrows.fusion.catalogs import CatalogService
    from narrows.fusion.dispatcher import Dispatcher
    from narrows.fusion.log_writer import LogWriter
    from narrows.fusion.maintenance import maintain
    from narrows.fusion.play import PlayService
    from narrows.fusion.players import PlayerService
    from narrows.fusion.searches import SearchService
    from narrows.fusion.selection import RemoteSelector
    from narrows.fusion.waits import Waits
    from narrows.replica.search_cache import SearchCache
    from narrows.wire import pb
    from narrows.wire.methods import SERVICES

    async with AsyncExitStack() as stack:
        chooser = None
        if selector:
            endpoint = await host.endpoint(selector)
            channel = await stack.enter_async_context(endpoint.aio_channel())
            stream = Multiplexer(channel, endpoint.metadata, pb.ChooseManyRequest, _SELECTOR_SECONDS)
            stack.callback(stream.close)
            chooser = RemoteSelector(stream)
        cache = SearchCache(host.store, fusion_cache_mb << 20)
        writer, waits = LogWriter(host.store, cache), Waits(host.draining)
        catalogs, players = CatalogService(writer), PlayerService(host.store)
        searches = SearchService(writer, waits, catalogs, players)
        dispatcher = Dispatcher(writer, chooser, waits)
        play = PlayService(writer, dispatcher, searches, host.draining, host.settings.max_calls)
        for servicer in (searches, play, catalogs, players, BlobService(host.store)):
            host.serve(SERVICES[type(servicer).__name__], servicer)
        metrics.CACHE_BYTES.set_function(lambda: cache.nbytes)
        metrics.CACHED_SEARCHES.set_function(lambda: len(cache))
        host.spawn(look_after(host.store))
        host.spawn(waits.end_on_drain())
        host.spawn(maintain(writer, None if retain_days is None else retain_days * 86400))
        yield


SERVICE = Service(
    run,
    [
        click.Option(
            ["--selector"],
            metavar="HOST:PORT",
            help="The selector that fusion calls. Without one, fusion chooses in its own process.",
        ),
        click.Option(
            ["--fusion-cache-mb"],
            type=click.IntRange(1),
            default=512,
            help="How much memory fusion's cached searches may take.",
        ),
        click.Option(
            ["--retain-days"],
            type=click.FloatRange(0, min_open=True),
            help="Delete a finished search this long after its last change. By default none is deleted.",
        ),
    ],
)
