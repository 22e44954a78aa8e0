"""An image as a pyramid of encoded tiles.

Every tile is encoded at once, and the pixels are let go. That takes a fraction of the memory, and then an
analyst waits for no computation. `static/viewer/tiles.js` lays tiles out by the same rule.
"""

import io
import math

import PIL.Image

from narrows.engine.arrays import Bytes
from narrows.engine.errors import NotFound
from narrows.formats.images import read_pixels
from narrows.formats.pictures import Edges, Picture, for_display

TILE = 512
_LOSSLESS_PIXELS = 4_000_000


class Pyramid(Picture):
    """Level 0 is full size, each level is half of the one before, and the last is one tile."""

    def __init__(self, data: bytes, name: str = "image") -> None:
        pixels = for_display(read_pixels(data, name))
        self.height, self.width = pixels.shape[:2]
        self.encoding = "png" if self.width * self.height <= _LOSSLESS_PIXELS else "jpeg"
        self.tiles: dict[tuple[int, int, int], bytes] = {}
        """By level, column and row."""
        self._mode = "L" if pixels.ndim == 2 else "RGB"
        self._top = ((max(self.width, self.height) - 1) // TILE).bit_length()
        self._cut(pixels, self._top, 0, 0)
        self._nbytes = sum(map(len, self.tiles.values()))

    @property
    def nbytes(self) -> int:
        return self._nbytes

    def tile(self, level: int, column: int, row: int) -> bytes:
        if (level, column, row) not in self.tiles:
            raise NotFound(f"tile: an image of {self.width} x {self.height} has no such tile; ask within it")
        return self.tiles[level, column, row]

    def _cut(self, pixels: Bytes, level: int, column: int, row: int) -> PIL.Image.Image:
        """Depth first, so that no second copy of the whole image is ever held."""
        if level == 0:
            left, top = column * TILE, row * TILE
            picture = PIL.Image.fromarray(pixels[top : top + TILE, left : left + TILE])
        else:
            picture, places = self._mosaic(level - 1, (2 * column, 2 * row), (2 * column + 2, 2 * row + 2))
            for corner, place in places.items():
                picture.paste(self._cut(pixels, *place), corner)
            picture = picture.reduce(2)
        file = io.BytesIO()
        picture.save(file, self.encoding, quality=95, subsampling=0, compress_level=1)
        self.tiles[level, column, row] = file.getvalue()
        return picture

    def _mosaic(
        self, level: int, first: tuple[int, int], past: tuple[int, int]
    ) -> tuple[PIL.Image.Image, dict[tuple[int, int], tuple[int, int, int]]]:
        """A blank for a block of tiles, as far as the image goes, and the tile for each corner."""
        width, height = (
            min(TILE * end, math.ceil(side / 2**level)) - TILE * start
            for start, end, side in zip(first, past, (self.width, self.height), strict=True)
        )
        corners = [(x, y) for x in range(0, width, TILE) for y in range(0, height, TILE)]
        places = {(x, y): (level, first[0] + x // TILE, first[1] + y // TILE) for x, y in corners}
        return PIL.Image.new(self._mode, (width, height)), places

    def _pixels_for(self, level: int, edges: Edges) -> tuple[PIL.Image.Image, Edges]:
        level = min(level, self._top)
        left, top, right, bottom = (edge / 2**level for edge in edges)
        first = int(left // TILE), int(top // TILE)
        picture, places = self._mosaic(level, first, (math.ceil(right / TILE), math.ceil(bottom / TILE)))
        for corner, place in places.items():
            picture.paste(PIL.Image.open(io.BytesIO(self.tiles[place])), corner)
        x, y = (TILE * start for start in first)
        return picture, (left - x, top - y, right - x, bottom - y)
