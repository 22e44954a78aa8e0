"""Running a server's jobs. Each replica runs one at a time."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from prometheus_client import Counter, Gauge

from narrows.engine.errors import NarrowsError, NotFound, Unavailable
from narrows.experiments.jobs.plans import plan_of
from narrows.experiments.jobs.storage import QUEUE, Job, JobStore
from narrows.experiments.progress import Progress, run_chunks
from narrows.experiments.results import Results
from narrows.experiments.workers import Workers
from narrows.wire.v1 import experiments_pb2 as pb

log = logging.getLogger(__name__)
T = TypeVar("T")

ENDED = Counter(
    "narrows_experiments", "Attempts at experiments that this replica ended, by result.", ["result"]
)
UNFINISHED = Gauge(
    "narrows_experiments_unfinished", "Experiments that are queued or running, on any replica."
)

_SAVED_BYTES_A_SECOND = 20_000
"""The store holds superseded totals for a while, so large ones are saved less often."""
_ERROR_CHARACTERS = 2_000


class Runner:
    def __init__(self, jobs: JobStore, workers: Workers) -> None:
        self._jobs = jobs
        self._workers = workers
        # All that touches Ray happens in order on this thread, so live searches in this process never wait.
        self._thread = ThreadPoolExecutor(1, "experiments")

    async def run(self) -> None:
        try:
            while True:
                with suppress(Unavailable):
                    await self._serve()
                await asyncio.sleep(self._jobs.lease_seconds / 3)
        finally:
            await self._call(self._workers.close)
            self._thread.shutdown()

    async def _serve(self) -> None:
        jobs = self._jobs
        async with jobs.store.subscribe(QUEUE) as changes:
            while True:
                UNFINISHED.set(len(await jobs.queue()))
                if job := await jobs.claim():
                    await self._attempt(job)
                elif not await changes.wait(jobs.lease_seconds / 3):
                    await self._call(self._workers.close)

    async def _call(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _attempt(self, job: Job) -> None:
        stop, about = threading.Event(), job.experiment
        heartbeat = asyncio.create_task(self._keep_lease(job, stop))
        about.state, about.error, result = pb.EXPERIMENT_STATE_QUEUED, "", "interrupted"
        try:
            if await self._resume(job, stop):
                about.state, result = pb.EXPERIMENT_STATE_FINISHED, "finished"
        except Unavailable as error:
            about.error, result = str(error)[:_ERROR_CHARACTERS], "unavailable"
            raise
        except Exception as error:
            if not isinstance(error, NarrowsError):
                log.exception("an experiment failed", extra={"experiment": about.id})
            about.error = (str(error) if isinstance(error, NarrowsError) else repr(error))[
                -_ERROR_CHARACTERS:
            ]
            about.state, result = pb.EXPERIMENT_STATE_FAILED, "failed"
        finally:
            heartbeat.cancel()
            await asyncio.wait([heartbeat])
            ENDED.labels(result).inc()
            log.info(f"experiment {result}", extra={"experiment": about.id})
            with suppress(Unavailable):
                await self._save(job, release=True)

    async def _keep_lease(self, job: Job, stop: threading.Event) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._jobs.lease_seconds / 5))
            with suppress(Unavailable):
                UNFINISHED.set(len(await self._jobs.queue()))
                if not await self._jobs.renew(job):
                    return stop.set()

    async def _save(self, job: Job, *, release: bool = False) -> bool:
        """Store this copy, unless the job was cancelled, deleted or taken over."""

        def edit(stored: Job) -> bool:
            if stored.driver != job.driver:
                return False
            stored.CopyFrom(job)
            if release:
                stored.driver = ""
            else:
                stored.experiment.state = pb.EXPERIMENT_STATE_RUNNING
            return True

        try:
            return await self._jobs.change(job.experiment.id, edit) is not None
        except NotFound:
            return False

    async def _resume(self, job: Job, stop: threading.Event) -> bool:
        """Run the job from its stored progress, and return whether it finished."""
        store, plan = self._jobs.store, await plan_of(self._jobs, job)
        experiment, fingerprint = plan.experiment, await self._call(getattr, plan, "fingerprint")
        if job.progress and job.fingerprint == fingerprint:
            progress = await self._call(Progress.load, await self._jobs.blob(job.progress))
        else:  # It is new, or was begun by another release.
            progress, job.fingerprint, job.progress = Progress(experiment.start()), fingerprint, ""
            del job.trials[:]
        seconds = 0.0
        saves = run_chunks(plan, self._workers, progress, stopped=stop.is_set, least_seconds=lambda: seconds)
        try:
            while (trials := await self._call(next, saves, None)) is not None:
                totals = await self._call(progress.dump)
                added = [await store.put_blob(trials)] if trials else []
                job.progress, job.experiment.chunks_done = await store.put_blob(totals), progress.done
                job.trials.extend(added)
                if stop.is_set() or not await self._save(job):
                    return False
                seconds = max(len(totals) / _SAVED_BYTES_A_SECOND, len(job.trials) / 20)
        finally:
            stop.set()
            await self._call(saves.close)
        if progress.done < experiment.chunks:
            return False
        final = await self._call(Results.of, experiment, progress.totals, list)
        job.results = await store.put_blob((await self._call(final.to_json)).encode())
        job.experiment.tables[:] = final.names
        return True
