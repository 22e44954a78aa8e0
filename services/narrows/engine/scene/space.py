"""A scene: a box that may hold the target."""

from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine import checks, limits
from narrows.engine.arrays import Array, Floats, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Click, Detections, Evidence, ScoreMap
from narrows.engine.image import Image, check_image
from narrows.engine.scene.region import Box, Point, Region, as_box

_FINEST_TOLERANCE = 1e-12
"""Of the largest coordinate. Below it, doubles cannot tell enough places apart within the tolerance."""


class Scene:
    """A box of one to six dimensions, in any units.

    Args:
        bounds: One (low, high) pair for each axis.
        tolerance: The target is found when it is within this of the estimate on every axis. One number,
            or one for each axis; a thousandth of each side by default.
        prior: Weights on a regular grid over the bounds, indexed like the axes: `prior[x, y]`. In a scene
            with an image, rasters are indexed like the image: `prior[row, column]`.
        image: What people are shown, stretched over the bounds with x to the right and y down.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        tolerance: ArrayLike | None = None,
        prior: ArrayLike | None = None,
        image: Image | None = None,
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
        reach = self.sides / 1000 if tolerance is None else self.per_axis("tolerance", tolerance)
        if (reach < _FINEST_TOLERANCE * np.abs(self.extent).max(axis=1)).any():
            raise InvalidInput("tolerance: it is too fine for coordinates this large; move the origin nearer")
        self.tolerance: Point = tuple(reach.tolist())
        if image is not None and self.dimensions != 2:
            raise InvalidInput("image: only a scene of two dimensions can have one")
        self.image = check_image("image", image)
        self.prior: Floats | None = None
        if prior is not None:
            checks.at_most("prior (cells)", np.size(prior), limits.RASTER_CELLS)
            self.prior = frozen(checks.masses("prior", prior).copy())
            self._check_raster("prior", self.prior, self.extent)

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
        array = checks.boxes(field, boxes.array if isinstance(boxes, Region) else boxes)
        checks.at_most(field, len(array), limits.REGION_BOXES)
        if array.shape[1] != self.dimensions:
            raise InvalidInput(f"{field}: give {self.dimensions} (low, high) pairs for each box")
        clipped = array.clip(self.extent[:, :1], self.extent[:, 1:])
        for outside in array[(clipped[..., 0] == clipped[..., 1]).any(axis=1)][:1]:
            raise InvalidInput(f"{field}: {as_box(outside)} is outside the scene; keep within {self.bounds}")
        return self.region(clipped)

    def column(self, topic: Any) -> None:
        """A scene's questions have no columns."""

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

    def check(self, evidence: Evidence) -> None:
        """Refuse evidence that does not fit this scene."""
        if isinstance(evidence, Click):
            self.target(evidence.point)
            if evidence.spread is not None:
                self.per_axis("spread", evidence.spread)
        elif isinstance(evidence, ScoreMap):
            self._check_raster("scores", evidence.scores, self._seen(evidence))
        elif isinstance(evidence, Detections):
            self._seen(evidence)
            if len(evidence.boxes):
                self.topic(evidence.boxes)
                centres = evidence.boxes.mean(axis=2)
                for centre in centres[[*centres.argmin(axis=0), *centres.argmax(axis=0)]]:
                    self.target(centre, "boxes (a centre)")
        else:
            kind = type(evidence).__name__
            raise InvalidInput(f"evidence: a scene takes a ScoreMap, Detections or a Click, not {kind}")

    def _seen(self, look: ScoreMap | Detections) -> Floats:
        if look.area is None:
            return self.extent
        self.topic(look.area, "area")
        return np.array(look.area)

    def _check_raster(self, field: str, raster: Array, box: Floats) -> None:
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
            isinstance(other, Scene)
            and (self.bounds, self.tolerance, self.image) == (other.bounds, other.tolerance, other.image)
            and np.array_equal(np.asarray(self.prior), np.asarray(other.prior))
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.bounds, self.tolerance, 0.0 if self.prior is None else float(self.prior.sum())))

    def __repr__(self) -> str:
        return f"Scene({list(self.bounds)}, tolerance={self.tolerance})"
