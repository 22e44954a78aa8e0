"""The blob server's options, and its assembly."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import click

from narrows.engine.errors import InvalidInput
from narrows.runtime.host import Host, Service


@asynccontextmanager
async def run(host: Host, share_folder: Path | None = None) -> AsyncIterator[None]:
    if share_folder:
        from narrows.blob_server.folder import FolderService
        from narrows.wire.v1.folder_service_pb2 import DESCRIPTOR

        host.serve(DESCRIPTOR.services_by_name["FolderService"], FolderService(share_folder))
    elif len(host.services) == 1:
        raise InvalidInput("--share-folder: `narrows serve blobs` needs a folder to share; give one")
    yield


SERVICE = Service(
    run,
    [
        click.Option(
            ["--share-folder"],
            type=click.Path(file_okay=False, path_type=Path),
            help="Serve this folder as the blob store of processes that name this one with --blob-server.",
        )
    ],
)
