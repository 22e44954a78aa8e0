"""Images in a bucket, which the server reads in place for a client that has no keys to it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from narrows.cli.options import FILE
from narrows.client import connect
from narrows.engine.errors import InvalidInput
from narrows.runtime.endpoint import Endpoint

if TYPE_CHECKING:
    from narrows.formats.manifest import Entry

_AT_ONCE = 8


def file_or_url(context: click.Context, option: click.Parameter, text: str | None) -> Path | str | None:
    """An option's callback, which gives an s3:// URL as it is, and anything else as a file that exists."""
    return text if text is None or text.startswith("s3://") else Path(str(FILE(text, option, context)))


def link_images(server: Endpoint, entries: "Sequence[Entry]") -> "list[Entry]":
    """The same entries, with the image of each that has a URL. Those can be read until the command ends."""
    if not any(entry.url for entry in entries):
        return list(entries)
    client = click.get_current_context().with_resource(connect(server))

    def link(entry: "Entry") -> "Entry":
        try:
            return replace(entry, linked=client.link_image(entry.url)) if entry.url else entry
        except InvalidInput as fault:
            raise InvalidInput(f"{entry.place}: {fault}" if entry.place else str(fault)) from None

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(link, entries))
