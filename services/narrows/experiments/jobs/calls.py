"""The RPCs of ExperimentService."""

import asyncio
import json
from collections.abc import AsyncIterator
from io import BytesIO

import numpy as np

from narrows.engine import checks
from narrows.engine.errors import Conflict, InvalidInput, Unavailable
from narrows.experiments import keys
from narrows.experiments.experiment import Plan
from narrows.experiments.jobs import plans
from narrows.experiments.jobs.storage import JOBS, UNFINISHED, Job, JobStore, topic
from narrows.experiments.results import Results
from narrows.experiments.sweep import Sweep
from narrows.experiments.workers import Workers
from narrows.runtime import extras
from narrows.runtime.caller import Caller, Role
from narrows.wire.blobs import CHUNK_BYTES
from narrows.wire.v1 import experiments_pb2 as pb

_SETTINGS_BYTES = 1 << 20
_MOST_FILES = 100
_MOST_FILE_BYTES = 1 << 30
_MOST_KEPT_TRIALS = 1_000_000
_STOPPED = (pb.EXPERIMENT_STATE_CANCELLED, pb.EXPERIMENT_STATE_FAILED)


class ExperimentService:
    def __init__(self, jobs: JobStore, workers: Workers, draining: asyncio.Event) -> None:
        self._jobs = jobs
        self._workers = workers
        self._draining = draining
        self._heavy = asyncio.Semaphore(2)
        """Reading settings and writing results take memory, so few go on at once."""

    async def SubmitExperiment(
        self, request: pb.SubmitExperimentRequest, caller: Caller
    ) -> pb.SubmitExperimentResponse:
        caller.require(Role.SERVICE)
        store = self._jobs.store
        async with self._heavy:
            plan = await self._plan(request)
            fingerprint = await asyncio.to_thread(getattr, plan, "fingerprint")
            about = pb.Experiment(
                id=checks.identifier("id", request.id or fingerprint),
                kind=request.kind,
                state=pb.EXPERIMENT_STATE_QUEUED,
                chunks=plan.experiment.chunks,
                submitter=caller.name,
            )
            about.submit_time.GetCurrentTime()
            settings = json.dumps(dict(sorted(plan.experiment.settings.items()))).encode()
            files = {name: await store.put_blob(data) for name, data in plan.inputs.files.items()}
            job = Job(experiment=about, settings=await store.put_blob(settings), files=files)
        stored = await self._jobs.add(job)
        if (stored.experiment.kind, stored.settings, stored.files) != (about.kind, job.settings, job.files):
            raise Conflict(f"id: {about.id!r} is an experiment with other settings; choose another id")
        if request.resume:
            stored = await self._jobs.change(about.id, _requeue) or stored
        return pb.SubmitExperimentResponse(experiment=stored.experiment)

    async def _plan(self, request: pb.SubmitExperimentRequest) -> Plan:
        form = request.WhichOneof("settings") or "toml"
        settings = getattr(request, form).encode()
        checks.at_most("settings (bytes)", len(settings), _SETTINGS_BYTES)
        checks.at_most("files", len(request.files) + len(request.blobs), _MOST_FILES)
        sizes = [await self._jobs.store.blob_size(digest or "-") or 0 for digest in request.blobs.values()]
        checks.at_most("blobs (bytes)", sum(sizes), _MOST_FILE_BYTES)
        files = {name: await self._jobs.blob(digest or "-") for name, digest in request.blobs.items()}
        files |= request.files
        plan = await asyncio.to_thread(plans.plan_from, request.kind, f"settings.{form}", settings, files)
        if isinstance(sweep := plan.experiment, Sweep) and sweep.trial_type is not None:
            checks.at_most("by_trial (trials x arms)", sweep.trials * len(sweep.arms), _MOST_KEPT_TRIALS)
        self._workers.check(plan)
        return plan

    async def WatchExperiment(
        self, request: pb.WatchExperimentRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchExperimentResponse]:
        caller.require(Role.SERVICE)
        last = None
        async with self._jobs.store.subscribe(topic(checks.identifier("id", request.id))) as changes:
            while not self._draining.is_set():
                about = (await self._jobs.get(request.id)).experiment
                if about != last:
                    yield pb.WatchExperimentResponse(experiment=(last := about))
                if about.state not in UNFINISHED:
                    return
                await changes.wait(2.0)
        raise Unavailable("the server is shutting down; watch again")

    async def CancelExperiment(
        self, request: pb.CancelExperimentRequest, caller: Caller
    ) -> pb.CancelExperimentResponse:
        caller.require(Role.SERVICE)
        job = await self._jobs.change(request.id, _cancel) or await self._jobs.get(request.id)
        return pb.CancelExperimentResponse(experiment=job.experiment)

    async def ListExperiments(
        self, request: pb.ListExperimentsRequest, caller: Caller
    ) -> pb.ListExperimentsResponse:
        caller.require(Role.SERVICE)
        size = checks.whole("page_size", request.page_size or 100, 1, 1_000)
        after = request.page_token and checks.identifier("page_token", request.page_token)
        records = await self._jobs.store.records(JOBS, after=after, limit=size)
        return pb.ListExperimentsResponse(
            experiments=[Job.FromString(record).experiment for record in records.values()],
            next_page_token=max(records) if len(records) == size else "",
        )

    async def GetExperimentResults(
        self, request: pb.GetExperimentResultsRequest, caller: Caller
    ) -> AsyncIterator[pb.GetExperimentResultsResponse]:
        caller.require(Role.SERVICE)
        form = keys.choice("format", request.format or "json", ("json", "csv", "parquet"))
        job = await self._jobs.get(request.id)
        if job.experiment.state != pb.EXPERIMENT_STATE_FINISHED:
            raise InvalidInput(f"id: {request.id!r} has not finished; watch it until it has")
        if form == "json" and request.table:
            raise InvalidInput("table: JSON holds every table but the trials; ask for one as csv or parquet")
        async with self._heavy:
            data = await self._jobs.blob(job.results)
            if form != "json":
                data = await self._table(job, data, request.table or job.experiment.tables[0], form)
        for start in range(0, len(data), CHUNK_BYTES):
            yield pb.GetExperimentResultsResponse(chunk=data[start : start + CHUNK_BYTES])

    async def _table(self, job: Job, data: bytes, table: str, form: str) -> bytes:
        if form == "parquet":
            extras.require("parquet", "format", "ask for csv")
        results, file = await asyncio.to_thread(Results.from_json, data), BytesIO()
        if keys.choice("table", table, list(job.experiment.tables)) == "trials":
            experiment = (await plans.plan_of(self._jobs, job)).experiment
            parts = [np.frombuffer(await self._jobs.blob(part), experiment.trial_type) for part in job.trials]
            results.trials = lambda: map(experiment.trial_columns, parts)
        await asyncio.to_thread(results.write_table, table, file, f".{form}")
        return file.getvalue()

    async def DeleteExperiment(
        self, request: pb.DeleteExperimentRequest, caller: Caller
    ) -> pb.DeleteExperimentResponse:
        caller.require(Role.SUPERVISOR)
        await self._jobs.delete(request.id)
        return pb.DeleteExperimentResponse()


def _cancel(job: Job) -> bool:
    unfinished = job.experiment.state in UNFINISHED
    job.driver, job.experiment.state = "", pb.EXPERIMENT_STATE_CANCELLED
    return unfinished


def _requeue(job: Job) -> bool:
    stopped = job.experiment.state in _STOPPED
    job.experiment.state, job.experiment.error = pb.EXPERIMENT_STATE_QUEUED, ""
    return stopped
