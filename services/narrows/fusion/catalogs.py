"""CatalogService: catalogs by name. `learning` adds what confirmed searches teach them."""

import secrets

from google.protobuf.message import DecodeError

from narrows.engine import checks
from narrows.engine import limits as engine_limits
from narrows.engine.errors import Conflict, InvalidInput, NotFound
from narrows.fusion.learning import lesson_writes
from narrows.fusion.log_writer import ATTEMPTS, LogWriter, check_uid, too_busy
from narrows.fusion.records import read_page
from narrows.fusion.versions import CATALOGS, Versions, changes_of, lessons_of, next_version, read_catalog
from narrows.replica.blob_cache import check_digest
from narrows.replica.cached_search import CachedSearch
from narrows.runtime.caller import Caller, Role
from narrows.store.interface import Result, Write, no_such_blob
from narrows.wire import pb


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

    async def PutCatalog(self, request: pb.PutCatalogRequest, caller: Caller) -> pb.PutCatalogResponse:
        caller.require(Role.SUPERVISOR)
        name = checks.identifier("name", request.name)
        if request.HasField("catalog"):
            digest = await self._store.put_blob(request.catalog.SerializeToString())
        else:
            digest = check_digest(request.digest)
        await self._versions.table(digest)  # Refuses a blob that is no catalog.
        for _ in range(ATTEMPTS):
            value, catalog = await read_catalog(self._store, name)
            if catalog.origin == digest and catalog.frozen == request.frozen:
                break
            change = pb.StoredChange(catalog=catalog)
            after = change.catalog
            after.generation = catalog.generation or secrets.token_hex(8)
            after.frozen = request.frozen
            if catalog.origin != digest:
                after.origin, after.origin_version = digest, catalog.version + 1
            writes = next_version(name, value, change)
            writes[-1].blobs = [digest]
            result = await self._store.write(writes)
            if result is Result.BLOB_MISSING:
                raise no_such_blob(digest)
            if result is Result.COMMITTED:
                break
        else:
            raise too_busy()
        return pb.PutCatalogResponse(catalog=await self._summary(name))

    async def GetCatalog(self, request: pb.GetCatalogRequest, caller: Caller) -> pb.GetCatalogResponse:
        caller.require(Role.SERVICE)
        return pb.GetCatalogResponse(catalog=await self._summary(request.name, request.version))

    async def ListCatalogs(self, request: pb.ListCatalogsRequest, caller: Caller) -> pb.ListCatalogsResponse:
        caller.require(Role.SERVICE)
        page, token = await read_page(self._store, CATALOGS, request)
        return pb.ListCatalogsResponse(
            catalogs=[await self._listed(name, value) for name, value in page.items()],
            next_page_token=token,
        )

    async def DeleteCatalog(
        self, request: pb.DeleteCatalogRequest, caller: Caller
    ) -> pb.DeleteCatalogResponse:
        caller.require(Role.SUPERVISOR)
        value, catalog = await read_catalog(self._store, request.name)
        if value is not None:
            await self._store.write([Write(CATALOGS, request.name, None)])
            for collection in (changes_of(catalog), lessons_of(catalog)):
                while page := await self._store.records(collection):
                    await self._store.write([Write(collection, key, None) for key in page])
        return pb.DeleteCatalogResponse(deleted=value is not None)

    async def AddObject(self, request: pb.AddObjectRequest, caller: Caller) -> pb.AddObjectResponse:
        caller.require(Role.SUPERVISOR)
        added = checks.name("object", request.object)

        async def add(cached: CachedSearch) -> str:
            for _ in range(ATTEMPTS):
                await self._writer.cache.refresh(cached)
                check_uid(cached, request.search_uid)
                name, state = cached.settings.space.catalog.name, cached.search.state
                if not name:
                    raise InvalidInput(
                        "search_id: it does not search a named catalog, so none can be added to"
                    )
                objects = (await self._versions.table(cached.settings.space.catalog.digest)).objects
                if " ".join(added.split()).casefold() in map(str.casefold, objects):
                    raise Conflict(f"object: {added!r} is in the catalog; confirm it instead")
                if state.confirmed and (truth := state.confirmed.target) is not None:
                    raise Conflict(f"search_id: it was confirmed as {truth!r}; retract that first")
                checks.at_most("objects", (await self._summary(name)).objects + 1, engine_limits.OBJECTS)
                writes = await lesson_writes(self._store, cached, added)
                if not writes or await self._store.write(writes) is Result.COMMITTED:
                    return name
            raise too_busy()

        name = await self._writer.cache.use(request.search_id, add)
        return pb.AddObjectResponse(catalog=await self._summary(name))

    async def _listed(self, name: str, value: bytes) -> pb.CatalogSummary:
        """A catalog that cannot be read is listed by its name alone, so that it can be deleted."""
        try:
            return await self._versions.summary(name, pb.StoredCatalog.FromString(value))
        except (InvalidInput, DecodeError):
            return pb.CatalogSummary(reference=pb.CatalogReference(name=name))

    async def _summary(self, name: str, version: int = 0, *, may_lag: bool = False) -> pb.CatalogSummary:
        value, catalog = await read_catalog(self._store, name)
        if value is None:
            unknown = checks.unknown("catalog", name, await self._store.records(CATALOGS))
            raise NotFound(f"{unknown}; `narrows catalog create` stores a table")
        return await self._versions.summary(name, catalog, version, may_lag=may_lag)
