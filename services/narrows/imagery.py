"""From a located target to its class, a report and a map. Each function takes a local or a remote search."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

from narrows.engine.any_search import AnySearch
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.player import Player
from narrows.engine.search import Search
from narrows.formats import geo
from narrows.formats.destinations import writable
from narrows.formats.findings import Finding

if TYPE_CHECKING:
    from narrows.client import RemoteSearch


@overload
def identify(search: Search, catalog: Catalog, players: Iterable[Player], **settings: Any) -> Search: ...
@overload
def identify(
    search: "RemoteSearch", catalog: Catalog | str, players: Iterable[Player], **settings: Any
) -> "RemoteSearch": ...
def identify(search: Any, catalog: Any, players: Iterable[Player], **settings: Any) -> Any:
    """Start a catalog search whose picture is the crop of what a search has located.

    It inherits the description, the labels and the priority, unless `settings` give others. A remote one is
    linked to its parent, and the same call again returns the same search.
    """
    if not isinstance(search, Search):
        from narrows.client import RemoteSearch, blocking
        from narrows.client import imagery as remote

        return RemoteSearch(
            blocking.run(
                search, lambda client: remote.identify(client, search.id, catalog, players, **settings)
            )
        )
    return Search(catalog, players, **Finding.of(search).identifying_options() | settings)


def report(
    search: "Search | RemoteSearch",
    path: str | PathLike[str] | None = None,
    *,
    identity: Search | None = None,
) -> str:
    """One self-contained, printable HTML page about a search. It is also saved, if `path` is given.

    `identity` is the local search that `identify` returned. A remote search finds its own.
    """
    from narrows.formats.report import render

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


def geojson(search: "Search | RemoteSearch", *, identity: Search | None = None) -> dict[str, Any]:
    """The result of a search of a GeoTIFF: a FeatureCollection of its point and its box, in WGS 84."""
    if isinstance(search, Search):
        return geo.collection(geo.features(Finding.of(search), _identity(identity)))
    from narrows.client import blocking
    from narrows.client import imagery as remote

    return geo.collection(blocking.run(search, lambda client: remote.features(client, search.id)))


if TYPE_CHECKING:
    _IMPLEMENTATIONS: tuple[type[AnySearch], ...] = (Search, RemoteSearch)


def _identity(search: Search | None, detailed: bool = False) -> Finding | None:
    if search is None:
        return None
    if not (isinstance(search, Search) and isinstance(search.estimate.best, str)):
        raise InvalidInput("identity: give the local catalog search that `identify` returned")
    return Finding.of(search, detailed=detailed)
