"""What the runtime does around any service, shown on one that only echoes."""

import asyncio
import gc
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from prometheus_client import REGISTRY

from narrows.engine import errors
from narrows.runtime import calls, tokens
from narrows.runtime.address import Address
from narrows.runtime.caller import Role
from narrows.runtime.endpoint import MESSAGE_BYTES, Endpoint
from narrows.runtime.host import Service
from narrows.runtime.server import hosting
from narrows.runtime.settings import Settings
from narrows.runtime.status import error_from
from narrows.wire.v1 import blob_service_pb2 as pb
from narrows.wire.v1.blob_service_pb2_grpc import BlobServiceStub
from tests.support.certificates import Authority
from tests.support.waiting import eventually

SERVING, NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING


class Echo:
    def __init__(self):
        self.waiting = 0
        self.release = asyncio.Event()

    async def FindMissingBlobs(self, request, caller):
        match list(request.digests):
            case ["raise", name, message]:
                raise getattr(errors, name, RuntimeError)(message)
            case ["wait"]:
                self.waiting += 1
                try:
                    await self.release.wait()
                finally:
                    self.waiting -= 1
        return pb.FindMissingBlobsResponse(digests=[caller.name, str(caller.role)])

    LinkBlob = FindMissingBlobs

    async def PutBlob(self, requests, caller):
        return pb.PutBlobResponse(digest=str(sum([len(request.chunk) async for request in requests])))

    async def GetBlob(self, request, caller):
        self.waiting += 1
        try:
            while True:
                yield pb.GetBlobResponse(chunk=b"x")
                await asyncio.sleep(0.001)
        finally:
            self.waiting -= 1


@asynccontextmanager
async def run(host):
    echo = Echo()
    host.serve(pb.DESCRIPTOR.services_by_name["BlobService"], echo)
    yield echo


def hosted(store, **settings):
    settings = Settings(store=store, **{"listen": Address("127.0.0.1", 0), **settings})
    return hosting(settings, {"fusion": Service(run)}, {})


@pytest.fixture
async def start(sqlite_url):
    async with AsyncExitStack() as stack:

        async def start(store=sqlite_url, **settings):
            host = await stack.enter_async_context(hosted(store, **settings))
            return host, Endpoint(str(host.address))

        yield start


async def call(endpoint, *words):
    async with endpoint.aio_channel() as channel:
        try:
            request = pb.FindMissingBlobsRequest(digests=words)
            return (
                await BlobServiceStub(channel).FindMissingBlobs(request, metadata=endpoint.metadata)
            ).digests
        except grpc.aio.AioRpcError as error:
            raise error_from(error.code(), error.details()) from None


async def health(endpoint, service=""):
    async with endpoint.aio_channel() as channel:
        return (
            await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
        ).status


async def test_every_error_arrives_as_itself(start):
    _, endpoint = await start()
    for name, kind in vars(errors).items():
        if isinstance(kind, type):
            with pytest.raises(kind, match=r"^field: 雪\n$") as raised:
                await call(endpoint, "raise", name, "field: 雪\n")
            assert raised.type is kind
    with pytest.raises(errors.InvalidInput, match="雪雪"):
        await call(endpoint, "raise", "InvalidInput", "雪" * 100_000)


async def test_a_bug_is_logged_and_counted_but_not_told(start, caplog):
    _, endpoint = await start()
    labels = {"service": "BlobService", "method": "FindMissingBlobs", "code": "INTERNAL"}
    before = REGISTRY.get_sample_value("narrows_grpc_call_seconds_count", labels) or 0
    with pytest.raises(errors.NarrowsError, match=r"^internal error; see the server's log$"):
        await call(endpoint, "raise", "bug", "private detail")
    assert "private detail" in caplog.text
    assert REGISTRY.get_sample_value("narrows_grpc_call_seconds_count", labels) == before + 1


async def test_malformed_and_oversized_messages(start):
    _, endpoint = await start()
    async with endpoint.aio_channel() as channel:
        for method in (
            lambda data: channel.unary_unary("/narrows.v1.BlobService/FindMissingBlobs")(data),
            lambda data: channel.stream_unary("/narrows.v1.BlobService/PutBlob")(iter([b"", data])),
        ):
            with pytest.raises(grpc.aio.AioRpcError, match=r"INVALID_ARGUMENT"):
                await method(b"\xff\xff")
    with pytest.raises(errors.Overloaded, match="larger than max"):
        await call(endpoint, "x" * MESSAGE_BYTES)


async def test_an_oversized_message_in_a_stream_is_not_taken_for_its_end(start):
    _, endpoint = await start()
    chunks = [pb.PutBlobRequest(chunk=bytes(size)) for size in (1, MESSAGE_BYTES)]
    async with endpoint.aio_channel() as channel:
        with pytest.raises(grpc.aio.AioRpcError):
            await BlobServiceStub(channel).PutBlob(iter(chunks))


async def test_overload_is_shed_and_health_still_answers(start):
    host, endpoint = await start(max_calls=3)
    echo = host.started["fusion"]
    held = [asyncio.create_task(call(endpoint, "wait")) for _ in range(3)]
    await eventually(lambda: echo.waiting == 3)
    with pytest.raises(errors.Overloaded, match="3 calls open"):
        await call(endpoint)
    assert await health(endpoint) == SERVING
    held.pop().cancel()
    await eventually(lambda: echo.waiting == 2)
    assert await call(endpoint)
    echo.release.set()
    await asyncio.gather(*held)


