"""The asyncio client. Its calls for many searches share one stream, and travel in batches."""

import secrets
from collections.abc import AsyncGenerator, Collection, Iterable, Mapping
from contextlib import aclosing
from typing import Any, Self, Unpack
from weakref import WeakValueDictionary

from google.protobuf.message import Message

from narrows.client import archive, blobs
from narrows.client.experiments import ExperimentCalls
from narrows.client.search import AsyncSearch
from narrows.client.transport import AsyncTransport, Transport
from narrows.engine import checks
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Outcome
from narrows.engine.image import Image
from narrows.engine.player import Player
from narrows.engine.protocols import Space
from narrows.engine.region import Point
from narrows.engine.settings import Options
from narrows.runtime.endpoint import Endpoint, File
from narrows.wire import pb
from narrows.wire.blobs import Uploads
from narrows.wire.questions import ceiling_of, encode_outcome
from narrows.wire.settings import encode_labels, encode_options
from narrows.wire.spaces import encode_space, read_catalog_blob

RETRY_SECONDS = 30.0
OPEN = "open"
"""As an outcome to filter by: none yet."""


def connect_async(
    address: str | Endpoint,
    *,
    token: str | None = None,
    ca: File | None = None,
    cert: File | None = None,
    key: File | None = None,
    retry_seconds: float = RETRY_SECONDS,
) -> "AsyncClient":
    """As `connect`, for asyncio. Call it inside the event loop, and use it with `async with`."""
    endpoint = address if isinstance(address, Endpoint) else Endpoint(address, token, ca, cert, key)
    return AsyncClient(AsyncTransport(endpoint, retry_seconds))


