"""An image as a pyramid of encoded tiles. `static/viewer/tiles.js` lays them out by the same rule."""

import io
import math

import PIL.Image

from narrows.engine.errors import NotFound
from narrows.formats.images import Source
from narrows.formats.pictures import Picture
from narrows.formats.raster import Raster, Window

TILE = 512
_LOSSLESS_PIXELS = 4_000_000
_DECODED_BYTES = 96 << 20


class Pyramid(Picture):
    """The last level is one tile. A tile is encoded when it is asked for.

    The exception is a large image that cannot be read by window. Its fine levels are encoded at once and
    its pixels are let go, which takes a fraction of the memory.
    """

    def __init__(self, source: Source | Raster, name: str = "image") -> None:
        super().__init__(source, name)
        self.encoding = "png" if self.width * self.height <= _LOSSLESS_PIXELS else "jpeg"
        self._top = ((max(self.width, self.height) - 1) // TILE).bit_length()
        self._encoded: dict[tuple[int, int, int], bytes] = {}
        """By level, column and row."""
        if self._decoded is not None and self._decoded.nbytes > _DECODED_BYTES:
            self._mode = self.view(size=1).mode  # This also makes the overview, which stays.
            whole = 0, 0, self.width, self.height
            places = [place for level in range(self._overview_level) for place in _cover(whole, level)]
            self._encoded, self._decoded = {place: self.tile(*place) for place in places}, None

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(map(len, self._encoded.values()))

    def tile(self, level: int, column: int, row: int) -> bytes:
        if (level, column, row) in self._encoded:
            return self._encoded[level, column, row]
        side = TILE << min(level, self._top)
        if level > self._top or column * side >= self.width or row * side >= self.height:
            raise NotFound(f"tile: an image of {self.width} x {self.height} has no such tile; ask within it")
        picture = self.region((column * side, row * side, (column + 1) * side, (row + 1) * side), level)
        picture.save(file := io.BytesIO(), self.encoding, quality=95, subsampling=0, compress_level=1)
        return file.getvalue()

    def _read(self, window: Window, level: int) -> PIL.Image.Image:
        if not self._encoded:
            return super()._read(window, level)
        left, top, right, bottom = (math.ceil(edge / 2**level) for edge in window)
        mosaic = PIL.Image.new(self._mode, (right - left, bottom - top))
        for _, column, row in _cover(window, level):
            tile = PIL.Image.open(io.BytesIO(self._encoded[level, column, row]))
            mosaic.paste(tile, (column * TILE - left, row * TILE - top))
        return mosaic


def _cover(window: Window, level: int) -> list[tuple[int, int, int]]:
    """The level, column and row of each tile that a window touches."""
    left, top, right, bottom = (edge / (TILE << level) for edge in window)
    columns, rows = range(int(left), math.ceil(right)), range(int(top), math.ceil(bottom))
    return [(level, column, row) for row in rows for column in columns]
