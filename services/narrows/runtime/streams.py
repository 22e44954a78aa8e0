"""The server's side of a stream that carries many calls: each runs alone, and results travel together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from time import perf_counter
from typing import Any

from prometheus_client import Histogram

from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NarrowsError, Overloaded, Unavailable
from narrows.runtime import metrics
from narrows.runtime.caller import Caller
from narrows.runtime.status import status_of

log = logging.getLogger(__name__)

MESSAGE_CALLS = 1024
_UNSENT_RESULTS = 4096


class Streams:
    """Serves streams of `{calls: [{tag, oneof request}]}` with `{results: [{tag, oneof response}]}`.

    `handlers` has a function for each field of the request. The response has the same fields, and `failure`.
    """

    def __init__(
        self,
        handlers: Mapping[str, Callable[[Any, Caller], Awaitable[Any]]],
        response_type: Any,
        draining: asyncio.Event,
        limit: int,
    ) -> None:
        self.handlers = handlers
        self.succeeded = {kind: _timer(handler, "OK") for kind, handler in handlers.items()}
        self.response_type = response_type
        self.draining = draining
        self.limit = limit
        self.open = 0

    async def serve(self, requests: AsyncIterator[Any], caller: Caller) -> AsyncIterator[Any]:
        stream = _Stream(self, caller)
        reader = asyncio.create_task(stream.read(requests))
        drain = asyncio.create_task(self.draining.wait())
        drain.add_done_callback(lambda _: reader.cancel())
        reader.add_done_callback(lambda _: stream.ready.set())
        try:
            while stream.running or stream.outbox.results or not reader.done():
                await stream.ready.wait()
                stream.ready.clear()
                if stream.outbox.results:
                    response, stream.outbox = stream.outbox, self.response_type()
                    yield response
                    stream.sent.set()
            if reader.cancelled():
                raise Unavailable("the server is shutting down; send the unanswered calls again")
            reader.result()
        finally:
            self.open -= len(stream.running)
            for task in (reader, drain, *stream.running.values()):
                task.cancel()
            stream.running.clear()


class _Stream:
    def __init__(self, streams: Streams, caller: Caller) -> None:
        self._streams = streams
        self._caller = caller
        self.running: dict[int, asyncio.Task[None]] = {}
        self.outbox = streams.response_type()
        self.ready = asyncio.Event()
        self.sent = asyncio.Event()

    async def read(self, requests: AsyncIterator[Any]) -> None:
        streams, start, number = self._streams, asyncio.get_running_loop().create_task, 0
        async for request in requests:
            checks.at_most("calls", len(request.calls), MESSAGE_CALLS)
            for call in request.calls:
                if streams.open >= streams.limit:
                    self._fail(
                        call, Overloaded(f"the server has {streams.limit} calls open; retry in a moment")
                    )
                    self.ready.set()
                else:
                    number += 1
                    streams.open += 1
                    self.running[number] = start(self._run(number, call))
            # A caller that does not read its results is not read from.
            while len(self.outbox.results) > _UNSENT_RESULTS:
                self.sent.clear()
                await self.sent.wait()

    async def _run(self, number: int, call: Any) -> None:
        streams, started, kind = self._streams, perf_counter(), call.WhichOneof("request")
        try:
            if kind is None:
                raise InvalidInput("calls: one holds no request; give each a request")
            response = await streams.handlers[kind](getattr(call, kind), self._caller)
            self.outbox.results.add(tag=call.tag, **{kind: response})
            streams.succeeded[kind].observe(perf_counter() - started)
        except Exception as error:
            self._fail(call, error, perf_counter() - started)
        finally:
            if self.running.pop(number, None):
                streams.open -= 1
            self.ready.set()

    def _fail(self, call: Any, error: Exception, seconds: float = 0.0) -> None:
        if not isinstance(error, NarrowsError):
            log.exception("a call in a stream failed")
        code, message = status_of(error)
        self.outbox.results.add(tag=call.tag, failure={"code": code.value[0], "message": message})
        if handler := self._streams.handlers.get(call.WhichOneof("request")):
            _timer(handler, code.name).observe(seconds)


def _timer(handler: Callable[..., Any], code: str) -> Histogram:
    """A call is counted as its own RPC is, whose service and name are its handler's."""
    return metrics.CALL_SECONDS.labels(*handler.__qualname__.split("."), code)
