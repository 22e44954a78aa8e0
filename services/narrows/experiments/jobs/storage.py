"""Jobs in the store. Each is one record, changed only by compare-and-set, so no two replicas both run it.

Unfinished jobs are also listed in a queue. The replica that runs a job is its `driver`, and holds a lease on
it. If the lease expires, by the store's clock, another replica may claim the job.
"""

import secrets
from collections.abc import Callable

from narrows.engine import checks
from narrows.engine.errors import NotFound, Overloaded, Unavailable
from narrows.store.interface import Result, Store, Write
from narrows.wire.v1 import experiments_pb2 as pb

JOBS, QUEUE, _LEASES = "experiments", "experiment-queue", "experiment-leases"
MOST_UNFINISHED = 1_000
UNFINISHED = (pb.EXPERIMENT_STATE_QUEUED, pb.EXPERIMENT_STATE_RUNNING)

Job = pb.StoredExperiment


def topic(job_id: str) -> str:
    return f"experiment/{job_id}"


class JobStore:
    def __init__(self, store: Store, lease_seconds: float) -> None:
        self.store = store
        self.lease_seconds = lease_seconds

    async def get(self, job_id: str) -> Job:
        return Job.FromString(await self._record(job_id))

    async def _record(self, job_id: str) -> bytes:
        (record,) = await self.store.get(JOBS, [checks.identifier("id", job_id)])
        if record is None:
            raise NotFound(f"id: there is no experiment {job_id!r}; use a listed one")
        return record

    async def blob(self, digest: str) -> bytes:
        if (data := await self.store.get_blob(digest)) is None:
            raise NotFound(f"blob: {digest[:80]!r} is not in the store; upload it")
        return data

    async def queue(self) -> list[str]:
        """The unfinished jobs, the oldest first."""
        times = await self.store.records(QUEUE, limit=2 * MOST_UNFINISHED)
        return sorted(times, key=times.__getitem__)

    async def add(self, job: Job) -> Job:
        """Return the job that now has this id, which may be an earlier one."""
        if len(await self.queue()) >= MOST_UNFINISHED:
            raise Overloaded(f"experiments: {MOST_UNFINISHED:,} are unfinished; wait, or cancel some")
        await self._write(job, None)
        return await self.get(job.experiment.id)

    async def change(self, job_id: str, edit: Callable[[Job], bool]) -> Job | None:
        """Store what `edit` makes of the job as it now is; or nothing, if it returns False."""
        while True:
            record = await self._record(job_id)
            if not edit(job := Job.FromString(record)):
                return None
            if await self._write(job, record):
                return job

    async def claim(self) -> Job | None:
        """Take the oldest unfinished job on which no replica holds a lease."""
        waiting = await self.queue()
        leases = await self.store.get(_LEASES, waiting) if waiting else []
        for job_id in (job_id for job_id, lease in zip(waiting, leases, strict=True) if lease is None):
            (record,) = await self.store.get(JOBS, [job_id])
            if record is None or (job := Job.FromString(record)).experiment.state not in UNFINISHED:
                continue
            job.driver, job.experiment.state = secrets.token_hex(8), pb.EXPERIMENT_STATE_RUNNING
            job.experiment.attempts += 1
            if await self._write(job, record, claiming=True):
                return job
        return None

    async def renew(self, job: Job) -> bool:
        """Keep the lease, and say whether the job is still this driver's."""
        (record,) = await self.store.get(JOBS, [job.experiment.id])
        if record is None or Job.FromString(record).driver != job.driver:
            return False
        await self.store.write([self._lease(job)])
        return True

    async def delete(self, job_id: str) -> None:
        checks.identifier("id", job_id)
        writes = [Write(collection, job_id, None) for collection in (JOBS, QUEUE, _LEASES)]
        await self.store.write(writes, wake=[topic(job_id)])

    def _lease(self, job: Job) -> Write:
        holder = job.driver.encode() or None
        return Write(_LEASES, job.experiment.id, holder, ttl_seconds=self.lease_seconds if holder else None)

    async def _write(self, job: Job, expected: bytes | None, *, claiming: bool = False) -> bool:
        job_id, state = job.experiment.id, job.experiment.state
        blobs = filter(None, [job.settings, *job.files.values(), job.progress, *job.trials, job.results])
        place = b"%020d" % job.experiment.submit_time.ToNanoseconds() if state in UNFINISHED else None
        record = Write(JOBS, job_id, job.SerializeToString(deterministic=True), expected, blobs=[*{*blobs}])
        wake = [topic(job_id), *([QUEUE] if state == pb.EXPERIMENT_STATE_QUEUED else [])]
        lease = self._lease(job)
        if claiming:
            lease.expected = None
        result = await self.store.write([record, Write(QUEUE, job_id, place), lease], wake=wake)
        if result is Result.BLOB_MISSING:
            raise Unavailable("store: a blob of the experiment was freed as it was being stored; try again")
        return result is Result.COMMITTED
