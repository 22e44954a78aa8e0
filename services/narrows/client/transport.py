"""How a request reaches a server, and is sent again until it does.

Every operation of the clients is a coroutine over a `Transport`. The blocking transport's coroutines never
suspend, so the blocking client runs the same operations with no event loop.
"""

import asyncio
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from narrows.client.multiplex import Multiplexer
from narrows.engine.errors import InvalidInput, Overloaded, Unavailable
from narrows.runtime.endpoint import MESSAGE_BYTES, Endpoint
from narrows.runtime.status import error_of_call
from narrows.wire import pb
from narrows.wire.methods import METHODS, path_of

T = TypeVar("T")

_TIMEOUT_SECONDS = 120.0
"""For one attempt, beyond any wait that it asks for. A server may have a large space to load."""
_FIRST_CONTACT_SECONDS = 2.0
"""A server that has never answered is more likely a wrong address than a restart."""
_STREAMED = {
    pb.AskRequest: "ask",
    pb.TellRequest: "tell",
    pb.CreateSearchRequest: "create_search",
    pb.GetEstimateRequest: "get_estimate",
}
_STREAMED_BYTES = 64 << 10


class Retries:
    """Pauses between the attempts at one thing, and gives up when patience runs out."""

    def __init__(self, transport: "Transport") -> None:
        self._transport = transport
        self._since = time.monotonic()
        self._pause = 0.02

    async def pause(self, error: Unavailable) -> None:
        transport = self._transport
        reached = transport.reached or isinstance(error, Overloaded)
        patience = (
            transport.retry_seconds if reached else min(transport.retry_seconds, _FIRST_CONTACT_SECONDS)
        )
        if time.monotonic() - self._since >= patience:
            if reached:
                raise error
            raise Unavailable(
                f"server: {transport.endpoint.address} cannot be used; check that narrows is served there, "
                f"and whether it needs `ca` ({error})"
            ) from None
        await transport.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, 1.0)


