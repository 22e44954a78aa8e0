"""The console's socket, and the web server on it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from narrows.engine.errors import Unavailable
from narrows.players.console import limits
from narrows.runtime.address import Address
from narrows.runtime.settings import Settings

DEFAULT_PORT = 8051
_GRACE_SECONDS = 5


def listen(settings: Settings, option: str | None) -> socket.socket:
    if option:
        addresses = [Address.parse(option, "--console-listen")]
    else:
        addresses = [Address(settings.listen.host, port) for port in (DEFAULT_PORT, 0)]
    settings.check_listener(addresses[0], "--console-listen")
    for address in addresses:
        with suppress(OSError):
            family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
            listener = socket.create_server(address, family=family, dualstack_ipv6=address.host == "::")
            # asyncio does this only for sockets of its own making. Without it, a reply can wait 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise Unavailable(
        f"--console-listen: cannot listen on {addresses[0]}. Its port is taken, or it is not this machine's "
        "address"
    )


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They belong to the process, which drains every service in turn.


@asynccontextmanager
async def serve(app: ASGIApp, listener: socket.socket, settings: Settings) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http="h11",  # It limits the size of headers.
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=limits.CONNECTIONS,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
