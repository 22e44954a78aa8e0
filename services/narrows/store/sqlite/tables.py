"""The schema, and each of the store's operations as plain SQL inside a transaction that the caller holds."""

import sqlite3
import time
from collections.abc import Sequence

from narrows.store.blobs import UNWANTED, Upload
from narrows.store.interface import Anything, Append, Head, Listed, Result, Tail, Write

SCHEMA = (
    # An entry's digest is the log's running hash, and is set where an append ended.
    "CREATE TABLE entries (log TEXT, revision INTEGER, digest BLOB, data BLOB, PRIMARY KEY (log, revision))"
    " WITHOUT ROWID",
    "CREATE TABLE places (log TEXT, name TEXT, position TEXT, PRIMARY KEY (log, name)) WITHOUT ROWID",
    "CREATE INDEX places_in_order ON places (name, position, log)",
    "CREATE TABLE records (collection TEXT, key TEXT, value BLOB, expires REAL,"
    " PRIMARY KEY (collection, key)) WITHOUT ROWID",
    "CREATE INDEX records_by_expiry ON records (expires) WHERE expires IS NOT NULL",
    # A blob has a size once it is complete, and is held from its upload until something keeps it.
    "CREATE TABLE blobs (blob TEXT PRIMARY KEY, size INTEGER, held_until REAL) WITHOUT ROWID",
    "CREATE INDEX blobs_by_hold ON blobs (held_until) WHERE held_until IS NOT NULL",
    "CREATE TABLE chunks (blob TEXT, number INTEGER, data BLOB, PRIMARY KEY (blob, number))",
    "CREATE TABLE kept (keeper TEXT, blob TEXT, PRIMARY KEY (keeper, blob)) WITHOUT ROWID",
    "CREATE INDEX kept_by_blob ON kept (blob)",
)
ADDITIONS = ("CREATE TABLE IF NOT EXISTS locations (blob TEXT PRIMARY KEY, location TEXT) WITHOUT ROWID",)
"""What a file from an earlier release lacks. It is added when the file is opened."""
_LIVE = "(expires IS NULL OR expires > ?)"


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute
        self._each = connection.executemany

    def append(self, append: Append) -> Result:
        log, current = append.log, self._head(append.log)
        if current != append.expected:
            return Result.COMMITTED if current == append.head else Result.STALE
        if (result := self._check(append.writes)) is not Result.COMMITTED:
            return result
        if not self._all_exist(append.blobs):
            return Result.BLOB_MISSING
        for revision, entry in enumerate(append.entries, current.revision + 1):
            digest = append.head.digest if revision == append.head.revision else None
            self._sql("INSERT INTO entries VALUES (?, ?, ?, ?)", (log, revision, digest, entry))
        for name, position in append.indexes.items():
            if position is None:
                self._sql("DELETE FROM places WHERE log = ? AND name = ?", (log, name))
            else:
                self._sql(
                    "INSERT INTO places VALUES (?, ?, ?) ON CONFLICT (log, name)"
                    " DO UPDATE SET position = excluded.position WHERE position != excluded.position",
                    (log, name, position),
                )
        self._keep(f"L{log}", append.blobs)
        self._free(self._set(append.writes))
        return Result.COMMITTED

    def read(self, log: str, revision: int) -> Tail:
        rows = self._sql(
            "SELECT data FROM entries WHERE log = ? AND revision > ? ORDER BY revision", (log, revision)
        )
        return Tail(self._head(log), [data for (data,) in rows])

    def delete(self, log: str, expected: Head | None, writes: Sequence[Write]) -> bool:
        if expected is not None and self._head(log) != expected:
            return False
        self._sql("DELETE FROM places WHERE log = ?", (log,))
        self._free(self._release(f"L{log}") + self._set(writes))
        return self._sql("DELETE FROM entries WHERE log = ?", (log,)).rowcount > 0

    def page(self, index: str, after: Listed | None, limit: int, reverse: bool) -> list[Listed]:
        beyond, order = ("<", "DESC") if reverse else (">", "ASC")
        cursor = f"AND (position, log) {beyond} (?, ?)" if after else ""
        rows = self._sql(
            f"SELECT position, log FROM places WHERE name = ? {cursor}"
            f" ORDER BY position {order}, log {order} LIMIT ?",
            (index, *(after or ()), limit),
        )
        return [Listed(*row) for row in rows]

    def count(self, index: str) -> int:
        return int(self._sql("SELECT count(*) FROM places WHERE name = ?", (index,)).fetchone()[0])

    def write(self, writes: Sequence[Write]) -> Result:
        if (result := self._check(writes)) is Result.COMMITTED:
            self._free(self._set(writes))
        return result

    def get(self, collection: str, key: str) -> bytes | None:
        row = self._sql(
            f"SELECT value FROM records WHERE collection = ? AND key = ? AND {_LIVE}",
            (collection, key, time.time()),
        ).fetchone()
        return row[0] if row else None

    def records(self, collection: str, after: str, limit: int) -> dict[str, bytes]:
        rows = self._sql(
            f"SELECT key, value FROM records WHERE collection = ? AND key > ? AND {_LIVE}"
            " ORDER BY key LIMIT ?",
            (collection, after, time.time(), limit),
        )
        return dict(rows)

    def hold(self, blob: str, hold_seconds: float) -> None:
        self._sql(
            "INSERT INTO blobs VALUES (?, NULL, ?)"
            " ON CONFLICT (blob) DO UPDATE SET held_until = excluded.held_until",
            (blob, time.time() + hold_seconds),
        )

    def put_chunk(self, blob: str, number: int, data: bytes, size: int | None, hold_seconds: float) -> Upload:
        self.hold(blob, hold_seconds)
        if self.blob_size(blob) is not None and self.location(blob) is None:
            return Upload.COMPLETE
        previous = self._sql("SELECT 1 FROM chunks WHERE blob = ? AND number = ?", (blob, number - 1))
        if not previous.fetchall() and number > 0:
            return Upload.START_AGAIN
        self._sql("INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)", (blob, number, data))
        if size is None:
            return Upload.CONTINUE
        self._sql("UPDATE blobs SET size = ? WHERE blob = ?", (size, blob))
        self._drop_location(blob)
        return Upload.COMPLETE

    def place(self, blob: str, size: int, location: str, hold_seconds: float) -> None:
        self.hold(blob, hold_seconds)
        self._drop_location(blob)
        self._set([Write(UNWANTED, location, None)])
        self._sql("INSERT INTO locations VALUES (?, ?)", (blob, location))
        self._sql("UPDATE blobs SET size = ? WHERE blob = ?", (size, blob))

    def location(self, blob: str) -> str | None:
        row = self._sql("SELECT location FROM locations WHERE blob = ?", (blob,)).fetchone()
        return row[0] if row else None

    def _drop_location(self, blob: str) -> None:
        if location := self.location(blob):
            self._sql("DELETE FROM locations WHERE blob = ?", (blob,))
            self._set([Write(UNWANTED, location, b"0")])

    def get_chunk(self, blob: str, number: int) -> bytes | None:
        row = self._sql("SELECT data FROM chunks WHERE blob = ? AND number = ?", (blob, number)).fetchone()
        return row[0] if row else None

    def blob_size(self, blob: str) -> int | None:
        row = self._sql("SELECT size FROM blobs WHERE blob = ?", (blob,)).fetchone()
        return row[0] if row else None

    def used_and_free_bytes(self) -> tuple[int, int]:
        """The file does not shrink, but its free pages are used again."""
        size, pages, free = (
            self._sql(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_size", "page_count", "freelist_count")
        )
        return size * (pages - free), size * free

    def sweep(self) -> None:
        now = time.time()
        expired = self._sql("SELECT collection, key FROM records WHERE expires <= ? LIMIT 1000", (now,))
        self.write([Write(collection, key, None) for collection, key in expired])
        blobs = self._sql("SELECT blob FROM blobs WHERE held_until <= ? LIMIT 100", (now,)).fetchall()
        self._each("UPDATE blobs SET held_until = NULL WHERE blob = ?", blobs)
        self._free([blob for (blob,) in blobs])

    def _head(self, log: str) -> Head:
        row = self._sql(
            "SELECT revision, digest FROM entries WHERE log = ? ORDER BY revision DESC LIMIT 1", (log,)
        ).fetchone()
        return Head(*row or ())

    def _check(self, writes: Sequence[Write]) -> Result:
        for write in writes:
            conditional = write.expected is not Anything.ANYTHING
            if conditional and self.get(write.collection, write.key) not in (write.expected, write.value):
                return Result.STALE
            if not self._all_exist(write.blobs):
                return Result.BLOB_MISSING
        return Result.COMMITTED

    def _set(self, writes: Sequence[Write]) -> list[str]:
        """Return the blobs that were let go. A later write may keep them, so they are not freed here."""
        released = []
        for write in writes:
            record = write.collection, write.key
            keeper = f"R{len(write.collection)}:{write.collection}{write.key}"
            released += self._release(keeper)
            if write.value is None:
                self._sql("DELETE FROM records WHERE collection = ? AND key = ?", record)
            else:
                expires = None if write.ttl_seconds is None else time.time() + write.ttl_seconds
                self._sql(
                    "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", (*record, write.value, expires)
                )
                self._keep(keeper, write.blobs)
        return released

    def _all_exist(self, blobs: Sequence[str]) -> bool:
        return all(self.blob_size(blob) is not None for blob in blobs)

    def _keep(self, keeper: str, blobs: Sequence[str]) -> None:
        for blob in blobs:
            self._sql("INSERT OR IGNORE INTO kept VALUES (?, ?)", (keeper, blob))
            self._sql("UPDATE blobs SET held_until = NULL WHERE blob = ?", (blob,))

    def _release(self, keeper: str) -> list[str]:
        blobs = [blob for (blob,) in self._sql("SELECT blob FROM kept WHERE keeper = ?", (keeper,))]
        self._sql("DELETE FROM kept WHERE keeper = ?", (keeper,))
        return blobs

    def _free(self, blobs: Sequence[str]) -> None:
        for blob in blobs:
            unused = self._sql(
                "DELETE FROM blobs WHERE blob = :blob AND held_until IS NULL"
                " AND NOT EXISTS (SELECT 1 FROM kept WHERE blob = :blob)",
                {"blob": blob},
            )
            if unused.rowcount:
                self._sql("DELETE FROM chunks WHERE blob = ?", (blob,))
                self._drop_location(blob)
