"""A Python function as a sensor. Each call that runs at once has a child process, which is reused."""

import asyncio
import hashlib
import json
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from functools import partial

from narrows.client import AsyncClient
from narrows.client.blobs import get_range
from narrows.engine.errors import InvalidInput
from narrows.players.sensor.base import Answerer, Fault, ReadBlob, Sensor, Unreachable
from narrows.players.sensor.pipes import HEADER, Kind
from narrows.players.sensor.spec import Spec
from narrows.wire import pb
from narrows.wire.blobs import CHUNK_BYTES, Uploads
from narrows.wire.v1.sensor_pb2 import AnswerRequest, AnswerResponse, ScanResponse

_LOAD_SECONDS = 600.0
"""Importing a module may load a model, so it does not count against a call's deadline."""
_WITHHELD = ("NARROWS_", "RAY_AUTH_", "REDIS_PASSWORD", "REDISCLI_AUTH")
"""The starts of the names of variables that hold the deployment's settings and secrets."""


class FunctionSensor(Sensor):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._children: set[Process] = set()
        self._idle: list[Process] = []

    async def start(self) -> None:
        try:
            self._idle.append(await self._spawn())
        except Unreachable as error:
            raise InvalidInput(f"{self.spec.option}: {error}") from None

    async def answerer(self, client: AsyncClient, brief: pb.Brief) -> Answerer:
        read = partial(get_range, client.transport)

        async def answer(turn: pb.Turn) -> AnswerResponse:
            request = AnswerRequest(
                brief=brief, question=turn.question, images=turn.images
            ).SerializeToString()
            return AnswerResponse.FromString(await self._call(read, Kind.ANSWER, request, {}))

        return answer

    async def scan(self, brief: pb.Brief, read: ReadBlob) -> tuple[list[pb.Evidence], Uploads]:
        uploads: Uploads = {}
        reply = await self._call(read, Kind.SCAN, brief.SerializeToString(), uploads)
        return list(ScanResponse.FromString(reply).evidence), uploads

    async def close(self) -> None:
        await asyncio.gather(*map(self._kill, list(self._children)))

    async def _call(self, read: ReadBlob, kind: Kind, request: bytes, uploads: Uploads) -> bytes:
        child = self._idle.pop() if self._idle else await self._spawn()
        try:
            async with asyncio.timeout(self.spec.deadline_seconds):
                await _send(child, kind, request)
                while True:
                    kind, data = await _receive(child)
                    if kind == Kind.FETCH:
                        wanted = pb.GetBlobRequest.FromString(data)
                        chunk, size = await read(wanted.digest, wanted.offset, wanted.length)
                        await _send(
                            child, Kind.BLOB, pb.GetBlobResponse(chunk=chunk, size=size).SerializeToString()
                        )
                    elif kind == Kind.BLOB:
                        uploads[(await asyncio.to_thread(hashlib.sha256, data)).hexdigest()] = partial(
                            bytes, data
                        )
                    else:
                        break
        except (EOFError, ConnectionError):
            raise Fault(f"its process ended with status {await self._kill(child)}") from None
        except BaseException:
            await self._kill(child)
            raise
        self._idle.append(child)
        if kind == Kind.FAILURE:
            raise Fault(data.decode())
        return data

    async def _spawn(self) -> Process:
        spec = self.spec
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-Pum", "narrows.players.sensor.child"),
            json.dumps([spec.source, spec.scans, spec.parameters]),
            stdin=PIPE,
            stdout=PIPE,
            limit=CHUNK_BYTES,
            env={name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)},
            start_new_session=True,  # Ctrl-C is for the adapter, which then stops its children.
        )
        self._children.add(child)
        try:
            kind, data = await asyncio.wait_for(_receive(child), _LOAD_SECONDS)
        except (EOFError, TimeoutError):
            kind, data = Kind.FAILURE, b"importing its module ended the process, or never returned"
        if kind == Kind.FAILURE:
            await self._kill(child)
            raise Unreachable(data.decode())
        return child

    async def _kill(self, child: Process) -> int:
        """With whatever the function started."""
        self._children.discard(child)
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                child.kill()
            elif child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
        return await child.wait()


async def _send(child: Process, kind: Kind, data: bytes) -> None:
    assert child.stdin
    if child.stdin.is_closing():
        raise EOFError
    child.stdin.write(HEADER.pack(kind, len(data)) + data[:CHUNK_BYTES])
    for start in range(CHUNK_BYTES, len(data), CHUNK_BYTES):
        await child.stdin.drain()
        child.stdin.write(data[start : start + CHUNK_BYTES])


async def _receive(child: Process) -> tuple[Kind, bytes]:
    assert child.stdout
    kind, length = HEADER.unpack(await child.stdout.readexactly(HEADER.size))
    return Kind(kind), await child.stdout.readexactly(length)
