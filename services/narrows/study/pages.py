"""What the study's pages ask of the server. A participant is whoever the token names."""

import asyncio
import io
import zipfile
from pathlib import Path
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.runtime.caller import Role
from narrows.runtime.host import Host
from narrows.runtime.pages import Content, Route, Section, Visit
from narrows.study import exchange
from narrows.study.storage import Study, StudyStore

INVITATION_DAYS = 30


def landing(link: str, study: str) -> str:
    """A sign-in link that goes on to the study."""
    return link.replace("#", f"?to=/study/{study}#", 1)


class Pages:
    def __init__(self, host: Host) -> None:
        self._host, self._studies = host, StudyStore(host.store)
        routes = [
            Route("GET", "/studies", Role.PLAYER, self.studies),
            Route("GET", "/studies/{name}/screen", Role.PLAYER, self.screen),
            Route("POST", "/studies/{name}/moves", Role.PLAYER, self.move),
            Route("GET", "/studies/{name}/participants", Role.SUPERVISOR, self.participants),
            Route("POST", "/studies/{name}/invitations", Role.SUPERVISOR, self.invite),
            Route("GET", "/studies/{name}/export", Role.SUPERVISOR, self.export),
        ]
        self.section = Section("study", "Study", routes, Path(__file__).with_name("static"), Role.SUPERVISOR)

    async def _study(self, visit: Visit) -> Study:
        return await self._studies.study(visit.path["name"])

    async def studies(self, visit: Visit) -> list[str]:
        return await self._studies.names()

    async def screen(self, visit: Visit) -> dict[str, Any]:
        session, _ = await self._studies.session(await self._study(visit), visit.caller.name)
        return await asyncio.to_thread(session.screen)

    async def move(self, visit: Visit) -> dict[str, Any]:
        session = await self._studies.play(await self._study(visit), visit.caller.name, visit.body)
        return await asyncio.to_thread(session.screen)

    async def participants(self, visit: Visit) -> list[dict[str, Any]]:
        collected = await self._studies.collect(await self._study(visit))
        return [progress._asdict() for progress in exchange.participants(collected)]

    async def invite(self, visit: Visit) -> dict[str, str]:
        study, name = (
            await self._study(visit),
            checks.name("participant", visit.body.get("participant")).strip(),
        )
        if self._host.sign_in_link is None:
            raise InvalidInput(
                "invitation: the console does not run in this process; serve it with the study"
            )
        token, _ = await self._host.tokens.create(name, Role.PLAYER, ttl_seconds=INVITATION_DAYS * 86_400)
        return {"participant": name, "link": landing(self._host.sign_in_link(token), study.name)}

    async def export(self, visit: Visit) -> Content:
        files = await asyncio.to_thread(
            exchange.export, await self._studies.collect(await self._study(visit))
        )
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bundle:
            for name, content in files.items():
                bundle.writestr(name, content)
        return Content(packed.getvalue(), "application/zip")
