"""Searches that identify what another has located.

When that other search gives up the place, the identification is about the wrong thing. It is kept, since
a rejection can be taken back, but analysts are not asked its questions meanwhile.
"""

import time
from dataclasses import replace

from cachetools import LRUCache

from narrows.client import AsyncClient, imagery
from narrows.engine.errors import NotFound
from narrows.formats.findings import Finding
from narrows.players.console.standings import Standings
from narrows.wire import pb
from narrows.wire.scenes import decode_survey_images

_RECHECK_SECONDS = 20.0
_MOST_PASSED_OVER = 1000
_FINDINGS_KEPT = 32


class Identifications:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._abandoned: dict[str, float] = {}
        """When each was last found to be so, on the monotonic clock."""
        self._located: LRUCache[tuple[str, int], Finding] = LRUCache(_FINDINGS_KEPT)

    async def located(self, search_id: str) -> Finding:
        """Making a finding is slow, so each is kept until its search changes."""
        summary = (await self._client.call(pb.GetSearchRequest(search_id=search_id))).summary
        if (finding := self._located.get(key := (summary.search_uid, summary.revision))) is None:
            finding = self._located[key] = await self._read(summary)
        return finding

    async def _read(self, search: pb.SearchSummary) -> Finding:
        """A survey's log is long. Its targets are enough, with one image to show that it is a survey."""
        if not search.settings.space.HasField("survey"):
            return await imagery.finding(self._client, search.search_id)
        first = await self._client.call(pb.ListImagesRequest(search_id=search.search_id, page_size=1))
        standing = await Standings(self._client).read(search)
        return replace(standing.finding, scenes=decode_survey_images(first.images).scenes)

    async def is_abandoned(self, search_id: str) -> bool:
        self._abandoned.pop(search_id, None)
        try:
            summary = (await self._client.call(pb.GetSearchRequest(search_id=search_id))).summary
            if not (summary.settings.parent and summary.settings.space.HasField("catalog")):
                return False
            located = await self.located(summary.settings.parent)
        except NotFound:
            return False
        if imagery.identifies(summary, located):
            return False
        if not summary.status.outcome:
            self._abandoned[search_id] = time.monotonic()
        return True

    async def passed_over(self) -> list[str]:
        """The ids of those that are known to be abandoned."""
        for search_id, checked in list(self._abandoned.items()):
            if time.monotonic() - checked > _RECHECK_SECONDS:
                await self.is_abandoned(search_id)
        return list(self._abandoned)[-_MOST_PASSED_OVER:]

    def forget(self) -> None:
        """A supervisor has changed a result, so any of them may be wanted again."""
        self._abandoned.clear()
