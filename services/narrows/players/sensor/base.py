"""What the adapter needs of a sensor, and how it counts and spaces out failures."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from prometheus_client import Counter, Histogram

from narrows.client import AsyncClient
from narrows.engine.errors import InvalidInput, Unavailable
from narrows.players.sensor.spec import Spec
from narrows.runtime.metrics import LATENCY_BUCKETS
from narrows.wire import pb
from narrows.wire.blobs import Uploads
from narrows.wire.v1.sensor_pb2 import AnswerResponse

log = logging.getLogger(__name__)

ATTEMPTS = 3
"""At one question or one scan. Time spent unreachable does not count."""
SEND_SECONDS = 30.0
"""How long a scan of many tiles or images keeps its looks, to send them together."""

CALL_SECONDS = Histogram(
    "narrows_sensor_call_seconds",
    "How long a sensor's useful calls took.",
    ["sensor"],
    buckets=LATENCY_BUCKETS,
)
FAILURES = Counter("narrows_sensor_failures", "Calls of a sensor that gave nothing.", ["sensor", "cause"])

Answerer = Callable[[pb.Turn], Awaitable[AnswerResponse]]
ReadBlob = Callable[[str, int, int], Awaitable[tuple[bytes, int]]]
"""From a digest, an offset and a length, to those bytes of an image and the size of all of it."""


class Look(NamedTuple):
    evidence: pb.Evidence
    uploads: Uploads


class Fault(Exception):
    """A sensor raised, or replied with nonsense."""


class Unreachable(Fault):
    """A sensor is down, whatever it is asked."""


class Sensor(ABC):
    """Each call keeps to the spec's deadline, and raises `Fault` or `TimeoutError` if it gives nothing."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._failures = 0
        """In a row, in any searches."""

    @abstractmethod
    async def answerer(self, client: AsyncClient, brief: pb.Brief) -> Answerer:
        """What answers one search's questions."""

    async def scan(self, brief: pb.Brief, read: ReadBlob) -> tuple[list[pb.Evidence], Uploads]:
        """Its looks at a search's pixels, and the blobs that they refer to."""
        raise NotImplementedError

    async def start(self) -> None:  # noqa: B027
        """Raise `InvalidInput` if it can never work."""

    async def reachable(self) -> None:  # noqa: B027
        """Wait until it is worth calling."""

    async def close(self) -> None:  # noqa: B027
        pass

    def succeeded(self, seconds: float) -> None:
        self._failures = 0
        CALL_SECONDS.labels(self.spec.name).observe(seconds)

    def failed(self, search_id: str, error: Exception) -> None:
        causes = {Unreachable: "unreachable", TimeoutError: "deadline", InvalidInput: "nonsense"}
        cause = next((cause for kind, cause in causes.items() if isinstance(error, kind)), "error")
        self._failures += 1
        FAILURES.labels(self.spec.name, cause).inc()
        detail = str(error) or f"no reply within {self.spec.deadline_seconds:g} s"
        details = {"sensor": self.spec.name, "search_id": search_id, "cause": cause, "detail": detail}
        log.warning("a sensor's call gave nothing", extra=details)

    async def recover(self) -> None:
        """Pause after a failure, so that a broken sensor does not run through every search."""
        await asyncio.sleep(pause_seconds(self._failures // (ATTEMPTS * self.spec.concurrency), most=5))
        await self.reachable()


def pause_seconds(failures: int, most: float) -> float:
    return min(most, 0.05 * 2.0 ** min(failures, 20))


async def persist(work: Callable[[], Awaitable[None]]) -> None:
    """Keep at work that needs fusion, however long fusion is away."""
    while True:
        try:
            await work()
        except Unavailable as error:
            log.warning("fusion cannot be reached", extra={"detail": error})
        await asyncio.sleep(1)
