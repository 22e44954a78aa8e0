"""Catalogs: reading an uploaded table, showing how it was read, and keeping it under a name."""

import asyncio

from narrows.client import AsyncClient
from narrows.engine.catalog.space import BLANK
from narrows.engine.errors import Conflict, NotFound
from narrows.formats.spreadsheet import csv_bytes
from narrows.formats.tables import Reading, Upload, catalog_rows, read_table
from narrows.players.console import limits
from narrows.players.console.messages import options, parse
from narrows.runtime.caller import Role
from narrows.runtime.pages import Content, Route, Visit
from narrows.spaces import Catalog
from narrows.wire import pb
from narrows.wire.spaces import catalog_blob

_SHOWN = 12
"""Of a long list of names."""
_OPTIONS: dict[str, type] = {
    **dict.fromkeys(("names", "decimal", "sheet", "encoding"), str),
    **dict.fromkeys(("yes", "no", "unknown"), list),
    **dict.fromkeys(("pool", "frequency"), bool),
    "header_row": int,
    "kinds": dict,
}


class Catalogs:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/tables", Role.SUPERVISOR, self.read, limits.TABLE_BYTES),
            Route("GET", "/catalogs", Role.SUPERVISOR, self.list_all),
            Route("POST", "/catalogs", Role.SUPERVISOR, self.save),
            Route("POST", "/catalogs/built-in", Role.SUPERVISOR, self.save_built_in),
            Route("GET", "/catalogs/{name}/table", Role.SUPERVISOR, self.export),
            Route("DELETE", "/catalogs/{name}", Role.SUPERVISOR, self.delete),
        ]

    async def read(self, visit: Visit) -> object:
        """The table waits as a blob, which lapses unless it is saved."""
        files = [Upload(*file) for file in visit.files]
        reading = await asyncio.to_thread(read_table, files, **options(visit.body, _OPTIONS))
        digest = await self._client.put_blob(await asyncio.to_thread(catalog_blob, reading.catalog))
        return {"digest": digest, **await asyncio.to_thread(_account, reading)}

    async def list_all(self, _: Visit) -> object:
        return await self._client.list_catalogs()

    async def save(self, visit: Visit) -> object:
        fields = {name: visit.body.get(name) for name in ("name", "digest", "frozen")}
        request = parse(pb.PutCatalogRequest, fields)
        if visit.body.get("replace") is not True:
            await self._require_unused(request.name)
        return (await self._client.call(request)).catalog

    async def save_built_in(self, _: Visit) -> object:
        await self._require_unused("vehicles")
        return await self._client.put_catalog("vehicles", await asyncio.to_thread(Catalog.builtin))

    async def _require_unused(self, name: str) -> None:
        try:
            await self._client.call(pb.GetCatalogRequest(name=name))
        except NotFound:
            return
        raise Conflict(f"name: there is a catalog called {name!r}; choose another name, or replace it")

    async def export(self, visit: Visit) -> object:
        catalog = await self._client.get_catalog(visit.path["name"])
        return Content(await asyncio.to_thread(lambda: csv_bytes(catalog_rows(catalog))), "text/csv")

    async def delete(self, visit: Visit) -> object:
        return {"deleted": await self._client.delete_catalog(visit.path["name"])}


def _account(reading: Reading) -> dict[str, object]:
    catalog = reading.catalog
    return {
        "objects": len(catalog.objects),
        "examples": catalog.objects[:_SHOWN],
        "columns": [
            {
                "text": column.text,
                "kind": kind,
                "options": column.options[:_SHOWN],
                "option_count": len(column.options),
                "blank": float((cells == BLANK).mean()),
            }
            for column, kind, cells in zip(catalog.columns, reading.kinds, catalog.cells.T, strict=True)
        ],
        "notes": reading.notes,
        "warnings": reading.warnings,
        "groups": [{"names": group[:_SHOWN], "size": len(group)} for group in reading.groups[:50]],
        "group_count": len(reading.groups),
    }
