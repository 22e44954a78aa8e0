"""Searches in a file, to move them between stores.

An archive is a zip file. `searches/<id>` is a serialized `Log`, and `blobs/<digest>` is a blob.
"""

import zlib
from collections.abc import Iterable
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from google.protobuf.message import DecodeError

from narrows.client import blobs
from narrows.client.search import AsyncSearch
from narrows.client.transport import Transport
from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.destinations import writable
from narrows.runtime.endpoint import File
from narrows.wire import pb
from narrows.wire.blobs import BLOB_BYTES, referenced

_SEARCHES, _BLOBS = "searches/", "blobs/"


async def write(transport: Transport, search_ids: Iterable[str], path: File) -> None:
    """A file that is already there is replaced only once the new one is whole."""
    target = writable("path", path)
    with TemporaryDirectory(dir=target.parent, prefix=".narrows-") as folder:
        partial_file, written = Path(folder, "archive"), set[str]()
        with ZipFile(partial_file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for search_id in dict.fromkeys([search_ids] if isinstance(search_ids, str) else search_ids):
                entries = [
                    entry async for _, entry in AsyncSearch(transport, search_id, ()).watch(follow=False)
                ]
                archive.writestr(_SEARCHES + search_id, pb.Log(entries=entries).SerializeToString())
                for digest in sorted(_digests(entries) - written):
                    data = await blobs.get_blob(transport, digest)
                    await transport.compute(partial(archive.writestr, _BLOBS + digest, data))
                    written.add(digest)
        partial_file.replace(target)


async def read(transport: Transport, path: File) -> dict[str, bool]:
    created = {}
    try:
        with ZipFile(path) as archive:
            for member in archive.infolist():
                checks.at_most(f"archive ({member.filename!r}, bytes)", member.file_size, BLOB_BYTES)
            names = [name for name in archive.namelist() if name.startswith(_SEARCHES) and name != _SEARCHES]
            if not names and archive.namelist():
                raise BadZipFile("it holds no search")
            for name in names:
                log = archive.read(name)
                needed = _digests(pb.Log.FromString(log).entries)
                await blobs.upload_missing(
                    transport, {digest: partial(_blob, archive, digest) for digest in needed}
                )
                search_id, digest = name.removeprefix(_SEARCHES), await blobs.put_blob(transport, log)
                request = pb.ImportSearchRequest(search_id=search_id, log=digest)
                created[search_id] = (await transport.call(request)).created
    except (
        BadZipFile,
        DecodeError,
        KeyError,
        EOFError,
        NotImplementedError,
        RuntimeError,
        zlib.error,
    ) as error:
        raise InvalidInput(
            f"archive: {path} cannot be read ({error}); give one that an export wrote"
        ) from None
    return created


def _digests(entries: Iterable[pb.Entry]) -> set[str]:
    return referenced(event for entry in entries for event in entry.events)


def _blob(archive: ZipFile, digest: str) -> bytes:
    data = archive.read(_BLOBS + digest)
    if sha256(data).hexdigest() != digest:
        raise BadZipFile(f"the blob {digest} is damaged")
    return data
