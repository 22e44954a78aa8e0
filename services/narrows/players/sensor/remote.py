"""A sensor that serves `SensorService`."""

from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

import grpc

from narrows.client import AsyncClient
from narrows.engine import checks
from narrows.players.sensor.base import Answerer, Fault, ReadBlob, Sensor, Unreachable
from narrows.players.sensor.spec import Spec
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.blobs import CHUNK_BYTES, Uploads
from narrows.wire.v1.sensor_pb2 import AnswerRequest, AnswerResponse, ScanRequest
from narrows.wire.v1.sensor_pb2_grpc import SensorServiceStub

T = TypeVar("T")

_FILES = ("ca", "cert", "key")


class RemoteSensor(Sensor):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        for name in spec.parameters.keys() - _FILES:
            raise checks.unknown(spec.option, name, ("concurrency", "deadline", *_FILES))
        ca, cert, key = (spec.parameters.get(name) and str(spec.parameters[name]) for name in _FILES)
        endpoint = Endpoint(spec.source.removeprefix("grpc://"), None, ca, cert, key, proxy=False)
        # Stock servers hang up on a client that pings during a long call. Deadlines do the same job here.
        self._channel = endpoint.aio_channel(pings=False)
        self._stub: Any = SensorServiceStub(self._channel)

    async def answerer(self, client: AsyncClient, brief: pb.Brief) -> Answerer:
        async def answer(turn: pb.Turn) -> AnswerResponse:
            request = AnswerRequest(brief=brief, question=turn.question, images=turn.images)
            call: Awaitable[AnswerResponse] = self._stub.Answer(request, timeout=self.spec.deadline_seconds)
            return await _reply(call)

        return answer

    async def scan(self, brief: pb.Brief, read: ReadBlob) -> tuple[list[pb.Evidence], Uploads]:
        digest = brief.scene.image.digest or brief.picture.digest
        data = (await read(digest, 0, 0))[0] if digest else b""

        def requests() -> Iterator[ScanRequest]:
            yield ScanRequest(brief=brief)
            for start in range(0, len(data), CHUNK_BYTES):
                yield ScanRequest(chunk=data[start : start + CHUNK_BYTES])

        response = await _reply(self._stub.Scan(requests(), timeout=self.spec.deadline_seconds))
        return list(response.evidence), {}

    async def reachable(self) -> None:
        await self._channel.channel_ready()

    async def close(self) -> None:
        await self._channel.close()


async def _reply(call: Awaitable[T]) -> T:
    try:
        return await call
    except grpc.aio.AioRpcError as error:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            raise TimeoutError from None
        kind = Unreachable if error.code() == grpc.StatusCode.UNAVAILABLE else Fault
        raise kind(f"{error.code().name}: {error.details()}") from None
