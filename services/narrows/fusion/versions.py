"""A named catalog's versions. The store keeps the changes, and a table is built when it is needed."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from typing import cast

from cachetools import LRUCache

from narrows.engine import checks
from narrows.engine.catalog.learning import Lesson, improve
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import NotFound
from narrows.replica.blob_cache import BlobCache, SharedSpace
from narrows.store.interface import Store, Write
from narrows.wire import pb
from narrows.wire.spaces import catalog_blob

CATALOGS = "catalogs"

_KEPT = 32
_PAGE = 1000
_BURST_BYTES = 64 << 20
_BYTES_A_SECOND = (1 << 20) / 60
"""Each version that a search begins with is stored whole. These bound how fast they pile up."""


def changes_of(catalog: pb.StoredCatalog) -> str:
    """The collection of its changes, by `version_key`."""
    return f"catalog-changes/{catalog.generation}"


def lessons_of(catalog: pb.StoredCatalog) -> str:
    """The collection that holds each search's latest change."""
    return f"catalog-lessons/{catalog.generation}"


async def read_catalog(store: Store, name: str) -> tuple[bytes | None, pb.StoredCatalog]:
    """A catalog's record as it is stored, or None, and the same decoded."""
    (value,) = await store.get(CATALOGS, [checks.identifier("name", name)])
    return value, pb.StoredCatalog.FromString(value or b"")


def next_version(name: str, before: bytes | None, change: pb.StoredChange) -> list[Write]:
    """The writes that make a change the next version: the catalog's record, and then the change."""
    catalog = change.catalog
    catalog.version += 1
    catalog.stamp = secrets.token_hex(8)
    return [
        Write(CATALOGS, name, catalog.SerializeToString(), before),
        Write(changes_of(catalog), version_key(catalog.version), change.SerializeToString()),
    ]


def version_key(version: int) -> str:
    return f"{version:020d}"


@dataclass
class _Built:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    version: int = 0
    lessons: dict[str, Lesson] = field(default_factory=dict)
    """By search."""
    summary: pb.CatalogSummary = field(default_factory=pb.CatalogSummary)
    within_allowance_at: float = 0.0
    """When the tables stored so far will be within the allowance again, on the monotonic clock."""

    @property
    def past_allowance(self) -> bool:
        return (self.within_allowance_at - time.monotonic()) * _BYTES_A_SECOND > _BURST_BYTES


class Versions:
    def __init__(self, store: Store, blob_cache: BlobCache) -> None:
        self._store = store
        self._blob_cache = blob_cache
        self._built = LRUCache[tuple[str, int], _Built](_KEPT)
        self._last_table: SharedSpace | None = None

    async def table(self, digest: str) -> Catalog:
        """The table in a blob. The last one is kept, since putting a catalog or learning reads it again."""
        self._last_table = await self._blob_cache.space(pb.Space(catalog=pb.CatalogReference(digest=digest)))
        return cast(Catalog, self._last_table.space)

    async def summary(
        self, name: str, catalog: pb.StoredCatalog, version: int = 0, *, may_lag: bool = False
    ) -> pb.CatalogSummary:
        """Of a version, by default the latest. Its table is then stored, under the summary's digest.

        With `may_lag`, the last one built stands in for the latest while too much is being stored.
        """
        if version not in (0, catalog.version):
            (change,) = await self._store.get(changes_of(catalog), [version_key(version)])
            if change is None:
                raise NotFound(f"version: {name!r} has no version {version}; use 1 to {catalog.version}")
            catalog = pb.StoredChange.FromString(change).catalog
        key = catalog.generation, catalog.origin_version
        built = self._built.setdefault(key, _Built())
        async with built.lock:
            if not version and (built.version > catalog.version or (may_lag and built.past_allowance)):
                return await self._build(name, _at(catalog, built.version), built)
            if built.version <= catalog.version:
                return await self._build(name, catalog, built)
        return await self._build(name, catalog, _Built())

    async def _build(self, name: str, catalog: pb.StoredCatalog, built: _Built) -> pb.CatalogSummary:
        reference = built.summary.reference
        # A table that no search has come to use is dropped from the store after a while.
        if reference.version == catalog.version and await self._store.blob_size(reference.digest) is not None:
            return built.summary
        await self._read_lessons(name, catalog, built)
        digest, table = catalog.origin, await self.table(catalog.origin)
        if built.lessons:
            table = await asyncio.to_thread(improve, table, list(built.lessons.values()))
            blob = await asyncio.to_thread(catalog_blob, table)
            digest = await self._store.put_blob(blob)
            start = max(built.within_allowance_at, time.monotonic())
            built.within_allowance_at = start + len(blob) / _BYTES_A_SECOND
        built.summary = pb.CatalogSummary(
            reference=pb.CatalogReference(
                name=name, version=catalog.version, digest=digest, origin=catalog.origin
            ),
            objects=len(table.objects),
            questions=len(table.columns),
            lessons=len(built.lessons),
            frozen=catalog.frozen,
        )
        return built.summary

    async def _read_lessons(self, name: str, catalog: pb.StoredCatalog, built: _Built) -> None:
        built.version = max(built.version, catalog.origin_version)
        while built.version < catalog.version:
            limit = min(_PAGE, catalog.version - built.version)
            page = await self._store.records(
                changes_of(catalog), after=version_key(built.version), limit=limit
            )
            if len(page) < limit:
                raise NotFound(f"catalog: {name!r} has just been deleted; put it again")
            for change in map(pb.StoredChange.FromString, page.values()):
                if change.lesson:
                    built.lessons[change.search] = Lesson.from_bytes(change.lesson)
                else:
                    built.lessons.pop(change.search, None)
            built.version += limit


def _at(catalog: pb.StoredCatalog, version: int) -> pb.StoredCatalog:
    other = pb.StoredCatalog()
    other.CopyFrom(catalog)
    other.version = version
    return other
