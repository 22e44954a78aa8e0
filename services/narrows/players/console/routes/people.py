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

    async def reachable(self) -> dict[str, object]:
        """The search that each person who is here is looking at, and the names of all who have a link."""
        invited = sorted({grant.name for grant in await self._tokens.grants()})
        return {"present": await self._presence.everyone(), "invited": invited}

    async def invite(self, visit: Visit) -> object:
        """Make a link, and say whether an earlier one of theirs still works. With `replace`, none does."""
        name = checks.name("name", visit.body.get("name")).strip()
        if visit.body.get("replace") is True:
            await self._revoke(name)
        earlier = any(grant.name == name for grant in await self._invitations())
        token, grant = await self._tokens.create(name, Role.PLAYER, ttl_seconds=_LINK_DAYS * 86_400)
        return {
            "name": name,
            "link": self._site.sign_in_link(token),
            "expires": grant.expires,
            "earlier": earlier,
            "local": self._site.is_local,
        }

    async def revoke(self, visit: Visit) -> object:
        await self._revoke(checks.name("name", visit.body.get("name")))
        return None

    async def _revoke(self, name: str) -> None:
        for grant in await self._invitations():
            if grant.name == name:
                await self._tokens.revoke(grant.id)

    async def _invitations(self) -> list[Grant]:
        return [grant for grant in await self._tokens.grants() if grant.role is Role.PLAYER]
