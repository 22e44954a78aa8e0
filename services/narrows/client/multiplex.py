"""The caller's side of a stream that carries many calls. Whatever is waiting travels together."""

import asyncio
from itertools import count
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass

from narrows.engine.errors import NarrowsError, Unavailable
from narrows.runtime.status import error_from, error_of_call
from narrows.wire.methods import METHODS, path_of

_CODES = {code.value[0]: code for code in grpc.StatusCode}
_MESSAGE_CALLS = 64
"""Smaller messages let the two ends work at the same time, and larger ones cost less to send."""


class Multiplexer:
    """Opens its stream on the first call, and again after a failure, which every call in flight is given."""

    def __init__(
        self, channel: grpc.aio.Channel, metadata: Any, request_type: Any, timeout_seconds: float
    ) -> None:
        method = METHODS[request_type.__name__]
        self._open: Any = channel.stream_stream(
            path_of(method), request_type.SerializeToString, GetMessageClass(method.output_type).FromString
        )
        self._metadata = metadata
        self._request_type = request_type
        self._timeout_seconds = timeout_seconds
        self._tags = count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._outbox: list[Any] = []
        self._ready = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def call(self, kind: str, request: Any) -> asyncio.Future[Any]:
        """Send a request, as the field of a call that `kind` names, and await the response."""
        if self._task is None:
            self._task = asyncio.create_task(self._run())
        if not self._outbox or len(self._outbox[-1].calls) >= _MESSAGE_CALLS:
            self._outbox.append(self._request_type())
            self._ready.set()
        tag = next(self._tags)
        self._outbox[-1].calls.add(tag=tag, **{kind: request})
        future = self._pending[tag] = self._task.get_loop().create_future()
        return future

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        error: NarrowsError = Unavailable("the stream was closed; call again")
        helpers: list[asyncio.Task[None]] = []
        stream = None
        try:
            stream = self._open(metadata=self._metadata)
            helpers = [asyncio.create_task(self._write(stream)), asyncio.create_task(self._time_out())]
            async for response in stream:
                for result in response.results:
                    self._resolve(result)
        except grpc.aio.AioRpcError as failure:
            error = error_of_call(failure)
        except grpc.aio.UsageError:
            error = NarrowsError("the client is closed; connect again")
        finally:
            pending, self._pending, self._outbox, self._task = self._pending, {}, [], None
            for helper in helpers:
                helper.cancel()
            if stream is not None:
                stream.cancel()
            for future in pending.values():
                if not future.done():
                    future.set_exception(error)

    def _resolve(self, result: Any) -> None:
        future = self._pending.pop(result.tag, None)
        if future is not None and not future.done():
            kind = result.WhichOneof("response")
            if kind == "failure":
                future.set_exception(error_from(_CODES[result.failure.code], result.failure.message))
            else:
                future.set_result(getattr(result, kind))

    async def _write(self, stream: Any) -> None:
        try:
            while True:
                await self._ready.wait()
                self._ready.clear()
                while self._outbox:
                    await stream.write(self._outbox.pop(0))
        except (grpc.RpcError, grpc.aio.BaseError, asyncio.InvalidStateError):
            pass  # The reader is given the stream's real status.

    async def _time_out(self) -> None:
        """One timer for all calls: each fails up to a quarter of the timeout late."""
        marks = [0] * 4
        while True:
            await asyncio.sleep(self._timeout_seconds / 4)
            marks.append(next(self._tags))
            overdue = marks.pop(0)
            for tag in [tag for tag in self._pending if tag < overdue]:
                if not (future := self._pending.pop(tag)).done():
                    future.set_exception(
                        Unavailable(f"there was no reply within {self._timeout_seconds:g} s")
                    )
