"""Georeferenced images that overlap.

Each place on the ground belongs to one image: the first that shows it with a margin of one target size, or
else the one that shows it with the most margin. Detections and marks are moved into the image that they
belong to, so a target that two images show becomes one candidate.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Floats, Ints
from narrows.engine.objects import boxes

_NEIGHBOURS = 12
_PROBES = boxes.centres(boxes.grid(np.array([(0.0, 1.0)] * 2), (4, 4)))


class Overlaps(NamedTuple):
    """Each array has a row for each image.

    Attributes:
        to_ground: [image, 3, 3], the affine map from its pixels. It is the identity if it has none.
        neighbours: The images that it may overlap and itself, in rising order and padded with itself.
    """

    extents: Floats
    sizes: Floats
    to_ground: Floats
    to_image: Floats
    neighbours: Ints

    @classmethod
    def of(
        cls, extents: Floats, sizes: Sequence[float], transforms: Sequence[tuple[float, ...] | None]
    ) -> "Overlaps":
        from scipy.spatial import KDTree

        placed = np.flatnonzero([transform is not None for transform in transforms])
        to_ground = np.array([(*(given or (1, 0, 0, 0, 1, 0)), 0, 0, 1) for given in transforms], float)
        to_ground = to_ground.reshape(-1, 3, 3)
        footprints = _mapped(extents[placed], to_ground[placed])
        centres, count = boxes.centres(footprints), min(_NEIGHBOURS, len(placed))
        nearest = KDTree(centres).query(centres, k=range(1, count + 1))[1]
        touching = boxes.shared_areas(footprints[:, None], footprints[nearest]) > 0
        neighbours = np.repeat(np.arange(len(extents))[:, None], count + 1, axis=1)
        neighbours[placed, 1:] = np.where(touching, placed[nearest], placed[:, None])
        return cls(extents, np.array(sizes), to_ground, np.linalg.inv(to_ground), np.sort(neighbours, axis=1))

    def move(self, outlines: Floats, images: Array | int, others: Array | int) -> Floats:
        """Boxes in some images, as they lie in others."""
        moved = _mapped(outlines, self.to_image[others] @ self.to_ground[images])
        return np.where(np.equal(images, others)[..., None, None], outlines, moved)

    def margins(self, images: Array, outlines: Floats) -> Floats:
        """How far the centres of boxes are inside their images, in target sizes and at most 1."""
        inside = (boxes.centres(outlines)[..., None] - self.extents[images]) * (1, -1)
        result: Floats = np.minimum(inside.min(axis=(1, 2)) / self.sizes[images], 1)
        return result

    def owners(self, images: Array, outlines: Floats) -> tuple[Ints, Floats]:
        """The image to which each box belongs, and the box in that image."""
        owners, best = images.astype(np.int64), np.full(len(images), -np.inf)
        for others in self.neighbours[images].T:
            margins = self.margins(others, self.move(outlines, images, others))
            better = margins > best
            owners[better], best[better] = others[better], margins[better]
        return owners, self.move(outlines, images, owners)

    def own_shares(self, images: Array, cells: Floats) -> Floats:
        """How much of each cell belongs to its own image."""
        shares = np.zeros(len(cells))
        for probe in _PROBES:
            points = cells[..., 0] + probe * boxes.sides(cells)
            shares += self.owners(images, boxes.around(points, 0.0))[0] == images
        return shares / len(_PROBES)


def _mapped(outlines: Floats, maps: Floats) -> Floats:
    """The upright boxes that hold the images of these under affine maps."""
    linear = maps[..., :2, :2]
    centres = (linear @ boxes.centres(outlines)[..., None])[..., 0] + maps[..., :2, 2]
    return boxes.around(centres, (np.abs(linear) @ boxes.sides(outlines)[..., None])[..., 0])
