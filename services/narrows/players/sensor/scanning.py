"""Runs a detector once on each search that lists it."""

import asyncio
import logging
import math
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple

from narrows.client import AsyncClient
from narrows.client.blobs import attach, get_range
from narrows.client.imagery import add_once
from narrows.engine import checks
from narrows.engine.errors import Conflict, NarrowsError, NotFound, Unavailable
from narrows.engine.image import Image
from narrows.formats.images import open_raster
from narrows.formats.raster import Raster
from narrows.players.sensor.base import (
    ATTEMPTS,
    SEND_SECONDS,
    Fault,
    Look,
    ReadBlob,
    Sensor,
    Unreachable,
    pause_seconds,
    persist,
)
from narrows.players.sensor.survey_scan import SurveyScan
from narrows.players.sensor.tiling import Tiling, place, tile_brief
from narrows.wire import pb
from narrows.wire.blobs import evidence_blobs

log = logging.getLogger(__name__)


_WAITING_LOOKS = 32
"""Tiles' looks are sent together, since a look can replace the questions that people have open."""
_SURVEY_SECONDS = 2.0
"""How often an open survey is checked for images that have been added."""
_MOST_TILES = 10_000
_SURELY_WHOLE_PIXELS = 2**20


class _Job(NamedTuple):
    """They sort as people's questions do, so that a search is scanned before anyone comes to it."""

    minus_priority: int
    arrival: int
    search_id: str
    failures: int = 0
    images: int = 0
    """In a survey, how many images it had when it was last scanned."""


class Scanning:
    """A scan's last look has the detector's name for its id, so a search with that look needs no scan."""

    def __init__(self, client: AsyncClient, sensor: Sensor) -> None:
        self._client, self._sensor, self._name = client, sensor, sensor.spec.name
        self._jobs: asyncio.PriorityQueue[_Job] = asyncio.PriorityQueue()
        self._waiting: set[str] = set()
        self._arrivals = count()
        self._calls = asyncio.Semaphore(sensor.spec.concurrency)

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
                again = await self._attend(job)
            except Unavailable:
                self._again(job)
            except Exception as error:
                if not isinstance(error, Fault | TimeoutError | NarrowsError):
                    log.exception("a scan failed", extra={"sensor": self._name, "search_id": job.search_id})
                self._sensor.failed(job.search_id, error)
                self._again(job._replace(failures=job.failures + (not isinstance(error, Unreachable))))
                await self._sensor.recover()
            else:
                if again:
                    asyncio.get_running_loop().call_later(_SURVEY_SECONDS, self._jobs.put_nowait, again)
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

    async def _attend(self, job: _Job) -> _Job | None:
        """Scan what is left of a search. For an open survey, return the job that will check it again."""
        brief = await self._brief(job.search_id)
        if brief is None or brief.outcome or self._name in brief.looks:
            return None
        if not brief.HasField("survey"):
            await self._scan(brief)
            return None
        if brief.survey.image_count != job.images:
            await SurveyScan(self._client, self._sensor, brief, self._looks).run()
        return job._replace(failures=0, images=brief.survey.image_count)

    async def _scan(self, brief: pb.Brief) -> None:
        del brief.candidates[:]
        # The newest look waits for the next, since only then is it known not to be the last.
        waiting: list[Look] = []
        due = time.monotonic() + SEND_SECONDS
        async for look in self._looks(brief):
            if time.monotonic() > due or len(waiting) >= _WAITING_LOOKS:
                await self._send(brief, waiting)
                waiting, due = [], time.monotonic() + SEND_SECONDS
                if (now := await self._brief(brief.search_id)) is None or now.outcome:
                    return
            waiting.append(look)
        if waiting:
            waiting[-1].evidence.look = self._name
            await self._send(brief, waiting)

    async def _looks(self, brief: pb.Brief) -> AsyncIterator[Look]:
        """What the detector sees, in the scene's units."""
        size = brief.scene.image.width, brief.scene.image.height
        tiling = self._sensor.spec.tiling and Tiling(*self._sensor.spec.tiling)
        if math.prod(size) > (0 if tiling else _SURELY_WHOLE_PIXELS):
            image = await attach(self._client.transport, Image(brief.scene.image.digest, *size))
            raster = await asyncio.to_thread(open_raster, image)
            if tiling or not raster.fits(raster.width, raster.height):
                async for look in self._looks_at_tiles(brief, raster, tiling or Tiling()):
                    yield look
                return
        for look in await self._call(brief, partial(get_range, self._client.transport), f"{self._name}/"):
            if brief.scene.HasField("image"):
                place(look.evidence, brief.scene, None)
            yield look

    async def _looks_at_tiles(self, brief: pb.Brief, raster: Raster, tiling: Tiling) -> AsyncIterator[Look]:
        """The detector sees each tile as a scene of its own. A scan that was cut short resumes."""
        prefix = f"{self._name}/{tiling.side}-{tiling.overlap}/"
        done = [re.match(rf"{re.escape(prefix)}(\d+)\.", look) for look in brief.looks]
        first = max((int(match[1]) for match in done if match), default=0)
        windows = tiling.windows(raster.width, raster.height)
        checks.at_most("tile_pixels (tiles)", len(windows), _MOST_TILES)
        for number, window in enumerate(windows[first:], first):
            pixels = await asyncio.to_thread(raster.read, window)
            if pixels.valid is None or pixels.valid.any():
                shown, read = await asyncio.to_thread(
                    tile_brief, brief, pixels, partial(get_range, self._client.transport)
                )
                for look in await self._call(shown, read, f"{prefix}{number}."):
                    place(look.evidence, brief.scene, window)
                    yield look

    async def _call(self, brief: pb.Brief, read: ReadBlob, prefix: str) -> list[Look]:
        async with self._calls:
            began = time.monotonic()
            looks, uploads = await self._sensor.scan(brief, read)
        self._sensor.succeeded(time.monotonic() - began)
        for number, look in enumerate(looks, 1):
            look.player, look.look = self._name, f"{prefix}{number}"
        return [
            Look(look, {digest: uploads[digest] for digest in evidence_blobs(look) if digest in uploads})
            for look in looks
        ]

    async def _send(self, brief: pb.Brief, looks: list[Look]) -> None:
        for evidence, uploads in looks:
            # An earlier try or another replica may have sent it, or the player may have been retracted.
            with suppress(Conflict):
                await add_once(self._client, brief.search_id, evidence, uploads, brief.search_uid)

    async def _brief(self, search_id: str) -> pb.Brief | None:
        with suppress(NotFound):
            response: pb.GetBriefResponse = await self._client.call(pb.GetBriefRequest(search_id=search_id))
            return response.brief
        return None
