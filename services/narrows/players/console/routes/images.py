"""Uploading images, and fetching their tiles and crops."""

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.players.console import limits
from narrows.players.console.messages import whole
from narrows.players.console.tiles import Tiles
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.wire import pb

_CROP_PIXELS = 2048


class Images:
    def __init__(self, tiles: Tiles) -> None:
        self._tiles = tiles

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/images", Role.SUPERVISOR, self.upload, limits.IMAGE_BYTES, streamed=True),
            Route("POST", "/images/in-place", Role.SUPERVISOR, self.link),
            Route("GET", "/images/{digest}", Role.PLAYER, self.size),
            Route("GET", "/images/{digest}/crop", Role.PLAYER, self.crop),
            Route("GET", "/images/{digest}/{level}/{column}/{row}", Role.PLAYER, self.tile),
        ]

    async def upload(self, visit: Visit) -> object:
        digest, pyramid = await self._tiles.add(*visit.streams[0])
        return pb.Image(digest=digest, width=pyramid.width, height=pyramid.height)

    async def link(self, visit: Visit) -> object:
        digest, pyramid = await self._tiles.link(checks.text("address", visit.body.get("address")).strip())
        return pb.Image(digest=digest, width=pyramid.width, height=pyramid.height)

    async def size(self, visit: Visit) -> object:
        """The true size, which fusion takes on trust."""
        pyramid = await self._tiles.get(digest := visit.path["digest"])
        return pb.Image(digest=digest, width=pyramid.width, height=pyramid.height)

    async def tile(self, visit: Visit) -> object:
        """As in fusion, a digest cannot be guessed, and an analyst is told only those of their searches."""
        place = [whole(visit.path[name], name) for name in ("level", "column", "row")]
        return await self._tiles.tile(visit.path["digest"], *place)

    async def crop(self, visit: Visit) -> object:
        """The part of `box` that is in the image, scaled so that its longer side has `size` pixels."""
        try:
            left, top, right, bottom = checks.finite("box", list(map(float, visit.query["box"].split(","))))
        except (KeyError, ValueError):
            raise InvalidInput("box: give it as left,top,right,bottom in pixels") from None
        size = checks.whole("size", whole(visit.query.get("size", "256"), "size"), 1, _CROP_PIXELS)
        return await self._tiles.crop(visit.path["digest"], ((left, right), (top, bottom)), size)
