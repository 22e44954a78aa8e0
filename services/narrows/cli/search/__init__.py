"""`narrows search`: searches in a running deployment."""

import click

from narrows.cli.search import create, read, steer, transfer

command = click.Group(
    "search",
    [
        create.create,
        read.list_searches,
        read.show,
        read.watch,
        steer.ask,
        steer.tell,
        steer.retract,
        steer.confirm,
        steer.reject,
        transfer.export,
        transfer.import_searches,
        transfer.delete,
    ],
    help="Create, list, show, watch, export and delete searches.",
)
