"""Uploading images, and fetching their tiles."""

from narrows.players.console import limits
from narrows.players.console.messages import whole
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Content, Route, Visit
from narrows.wire import pb


class Images:
    def __init__(self, tiles: Tiles) -> None:
        self._tiles = tiles

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/images", Role.SUPERVISOR, self.upload, limits.IMAGE_BYTES),
            Route("GET", "/images/{digest}", Role.PLAYER, self.size),
            Route("GET", "/images/{digest}/{level}/{column}/{row}", Role.PLAYER, self.tile),
        ]

    async def upload(self, visit: Visit) -> object:
        digest, pyramid = await self._tiles.add(*visit.files[0])
        return pb.Image(digest=digest, width=pyramid.width, height=pyramid.height)

    async def size(self, visit: Visit) -> object:
        """The true size, which fusion takes on trust. Its tiles are ready when this returns."""
        pyramid = await self._tiles.get(digest := visit.path["digest"])
        return pb.Image(digest=digest, width=pyramid.width, height=pyramid.height)

    async def tile(self, visit: Visit) -> object:
        """As in fusion, a digest cannot be guessed, and an analyst is told only those of their searches."""
        place = [whole(visit.path[name], name) for name in ("level", "column", "row")]
        pyramid = await self._tiles.get(visit.path["digest"])
        return Content(pyramid.tile(*place), f"image/{pyramid.encoding}", immutable=True)