class Transport(ABC):
    def __init__(self, endpoint: Endpoint, channel: Any, retry_seconds: float) -> None:
        self.endpoint = endpoint
        self.channel = channel
        self.retry_seconds = retry_seconds
        self.reached = False
        self._metadata = endpoint.metadata or None
        self._stubs: dict[type, Any] = {}

    async def call(self, request: Message) -> Any:
        """The response of the unary RPC that takes this request."""
        if (size := request.ByteSize()) > MESSAGE_BYTES:
            raise InvalidInput(f"request: {size:,} bytes are past the limit of {MESSAGE_BYTES:,}; send less")
        try:
            response = await self._unary(request)
        except Unavailable as error:
            return await self.persist(lambda: self._unary(request), error)
        self.reached = True
        return response

    async def persist(self, attempt: Callable[[], Awaitable[T]], failed: Unavailable | None = None) -> T:
        """Repeat an attempt while the server is unavailable, for up to `retry_seconds`."""
        retries = None
        while True:
            if failed:
                retries = retries or Retries(self)
                await retries.pause(failed)
            try:
                result = await attempt()
            except Unavailable as error:
                failed = error
            else:
                self.reached = True
                return result

    async def pages(self, request: Any) -> AsyncGenerator[Any, None]:
        """Each response of an RPC that lists things a page at a time."""
        while True:
            yield (page := await self.call(request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def follow(self, request: Callable[[], Message]) -> AsyncGenerator[Any, None]:
        """A stream of responses. Whenever it breaks, it is opened again with a new request."""
        retries = None
        while True:
            opened = time.monotonic()
            responses = self.stream(request())
            try:
                async for response in responses:
                    self.reached, retries = True, None
                    yield response
                return
            except Unavailable as error:
                if time.monotonic() - opened > self.retry_seconds:  # It was sound, with nothing to say.
                    self.reached, retries = True, None
                retries = retries or Retries(self)
                await retries.pause(error)
            finally:
                await responses.aclose()

    def _stub(self, request_type: Any) -> Any:
        if request_type not in self._stubs:
            method = METHODS[request_type.__name__]
            shape = "_".join(
                "stream" if side else "unary" for side in (method.client_streaming, method.server_streaming)
            )
            self._stubs[request_type] = getattr(self.channel, shape)(
                path_of(method),
                request_type.SerializeToString,
                GetMessageClass(method.output_type).FromString,
                _registered_method=True,
            )
        return self._stubs[request_type]

    def _start(self, request: Any) -> Any:
        timeout = _TIMEOUT_SECONDS + max(0.0, min(getattr(request, "wait_seconds", 0.0), 3600.0))
        if isinstance(request, pb.LinkBlobRequest):  # The server reads the whole file, however large.
            timeout += 3600.0
        return self._stub(type(request))(request, metadata=self._metadata, timeout=timeout)

    @abstractmethod
    async def _unary(self, request: Message) -> Any: ...

    @abstractmethod
    def stream(self, request: Message) -> AsyncGenerator[Any, None]:
        """One attempt at an RPC that streams its responses."""

    @abstractmethod
    async def upload(self, chunks: Iterable[pb.PutBlobRequest]) -> pb.PutBlobResponse:
        """One attempt at PutBlob."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def compute(self, work: Callable[[], T]) -> T:
        """Do work that may take a while."""

    @abstractmethod
    async def close(self) -> None: ...


def finish(work: Coroutine[Any, Any, T]) -> T:
    """The result of an operation over a blocking transport, which needs no event loop."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("an operation suspended on a blocking transport")


class BlockingTransport(Transport):
    def __init__(self, endpoint: Endpoint, retry_seconds: float) -> None:
        super().__init__(endpoint, endpoint.channel(), retry_seconds)

    async def _unary(self, request: Message) -> Any:
        try:
            return self._start(request)
        except grpc.RpcError as failure:
            raise error_of_call(failure) from None

    async def stream(self, request: Message) -> AsyncGenerator[Any, None]:
        call = self._stub(type(request))(request, metadata=self._metadata)
        try:
            for response in call:
                yield response
        except grpc.RpcError as failure:
            raise error_of_call(failure) from None
        finally:
            call.cancel()

    async def upload(self, chunks: Iterable[pb.PutBlobRequest]) -> pb.PutBlobResponse:
        try:
            response: pb.PutBlobResponse = self._stub(pb.PutBlobRequest)(
                iter(chunks), metadata=self._metadata
            )
        except grpc.RpcError as failure:
            raise error_of_call(failure) from None
        return response

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def compute(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        self.channel.close()


class AsyncTransport(Transport):
    """The calls that `Play` can carry share one stream, unless they are large or wait."""

    def __init__(self, endpoint: Endpoint, retry_seconds: float) -> None:
        super().__init__(endpoint, endpoint.aio_channel(), retry_seconds)
        self._play = Multiplexer(self.channel, self._metadata, pb.PlayRequest, _TIMEOUT_SECONDS)

    async def _unary(self, request: Any) -> Any:
        kind = _STREAMED.get(type(request))
        if kind and request.ByteSize() <= _STREAMED_BYTES and not (kind == "ask" and request.wait_seconds):
            return await self._play.call(kind, request)
        try:
            return await self._start(request)
        except grpc.RpcError as failure:
            raise error_of_call(failure) from None

    async def stream(self, request: Message) -> AsyncGenerator[Any, None]:
        call = self._stub(type(request))(request, metadata=self._metadata)
        try:
            async for response in call:
                yield response
        except grpc.RpcError as failure:
            raise error_of_call(failure) from None
        finally:
            call.cancel()

    async def upload(self, chunks: Iterable[pb.PutBlobRequest]) -> pb.PutBlobResponse:
        try:
            response: pb.PutBlobResponse = await self._stub(pb.PutBlobRequest)(
                chunks, metadata=self._metadata
            )
        except grpc.RpcError as failure:
            raise error_of_call(failure) from None
        return response

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def close(self) -> None:
        self._play.close()
        await self.channel.close()
