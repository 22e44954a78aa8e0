"""`narrows search create`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from narrows.cli.options import json_option, server_options
from narrows.cli.output import print_json
from narrows.cli.search import values
from narrows.client import connect
from narrows.engine.errors import InvalidInput
from narrows.runtime.endpoint import Endpoint
from narrows.spaces import Catalog, Scene


@click.command()
@click.option("--catalog", metavar="FILE|NAME", help="Search a table's objects, or a stored catalog's.")
@click.option("--bounds", metavar="LOW:HIGH,...", help="Search a scene with these edges on each axis.")
@click.option(
    "--tolerance", metavar="LENGTH[,...]", help="How near is found. By default a thousandth of each side."
)
@click.option(
    "--player",
    "players",
    multiple=True,
    required=True,
    metavar="NAME[:MODEL][,KEY=VALUE...]",
    help="Who answers, such as ana or radar:symmetric,error=0.2,cost_seconds=0.1. Repeat it for more.",
)
@click.option("--id", help="The search's id. With one, the same command again creates nothing new.")
@click.option("--policy", help="What chooses the questions.")
@click.option("--confidence", type=float, default=0.95, show_default=True, help="Stop when this sure.")
@click.option("--absent", type=float, help="The prior probability that the target is not there.")
@click.option("--max-questions", type=int, help="Stop after this many answers.")
@click.option("--seed", type=int, help="For policies that draw random numbers.")
@click.option("--description", default="", help="What is sought, as players are shown it.")
@values.label_option
@click.option("--priority", type=int, default=0, help="Players get a higher priority's questions first.")
@server_options
@json_option
def create(
    catalog: str | None,
    bounds: str | None,
    tolerance: str | None,
    players: Sequence[str],
    server: Endpoint,
    as_json: bool,
    **settings: Any,
) -> None:
    """Start a search, and print its id."""
    space, team = _space(catalog, bounds, tolerance), [values.player(text) for text in players]
    with connect(server) as client:
        search = client.create_search(space, team, **settings)
    if as_json:
        print_json({"id": search.id, "created": search.created})
    else:
        click.echo(search.id)


def _space(catalog: str | None, bounds: str | None, tolerance: str | None) -> Catalog | Scene | str:
    if bounds is not None and catalog is None:
        edges = [values.numbers(axis, "--bounds", ":") for axis in bounds.split(",")]
        return Scene(edges, None if tolerance is None else values.numbers(tolerance, "--tolerance"))
    if catalog is None or bounds is not None or tolerance is not None:
        raise InvalidInput("--catalog or --bounds: give one of them, and --tolerance only with --bounds")
    return Catalog.read(catalog) if Path(catalog).exists() or Path(catalog).name != catalog else catalog
