"""Studies in the store: a record for each design, and a log for each participant, apart from searches'."""

import asyncio
import json
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cachetools import LRUCache

from narrows.engine import checks
from narrows.engine.errors import Conflict, InvalidInput, Unavailable
from narrows.runtime.records import all_records
from narrows.store.interface import Append, Head, Listed, Result, Store, Write
from narrows.study.design import Design
from narrows.study.games import CompleteGame, Results
from narrows.study.session import COMPLETE, Entry, Session
from narrows.wire.spaces import catalog_blob, read_catalog_blob

_STUDIES = "studies"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Study:
    """`index` lists its participants' logs. It is random, so that a name can be used again."""

    name: str
    index: str
    design: Design

    def log_of(self, participant: str) -> str:
        return f"{self.index}/{participant}"  # No search's id has a slash.


@dataclass(frozen=True)
class StudyData:
    """A study with each participant's log."""

    study: Study
    logs: Mapping[str, list[Entry]]

    @property
    def sessions(self) -> list[Session]:
        return [Session(self.study.design, participant, log) for participant, log in self.logs.items()]

    @property
    def results(self) -> Results:
        results = Results([], [replace(game, rankings=[]) for game in self.study.design.one_shot])
        for session in self.sessions:
            for game in session.games:
                if game.kind == COMPLETE:
                    results.complete.append(CompleteGame(session.participant, game.target, game.steps))
                elif game.ranking and game.one_shot is not None:
                    results.one_shot[game.one_shot].rankings.append(game.ranking)
        return results


class StudyStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._decoded = LRUCache[bytes, Study](maxsize=8)

    async def create(self, name: str, design: Design) -> Study:
        if not _NAME.fullmatch(name):
            raise InvalidInput(f"name: {name[:80]!r} is not allowed; use up to 64 letters, digits, - and _")
        study = Study(name, f"study/{secrets.token_hex(8)}", design)
        blob = await self._store.put_blob(catalog_blob(design.catalog))
        value = json.dumps({"index": study.index, "catalog": blob, **design.to_json()}).encode()
        if (
            await self._store.write([Write(_STUDIES, name, value, None, blobs=[blob])])
            is not Result.COMMITTED
        ):
            raise Conflict(f"name: there is already a study called {name!r}; choose another, or delete it")
        return study

    async def names(self) -> list[str]:
        return list(await all_records(self._store, _STUDIES))

    async def study(self, name: str) -> Study:
        (value,) = await self._store.get(_STUDIES, [name]) if _NAME.fullmatch(name) else [None]
        if value is None:
            raise checks.unknown("study", name, await self.names())
        if (study := self._decoded.get(value)) is None:
            stored = json.loads(value)
            if (blob := await self._store.get_blob(stored["catalog"])) is None:
                raise Unavailable(f"study: the store has lost the catalog of {name!r}; restore it")
            design = Design.from_json(await asyncio.to_thread(read_catalog_blob, blob), stored)
            study = self._decoded[value] = Study(name, stored["index"], design)
        return study

    async def session(self, study: Study, participant: str) -> tuple[Session, Head]:
        (tail,) = await self._store.read([(study.log_of(participant), 0)])
        return Session(study.design, participant, map(json.loads, tail.entries)), tail.head

    async def play(self, study: Study, participant: str, move: Mapping[str, Any]) -> Session:
        """Log a move. One from an earlier screen, as a retry or in another tab, changes nothing."""
        session, head = await self.session(study, participant)
        if checks.whole("revision", move.get("revision")) != session.revision:
            return session
        entry = await asyncio.to_thread(session.check, move) | {"time": time.time()}
        listing = {} if head.revision else {study.index: participant}
        await self._store.append(
            [Append(study.log_of(participant), head, [json.dumps(entry).encode()], listing)]
        )
        return (await self.session(study, participant))[0]

    async def participants(self, study: Study) -> list[str]:
        listed: list[Listed] = []
        while page := await self._store.page(study.index, after=listed[-1] if listed else None):
            listed += page
        return [place.position for place in listed]

    async def collect(self, study: Study) -> StudyData:
        participants = await self.participants(study)
        tails = await self._store.read([(study.log_of(participant), 0) for participant in participants])
        logs = [list(map(json.loads, tail.entries)) for tail in tails]
        return StudyData(study, dict(zip(participants, logs, strict=True)))

    async def delete(self, study: Study, participant: str | None = None) -> None:
        """All of it, or what one participant gave."""
        participants = await self.participants(study)
        if participant is not None and participant not in participants:
            raise checks.unknown("participant", participant, participants)
        for name in participants if participant is None else [participant]:
            await self._store.delete(study.log_of(name))
        if participant is None:
            await self._store.write([Write(_STUDIES, study.name, None)])
