"""CatalogService: catalogs by name, which learn from confirmed searches.

A search's lesson is kept under its id, and is replaced in the same append that changes its truth or answers.
"""

import secrets

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.catalog.learning import Lesson
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import Conflict, InvalidInput, NotFound
from narrows.fusion.log_writer import ATTEMPTS, LogWriter, too_busy
from narrows.fusion.records import read_page
from narrows.fusion.versions import Versions, changes_of, version_key
from narrows.replica.blob_cache import check_digest, no_such_blob
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Result, Write
from narrows.wire import pb

_CATALOGS = "catalogs"


def _lessons_of(catalog: pb.StoredCatalog) -> str:
    """The collection that holds each search's latest change."""
    return f"catalog-lessons/{catalog.generation}"


class CatalogService:
    def __init__(self, writer: LogWriter) -> None:
        self._writer = writer
        self._store = writer.store
        self._versions = Versions(writer.store, writer.cache.blob_cache)

    async def resolve(self, reference: pb.CatalogReference) -> pb.CatalogReference:
        """What a log records of the catalog that a caller names."""
        if not reference.name:
            if not reference.digest:
                raise InvalidInput("catalog: give its name, or the digest of its blob")
            return pb.CatalogReference(digest=reference.digest)
        resolved = (await self._summary(reference.name, reference.version, may_lag=True)).reference
        if reference.digest not in ("", resolved.digest):
            raise InvalidInput(f"catalog: that digest is not {reference.name!r}'s; give one or the other")
        return resolved

    async def learn(self, cached: CachedSearch, added: str = "") -> list[Write]:
        """The writes that bring a search's lesson up to date."""
        reference = cached.settings.space.catalog
        if not reference.name:
            return []
        value, catalog = await self._read(reference.name)
        if catalog.origin != reference.origin:
            if added:
                raise Conflict(f"search_id: {reference.name!r} has been replaced since; use a newer search")
            return []
        (stored,) = await self._store.get(_lessons_of(catalog), [cached.identity])
        earlier, state = pb.StoredChange.FromString(stored or b""), cached.search.state
        if earlier.catalog.origin_version != catalog.origin_version:
            earlier.Clear()
        if state.confirmed and state.confirmed.target is not None:
            lesson = None if catalog.frozen else Lesson.of(state)
        else:
            added = added or earlier.added
            lesson = Lesson.of(state, added) if added else None
        content = lesson.to_bytes() if lesson else b""
        if content == earlier.lesson:
            return []
        writes = _advance(
            reference.name,
            value,
            pb.StoredChange(catalog=catalog, search=cached.identity, lesson=content, added=added),
        )
        return [*writes, Write(_lessons_of(catalog), cached.identity, writes[-1].value)]

    async def PutCatalog(self, request: pb.PutCatalogRequest, caller: Caller) -> pb.PutCatalogResponse:
        caller.require(Role.SUPERVISOR)
        name = checks.identifier("name", request.name)
        if request.HasField("catalog"):
            digest = await self._store.put_blob(request.catalog.SerializeToString())
        else:
            digest = check_digest(request.digest)
        table = await self._versions.table(digest)
        for _ in range(ATTEMPTS):
            value, catalog = await self._read(name)
            if catalog.origin == digest and catalog.frozen == request.frozen:
                break
            change = pb.StoredChange(catalog=catalog)
            after = change.catalog
            after.generation = catalog.generation or secrets.token_hex(8)
            after.frozen = request.frozen
            if catalog.origin != digest:
                after.origin, after.origin_version = digest, catalog.version + 1
            writes = _advance(name, value, change)
            writes[-1].blobs = [digest]
            result = await self._store.write(writes)
            if result is Result.BLOB_MISSING:
                raise no_such_blob(digest)
            if result is Result.COMMITTED:
                break
        else:
            raise too_busy()
        response = pb.PutCatalogResponse(catalog=await self._summary(name))
        del table  # Held until now, so that it is decoded only once.
        return response

    async def GetCatalog(self, request: pb.GetCatalogRequest, caller: Caller) -> pb.GetCatalogResponse:
        caller.require(Role.SERVICE)
        return pb.GetCatalogResponse(catalog=await self._summary(request.name, request.version))

    async def ListCatalogs(self, request: pb.ListCatalogsRequest, caller: Caller) -> pb.ListCatalogsResponse:
        caller.require(Role.SERVICE)
        page, token = await read_page(self._store, _CATALOGS, request)
        return pb.ListCatalogsResponse(
            catalogs=[
                await self._versions.summary(name, pb.StoredCatalog.FromString(value))
                for name, value in page.items()
            ],
            next_page_token=token,
        )

    async def DeleteCatalog(
        self, request: pb.DeleteCatalogRequest, caller: Caller
    ) -> pb.DeleteCatalogResponse:
        caller.require(Role.SUPERVISOR)
        value, catalog = await self._read(request.name)
        if value is not None:
            await self._store.write([Write(_CATALOGS, request.name, None)])
            for collection in (changes_of(catalog), _lessons_of(catalog)):
                while page := await self._store.records(collection):
                    await self._store.write([Write(collection, key, None) for key in page])
        return pb.DeleteCatalogResponse(deleted=value is not None)

    async def AddObject(self, request: pb.AddObjectRequest, caller: Caller) -> pb.AddObjectResponse:
        caller.require(Role.SUPERVISOR)
        added = checks.name("object", request.object)
        for _ in range(ATTEMPTS):
            async with self._writer.cache.hold(request.search_id) as cached:
                await self._writer.cache.refresh(cached)
                name, state = cached.settings.space.catalog.name, cached.search.state
                space = state.settings.space
                if not (name and isinstance(space, Catalog)):
                    raise InvalidInput(
                        "search_id: it does not search a named catalog, so none can be added to"
                    )
                if " ".join(added.split()).casefold() in map(str.casefold, space.objects):
                    raise Conflict(f"object: {added!r} is in the catalog; confirm it instead")
                if state.confirmed and state.confirmed.target is not None:
                    raise Conflict(
                        f"search_id: it was confirmed as {state.confirmed.target!r}; reject that first"
                    )
                checks.at_most("objects", (await self._summary(name)).objects + 1, engine_limits.OBJECTS)
                writes = await self.learn(cached, added)
                if not writes or await self._store.write(writes) is Result.COMMITTED:
                    return pb.AddObjectResponse(catalog=await self._summary(name))
        raise too_busy()

    async def _read(self, name: str) -> tuple[bytes | None, pb.StoredCatalog]:
        (value,) = await self._store.get(_CATALOGS, [checks.identifier("name", name)])
        return value, pb.StoredCatalog.FromString(value or b"")

    async def _summary(self, name: str, version: int = 0, *, may_lag: bool = False) -> pb.CatalogSummary:
        value, catalog = await self._read(name)
        if value is None:
            unknown = checks.unknown("catalog", name, await self._store.records(_CATALOGS))
            raise NotFound(f"{unknown}; `narrows catalog create` stores a table")
        return await self._versions.summary(name, catalog, version, may_lag=may_lag)


def _advance(name: str, before: bytes | None, change: pb.StoredChange) -> list[Write]:
    """The writes that make the next version: the catalog's record, and then the change."""
    catalog = change.catalog
    catalog.version += 1
    catalog.stamp = secrets.token_hex(8)
    return [
        Write(_CATALOGS, name, catalog.SerializeToString(), before),
        Write(changes_of(catalog), version_key(catalog.version), change.SerializeToString()),
    ]
