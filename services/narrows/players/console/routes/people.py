"""Players' records, who is present, and invitations."""

from typing import Any

from narrows.client import AsyncClient
from narrows.engine import checks
from narrows.players.console.presence import Presence
from narrows.players.console.site import Site
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.runtime.tokens import Grant, Tokens

_LINK_DAYS = 30


class People:
    def __init__(self, client: AsyncClient, tokens: Tokens, presence: Presence, site: Site) -> None:
        self._client = client
        self._tokens = tokens
        self._presence = presence
        self._site = site

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/players", Role.SUPERVISOR, self.players),
            Route("POST", "/invitations", Role.SUPERVISOR, self.invite),
            Route("POST", "/invitations/revoke", Role.SUPERVISOR, self.revoke),
        ]

    async def players(self, _: Visit) -> object:
        """Everybody who has a record or a link, or is here."""
        found: dict[str, dict[str, Any]] = {}
        for player in await self._client.list_players():
            found[player.name] = {"record": player.record, "searches": player.searches}
        for grant in await self._invitations():
            found.setdefault(grant.name, {}).update(invited=True, expires=grant.expires)
        for name, search_id in (await self._presence.everyone()).items():
            found.setdefault(name, {}).update(present=True, search_id=search_id)
        return [{"name": name, **found[name]} for name in sorted(found, key=str.casefold)]

    async def invite(self, visit: Visit) -> object:
        name = checks.name("name", visit.body.get("name")).strip()
        token, grant = await self._tokens.create(name, Role.PLAYER, ttl_seconds=_LINK_DAYS * 86_400)
        link = self._site.sign_in_link(token)
        return {"name": name, "link": link, "expires": grant.expires, "local": self._site.is_local}

    async def revoke(self, visit: Visit) -> object:
        name = checks.name("name", visit.body.get("name"))
        for grant in await self._invitations():
            if grant.name == name:
                await self._tokens.revoke(grant.id)
        return None

    async def _invitations(self) -> list[Grant]:
        return [grant for grant in await self._tokens.grants() if grant.role is Role.PLAYER]
