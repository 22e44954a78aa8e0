"""Searches in a file, to move them between stores.

An archive is a zip file. `searches/<id>` is a serialized `Log`, and `blobs/<digest>` is a blob. That
includes the images that were used in place, so an archive needs nothing else.
"""

import zlib
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from google.protobuf.message import DecodeError

from narrows.client import blobs
from narrows.client.search import AsyncSearch
from narrows.client.transport import Transport
from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.image import format_of
from narrows.formats.destinations import writable
from narrows.runtime.endpoint import File
from narrows.wire import pb
from narrows.wire.blobs import all_referenced

_SEARCHES, _BLOBS = "searches/", "blobs/"
_LOG_BYTES, _BLOB_BYTES = 1280 << 20, 64 << 30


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
                needed = await _digests(entries, partial(blobs.get_blob, transport))
                for digest in sorted(needed - written):
                    await _add_blob(transport, archive, digest)
                    written.add(digest)
        partial_file.replace(target)


async def read(transport: Transport, path: File) -> dict[str, bool]:
    created = {}
    try:
        with ZipFile(path) as archive:
            for member in archive.infolist():
                most = _BLOB_BYTES if member.filename.startswith(_BLOBS) else _LOG_BYTES
                checks.at_most(f"archive ({member.filename!r}, bytes)", member.file_size, most)
            names = [name for name in archive.namelist() if name.startswith(_SEARCHES) and name != _SEARCHES]
            if not names and archive.namelist():
                raise BadZipFile("it holds no search")
            for name in names:
                log = archive.read(name)
                needed = await _digests(
                    pb.Log.FromString(log).entries,
                    lambda digest: transport.compute(lambda: archive.read(_BLOBS + digest)),
                )
                async for digest, _ in blobs.missing(transport, needed):
                    await _upload_blob(transport, archive, digest)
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


async def _digests(entries: Iterable[pb.Entry], read: Callable[[str], Awaitable[bytes]]) -> set[str]:
    return await all_referenced((event for entry in entries for event in entry.events), read)


async def _add_blob(transport: Transport, archive: ZipFile, digest: str) -> None:
    start, _ = await blobs.get_range(transport, digest, 0, 8)
    # A bare ZipInfo is stored as it is. Compressing an image again would take long, and gain little.
    member = ZipInfo(_BLOBS + digest) if format_of(start) in ("PNG", "JPEG", "TIFF") else _BLOBS + digest
    with archive.open(member, "w", force_zip64=True) as file:
        await blobs.copy_blob(transport, digest, file)


async def _upload_blob(transport: Transport, archive: ZipFile, digest: str) -> None:
    open_member = partial(archive.open, _BLOBS + digest)

    def check() -> None:
        with open_member() as file:
            if file_digest(file, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                raise BadZipFile(f"the blob {digest} is damaged")

    await transport.compute(check)
    await blobs.put_file(transport, open_member)
