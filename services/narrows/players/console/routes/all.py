"""Every route, with those of the sections that other services mount."""

from collections.abc import Sequence
from dataclasses import replace

from narrows.client import AsyncClient
from narrows.players.console.identifications import Identifications
from narrows.players.console.presence import Presence
from narrows.players.console.routes.additions import Additions
from narrows.players.console.routes.analyst import Analyst
from narrows.players.console.routes.catalogs import Catalogs
from narrows.players.console.routes.images import Images
from narrows.players.console.routes.listing import Listing
from narrows.players.console.routes.people import People
from narrows.players.console.routes.searches import Searches
from narrows.players.console.routes.starting import Starting
from narrows.players.console.routes.uploads import SearchInputs
from narrows.players.console.site import Site
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.host import Host
from narrows.runtime.pages import Route, Section, Visit


def routes(host: Host, client: AsyncClient, site: Site, sections: Sequence[Section]) -> list[Route]:
    async def me(visit: Visit) -> object:
        return {
            "name": visit.caller.name,
            "role": str(visit.caller.role),
            "sections": [
                {
                    "name": section.name,
                    "title": section.title,
                    "listed": visit.caller.role >= section.role,
                    "styled": (section.static / "main.css").exists(),
                }
                for section in sections
            ],
            "upload_bytes": {route.path: route.upload_bytes for route in found if route.upload_bytes},
        }

    presence, tiles, identifications = Presence(host.store), Tiles(client), Identifications(client)
    people = People(client, host.tokens, presence, site)
    found = [
        Route("GET", "/me", Role.PLAYER, me),
        *Analyst(client, presence, identifications, tiles).routes(),
        *Images(tiles).routes(),
        *Listing(client).routes(),
        *Searches(client, people, identifications, tiles).routes(),
        *SearchInputs(client).routes(),
        *Starting(client, tiles).routes(),
        *Additions(client).routes(),
        *Catalogs(client).routes(),
        *people.routes(),
        *(replace(r, path=f"/{section.name}{r.path}") for section in sections for r in section.routes),
    ]
    return found
