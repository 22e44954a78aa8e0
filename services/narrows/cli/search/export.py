"""`narrows search export`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from narrows.cli.options import FILE, json_option, server_options
from narrows.cli.output import explaining_delay, notify, print_json
from narrows.cli.search.values import filter_options
from narrows.client import connect, connect_async
from narrows.engine.errors import InvalidInput
from narrows.formats.destinations import writable
from narrows.runtime.endpoint import Endpoint

_NAMING = ("class_name", "class_names", "first_class", "image_ids")


@click.command()
@click.argument("search_ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(path_type=Path),
    help="FILE.csv, FILE.geojson, FILE.json for COCO, or a new FOLDER for YOLO's labels. "
    "FILE.zip holds whole searches, which `import` reads.",
)
@filter_options
@click.option("--class-name", metavar="NAME", help="In COCO and YOLO, the class of an unidentified target.")
@click.option("--class-names", type=FILE, help="Number the classes as this classes.txt or data.yaml does.")
@click.option(
    "--first-class", type=click.IntRange(0, 1), default=1, help="COCO's number for the first class."
)
@click.option("--image-ids", type=FILE, help="Give the images the ids that this COCO data set does.")
@server_options
@json_option
def export(search_ids: Sequence[str], output: Path, server: Endpoint, as_json: bool, **filters: Any) -> None:
    """Write the named searches, or all that pass the filters, to a file."""
    from narrows.formats import exports

    naming = exports.Naming(**{name: filters.pop(name) for name in _NAMING})
    if search_ids and any(filters.values()):
        raise InvalidInput("ID: give ids or filters, not both")
    is_archive = output.suffix.lower() == ".zip"
    place, form = (
        (writable("--output", output), "") if is_archive else exports.destination("--output", output)
    )

    async def write_results() -> None:
        from narrows.client import imagery

        async with connect_async(server) as client:
            results = await imagery.results(client, ids)
            await client.transport.compute(lambda: exports.write(results, place, form, naming))

    with explaining_delay(), connect(server) as client:
        named = [client.get_search(search_id).describe().summary for search_id in dict.fromkeys(search_ids)]
        summaries = named or list(client.list_searches(**filters))[::-1]
        ids = [summary.search_id for summary in summaries]
        if is_archive:
            client.export_searches(ids, place)
        else:
            asyncio.run(write_results())
            if going := [summary.search_id for summary in summaries if not summary.status.outcome]:
                more = f" and {len(going) - 1:,} more are" if len(going) > 1 else " is"
                notify(f"{going[0]}{more} still open, so the results are not final.")
    if as_json:
        print_json({"exported": ids})
    else:
        click.echo(f"Wrote {len(ids)} search{'es' * (len(ids) != 1)} to {output}.")
