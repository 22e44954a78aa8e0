"""The experiments service's options, and its assembly."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click

from narrows.runtime.host import Host, Service


@asynccontextmanager
async def run(
    host: Host, ray: str | None = None, workers: int | None = None, experiment_lease_seconds: float = 15.0
) -> AsyncIterator[None]:
    from narrows.experiments.jobs.calls import ExperimentService
    from narrows.experiments.jobs.runner import Runner
    from narrows.experiments.jobs.storage import JobStore
    from narrows.experiments.workers import Workers
    from narrows.wire.v1.experiments_pb2 import DESCRIPTOR

    jobs, pool = JobStore(host.store, experiment_lease_seconds), Workers(workers, ray, beside_server=True)
    host.serve(DESCRIPTOR.services_by_name["ExperimentService"], ExperimentService(jobs, pool, host.draining))
    host.spawn(Runner(jobs, pool).run())
    yield


SERVICE = Service(
    run,
    [
        click.Option(
            ["--ray"],
            metavar="ADDRESS",
            help="The Ray cluster for experiments, as HOST:PORT or ray://HOST:PORT. By default a private one "
            "runs while there is work.",
        ),
        click.Option(
            ["--workers"],
            type=click.IntRange(0),
            help="How many of an experiment's chunks run at once; by default one a core. 0 uses no Ray.",
        ),
        click.Option(
            ["--experiment-lease-seconds"],
            type=click.FloatRange(1, 3600),
            default=15.0,
            help="How long after a replica's death another takes over its experiment.",
        ),
    ],
)
