"""Liveness and readiness, over gRPC and HTTP, and the metrics page beside them.

A process is live while its event loop turns. It is ready while it has started, its store answers, and it is
not draining. So a Redis that is down takes replicas out of rotation, and restarts none of them.
"""

import asyncio
import logging
import math
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from socketserver import ThreadingTCPServer
from typing import Any

from grpc_health.v1 import health, health_pb2
from prometheus_client import MetricsHandler

from narrows.engine.errors import NarrowsError, Unavailable
from narrows.runtime import metrics
from narrows.runtime.address import Address
from narrows.store.interface import Store

log = logging.getLogger(__name__)

LIVENESS = "liveness"
CHECK_SECONDS = 1.0
STUCK_SECONDS = 120.0
_STATUS = health_pb2.HealthCheckResponse


class Health:
    def __init__(self) -> None:
        self.servicer: Any = health.aio.HealthServicer()
        self.ready = False
        self._services = ["", "readiness"]
        self._last_turn = time.monotonic()
        self._store_problem: str | None = None

    @property
    def live(self) -> bool:
        return time.monotonic() - self._last_turn < STUCK_SECONDS

    async def start(self, services: Iterable[str]) -> None:
        self._services += services
        await self.servicer.set(LIVENESS, _STATUS.SERVING)
        await self.set_ready(self._store_problem is None)

    async def set_ready(self, ready: bool) -> None:
        metrics.READY.set(ready)
        self.ready = ready
        for service in self._services:
            await self.servicer.set(service, _STATUS.SERVING if ready else _STATUS.NOT_SERVING)

    async def check(self, store: Store | None) -> NarrowsError | None:
        """Ping the store, and log only a change."""
        self._last_turn, failure = time.monotonic(), None
        if store is None:
            metrics.STORE_UP.set(math.nan)  # Neither up nor down: Prometheus's min and max pass over it.
            return None
        try:
            await store.ping()
        except NarrowsError as error:
            failure = error
        problem = str(failure) if failure else None
        if problem != self._store_problem:
            log.log(logging.WARNING if problem else logging.INFO, problem or "the store answers again")
        self._store_problem = problem
        metrics.STORE_UP.set(problem is None)
        if problem is None:
            with suppress(Unavailable, OSError):  # A managed Redis may forbid INFO.
                used, most = await store.usage()
                metrics.STORE_USED.set(used)
                metrics.STORE_MAX.set(most)
        return failure

    async def follow(self, store: Store | None) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS if self.ready else CHECK_SECONDS / 5)
            ready = await self.check(store) is None
            if ready != self.ready:
                await self.set_ready(ready)

    @contextmanager
    def pages(self, address: Address) -> Iterator[Address]:
        """Serve /metrics, /livez and /readyz from a thread, so that they answer while the loop is busy."""
        probes = {"/livez": lambda: self.live, "/readyz": lambda: self.ready}

        class Page(MetricsHandler):
            timeout = 10

            def do_GET(self) -> None:
                path = self.path.partition("?")[0]
                if path == "/metrics":
                    super().do_GET()
                    return
                self.send_response(404 if path not in probes else 200 if probes[path]() else 503)
                self.send_header("Content-Length", "0")
                self.end_headers()

        class Server(ThreadingTCPServer):  # HTTPServer would ask DNS for this host's name.
            address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
            allow_reuse_address = daemon_threads = True

        try:
            server = Server(address, Page)
        except OSError as error:
            raise Unavailable(f"--metrics-listen: cannot listen on {address}: {error.strerror}") from None
        with server:
            threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
            try:
                yield address._replace(port=server.server_address[1])
            finally:
                server.shutdown()
