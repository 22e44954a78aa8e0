"""From a located target to its class, a report and exports, for a local or a remote search."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import singledispatch
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

from narrows.engine.any_search import AnySearch
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Estimate, Located
from narrows.engine.objects.survey.space import Survey
from narrows.engine.player import Player
from narrows.engine.search import Search
from narrows.formats import exports, notebook
from narrows.formats.destinations import writable
from narrows.formats.exports.results import Result
from narrows.formats.findings import Finding, heat_shape
from narrows.formats.report import render

if TYPE_CHECKING:
    from narrows.client import RemoteSearch


@overload
def identify(search: Search, catalog: Catalog, players: Iterable[Player], **settings: Any) -> Search: ...
@overload
def identify(
    search: "RemoteSearch", catalog: Catalog | str, players: Iterable[Player], **settings: Any
) -> "RemoteSearch": ...
def identify(
    search: Any, catalog: Any, players: Iterable[Player], target: Located | None = None, **settings: Any
) -> Any:
    """Start a catalog search whose picture is the crop of what a search has located.

    It inherits the description, the labels and the priority, unless `settings` give others. A remote one is
    linked to its parent, and the same call again returns the same search. In a survey, `target` is the one
    of `estimate.targets` to identify.
    """
    if not isinstance(search, Search):
        from narrows.client import RemoteSearch, blocking
        from narrows.client import imagery as remote

        return RemoteSearch(
            blocking.run(
                search,
                lambda client: remote.identify(
                    client, search.id, catalog, players, target=target, **settings
                ),
            )
        )
    found = Finding.of(search).focus(target) if target else Finding.of(search)
    return Search(catalog, players, **found.identifying_options() | settings)


def report(
    search: "Search | RemoteSearch",
    path: str | PathLike[str] | None = None,
    *,
    identity: Search | None = None,
) -> str:
    """One self-contained, printable HTML page about a search. It is also saved, if `path` is given.

    `identity` is the local search that `identify` returned. A remote search finds its own.
    """
    place = None if path is None else writable("path", path)
    if isinstance(search, Search):
        page = render(Finding.of(search, detailed=True), _identity(identity, detailed=True))
    else:
        from narrows.client import blocking
        from narrows.client import imagery as remote

        page = blocking.run(search, lambda client: remote.report(client, search.id))
    if place:
        place.write_text(page, encoding="utf-8")
    return page


def export(
    searches: "Search | RemoteSearch | Iterable[Search | RemoteSearch]",
    path: str | PathLike[str],
    *,
    identity: Search | Iterable[Search] | None = None,
    **naming: Any,
) -> None:
    """Write every target of a search, or of several, for another tool to read.

    Args:
        path: It ends in `.csv`, `.geojson`, or `.json` for COCO. Any other is a new folder of YOLO labels.
        identity: For one local search, the searches that `identify` returned. A remote search finds its own.
        naming: The fields of `narrows.formats.exports.annotations.Naming`, for COCO and YOLO.
    """
    place, form = exports.destination("path", path)
    listed = list(searches) if isinstance(searches, Iterable) else [searches]
    if identity is not None and len(listed) != 1:
        raise InvalidInput("identity: it goes with one search; export that search alone")
    exports.write([_result(search, identity) for search in listed], place, form, exports.Naming(**naming))


def geojson(
    search: "Search | RemoteSearch", *, identity: Search | Iterable[Search] | None = None
) -> dict[str, Any]:
    """The result of a search of a map, in WGS 84: a feature for each target, and then the footprints."""
    collection: dict[str, Any] = json.loads(exports.as_bytes([_result(search, identity)], "geojson"))
    return collection


@singledispatch
def picture(search: "Search | RemoteSearch") -> bytes:
    """The PNG file that a notebook shows for a search, and likewise for an estimate or a survey."""
    found = _result(search, None).finding
    shape = heat_shape(found.scene)
    return notebook.of_search(replace(found, heat=search.heat_map(shape) if shape else None))


picture.register(Estimate, notebook.of_estimate)
picture.register(Survey, notebook.of_survey)


def _result(search: "Search | RemoteSearch", identity: Search | Iterable[Search] | None) -> Result:
    if isinstance(search, Search):
        given = list(identity)[::-1] if isinstance(identity, Iterable) else [identity]
        return Result(finding=Finding.of(search), identities=list(filter(None, map(_identity, given))))
    from narrows.client import blocking
    from narrows.client import imagery as remote

    return blocking.run(search, lambda client: remote.result(client, search.id))


if TYPE_CHECKING:
    _IMPLEMENTATIONS: tuple[type[AnySearch], ...] = (Search, RemoteSearch)


def _identity(search: Search | None, detailed: bool = False) -> Finding | None:
    if search is None:
        return None
    if not (isinstance(search, Search) and isinstance(search.space, Catalog)):
        raise InvalidInput("identity: give the local catalog search that `identify` returned")
    return Finding.of(search, detailed=detailed)
