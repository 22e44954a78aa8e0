"""`narrows search export`, `import` and `delete`."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from narrows.cli.options import FILE, json_option, server_options
from narrows.cli.output import print_json
from narrows.cli.search.values import filter_options
from narrows.client import connect, connect_async
from narrows.engine.errors import InvalidInput
from narrows.formats.destinations import writable
from narrows.formats.spreadsheet import write_csv
from narrows.replica.search_cache import no_such_search
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb


@click.command()
@click.argument("search_ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="FILE.zip for whole searches, which `import` reads; FILE.csv for one row of results for each; "
    "FILE.geojson for results in GeoTIFFs.",
)
@filter_options
@server_options
@json_option
def export(search_ids: Sequence[str], output: Path, server: Endpoint, as_json: bool, **filters: Any) -> None:
    """Write the named searches, or all that pass the filters, to a file."""
    if search_ids and any(filters.values()):
        raise InvalidInput("ID: give ids or filters, not both")
    writable("--output", output)
    if output.suffix.lower() not in (".zip", ".csv", ".geojson"):
        raise InvalidInput(
            "--output: end the name with .zip for whole searches, or .csv or .geojson for results"
        )
    with connect(server) as client:
        summaries = [
            client.get_search(search_id).describe().summary for search_id in dict.fromkeys(search_ids)
        ]
        summaries = summaries or list(client.list_searches(**filters))[::-1]
        if output.suffix.lower() != ".zip":
            asyncio.run(_write_results(server, summaries, output))
        else:
            client.export_searches([summary.search_id for summary in summaries], output)
    if as_json:
        print_json({"exported": [summary.search_id for summary in summaries]})
    else:
        click.echo(f"Wrote {len(summaries)} search{'es' * (len(summaries) != 1)} to {output}.")


async def _write_results(server: Endpoint, summaries: Sequence[pb.SearchSummary], output: Path) -> None:
    from narrows.cli.search import rows

    async with connect_async(server) as client:
        if output.suffix.lower() == ".csv":
            write_csv(output, await rows.table(client, summaries))
        else:
            output.write_text(json.dumps(await rows.feature_collection(client, summaries)) + "\n")


@click.command("import")
@click.argument("archive", type=FILE)
@server_options
@json_option
def import_searches(archive: Path, server: Endpoint, as_json: bool) -> None:
    """Add the searches of an exported archive, with their catalogs and images. It is safe to repeat."""
    with connect(server) as client:
        created = client.import_searches(archive)
    new = [search_id for search_id in created if created[search_id]]
    if as_json:
        print_json({"imported": new, "already_there": [name for name in created if not created[name]]})
    else:
        click.echo(f"Imported {len(new)}; {len(created) - len(new)} were already there.")


@click.command()
@click.argument("search_ids", nargs=-1, required=True, metavar="ID...")
@server_options
def delete(search_ids: Sequence[str], server: Endpoint) -> None:
    """Remove searches for good, with the catalogs and images that only they use."""
    with connect(server) as client:
        missing = [
            search_id for search_id in dict.fromkeys(search_ids) if not client.delete_search(search_id)
        ]
    if missing:
        raise no_such_search(missing[0])