async def test_an_abandoned_stream_is_closed_quietly(start, caplog):
    gc.collect()  # asyncio logs the tasks that earlier tests left, whenever they are collected.
    caplog.clear()
    host, endpoint = await start()
    async with endpoint.aio_channel() as channel:
        for _ in range(30):
            stream = BlobServiceStub(channel).GetBlob(pb.GetBlobRequest())
            await stream.read()
            stream.cancel()
        await eventually(lambda: host.started["fusion"].waiting == 0)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_draining_fails_readiness_and_lets_calls_finish(sqlite_url):
    async def finish():
        await host.draining.wait()
        echo.release.set()

    async with hosted(sqlite_url, drain_seconds=0.3) as host:
        endpoint, echo = Endpoint(str(host.address)), host.started["fusion"]
        channel = endpoint.aio_channel()
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        assert (await watch.read()).status == SERVING

        async def last_status():
            async with channel:
                return (await watch.read()).status

        results = asyncio.gather(last_status(), call(endpoint, "wait"), finish())
        await eventually(lambda: echo.waiting)
    assert await results == [NOT_SERVING, ["anyone", "supervisor"], None]


async def test_redis_being_down_costs_readiness_and_not_liveness(start, start_redis):
    server = start_redis()
    server.kill()
    host, endpoint = await start(server.url, require_tokens=True)
    own = await host.endpoint()

    async def has(status):
        return await health(endpoint) == await health(endpoint, "narrows.v1.BlobService") == status

    async def admitted():
        return await host.tokens.find(own.token)

    assert await has(NOT_SERVING)
    server.start()
    await eventually(lambda: has(SERVING))
    await eventually(admitted)
    server.kill()
    await eventually(lambda: has(NOT_SERVING))
    assert await health(endpoint, "liveness") == SERVING


async def test_reflection_lists_the_services(start):
    _, endpoint = await start()
    async with endpoint.aio_channel() as channel:
        request = reflection_pb2.ServerReflectionRequest(list_services="")
        reply = (
            await reflection_pb2_grpc.ServerReflectionStub(channel)
            .ServerReflectionInfo(iter([request]))
            .read()
        )
    assert "narrows.v1.BlobService" in [service.name for service in reply.list_services_response.service]


async def test_a_taken_port_is_refused(start):
    host, _ = await start()
    with pytest.raises(errors.Unavailable, match="--listen"):
        await start(listen=host.address)
    with pytest.raises(errors.Unavailable, match="--metrics-listen"):
        await start(metrics_listen=host.address)


async def test_a_failed_background_task_stops_the_process(start):
    async def fail():
        raise errors.Unavailable("no sensor")

    host, _ = await start()
    host.spawn(fail())
    with pytest.raises(errors.Unavailable, match="no sensor"):
        await host.stopped


async def test_tokens_name_the_caller(start):
    host, endpoint = await start(supervisor_token="from a Kubernetes Secret\n")
    token, _ = await host.tokens.create("ana", Role.PLAYER)
    assert await call(replace(endpoint, token=token + "\n")) == ["ana", "player"]
    assert await call(replace(endpoint, token="from a Kubernetes Secret")) == ["supervisor", "supervisor"]
    for wrong in (None, "Secret", token[:-1], token + "x"):
        with pytest.raises(errors.Unauthenticated):
            await call(replace(endpoint, token=wrong))


async def test_revoking_ends_open_streams_and_long_polls(start, monkeypatch):
    monkeypatch.setattr(tokens, "TRUSTED_SECONDS", 0)
    monkeypatch.setattr(calls, "TRUSTED_SECONDS", 0)
    host, endpoint = await start(require_tokens=True)
    endpoint = replace(endpoint, token=(await host.tokens.create("ana", Role.PLAYER))[0])
    poll = asyncio.create_task(call(endpoint, "wait"))
    async with endpoint.aio_channel() as channel:
        stream = BlobServiceStub(channel).GetBlob(pb.GetBlobRequest(), metadata=endpoint.metadata)
        await eventually(lambda: host.started["fusion"].waiting == 2)
        await host.tokens.revoke("ana")
        with pytest.raises(grpc.aio.AioRpcError, match="revoked"):
            async for _ in stream:
                pass
    host.started["fusion"].release.set()
    with pytest.raises(errors.Unauthenticated):
        await poll


async def test_tls_and_mutual_tls(start, tmp_path):
    authority, stranger = Authority(tmp_path), Authority(tmp_path, "stranger")
    cert, key = authority.issue("server")
    host, plain = await start(tls_cert=cert, tls_key=key, tls_client_ca=authority.ca)
    assert (
        0 < REGISTRY.get_sample_value("narrows_certificate_expiry_timestamp_seconds") - time.time() <= 86_400
    )
    token, _ = await host.tokens.create("ana", Role.PLAYER)
    good = Endpoint(plain.address, token, authority.ca, *authority.issue("ana"))
    assert await call(good) == ["ana", "player"]
    with pytest.raises(errors.Unauthenticated):
        await call(replace(good, token=None))
    for refused in (
        replace(plain, token=token),
        replace(good, cert=None, key=None),
        replace(good, ca=stranger.ca),
        Endpoint(plain.address, token, authority.ca, *stranger.issue("eve")),
    ):
        with pytest.raises(errors.Unavailable):
            await call(refused)
    for peer in (await host.endpoint(), await host.endpoint(plain.address)):
        assert await call(peer) == ["narrows serve fusion", "supervisor"]
