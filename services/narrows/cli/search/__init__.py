"""`narrows search`: searches in a running deployment."""

import click

from narrows.cli.search import create, export, looks, read, results, steer, surveys, transfer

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
        steer.accept,
        steer.reject,
        steer.priority,
        looks.evidence,
        surveys.add_images,
        surveys.find_all,
        results.identify,
        results.report,
        export.export,
        transfer.import_searches,
        transfer.delete,
    ],
    help="Start, follow, correct and export searches and surveys.",
)
