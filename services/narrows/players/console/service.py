"""The console's options, and its assembly."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

from narrows.engine.errors import Unavailable
from narrows.runtime.caller import Role
from narrows.runtime.host import Host, Service
from narrows.runtime.pages import Section

log = logging.getLogger(__name__)

_LINK_DAYS = 7
_RETRY_SECONDS = 5.0
"""How long fusion is tried for. Past it the page is told, and goes on trying by itself."""


@asynccontextmanager
async def run(
    host: Host, console_listen: str | None = None, console_url: str | None = None, console_link: bool = True
) -> AsyncIterator[str]:
    """Yields the console's address."""
    from narrows.client import connect_async
    from narrows.players.console.app import application
    from narrows.players.console.routes.all import routes
    from narrows.players.console.server import listen, serve
    from narrows.players.console.site import Site

    with listen(host.settings, console_listen) as listener:
        site = Site.of(host.settings, listener.getsockname(), console_url)
        host.sign_in_link = site.sign_in_link
        sections = [started for started in host.started.values() if isinstance(started, Section)]
        async with connect_async(await host.endpoint(), retry_seconds=_RETRY_SECONDS) as client:
            app = application(host, site, routes(host, client, site, sections), sections)
            async with serve(app, listener, host.settings):
                log.info("the console is open", extra={"url": site.url})
                # Output that no person is watching is a log, where a link that grants anything must not go.
                open_anyway = site.is_local and not host.tokens.required
                if console_link and not host.settings.invite and (open_anyway or sys.stdout.isatty()):
                    host.spawn(_print_link(host))
                yield site.url


async def _print_link(host: Host) -> None:
    assert host.sign_in_link
    while True:
        try:
            token, _ = await host.tokens.create(
                "supervisor", Role.SUPERVISOR, ttl_seconds=_LINK_DAYS * 86_400
            )
        except Unavailable:
            await asyncio.sleep(1)
        else:
            return click.echo(f"Open the console as its supervisor: {host.sign_in_link(token)}")


SERVICE = Service(
    run,
    [
        click.Option(
            ["--console-listen"],
            metavar="HOST:PORT",
            help="Where the console listens. By default port 8051, or else a free one, of --listen's host.",
        ),
        click.Option(
            ["--console-url"],
            metavar="URL",
            help="The address that people open, where a proxy or an ingress stands before the console.",
        ),
        click.Option(
            ["--console-link/--no-console-link"],
            default=True,
            help="Print a supervisor's sign-in link at the start.",
        ),
    ],
)
