"""`narrows search import` and `delete`."""

from collections.abc import Sequence
from pathlib import Path

import click

from narrows.cli.options import FILE, json_option, server_options
from narrows.cli.output import print_json
from narrows.client import connect
from narrows.replica.search_cache import no_such_search
from narrows.runtime.endpoint import Endpoint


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
