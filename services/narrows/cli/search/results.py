"""`narrows search identify` and `report`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from narrows.cli.options import json_option, server_options
from narrows.cli.output import explaining_delay, print_json
from narrows.cli.search.create import catalog_from, detector_option, player_option, team
from narrows.client import AsyncClient, blocking, connect
from narrows.engine.errors import InvalidInput
from narrows.formats.destinations import writable
from narrows.runtime.endpoint import Endpoint


@click.command()
@click.argument("search_ids", nargs=-1, required=True, metavar="ID...")
@click.option("--catalog", required=True, metavar="FILE|NAME", help="What the target may be.")
@player_option
@detector_option
@click.option("--confidence", type=float, default=0.95, show_default=True, help="Stop when this sure.")
@click.option("--max-questions", type=int, help="Stop after this many answers.")
@server_options
@json_option
def identify(
    search_ids: Sequence[str],
    catalog: str,
    players: Sequence[str],
    detectors: Sequence[str],
    server: Endpoint,
    as_json: bool,
    **settings: Any,
) -> None:
    """Start a linked catalog search of each located target's crop, and print its id."""
    from narrows.client import imagery

    space, chosen = catalog_from(catalog), team(players, detectors)

    async def start(client: AsyncClient, search_id: str) -> None:
        found = await imagery.finding(client, search_id)
        if found.scenes and not found.estimate.targets:
            raise InvalidInput("the survey has listed no target; wait until it has")
        for target in found.estimate.targets if found.scenes else [None]:
            search = await imagery.identify(
                client, search_id, space, chosen, target=target, located=found, **settings
            )
            if as_json:
                print_json({"id": search.id, "parent": search_id, "created": search.created})
            else:
                click.echo(search.id)

    with explaining_delay(), connect(server) as client:
        for search_id in search_ids:
            try:
                blocking.run(client, partial(start, search_id=search_id))
            except InvalidInput as error:
                raise InvalidInput(f"{search_id}: {error}") from None


@click.command()
@click.argument("search_id", metavar="ID")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to save it. By default ID.html.",
)
@server_options
@json_option
def report(search_id: str, output: Path | None, server: Endpoint, as_json: bool) -> None:
    """Write one printable HTML page: where the target is, what it is, and who said so."""
    from narrows import imagery

    with explaining_delay(), connect(server) as client:
        search = client.get_search(search_id)
        imagery.report(search, output := writable("--output", output or f"{search.id}.html"))
    if as_json:
        print_json({"report": str(output)})
    else:
        click.echo(f"Wrote {output}.")
