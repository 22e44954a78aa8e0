"""Making a job's plan in a server, which opens no path and imports nothing that a request names."""

import asyncio
from collections.abc import Mapping

from narrows.experiments import keys, kinds
from narrows.experiments.experiment import Plan
from narrows.experiments.inputs import Inputs
from narrows.experiments.jobs.storage import Job, JobStore


def plan_from(kind: str, name: str, settings: bytes, files: Mapping[str, bytes]) -> Plan:
    return kinds.plan(kind, keys.parse(name, settings), Inputs(None, files))


async def plan_of(jobs: JobStore, job: Job) -> Plan:
    files = {name: await jobs.blob(digest) for name, digest in job.files.items()}
    settings = await jobs.blob(job.settings)
    return await asyncio.to_thread(plan_from, job.experiment.kind, "settings.json", settings, files)
