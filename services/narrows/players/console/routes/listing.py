"""The list of searches."""

import asyncio
from collections.abc import Mapping

from cachetools import LRUCache

from narrows.client import AsyncClient
from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NarrowsError
from narrows.engine.estimate import Outcome
from narrows.formats.findings import own_labels
from narrows.formats.report import summary
from narrows.formats.report.survey import SurveySummary
from narrows.players.console.standings import Standings
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.wire import pb
from narrows.wire.geometry import decode_target
from narrows.wire.questions import encode_outcome

_PAGE = 50
_COUNTED = 1000
"""How many matches are counted, where fusion does not know their number."""
_EMPTY_PAGES = 10
"""Fusion examines only so many searches for a page, and a narrow filter may pass none of them."""
_RESULT_SECONDS = 1.0
_OUTCOMES = {"open": None, **{str(outcome): outcome for outcome in Outcome}}


class Listing:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._standings = Standings(client)
        self._results = LRUCache[tuple[str, int], asyncio.Task[dict[str, object]]](_COUNTED)
        self._reading = asyncio.Lock()

    def routes(self) -> list[Route]:
        return [Route("GET", "/searches", Role.SUPERVISOR, self.page)]

    async def page(self, visit: Visit) -> object:
        """`total` is how many searches pass the filters, and `more` says that there may be others."""
        request = _filters(visit.query)
        request.page_size, request.page_token = _PAGE, visit.query.get("page_token", "")
        for _ in range(_EMPTY_PAGES):
            page = await self._client.call(request)
            if page.searches or not page.next_page_token:
                break
            request.page_token = page.next_page_token
        counted = page
        if not page.HasField("total") and (page.next_page_token or request.page_token):
            request.page_size, request.page_token = _COUNTED, ""
            counted = await self._client.call(request)
        return {
            "searches": await asyncio.gather(*map(self._row, page.searches)),
            "next": page.next_page_token,
            "total": page.total or len(counted.searches),
            "more": not page.HasField("total") and bool(counted.next_page_token),
        }

    async def _row(self, search: pb.SearchSummary) -> dict[str, object]:
        """A finished survey's count is in its log. If that is slow to read, the next refresh shows it."""
        if not (search.status.outcome and search.settings.space.HasField("survey")):
            return row(search)
        if (key := (search.search_uid, search.revision)) not in self._results:
            self._results[key] = asyncio.create_task(self._survey_result(search))
        await asyncio.wait([task := self._results[key]], timeout=_RESULT_SECONDS)
        return row(search) | (task.result() if task.done() else {})

    async def _survey_result(self, search: pb.SearchSummary) -> dict[str, object]:
        try:
            async with self._reading:
                result = SurveySummary.of((await self._standings.read(search)).finding)
        except NarrowsError:
            self._results.pop((search.search_uid, search.revision), None)
            return {}
        return {"result": f"{result.headline}, of {result.total}", "percent": ""}


def _filters(query: Mapping[str, str]) -> pb.ListSearchesRequest:
    request = pb.ListSearchesRequest(
        labels={key.removeprefix("label."): query[key] for key in query if key.startswith("label.")},
        player=query.get("player", ""),
        text=query.get("text", ""),
    )
    outcome = query.get("outcome")
    if outcome == "finished":
        request.finished = True
    elif outcome in _OUTCOMES:
        request.outcome = encode_outcome(_OUTCOMES[outcome])
    elif outcome:
        raise InvalidInput(str(checks.unknown("outcome", outcome, [*_OUTCOMES, "finished"])))
    return request


def row(search: pb.SearchSummary) -> dict[str, object]:
    """What is shown of a search beside others, in the words of its own page."""
    settings, status = search.settings, search.status
    space, result = settings.space, ""
    if status.name:
        result = summary.absence(False, status.name)
    elif status.outcome == pb.OUTCOME_FOUND and (target := decode_target(status.result.target)):
        result = summary.name_of(target, space.scene.tolerance)
    return {
        "search_id": search.search_id,
        "description": settings.description or (space.survey.seeking and f"Every {space.survey.seeking}"),
        "unreadable": search.error,
        "space": f"Catalog {space.catalog.name}"
        if space.HasField("catalog")
        else "Scene"
        if space.HasField("scene")
        else f"Survey, started with {summary.counted(space.survey.image_count, 'image')}",
        "labels": own_labels(settings.labels),
        "status": status,
        "result": result,
        "percent": "" if status.confirmed else summary.percent(status.result.probability),
        "update_time": search.update_time,
    }
