"""`narrows catalog`: how a table is read, and the catalogs that a server keeps."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import json_option, optional_server_options, server_options
from narrows.cli.output import print_json, print_table, printable
from narrows.cli.tables import read_tables, table_options
from narrows.engine.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from narrows.client.blocking import Client
    from narrows.formats.tables import Reading
    from narrows.runtime.endpoint import Endpoint
    from narrows.wire import pb

_SHOWN = 20
version_option = click.option("--version", type=click.IntRange(1), help="By default the latest.")


@click.group("catalog")
def command() -> None:
    """Show how a table is read, and keep catalogs on a server.

    Several FILES, or a folder, are pooled as the work of several raters. With none, the built-in catalog of
    vehicles is used.
    """


@command.command()
@click.argument("files", nargs=-1)
@table_options
@version_option
@optional_server_options
@json_option
def show(
    files: Sequence[str], table: dict[str, Any], version: int | None, server: "Endpoint | None", as_json: bool
) -> None:
    """Say how each column is read, and which objects no question tells apart.

    With --server, a name that is no file is one of the server's catalogs.
    """
    from narrows.formats.tables import Reading, kind_of

    if server and len(files) == 1 and not Path(files[0]).exists():
        with _connect(server) as client:
            catalog = client.get_catalog(files[0], version or 0)
        reading = Reading(catalog, tuple(map(kind_of, catalog.columns)))
    elif version:
        raise InvalidInput("--version: only a server's catalog has one; give its name and --server")
    else:
        reading = read_tables(files, table)
    (print_json if as_json else _print_reading)(_describe(reading))


def _describe(reading: "Reading") -> dict[str, Any]:
    from narrows.engine.catalog.space import BLANK

    catalog = reading.catalog
    columns = [
        {
            "question": column.text,
            "kind": str(kind),
            "blank": int((cells == BLANK).sum()),
            "options": column.options,
            "cost_seconds": column.cost_seconds,
            "players": column.players,
        }
        for column, kind, cells in zip(catalog.columns, reading.kinds, catalog.cells.T, strict=True)
    ]
    return {
        "objects": len(catalog.objects),
        "questions": len(columns),
        "equal_priors": bool(catalog.prior.min() == catalog.prior.max()),
        "columns": columns,
        "indistinguishable": reading.groups,
        "notes": reading.notes,
        "warnings": reading.warnings,
    }


def _print_reading(found: dict[str, Any]) -> None:
    priors = "" if found["equal_priors"] else ", with priors"
    click.echo(f"{found['objects']:,} objects{priors}, and {found['questions']:,} questions\n")
    extras = [name for name in ("cost_seconds", "players") if any(c[name] for c in found["columns"])]
    fields = ["question", "kind", "blank", *extras, "options"]
    rows = ([column[field] for field in fields] for column in found["columns"])
    print_table(
        fields, ([_listed(cell) if isinstance(cell, tuple) else cell for cell in row] for row in rows)
    )
    groups = found["indistinguishable"]
    click.echo("\nNo question tells apart:" if groups else "\nEvery object can be told from the others.")
    for group in groups[: 5 * _SHOWN]:
        click.echo(f"  {printable(_listed(group))}")
    if len(groups) > 5 * _SHOWN:
        click.echo(f"  and {len(groups) - 5 * _SHOWN:,} more groups, which --json lists")
    for note in found["notes"]:
        click.echo(f"Note: {printable(note)}")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if names[_SHOWN:] else "")


@command.command()
@click.argument("files", nargs=-1, required=True)
@table_options
@json_option
def fit(files: Sequence[str], table: dict[str, Any], as_json: bool) -> None:
    """Fit a response table, for `models.Matrix`, to several raters' files or to repeated rows."""
    from narrows.formats.tables import fit_responses

    model = fit_responses(list(files), **table)
    if as_json:
        print_json({"table": model.table, "options": model.options})
    else:
        rows = zip(model.options, model.table, strict=True)
        print_table(
            ["answer \\ cell", *model.options], ([said, *(f"{p:.3f}" for p in row)] for said, row in rows)
        )


@command.command()
@click.argument("name")
@click.argument("files", nargs=-1)
@click.option("--frozen", is_flag=True, help="Do not learn from confirmed searches.")
@table_options
@server_options
@json_option
def create(
    name: str, files: Sequence[str], frozen: bool, table: dict[str, Any], server: "Endpoint", as_json: bool
) -> None:
    """Upload a table. Another table under the same NAME is a new version, which starts to learn afresh."""
    if not files and Path(name).is_file():
        raise InvalidInput(f"NAME: {name!r} is a file; put a name for the catalog before it")
    catalog = read_tables(files, table).catalog
    with _connect(server) as client:
        _print_summary(client.put_catalog(name, catalog, frozen=frozen), as_json)


@command.command()
@click.argument("name")
@click.option("--search", "search_id", required=True, metavar="ID", help="The search that did not find it.")
@server_options
@json_option
def add(name: str, search_id: str, server: "Endpoint", as_json: bool) -> None:
    """Add the missing object NAME to a search's catalog, with that search's answers."""
    with _connect(server) as client:
        _print_summary(client.get_search(search_id).add_object(name), as_json)


@command.command("list")
@server_options
@json_option
def list_(server: "Endpoint", as_json: bool) -> None:
    """List a server's catalogs."""
    with _connect(server) as client:
        summaries = [_plain(summary) for summary in client.list_catalogs()]
    (print_json if as_json else _print_summaries)(summaries)


@command.command()
@click.argument("name", required=False)
@click.option("--output", "-o", default="-", metavar="FILE", help="By default standard output.")
@version_option
@server_options
def export(name: str | None, output: str, version: int | None, server: "Endpoint") -> None:
    """Write a server's catalog, with what it has learnt, as CSV. With no NAME, write the built-in one."""
    from narrows.formats.destinations import writable
    from narrows.formats.spreadsheet import csv_bytes
    from narrows.formats.tables import catalog_rows

    if output != "-":
        writable("--output", output)
    if name is None:
        catalog = read_tables([], {}).catalog
    else:
        with _connect(server) as client:
            catalog = client.get_catalog(name, version or 0)
    with click.open_file(output, "wb", atomic=True) as file:
        file.write(csv_bytes(catalog_rows(catalog)))


@command.command()
@click.argument("name")
@server_options
def delete(name: str, server: "Endpoint") -> None:
    """Delete a catalog, with its versions and what it has learnt. Searches keep the table that they use."""
    with _connect(server) as client:
        if not client.delete_catalog(name):
            raise NotFound(f"catalog: {name!r} is not known; `narrows catalog list` shows those that are")


def _connect(server: "Endpoint") -> "Client":
    from narrows.client.blocking import connect

    return connect(server)


def _plain(summary: "pb.CatalogSummary") -> dict[str, Any]:
    counts = {field: getattr(summary, field) for field in ("objects", "questions", "lessons", "frozen")}
    return {"name": summary.reference.name, "version": summary.reference.version, **counts}


def _print_summary(summary: "pb.CatalogSummary", as_json: bool) -> None:
    if as_json:
        print_json(_plain(summary))
    else:
        _print_summaries([_plain(summary)])


def _print_summaries(summaries: Iterable[dict[str, Any]]) -> None:
    headers = ["name", "version", "objects", "questions", "lessons", "frozen"]
    print_table(headers, (list(summary.values()) for summary in summaries))
