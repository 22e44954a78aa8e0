"""The extent of a scene, and the boxes, points and rasters in it."""

import math
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from propcache import cached_property

from narrows.engine import checks, limits
from narrows.engine.arrays import Array, Floats, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image, check_image
from narrows.engine.marks import Sheet
from narrows.engine.region import Box, Point, Region, as_box

_FINEST_TOLERANCE = 1e-12
"""Of the largest coordinate. Below it, doubles cannot tell enough places apart within the tolerance."""


def as_region(topic: object) -> Region:
    """A topic that is known to come from a scene."""
    assert isinstance(topic, Region)
    return topic


class Geometry:
    """A box of one to six dimensions, in any units.

    Args:
        bounds: One (low, high) pair for each axis.
        tolerance: The target is found when it is within this of the estimate on every axis. One number,
            or one for each axis; by default a thousandth of each side or, with an image, a hundredth of
            its longer side and at least 2 pixels.
        prior: Weights on a regular grid over the bounds, indexed like the axes: `prior[x, y]`. In a scene
            with an image, rasters are indexed like the image: `prior[row, column]`.
        image: What people are shown, stretched over the bounds with x to the right and y down.
        target_size: The typical length of a target, in a scene of two dimensions. Without it, a target is
            a point.
        crs: The coordinate reference system of a plane without an image, such as "EPSG:32633". x is then
            east, and y north.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        tolerance: ArrayLike | None = None,
        prior: ArrayLike | None = None,
        image: Image | None = None,
        *,
        target_size: float | None = None,
        crs: str = "",
    ) -> None:
        whole = checks.boxes("bounds", bounds)
        if len(whole) != 1:
            raise InvalidInput("bounds: give one (low, high) pair for each axis")
        self.extent: Floats = whole[0]
        """The bounds, as [axis, (low, high)]."""
        self.dimensions = len(self.extent)
        checks.at_most("bounds (dimensions)", self.dimensions, limits.DIMENSIONS)
        self.bounds: Box = as_box(self.extent)
        self.ceiling: Point = tuple(high for _, high in self.bounds)
        self.sides: Floats = checks.finite("bounds", self.extent[:, 1] - self.extent[:, 0])
        self.image = check_image("image", image)
        reach = self._usual_tolerance() if tolerance is None else self.per_axis("tolerance", tolerance)
        if (reach < _FINEST_TOLERANCE * np.abs(self.extent).max(axis=1)).any():
            raise InvalidInput("tolerance: it is too fine for coordinates this large; move the origin nearer")
        self.tolerance: Point = tuple(reach.tolist())
        for field, value in (("image", image), ("target_size", target_size), ("crs", crs or None)):
            if value is not None and self.dimensions != 2:
                raise InvalidInput(f"{field}: only a scene of two dimensions can have one")
        self.target_size = None if target_size is None else checks.positive("target_size", target_size)
        self.crs = checks.text("crs", crs)
        self.prior: Floats | None = None
        if prior is not None:
            checks.at_most("prior (cells)", np.size(prior), limits.RASTER_CELLS)
            self.prior = frozen(checks.masses("prior", prior).copy())
            self.check_raster("prior", self.prior, self.extent)

    def _usual_tolerance(self) -> Floats:
        if self.image is None or self.dimensions != 2:
            return self.sides / 1000
        pixels = np.array([self.image.width, self.image.height])
        result: Floats = self.sides / pixels * max(2.0, float(pixels.max()) / 100)
        return result

    @cached_property
    def prior_digest(self) -> str:
        """The SHA-256 of the prior's bytes, by which a server knows that it has them already."""
        return "" if self.prior is None else sha256(self.prior.data).hexdigest()

    def per_axis(self, field: str, lengths: ArrayLike) -> Floats:
        """A positive length for each axis, from that or from one for all."""
        array = checks.finite(field, lengths)
        if array.shape not in ((), (1,), (self.dimensions,)) or (array <= 0).any():
            raise InvalidInput(f"{field}: give a positive number, or {self.dimensions} of them")
        return np.broadcast_to(array, self.dimensions).copy()

    def by_axes(self, raster: Array) -> Array:
        """A user's raster, indexed like the scene's axes."""
        return raster.T if self.image else raster

    def region(self, boxes: Floats) -> Region:
        """The region of boxes that are known to be sound."""
        return Region(boxes, self.ceiling)

    def topic(self, boxes: Any, field: str = "boxes") -> Region:
        """The part of a user's box, or boxes, that lies in the scene."""
        if isinstance(boxes, Region) and boxes.ceiling is self.ceiling:
            return boxes  # This scene made it.
        array = checks.boxes(field, boxes.array if isinstance(boxes, Region) else boxes)
        checks.at_most(field, len(array), limits.REGION_BOXES)
        if array.shape[1] != self.dimensions:
            raise InvalidInput(f"{field}: give {self.dimensions} (low, high) pairs for each box")
        clipped = array.clip(self.extent[:, :1], self.extent[:, 1:])
        for outside in array[(clipped[..., 0] == clipped[..., 1]).any(axis=1)][:1]:
            raise InvalidInput(f"{field}: {as_box(outside)} is outside the scene; keep within {self.bounds}")
        return boxes if isinstance(boxes, Sheet) else self.region(clipped)

    def target(self, point: Any, field: str = "point") -> Point:
        place = np.atleast_1d(checks.finite(field, point))
        if place.shape != (self.dimensions,):
            raise InvalidInput(f"{field}: give {self.dimensions} coordinates")
        if ((place < self.extent[:, 0]) | (place > self.extent[:, 1])).any():
            raise InvalidInput(f"{field}: {place.tolist()} is outside the scene; keep within {self.bounds}")
        return tuple(place.tolist())

    def window(self, point: ArrayLike, scale: float = 1.0) -> Floats:
        """The box within `scale` tolerances of a point, inside the scene."""
        box = np.asarray(point)[:, None] + np.outer(self.tolerance, (-scale, scale))
        result: Floats = box.clip(self.extent[:, :1], self.extent[:, 1:])
        return result

    def view(self, box: Box | None) -> Floats:
        """The part of the scene within a box that has been checked, or the whole scene for None."""
        return self.extent if box is None else np.clip(box, self.extent[:, :1], self.extent[:, 1:])

    def grid(self, shape: Sequence[int], box: ArrayLike | None) -> tuple[tuple[int, ...], Floats]:
        """Check the shape and the box of a heat map. By default it has about 4,096 cells over the scene."""
        cells = tuple(shape) or (round(4096 ** (1 / self.dimensions)),) * self.dimensions
        if len(cells) != self.dimensions or min(cells) < 1:
            raise InvalidInput(f"shape: give a number of cells for each of the {self.dimensions} axes")
        checks.at_most("shape (cells)", math.prod(cells), limits.RASTER_CELLS)
        return cells, self.extent if box is None else self.topic(box, "box").array[0]

    def check_raster(self, field: str, raster: Array, box: Floats) -> None:
        if raster.ndim != self.dimensions:
            raise InvalidInput(f"{field}: it has {raster.ndim} dimensions; give it {self.dimensions}")
        if self.image:
            width, height = (box[:, 1] - box[:, 0]) / self.sides * (self.image.width, self.image.height)
            rows, columns = raster.shape
            if abs(rows * width - columns * height) > width + height:  # Each side may be rounded.
                raise InvalidInput(
                    f"{field}: {rows} rows by {columns} columns is not the shape of the {height:g} by "
                    f"{width:g} pixels that it covers; give rows by columns, at any one scale"
                )

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Geometry)
            and (self.bounds, self.tolerance, self.image) == (other.bounds, other.tolerance, other.image)
            and (self.target_size, self.crs) == (other.target_size, other.crs)
            and np.array_equal(np.asarray(self.prior), np.asarray(other.prior))
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.bounds, self.tolerance, 0.0 if self.prior is None else float(self.prior.sum())))

    def __repr__(self) -> str:
        return f"Scene({list(self.bounds)}, tolerance={self.tolerance})"
