"""Runs a detector once on each search that lists it."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import numpy as np

from narrows.client import AsyncClient
from narrows.client.imagery import add_once
from narrows.engine.errors import Conflict, NarrowsError, NotFound, Unavailable
from narrows.players.sensor.base import ATTEMPTS, Fault, Sensor, Unreachable, pause_seconds, persist
from narrows.wire import pb

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    """They sort as people's questions do, so that a search is scanned before anyone comes to it."""

    minus_priority: int
    arrival: int
    search_id: str
    failures: int = 0


class Scanning:
    """A scan's last look has the detector's name for its id, so a search with that look needs no scan."""

    def __init__(self, client: AsyncClient, sensor: Sensor) -> None:
        self._client, self._sensor, self._name = client, sensor, sensor.spec.name
        self._jobs: asyncio.PriorityQueue[_Job] = asyncio.PriorityQueue()
        self._waiting: set[str] = set()
        self._arrivals = count()

    async def run(self) -> None:
        await asyncio.gather(
            persist(self._follow), *(self._work() for _ in range(self._sensor.spec.concurrency))
        )

    async def _follow(self) -> None:
        async for brief in self._client.follow_searches(self._name):
            if self._name not in brief.looks and brief.search_id not in self._waiting:
                self._waiting.add(brief.search_id)
                self._jobs.put_nowait(_Job(-brief.priority, next(self._arrivals), brief.search_id))

    async def _work(self) -> None:
        while True:
            job = await self._jobs.get()
            try:
                await self._scan(job.search_id)
            except Unavailable:
                self._again(job)
            except Exception as error:
                if not isinstance(error, Fault | TimeoutError | NarrowsError):
                    log.exception("a scan failed", extra={"sensor": self._name, "search_id": job.search_id})
                self._sensor.failed(job.search_id, error)
                self._again(job._replace(failures=job.failures + (not isinstance(error, Unreachable))))
                await self._sensor.recover()
            else:
                self._waiting.discard(job.search_id)

    def _again(self, job: _Job) -> None:
        if job.failures < ATTEMPTS:
            asyncio.get_running_loop().call_later(
                pause_seconds(2 * job.failures, 5), self._jobs.put_nowait, job
            )
        else:
            self._waiting.discard(job.search_id)
            log.error("a scan was given up", extra={"sensor": self._name, "search_id": job.search_id})

    async def _scan(self, search_id: str) -> None:
        brief = await self._brief(search_id)
        if brief is None or brief.outcome or self._name in brief.looks:
            return
        began = time.monotonic()
        del brief.candidates[:]
        looks, uploads = await self._sensor.scan(self._client, brief)
        for number, look in enumerate(looks, 1):
            look.player, look.look = (
                self._name,
                self._name if number == len(looks) else f"{self._name}/{number}",
            )
            if brief.scene.HasField("image"):
                _from_pixels(look, brief.scene)
            with suppress(
                Conflict
            ):  # An earlier try or another replica sent it, or the player was retracted.
                await add_once(self._client, search_id, look, uploads)
        self._sensor.succeeded(time.monotonic() - began)

    async def _brief(self, search_id: str) -> pb.Brief | None:
        with suppress(NotFound):
            response: pb.GetBriefResponse = await self._client.call(pb.GetBriefRequest(search_id=search_id))
            return response.brief
        return None


def _from_pixels(look: pb.Evidence, scene: pb.Scene) -> None:
    """Put a look's boxes in the scene's units."""
    origin = np.array(scene.bounds.low)
    scale = (scene.bounds.high - origin) / (scene.image.width, scene.image.height)
    if origin.any() or (scale != 1).any():
        for box in (look.score_map.scan.area, look.detections.scan.area, *look.detections.boxes):
            if len(box.low) == len(box.high) == 2:
                box.low[:], box.high[:] = origin + box.low * scale, origin + box.high * scale
