"""Running an experiment as a server's job."""

from collections.abc import Callable

from narrows.client import Client
from narrows.engine.errors import NarrowsError
from narrows.experiments.experiment import Plan
from narrows.experiments.results import Results
from narrows.wire.v1 import experiments_pb2 as pb


def run(
    plan: Plan, client: Client, on_progress: Callable[[int, int], None], on_notice: Callable[[str], None]
) -> Results:
    """Submit it, or find it if the same one was submitted before, and wait for its results."""
    job = client.submit_experiment(
        plan.experiment.kind, plan.experiment.settings, plan.inputs.files, resume=True
    )
    on_notice(f"Experiment {job.id} goes on if this command is stopped; see `narrows experiment --help`.")
    return results_of(job.id, client, on_progress, on_notice)


def results_of(
    job_id: str, client: Client, on_progress: Callable[[int, int], None], on_notice: Callable[[str], None]
) -> Results:
    """Wait for a job to end."""
    told = ""
    for job in client.watch_experiment(job_id):
        on_progress(job.chunks_done, job.chunks)
        if job.state == pb.EXPERIMENT_STATE_QUEUED and job.error not in ("", told):
            on_notice(f"Waiting: {(told := job.error)}")
    if job.state != pb.EXPERIMENT_STATE_FINISHED:
        raise NarrowsError(f"experiment {job.id}: {job.error or 'it was cancelled'}")
    results = Results.from_json(client.experiment_results(job.id))
    if "trials" in job.tables:
        results.fetch_trials = lambda suffix: client.experiment_results(job.id, suffix.lstrip("."), "trials")
    return results
