"""Driving jobs, one at a time in each replica."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from prometheus_client import Counter, Gauge

from narrows.engine.errors import NarrowsError, NotFound, Unavailable
from narrows.experiments.jobs.board import QUEUE, Board, Job
from narrows.wire.v1 import experiments_pb2 as pb

if TYPE_CHECKING:
    from narrows.experiments.experiment import Plan
    from narrows.experiments.progress import Progress
    from narrows.experiments.workers import Workers

log = logging.getLogger(__name__)
T = TypeVar("T")

ENDED = Counter(
    "narrows_experiments", "Attempts at experiments that this replica ended, by result.", ["result"]
)
UNFINISHED = Gauge(
    "narrows_experiments_unfinished", "Experiments that are queued or running, on any replica."
)

_SAVE_SECONDS = 1.0
_SAVED_BYTES_A_SECOND = 20_000
"""The store holds superseded totals for a while, so large ones are saved less often."""
_ERROR_CHARACTERS = 2_000


class Runner:
    def __init__(self, board: Board, workers: "Workers") -> None:
        self._board = board
        self._workers = workers
        # All that touches Ray happens in order on this thread, so live searches in this process never wait.
        self._thread = ThreadPoolExecutor(1, "experiments")

    async def run(self) -> None:
        try:
            while True:
                with suppress(Unavailable):
                    await self._serve()
                await asyncio.sleep(self._board.lease_seconds / 3)
        finally:
            await self._call(self._workers.close)
            self._thread.shutdown()

    async def _serve(self) -> None:
        board = self._board
        async with board.store.subscribe(QUEUE) as changes:
            while True:
                UNFINISHED.set(len(await board.queue()))
                if job := await board.claim():
                    await self._attempt(job)
                elif not await changes.wait(board.lease_seconds / 3):
                    await self._call(self._workers.close)

    async def _call(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _attempt(self, job: Job) -> None:
        stop, about = threading.Event(), job.experiment
        heartbeat = asyncio.create_task(self._keep_lease(job, stop))
        about.state, about.error, result = pb.EXPERIMENT_STATE_QUEUED, "", "interrupted"
        try:
            if await self._drive(job, stop):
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
            await asyncio.sleep(min(1.0, self._board.lease_seconds / 5))
            with suppress(Unavailable):
                UNFINISHED.set(len(await self._board.queue()))
                if not await self._board.renew(job):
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
            return await self._board.change(job.experiment.id, edit) is not None
        except NotFound:
            return False

    async def _drive(self, job: Job, stop: threading.Event) -> bool:
        """Go on from the job's stored progress, and return whether it finished."""
        from narrows.experiments.jobs.plans import plan_of
        from narrows.experiments.progress import Progress
        from narrows.experiments.results import Results

        store, plan = self._board.store, await plan_of(self._board, job)
        experiment, fingerprint = plan.experiment, await self._call(getattr, plan, "fingerprint")
        if job.progress and job.fingerprint == fingerprint:
            progress = await self._call(Progress.load, await self._board.blob(job.progress))
        else:  # It is new, or was begun by another release.
            progress, job.fingerprint, job.progress = Progress(experiment.start()), fingerprint, ""
            del job.trials[:]
        results, seconds = self._workers.results(plan, progress.done), _SAVE_SECONDS
        try:
            while progress.done < experiment.chunks:
                trials = await self._call(_advance, plan, progress, results, seconds, stop)
                totals = await self._call(progress.dump)
                added = [await store.put_blob(trials)] if trials else []
                job.progress, job.experiment.chunks_done = await store.put_blob(totals), progress.done
                job.trials.extend(added)
                if stop.is_set() or not await self._save(job):
                    return False
                seconds = max(_SAVE_SECONDS, len(totals) / _SAVED_BYTES_A_SECOND, len(job.trials) / 20)
        finally:
            stop.set()
            await self._call(results.close)
        final = await self._call(Results.of, experiment, progress.totals, list)
        job.results = await store.put_blob((await self._call(final.to_json)).encode())
        job.experiment.tables[:] = final.names
        return True


def _advance(
    plan: "Plan",
    progress: "Progress",
    results: Generator[Any, None, None],
    seconds: float,
    stop: threading.Event,
) -> bytes:
    """Add chunks for this long, and at least one, and return their trials."""
    until, before, trials = time.monotonic() + seconds, progress.done, []
    for result in results:
        if result is not None:
            trials.append(progress.add(plan.experiment, result))
        if stop.is_set() or (progress.done > before and time.monotonic() > until):
            break
    return b"".join(trials)
