"""Cuts an image into overlapping tiles for a detector, and puts what it saw back in place."""

import math
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats
from narrows.formats.raster import Pixels, Window
from narrows.players.sensor.base import ReadBlob
from narrows.wire import pb


class Tiling(NamedTuple):
    """The side of a tile, and the least by which it overlaps its neighbours, in pixels."""

    side: int = 2048
    overlap: int = 256

    def windows(self, width: int, height: int) -> list[Window]:
        """Row by row. They are spread evenly, so that all have the same size and none passes the edge."""
        lefts, tops = self._starts(width), self._starts(height)
        return [(x, y, min(x + self.side, width), min(y + self.side, height)) for y in tops for x in lefts]

    def _starts(self, length: int) -> list[int]:
        last = max(0, length - self.side)
        steps = math.ceil(last / (self.side - self.overlap))
        return [last * step // max(1, steps) for step in range(steps + 1)]


def tile_brief(brief: pb.Brief, pixels: Pixels, read: ReadBlob) -> tuple[pb.Brief, ReadBlob]:
    """A brief whose scene is a tile, in the tile's own pixels, and a reader that also serves its image."""
    data, size = _as_tiff(pixels), pixels.values.shape[1::-1]
    image, scene = pb.Image(digest=sha256(data).hexdigest(), width=size[0], height=size[1]), brief.scene
    pixel = _pixel_size(scene)
    shown = pb.Brief()
    shown.CopyFrom(brief)
    shown.ClearField("looks")
    shown.scene.CopyFrom(
        pb.Scene(bounds=pb.Box(low=(0, 0), high=size), tolerance=scene.tolerance / pixel, image=image)
    )

    async def read_tile(digest: str, offset: int, length: int) -> tuple[bytes, int]:
        if digest != image.digest:
            return await read(digest, offset, length)
        return data[offset : offset + (length or len(data))], len(data)

    return shown, read_tile


def _pixel_size(scene: pb.Scene) -> Floats:
    """In the scene's units."""
    sides: Floats = np.subtract(scene.bounds.high, scene.bounds.low)
    return sides / (scene.image.width, scene.image.height)


def _as_tiff(pixels: Pixels) -> bytes:
    """A tile as a file that keeps its depth, its bands and its mask. It is not compressed."""
    import tifffile

    values = pixels.values
    is_colour = values.shape[2:] == (3,)
    with tifffile.TiffWriter(file := BytesIO()) as tiff:
        photometric = "rgb" if is_colour else "minisblack"
        tiff.write(
            values,
            photometric=photometric,
            planarconfig="contig" if values.ndim == 3 else None,
            metadata=None,
        )
        if pixels.valid is not None:
            tiff.write(pixels.valid, photometric="mask", subfiletype=tifffile.FILETYPE.MASK, metadata=None)
    return file.getvalue()


def place(look: pb.Evidence, scene: pb.Scene, window: Window | None) -> None:
    """Move a look's boxes from the pixels of a tile, or of the whole image, into the scene's units."""
    if window and (kind := look.WhichOneof("kind")) in ("score_map", "detections"):
        area, size = getattr(look, kind).scan.area, np.subtract(window[2:], window[:2])
        if not area.low:
            area.low[:], area.high[:] = (0, 0), size
    scale = _pixel_size(scene)
    origin = scene.bounds.low + scale * (window[:2] if window else 0)
    if origin.any() or (scale != 1).any():
        for box in (look.score_map.scan.area, look.detections.scan.area, *look.detections.boxes):
            if len(box.low) == len(box.high) == 2:
                box.low[:], box.high[:] = origin + box.low * scale, origin + box.high * scale