class AsyncClient(ExperimentCalls):
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        # One object for each search, so that a prefetched question is known to every holder of it.
        self._searches: WeakValueDictionary[str, AsyncSearch] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.transport.close()

    async def call(self, request: Message) -> Any:
        """Send any unary RPC's request, with retries, and return its response."""
        return await self.transport.call(request)

    # Searches.

    async def create_search(
        self,
        space: Space | str,
        players: Iterable[Player],
        *,
        id: str | None = None,
        **options: Unpack[Options],
    ) -> AsyncSearch:
        """Start a search, as `Search` does. `space` may also be the name of a stored catalog.

        With an `id`, the same call again returns the same search.
        """
        uploads: Uploads = {}
        settings = encode_options(await self._encode_space(space, uploads), players, options, uploads)
        search_id = secrets.token_hex(8) if id is None else checks.name("id", id)
        request = pb.CreateSearchRequest(search_id=search_id, settings=settings)
        response = await blobs.call_with(self.transport, request, uploads)
        ceiling = () if isinstance(space, str) else ceiling_of(space)
        search = self._searches[search_id] = AsyncSearch(
            self.transport, search_id, ceiling, response.search_uid, created=response.created or id is None
        )
        return search

    async def _encode_space(self, space: Space | str, uploads: Uploads) -> pb.Space:
        if isinstance(space, str):
            return pb.Space(catalog=pb.CatalogReference(name=space))
        if not isinstance(space, Space):
            raise InvalidInput(f"space: {space!r} is not one; give a Scene, a Survey, a Catalog or its name")
        if space.nbytes > 1 << 20:
            return await self.transport.compute(lambda: encode_space(space, uploads))
        return encode_space(space, uploads)

    async def get_search(self, search_id: str) -> AsyncSearch:
        """Resume a search."""
        response = await self.call(pb.GetBriefRequest(search_id=checks.text("search_id", search_id)))
        return self.search_of(response.brief)

    def search_of(self, brief: pb.Brief) -> AsyncSearch:
        """The search that a brief describes. It makes no call."""
        ceiling: Point = tuple(brief.scene.bounds.high)
        search = self._searches.get(brief.search_id)
        if search is None or search.uid != brief.search_uid:
            search = self._searches[brief.search_id] = AsyncSearch(
                self.transport, brief.search_id, ceiling, brief.search_uid
            )
        return search

    async def list_searches(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        outcome: Outcome | str | None = None,
        player: str = "",
        parent: str = "",
    ) -> AsyncGenerator[pb.SearchSummary, None]:
        """The searches that pass every filter, newest first. The outcome "open" means none yet."""
        request = pb.ListSearchesRequest(labels=encode_labels(labels), player=player, parent=parent)
        if outcome is not None:
            if outcome not in (OPEN, *Outcome):
                raise checks.unknown("outcome", outcome, (OPEN, *map(str, Outcome)))
            request.outcome = encode_outcome(None if outcome == OPEN else Outcome(outcome))
        async for page in self.transport.pages(request):
            for summary in page.searches:
                yield summary

    async def delete_search(self, search_id: str) -> bool:
        """Remove a search for good, and return whether it was there."""
        self._searches.pop(search_id, None)
        return bool((await self.call(pb.DeleteSearchRequest(search_id=search_id))).deleted)

    async def export_searches(self, search_ids: Iterable[str], path: File) -> None:
        """Write searches to one archive, with their catalogs, rasters and images."""
        await archive.write(self.transport, search_ids, path)

    async def import_searches(self, path: File) -> dict[str, bool]:
        """Add an archive's searches. For each id, return whether it was new here."""
        return await archive.read(self.transport, path)

    # A player's work, across searches.

    async def next_questions(
        self,
        player: str,
        *,
        limit: int = 1,
        wait_seconds: float = 0.0,
        expiry_seconds: float = 0.0,
        except_search_ids: Collection[str] = (),
    ) -> list[pb.Assignment]:
        """A question from each of up to `limit` of the player's searches, by priority and then age."""
        request = pb.NextQuestionsRequest(
            player=player,
            limit=limit,
            wait_seconds=wait_seconds,
            expiry_seconds=expiry_seconds,
            except_search_ids=except_search_ids,
        )
        return list((await self.call(request)).assignments)

    async def follow_searches(self, player: str) -> AsyncGenerator[pb.Brief, None]:
        """Each unfinished search that lists the player, and then new ones. One may come more than once."""
        request = pb.FollowSearchesRequest(player=player)
        async with aclosing(self.transport.follow(lambda: request)) as responses:
            async for response in responses:
                yield response.brief

    # Catalogs, players and blobs.

    async def put_catalog(self, name: str, catalog: Catalog, *, frozen: bool = False) -> pb.CatalogSummary:
        """Store a table under a name. Unless it is frozen, it learns from each search that is confirmed."""
        if not isinstance(catalog, Catalog):
            raise InvalidInput(f"catalog: {catalog!r} is not one; give what `Catalog.read` returns")
        uploads: Uploads = {}
        digest = (await self._encode_space(catalog, uploads)).catalog.digest
        request = pb.PutCatalogRequest(name=name, digest=digest, frozen=frozen)
        response: pb.PutCatalogResponse = await blobs.call_with(self.transport, request, uploads)
        return response.catalog

    async def get_catalog(self, name: str, version: int = 0) -> Catalog:
        """Download a version, by default the latest."""
        request = pb.GetCatalogRequest(name=name, version=checks.whole("version", version))
        data = await self.get_blob((await self.call(request)).catalog.reference.digest)
        return await self.transport.compute(lambda: read_catalog_blob(data))

    async def list_catalogs(self) -> list[pb.CatalogSummary]:
        pages = self.transport.pages(pb.ListCatalogsRequest())
        return [summary async for page in pages for summary in page.catalogs]

    async def delete_catalog(self, name: str) -> bool:
        return bool((await self.call(pb.DeleteCatalogRequest(name=name))).deleted)

    async def get_player(self, name: str) -> pb.PlayerSummary:
        """Their record, summed over the searches whose truth is known."""
        response: pb.GetPlayerResponse = await self.call(pb.GetPlayerRequest(name=name))
        return response.player

    async def list_players(self) -> list[pb.PlayerSummary]:
        pages = self.transport.pages(pb.ListPlayersRequest())
        return [summary async for page in pages for summary in page.players]

    async def delete_player(self, name: str) -> bool:
        """Forget their record."""
        return bool((await self.call(pb.DeletePlayerRequest(name=name))).deleted)

    async def put_blob(self, data: bytes) -> str:
        """Upload data, and return its digest."""
        return await blobs.put_blob(self.transport, data)

    async def link_image(self, address: str) -> Image:
        """The image at a path or an s3:// URL under one of the server's roots, where it then stays."""
        return await blobs.link_image(self.transport, address)

    async def get_blob(self, digest: str) -> bytes:
        """Download, for instance, an image's file."""
        return await blobs.get_blob(self.transport, digest)
