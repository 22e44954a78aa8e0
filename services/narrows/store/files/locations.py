"""Finds, reads and checks the file that holds a blob."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from narrows.engine.errors import InvalidInput, NotFound, Unavailable
from narrows.engine.image import format_of
from narrows.store.files.folder import Folder
from narrows.store.files.settings import S3, BlobSettings
from narrows.store.files.volume import Status, Volume

_READ_BYTES = 4 << 20


@dataclass(frozen=True)
class Location:
    """Where a blob's file is. It has a `key` if narrows wrote it, and an `address` if it is a user's own.

    Attributes:
        key: In the blob store. It is random, so no two uploads, or deployments, ever share a file.
        address: A path or an s3:// URL, under a root.
        version: Of the user's file, when it was last found to have the blob's digest.
    """

    key: str = ""
    address: str = ""
    version: str = ""

    def encode(self) -> str:
        return json.dumps({name: value for name, value in asdict(self).items() if value})

    @classmethod
    def decode(cls, text: str) -> Self:
        return cls(**json.loads(text))


class Files:
    """`own` is the blob store, if there is one. Only it is ever written to: the `roots` are only read."""

    def __init__(self, settings: BlobSettings, own: Volume | None = None) -> None:
        self.own = own or (_volume("--blobs", settings.blobs, settings) if settings.blobs else None)
        self.roots = [_volume("--image-root", root, settings) for root in settings.image_root]

    def blob_store(self) -> Volume:
        if self.own is None:
            raise Unavailable("blob store: this process has none; give it the same --blobs as the others")
        return self.own

    def _find(self, location: Location) -> tuple[Volume, str]:
        if location.key:
            return self.blob_store(), location.key
        for root in self.roots:
            key = location.address.removeprefix(root.address)
            parts = key.replace(os.sep, "/").split("/")
            if key != location.address and key.isprintable() and not {"", ".", ".."} & set(parts):
                return root, key
        raise NotFound(
            f"image: {location.address} is not under a root that the server may read; upload the file, or "
            "ask the operator to name its folder with --image-root"
        )

    async def read(self, location: Location, size: int, start: int, stop: int) -> AsyncIterator[bytes]:
        """Part of a file that must have this size and, if it is a user's own, its location's version."""
        volume, key = self._find(location)
        for offset in range(start, stop, _READ_BYTES):
            try:
                found = await volume.read(key, offset, min(offset + _READ_BYTES, stop))
            except Unavailable:
                _check(volume, location, size, await volume.status(key))  # S3 refuses a range past the end.
                raise
            _check(volume, location, size, found and found[1])
            assert found
            yield found[0]

    async def is_intact(self, location: Location, size: int) -> bool:
        try:
            volume, key = self._find(location)
        except NotFound:
            return False
        status = await volume.status(key)
        return status is not None and _matches(location, size, status)

    async def examine(self, address: str) -> tuple[str, int, Location]:
        """Read a user's image through, and return its digest, its size and its location."""
        volume, key = self._find(Location(address=address))
        if (status := await volume.status(key)) is None:
            raise NotFound(f"image: the server has no file {address}; check its path")
        location, content = Location(address=address, version=status.version), sha256()
        start = b"".join([part async for part in self.read(location, status.size, 0, min(8, status.size))])
        if not format_of(start):
            raise InvalidInput(f"image: {address} is not a PNG, JPEG, TIFF or .npy file; give one that is")
        async for part in self.read(location, status.size, 0, status.size):
            await asyncio.to_thread(content.update, part)
        return content.hexdigest(), status.size, location


def _matches(location: Location, size: int, status: Status) -> bool:
    return status.size == size and location.version in ("", status.version)


def _check(volume: Volume, location: Location, size: int, status: Status | None) -> None:
    if status and _matches(location, size, status):
        return
    if location.key:
        raise volume.unavailable(f"its file {location.key} is {'damaged' if status else 'missing'}")
    remedy = "put the original back, or add it again from where it is now. No answer is lost"
    if status is None:
        raise NotFound(f"image: {location.address} is missing; {remedy}")
    raise NotFound(f"image: {location.address} has changed since it was added; {remedy}")


def _volume(option: str, address: str, settings: BlobSettings) -> Volume:
    address = address.strip()
    if address.startswith(S3):
        from narrows.store.files.bucket import Bucket

        return Bucket(address, settings)
    if "://" in address or not address:
        raise InvalidInput(f"{option}: give a folder, or s3://BUCKET/PREFIX with --s3-endpoint")
    return Folder(Path(address))
