"""Questions that show tiles of imagery, and answers that point at things in them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.region import Box, Point, Region, Tile, as_box

__all__ = ["Mark", "Sheet", "Tile"]


@dataclass(frozen=True)
class Mark:
    """A player's statement that a target is here.

    Attributes:
        point: In the scene's coordinates, and not the tile's.
        box: The target's outline as `((left, right), (top, bottom))`, if the player drew one.
        image: In a survey, the key of the image.
    """

    point: Point
    box: Box | None = None
    image: str = ""

    def __post_init__(self) -> None:
        checks.settle(self, point=tuple(checks.finite("point", self.point).ravel().tolist()))
        checks.text("image", self.image)
        if self.box is not None:
            boxes = checks.boxes("box", self.box)
            if boxes.shape[:2] != (1, len(self.point)):
                raise InvalidInput("box: give one box, as ((left, right), (top, bottom))")
            checks.settle(self, box=as_box(boxes[0]))


class Sheet(Region):
    """Tiles that are shown together, perhaps from several images, with the things in them to pass over.

    Two sheets are the same topic if they show the same tiles, whatever was settled in them at the time.

    Attributes:
        centres: For each tile, the centre of the candidate that it was cut around, or None for open ground.
            Choosing a crop, as with one key, means a mark there.
    """

    __slots__ = ("_settled", "_tiles", "centres")

    def __init__(
        self, tiles: Iterable[Tile], settled: Iterable[Tile] = (), centres: Iterable[Point | None] = ()
    ) -> None:
        self._tiles, self._settled = tuple(tiles), tuple(settled)
        self.centres = tuple(centres) or (None,) * len(self._tiles)
        boxes = np.array([tile.box for tile in self._tiles], dtype=np.float64)
        super().__init__(boxes, (math.inf,) * boxes.shape[1])

    @property
    def tiles(self) -> tuple[Tile, ...]:
        return self._tiles

    @property
    def settled(self) -> tuple[Tile, ...]:
        return self._settled

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self.tiles == other.tiles

    __hash__ = Region.__hash__

    def __repr__(self) -> str:
        return f"Sheet({self.tiles}, settled={self.settled})"
