"""Starts a search for each of many images. All are checked before any is started."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from narrows.cli.output import notify
from narrows.client import AsyncClient, connect_async
from narrows.client.imagery import add_once
from narrows.engine.errors import Conflict, InvalidInput
from narrows.engine.image import Image
from narrows.engine.player import Player
from narrows.engine.scene.space import Scene
from narrows.engine.settings import Settings
from narrows.formats.images import read_image
from narrows.formats.looks import LookReader, Share, remarks
from narrows.formats.manifest import Entry
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.blobs import Uploads
from narrows.wire.evidence import encode_evidence

_HELD_BYTES = 200_000_000
"""Of files being worked on at once, unless one alone is larger."""
_FAULTS_SHOWN = 10


class Job(NamedTuple):
    """An entry that is known to be sound. Its image stays on the disk, so that thousands fit in memory."""

    entry: Entry
    image: Image
    share: Share | None


class Batch:
    """`settings` are the arguments of `create_search` that every search shares."""

    def __init__(self, players: Sequence[Player], reader: LookReader, **settings: Any) -> None:
        self._players, self._reader, self._settings = players, reader, settings
        self._picture = lru_cache(8)(read_image)

    def check(self, entries: Sequence[Entry]) -> list[Job]:
        shares = self._reader.share_out(entries)
        with ThreadPoolExecutor(_at_once(entries, 4)) as threads:
            results = list(threads.map(self._check, entries, shares))
        faults = [result for result in results if isinstance(result, InvalidInput)]
        jobs = [result for result in results if isinstance(result, Job)]
        places: dict[str, str] = {}
        for entry, *_ in jobs:
            if entry.id and places.setdefault(entry.id, entry.place) != entry.place:
                remedy = "remove one, or give each its own id"
                faults.append(InvalidInput(f"{entry.place}: it repeats {places[entry.id]}; {remedy}"))
        _refuse(faults, "no search was started")
        for remark in remarks(entries, shares):
            notify(remark)
        return jobs

    def _check(self, entry: Entry, share: Share | InvalidInput | None) -> Job | InvalidInput:
        try:
            with _at(entry):
                if isinstance(share, InvalidInput):
                    raise share
                scene = entry.scene(None if entry.url else replace(read_image(entry.image), data=None))
                options: Any = self._own(entry) | {"policy": None}
                Settings.resolve(scene, self._players, **options)
                list(self._reader.evidence(entry, share, scene))
        except InvalidInput as fault:
            return fault.with_traceback(None)
        assert scene.image
        if entry.place and not entry.id:
            entry = replace(entry, id=entry.default_id(scene.image, self._own(entry)["picture"]))
        return Job(entry, scene.image, share)

    def _own(self, entry: Entry) -> dict[str, Any]:
        picture = self._picture(entry.picture) if entry.picture else None
        own = {"description": entry.description, "labels": entry.labels, "priority": entry.priority}
        return self._settings | own | {"picture": picture}

    async def create(self, server: Endpoint, jobs: Sequence[Job]) -> list[tuple[str, bool]]:
        """Each search's id, and whether it is new. A conflict does not stop the other rows."""
        results: dict[int, tuple[str, bool]] = {}
        conflicts: list[InvalidInput] = []
        waiting = enumerate(jobs)

        async def work(client: AsyncClient) -> None:
            for number, job in waiting:
                try:
                    with _at(job.entry):
                        results[number] = await self._create(client, job)
                except Conflict as conflict:
                    conflicts.append(conflict)

        async with connect_async(server) as client:
            await asyncio.gather(*(work(client) for _ in range(_at_once([job.entry for job in jobs], 16))))
        _refuse(conflicts, f"of the other rows, {sum(new for _, new in results.values())} were new")
        return [results[number] for number in range(len(jobs))]

    async def _create(self, client: AsyncClient, job: Job) -> tuple[str, bool]:
        uploads: Uploads = {}

        def read() -> tuple[Scene, list[pb.Evidence]]:
            scene = job.entry.scene(job.image)
            looks = self._reader.evidence(job.entry, job.share, scene)
            return scene, [encode_evidence(look, uploads) for look in looks]

        scene, looks = await asyncio.to_thread(read)
        search = await client.create_search(scene, self._players, id=job.entry.id, **self._own(job.entry))
        for look in looks:  # Even in one that was there: an earlier run may have been cut short.
            await add_once(client, search.id, look, uploads)
        return search.id, search.created


@contextmanager
def _at(entry: Entry) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        fault = type(error)(f"{entry.place}: {error}" if entry.place else str(error))
    else:
        return
    raise fault  # Outside the handler, so that it does not keep the pixels alive through its context.


def _at_once(entries: Sequence[Entry], most: int) -> int:
    paths = (path for entry in entries for path in (entry.image, entry.scores, entry.prior) if path)
    largest = max((path.stat().st_size for path in paths if path.is_file()), default=0)
    return max(1, min(most, _HELD_BYTES // (largest + 1)))


def _refuse(faults: Sequence[InvalidInput], consequence: str) -> None:
    if len(faults) == 1:
        raise faults[0]
    if faults:
        shown = "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN])
        raise InvalidInput(f"{len(faults)} rows are refused, and {consequence}:{shown}")
