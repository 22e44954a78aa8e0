"""From a URL to a store."""

from pathlib import Path

from narrows.engine.errors import InvalidInput
from narrows.store.interface import Store


async def open_store(url: str, *, password: str | None = None, allow_volatile: bool = False) -> Store:
    """Open `sqlite:///relative`, `sqlite:////absolute`, `redis://`, `rediss://` (TLS) or `unix://`.

    Redis is not called until it is needed, so that a service can start before it. `allow_volatile` accepts a
    Redis whose settings can lose acknowledged writes. No error repeats the URL, which may hold a password.
    """
    url = url.strip()
    if path := sqlite_path(url):
        from narrows.store.sqlite.store import SqliteStore

        return SqliteStore(path)
    if url.startswith(("redis://", "rediss://", "unix://")):
        from narrows.store.redis.store import RedisStore

        return RedisStore(url, password=password, allow_volatile=allow_volatile)
    raise InvalidInput("store: give sqlite:///PATH, redis://HOST:PORT or, for TLS, rediss://HOST:PORT")


def sqlite_path(url: str) -> Path | None:
    scheme, _, path = url.strip().partition(":///")
    return Path(path).expanduser() if scheme == "sqlite" and path else None
