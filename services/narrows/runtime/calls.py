"""What happens around every gRPC call: admission, the caller, parsing, the status and the metric.

Each method is wrapped once, when it is registered. An interceptor would build its chain again on every call.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from time import perf_counter
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from narrows.engine.errors import InvalidInput, NarrowsError, Overloaded
from narrows.runtime import metrics
from narrows.runtime.status import FROM_SERVER, status_of
from narrows.runtime.tokens import TRUSTED_SECONDS, Tokens

log = logging.getLogger(__name__)

_HANDLERS: dict[tuple[bool, bool], Callable[..., Any]] = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


class Calls:
    def __init__(self, tokens: Tokens, limit: int) -> None:
        self._tokens = tokens
        self._limit = limit
        self.open = 0
        metrics.OPEN_CALLS.set_function(lambda: self.open)
        metrics.MAX_CALLS.set(limit)

    def handlers(self, service: ServiceDescriptor, servicer: object) -> dict[str, Any]:
        return {
            method.name: _HANDLERS[method.client_streaming, method.server_streaming](
                self._wrap(method, getattr(servicer, method.name))
            )
            for method in service.methods
        }

    def _wrap(
        self, method: MethodDescriptor, handle: Callable[..., Any]
    ) -> Callable[[Any, Any], Awaitable[bytes | None]]:
        labels = method.containing_service.name, method.name
        succeeded = metrics.CALL_SECONDS.labels(*labels, "OK")
        kind = GetMessageClass(method.input_type)
        takes_stream, gives_stream = method.client_streaming, method.server_streaming
        identify = self._tokens.identify

        async def call(data: Any, context: Any) -> bytes | None:
            started, reply = perf_counter(), None
            self.open += 1
            try:
                if self.open > self._limit:
                    raise Overloaded(f"the server has {self._limit} calls open; retry in a moment")
                token = _bearer(context.invocation_metadata())
                caller = await identify(token)
                request = self._requests(kind, data, token) if takes_stream else _parse(kind, data)
                if gives_stream:
                    async with aclosing(handle(request, caller)) as replies:
                        async for message in replies:
                            # A stream can outlive its token, and so can a long poll.
                            await identify(token)
                            await _send(context, message)
                else:
                    reply = (await handle(request, caller)).SerializeToString()
                    if token and perf_counter() - started > TRUSTED_SECONDS:
                        await identify(token)
            except asyncio.CancelledError:
                metrics.CALL_SECONDS.labels(*labels, "CANCELLED").observe(perf_counter() - started)
                raise
            except Exception as error:
                if not isinstance(error, NarrowsError):
                    log.exception("a call failed", extra={"method": method.full_name})
                code, details = status_of(error)
                metrics.CALL_SECONDS.labels(*labels, code.name).observe(perf_counter() - started)
                await context.abort(code, details, (FROM_SERVER,))
            finally:
                self.open -= 1
            succeeded.observe(perf_counter() - started)
            return reply

        return call

    async def _requests(
        self, kind: type[Message], stream: AsyncIterator[bytes], token: str | None
    ) -> AsyncIterator[Message]:
        async for data in stream:
            await self._tokens.identify(token)
            yield _parse(kind, data)


async def _send(context: Any, message: Message) -> None:
    data = message.SerializeToString()
    try:
        await context.write(data)
    except (grpc.aio.InternalError, asyncio.InvalidStateError):
        # The caller has gone, and gRPC has not yet cancelled this task.
        raise asyncio.CancelledError from None


def _bearer(metadata: Any) -> str | None:
    for key, value in metadata:
        if key == "authorization":
            # A token without the word "Bearer" still counts: to ignore it could give its caller more rights.
            first, _, rest = str(value).partition(" ")
            return rest if rest or first.lower() == "bearer" else first
    return None


def _parse(kind: type[Message], data: bytes) -> Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InvalidInput(f"request: these bytes are not a {kind.DESCRIPTOR.full_name}") from None
