"""Clients that follow only the protos' comments: each call goes to any replica until it is answered."""

import asyncio
import itertools
from collections import Counter
from contextlib import AsyncExitStack, suppress

import grpc

from narrows.engine.errors import Unavailable
from narrows.runtime.endpoint import Endpoint
from narrows.runtime.status import error_from
from narrows.wire import pb
from narrows.wire.v1.blob_service_pb2_grpc import BlobServiceStub
from narrows.wire.v1.play_service_pb2_grpc import PlayServiceStub
from narrows.wire.v1.search_service_pb2_grpc import SearchServiceStub

DEADLINE_SECONDS = 3.0
PATIENCE_SECONDS = 180.0
_IN_STREAMS = {"Ask": "ask", "Tell": "tell", "CreateSearch": "create_search", "GetEstimate": "get_estimate"}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Replica:
    def __init__(self, channel):
        stubs = SearchServiceStub(channel), PlayServiceStub(channel), BlobServiceStub(channel)
        self.methods = {name: method for stub in stubs for name, method in vars(stub).items()}
        self._outbox = asyncio.Queue()
        self._results = {}
        self._tags = itertools.count()

    async def unary(self, method, request):
        try:
            return await self.methods[method](request, timeout=DEADLINE_SECONDS)
        except grpc.aio.AioRpcError as error:
            raise error_from(error.code(), error.details()) from None

    async def streamed(self, method, request):
        tag, kind = next(self._tags), _IN_STREAMS[method]
        self._results[tag] = asyncio.Future()
        self._outbox.put_nowait(pb.Call(tag=tag, **{kind: request}))
        try:
            result = await asyncio.wait_for(self._results[tag], DEADLINE_SECONDS)
        except TimeoutError:
            raise Unavailable("no result") from None
        finally:
            del self._results[tag]
        if result.HasField("failure"):
            raise error_from(_CODES[result.failure.code], result.failure.message)
        return getattr(result, kind)

    async def keep_streaming(self):
        while True:
            stream = self.methods["Play"]()
            sender = asyncio.create_task(self._send(stream))
            try:
                with suppress(grpc.aio.AioRpcError):
                    async for response in stream:
                        for result in response.results:
                            self._settle(result.tag, result)
            finally:
                sender.cancel()
                stream.cancel()
            for tag in self._results:
                self._settle(tag, pb.Result(failure={"code": grpc.StatusCode.UNAVAILABLE.value[0]}))
            await asyncio.sleep(0.05)

    async def _send(self, stream):
        # Calls that were given up on are still sent, however late, as a slow network would deliver them.
        with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
            while True:
                calls = [await self._outbox.get()]
                calls += [self._outbox.get_nowait() for _ in range(min(self._outbox.qsize(), 1000))]
                await stream.write(pb.PlayRequest(calls=calls))

    def _settle(self, tag, result):
        if tag in self._results and not self._results[tag].done():
            self._results[tag].set_result(result)


class Clients(AsyncExitStack):
    def __init__(self, addresses, streamed_share=0.7):
        super().__init__()
        self._addresses, self._streamed_share = addresses, streamed_share
        self.replicas = []
        self.counts = Counter()

    async def __aenter__(self):
        for address in self._addresses:
            self.replicas.append(Replica(await self.enter_async_context(Endpoint(address).aio_channel())))
            self.callback(asyncio.create_task(self.replicas[-1].keep_streaming()).cancel)
        return self

    async def call(self, rng, method, request, replica=None):
        """A failed call may have been applied. Any error that the protos do not call passing ends the run."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                target = replica or rng.choice(self.replicas)
                streamed = method in _IN_STREAMS and rng.random() < self._streamed_share
                send = target.streamed if streamed else target.unary
                self.counts["calls"] += 1
                try:
                    return await send(method, request)
                except Unavailable:
                    self.counts["failed calls"] += 1
                    await asyncio.sleep(rng.uniform(0.01, 0.1))

    async def watch(self, rng, search_id, seen, **options):
        """Add entries to `seen`, resuming on any replica from the last head."""
        while True:
            request = pb.WatchSearchRequest(search_id=search_id, after=seen.head, **options)
            stream = rng.choice(self.replicas).methods["WatchSearch"](request)
            try:
                async for response in stream:
                    seen.entries += response.entries
                    seen.head = response.head
                if request.stop_at_head:
                    return
            except grpc.aio.AioRpcError as error:
                if not isinstance(error_from(error.code(), error.details()), Unavailable):
                    raise
                self.counts["broken watches"] += 1
            finally:
                stream.cancel()
            await asyncio.sleep(0.1)
