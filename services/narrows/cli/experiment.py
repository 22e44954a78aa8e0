"""`narrows experiment`: the jobs that `hgr`, `joint` and `simulate` have left on a server."""

from pathlib import Path
from typing import Any

import click

from narrows.cli import hgr, joint, simulate
from narrows.cli.options import json_option, server_options
from narrows.cli.output import notify, print_json, print_table
from narrows.cli.results import time_text
from narrows.cli.running import Output, output_options, progress_bar
from narrows.client import connect
from narrows.experiments import remote
from narrows.runtime.endpoint import Endpoint
from narrows.wire.v1 import experiments_pb2 as pb

_SHOW = {"hgr": hgr.show, "joint": joint.show, "simulate": simulate.show}
_job_argument = click.argument("job_id", metavar="ID")


@click.group("experiment")
def command() -> None:
    """List, watch, cancel and delete a server's experiments.

    `hgr`, `joint` and `simulate` start one when they are given --server.
    """


@command.command("list")
@server_options
@json_option
def list_experiments(server: Endpoint, as_json: bool) -> None:
    """List the experiments, newest first."""
    with connect(server) as client:
        jobs = sorted(client.list_experiments(), key=lambda job: -job.submit_time.ToNanoseconds())
    rows = list(map(_row, jobs))
    if as_json:
        print_json(rows)
        return
    print_table(
        ["ID", "KIND", "STATE", "DONE", "SUBMITTED", "BY", "ERROR"],
        (
            [r["id"], r["kind"], r["state"], _done(r), r["submitted"], r["submitter"], r["error"]]
            for r in rows
        ),
    )


@command.command()
@_job_argument
@output_options
@server_options
def watch(job_id: str, output: Path | None, plot: Path | None, as_json: bool, server: Endpoint) -> None:
    """Wait for an experiment to finish, and give its results."""
    destination = Output(output, plot, as_json)
    with connect(server) as client:
        with progress_bar("experiment", resuming=False) as (on_progress, _):
            results = remote.results_of(job_id, client, on_progress, notify)
        destination.write(results, _SHOW[results.kind])


@command.command()
@_job_argument
@server_options
@json_option
def cancel(job_id: str, server: Endpoint, as_json: bool) -> None:
    """Stop an experiment. The command that started it goes on from there."""
    with connect(server) as client:
        row = _row(client.cancel_experiment(job_id))
    if as_json:
        print_json(row)
    else:
        click.echo(f"It is {row['state']}, and {_done(row)} done.")


@command.command()
@_job_argument
@server_options
def delete(job_id: str, server: Endpoint) -> None:
    """Stop an experiment, and remove it with its results."""
    with connect(server) as client:
        next(client.watch_experiment(job_id))  # Deleting a misspelt id would succeed.
        client.delete_experiment(job_id)


def _row(job: pb.Experiment) -> dict[str, Any]:
    return {
        "id": job.id,
        "kind": job.kind,
        "state": pb.ExperimentState.Name(job.state).removeprefix("EXPERIMENT_STATE_").lower(),
        "chunks_done": job.chunks_done,
        "chunks": job.chunks,
        "submitted": time_text(job.submit_time.seconds),
        "submitter": job.submitter,
        "error": job.error or None,
    }


def _done(row: dict[str, Any]) -> str:
    return f"{100 * row['chunks_done'] // max(1, row['chunks'])}%"
