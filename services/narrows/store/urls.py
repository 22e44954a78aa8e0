"""From a URL to a store."""

from dataclasses import replace
from pathlib import Path

from narrows.engine.errors import InvalidInput
from narrows.store.files.locations import Files
from narrows.store.files.settings import BlobSettings
from narrows.store.files.volume import Volume
from narrows.store.interface import Store


async def open_store(
    url: str,
    *,
    password: str | None = None,
    allow_volatile: bool = False,
    files: BlobSettings | None = None,
    blob_store: Volume | None = None,
) -> Store:
    """Open `sqlite:///relative`, `sqlite:////absolute`, `redis://`, `rediss://` (TLS) or `unix://`.

    Redis is not called until it is needed, so that a service can start before it. `allow_volatile` accepts a
    Redis whose settings can lose acknowledged writes. No error repeats the URL, which may hold a password.

    The blob store is `blob_store`, or the one that `files` names. With neither, SQLite has a folder beside
    its file, and Redis has none.
    """
    url, files = url.strip(), files or BlobSettings()
    if path := sqlite_path(url):
        from narrows.store.sqlite.store import SqliteStore

        return SqliteStore(
            path, Files(replace(files, blobs=files.blobs or f"{path.resolve()}-blobs"), blob_store)
        )
    if url.startswith(("redis://", "rediss://", "unix://")):
        from narrows.store.redis.store import RedisStore

        return RedisStore(url, Files(files, blob_store), password=password, allow_volatile=allow_volatile)
    raise InvalidInput("store: give sqlite:///PATH, redis://HOST:PORT or, for TLS, rediss://HOST:PORT")


def sqlite_path(url: str) -> Path | None:
    scheme, _, path = url.strip().partition(":///")
    return Path(path).expanduser() if scheme == "sqlite" and path else None
