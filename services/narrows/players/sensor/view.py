"""What a Python function is told of a search."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine import checks
from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import ScoreMap
from narrows.engine.image import Image
from narrows.engine.scene.space import Scene
from narrows.formats.raster import Pixels, Raster


@dataclass
class View:
    """A search, without its belief. An image is fetched when its pixels are first used, and only as far.

    Attributes:
        scene: None in a catalog search. It has no prior. In a tiled scan it is the tile, in its own pixels.
            A survey has one only while one of its images is scanned.
        seeking: In a survey, the class that is sought.
        images: For a survey's question, a view of each image in its tiles, by key.
    """

    search_id: str
    description: str
    labels: Mapping[str, str]
    scene: Scene | None
    _picture: Image | None = field(repr=False)
    _open: Callable[[Image], Raster] = field(repr=False)
    seeking: str = ""
    images: Mapping[str, "View"] = field(default_factory=dict)

    @cached_property
    def pixels(self) -> Array | None:
        """The scene's image, or in a catalog search the picture to identify, as `read_pixels` gives it."""
        return self._whole and _writable(self._whole.values)

    @property
    def valid(self) -> Array | None:
        """Which of `pixels` hold data, as [row, column]. None if all do."""
        return self._whole and self._whole.valid

    @cached_property
    def picture(self) -> Array | None:
        """The picture of what is sought."""
        return _writable(self._open(self._picture).read().values) if self._picture else None

    def read(self, box: ArrayLike | None = None, level: int = 0) -> np.ma.MaskedArray:
        """The part of the image in a box of pixels, ((left, right), (top, bottom)), with nodata masked.

        Each `level` halves the width and the height. Of a TIFF, only what is needed is fetched and decoded.
        """
        if (raster := self._raster) is None:
            raise InvalidInput("view: this search has no image; check `view.scene` first")
        sides = [[raster.width], [raster.height]]
        edges = np.array([(0, side) for (side,) in sides]) if box is None else checks.boxes("box", box)[0]
        (left, right), (top, bottom) = edges.clip(0, sides).tolist()
        if left == right or top == bottom:
            raise InvalidInput(f"box: it is outside the image; keep within {raster.width} x {raster.height}")
        window = int(left), int(top), math.ceil(right), math.ceil(bottom)
        return raster.read(window, checks.whole("level", level, 0, 30)).masked().copy()

    def without_nodata(self, look: ScoreMap) -> ScoreMap:
        """A score map of `pixels`, in which a cell whose centre holds no data counts as not looked at."""
        if "_whole" not in vars(self) or (valid := self.valid) is None or look.scores.ndim != 2:
            return look
        spans = look.area[::-1] if look.area else [(0, side) for side in valid.shape]
        rows, columns = (
            (low + (np.arange(cells) + 0.5) * (high - low) / cells).astype(int).clip(0, side - 1)
            for (low, high), cells, side in zip(spans, look.scores.shape, valid.shape, strict=True)
        )
        return replace(
            look, looked=valid[np.ix_(rows, columns)] & (True if look.looked is None else look.looked)
        )

    @cached_property
    def _raster(self) -> Raster | None:
        image = (self.scene and self.scene.image) or self._picture
        return self._open(image) if image else None

    @cached_property
    def _whole(self) -> Pixels | None:
        return self._raster.read() if self._raster else None


def _writable(pixels: Array) -> Array:
    return np.require(pixels, requirements=["C", "W"])
