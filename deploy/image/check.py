"""Check a deployment from outside, as `helm test` does. It leaves nothing behind."""

import secrets
import ssl
from contextlib import closing
from dataclasses import replace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPSConnection

import click
import numpy as np

from narrows import NarrowsError, Player, Scene, connect, models
from narrows.cli.options import server_options
from narrows.engine.errors import Unauthenticated
from narrows.runtime.endpoint import Endpoint
from narrows.wire.v1.experiments_pb2 import EXPERIMENT_STATE_FINISHED

TARGET = (31.0, 77.0)
RETRY_SECONDS = 120  # The pods may still be starting.


def play_a_search(server: Endpoint, name: str) -> str:
    with connect(server, retry_seconds=RETRY_SECONDS) as client:
        scene = Scene([(0, 100), (0, 100)], tolerance=1)
        player = Player(name, models.Symmetric(0.05), fresh=True)
        search = client.create_search(scene, [player], id=name, absent=0, confidence=0.999, max_questions=200)
        try:
            while question := search.ask(name):
                search.tell(question, question.contains(TARGET))
            outcome, best, answers = search.outcome, search.estimate.best, search.answers
        finally:
            client.delete_search(search.id)
    if outcome != "found" or not np.allclose(best, TARGET, atol=1):
        raise NarrowsError(f"a search for {TARGET} ended {outcome}, at {best}")
    return f"A search found its target with {len(answers)} answers."


def store_an_image(server: Endpoint, name: str) -> str:
    scene = Scene.read(np.random.default_rng().integers(0, 256, (64, 64), np.uint8))
    assert scene.image
    with connect(server, retry_seconds=RETRY_SECONDS) as client:
        client.create_search(scene, [Player(name)], id=name)
        try:
            client.get_blob(scene.image.digest)  # This checks its digest.
        finally:
            client.delete_search(name)
    return "An image was stored and read back."


def call_with_no_token(server: Endpoint) -> str:
    with connect(replace(server, token=None)) as client:
        try:
            client.list_catalogs()
        except Unauthenticated:
            return "A call with no token was refused."
    raise NarrowsError("a call with no token was accepted")


def open_the_console(server: Endpoint, url: str) -> str:
    scheme, _, address = url.partition("://")
    if scheme == "https":
        connection: HTTPConnection = HTTPSConnection(
            address, timeout=60, context=ssl.create_default_context(cafile=server.ca)
        )
    else:
        connection = HTTPConnection(address, timeout=60)
    with closing(connection):
        # The console does not go by its name inside the cluster.
        connection.request("GET", "/api/searches", headers={"host": "localhost", **dict(server.metadata)})
        response = connection.getresponse()
        if response.status != HTTPStatus.OK:
            raise NarrowsError(f"the console replied {response.status}: {response.read().decode()}")
    return "The console listed the searches."


def run_an_experiment(server: Endpoint, name: str) -> str:
    with connect(server, retry_seconds=RETRY_SECONDS) as client:
        job = client.submit_experiment("hgr", {"trials": 100, "rounds": 10}, id=name)
        try:
            for job in client.watch_experiment(name):
                if job.error:
                    click.echo(f"The experiment says: {job.error}")
                if job.attempts > 5:
                    break
        finally:
            client.delete_experiment(name)
    if job.state != EXPERIMENT_STATE_FINISHED:
        raise NarrowsError("an experiment did not finish")
    return "An experiment ran on Ray."


@click.command(help=__doc__)
@server_options
@click.option("--console", metavar="URL", help="Where the console is, if there is one.")
@click.option("--experiments", metavar="HOST:PORT", help="Where the experiments service is, if there is one.")
def main(server: Endpoint, console: str | None, experiments: str | None) -> None:
    name = f"check-{secrets.token_hex(4)}"
    try:
        click.echo(play_a_search(server, name))
        click.echo(store_an_image(server, name))
        click.echo(call_with_no_token(server))
        if console:
            click.echo(open_the_console(server, console))
        if experiments:
            click.echo(run_an_experiment(replace(server, address=experiments), name))
    except (NarrowsError, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
