"""From the outlines that a file holds, in its own units, to boxes in a scene."""

from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.scene.space import Scene
from narrows.formats.detections.geojson import UNSTATED
from narrows.formats.detections.listing import Page, Row
from narrows.formats.detections.options import option
from narrows.formats.geo import WGS_84, Georeference

_OVERHANG = 0.25
"""Of a box's side. Detectors let a box run a little over the edge; more suggests that it is misread."""


def is_on_a_map(page: Page, units: str | None) -> bool:
    """Whether its coordinates may be places on earth, which need no image's name."""
    units = units or page.units
    return units in ("degrees", "map") or (units is None and bool(page.crs))


def place(page: Page, scene: Scene, units: str | None) -> tuple[list[Row], Floats]:
    """The rows that lie in the scene, and their boxes as [box, axis, (low, high)].

    Only a map may hold rows that lie elsewhere. In a scene with no image, "pixels" are the scene's units.
    """
    if scene.dimensions != 2:
        raise InvalidInput("scene: a detector's boxes need a scene of two dimensions")
    image, rows = scene.image, page.rows
    frame = np.array([(0.0, image.width), (0.0, image.height)]) if image else scene.extent
    sides = frame[:, 1:] - frame[:, :1]
    stated, units = bool(units), units or page.units
    if page.size and units != "shares" and page.size != tuple(sides.flat):
        raise InvalidInput(
            f"{page.source}: its boxes are of an image of {page.size[0]:g} x {page.size[1]:g} pixels, "
            f"and this one has {sides[0, 0]:g} x {sides[1, 0]:g}; give the image that the detector saw"
        )
    if not rows:
        return [], np.empty((0, 2, 2))
    scale = scene.sides[:, None] / sides
    if is_on_a_map(page, units) and (units or page.crs != UNSTATED or Georeference.find(scene)):
        rows, boxes = _from_map(page, scene, units)
        boxes = frame[:, :1] + (boxes - scene.extent[:, :1]) / scale
    else:
        boxes = np.array([_bounds(row.outline) for row in rows]).reshape(-1, 2, 2).transpose(0, 2, 1)
        if units == "shares":
            boxes = frame[:, :1] + boxes * sides
        elif not stated and sides.min() > 4 and not scene.crs:
            _check_pixels(page, boxes, scene)
        _check_inside(page, boxes, frame, 0.99 if stated else _OVERHANG)
    boxes = scene.extent[:, :1] + (boxes - frame[:, :1]) * scale
    boxes[np.array([len(row.outline) == 2 for row in rows], dtype=bool)] += _reach(scene)
    # Some formats give a box of a single pixel no width.
    least = scale if image else scene.sides[:, None] / 1e6
    low = boxes[..., :1].clip(scene.extent[:, :1], scene.extent[:, 1:] - least)
    return rows, np.concatenate([low, boxes[..., 1:].clip(low + least, scene.extent[:, 1:])], axis=2)


def _reach(scene: Scene) -> Floats:
    """A point stands for a box of the target's size, or else for all that is within the tolerance."""
    return np.outer(
        scene.tolerance if scene.target_size is None else np.divide(scene.target_size, 2), (-1, 1)
    )


def _bounds(outline: Sequence[float]) -> Sequence[float]:
    if len(outline) == 4:
        return outline
    return min(outline[::2]), min(outline[1::2]), max(outline[::2]), max(outline[1::2])


def _from_map(page: Page, scene: Scene, units: str | None) -> tuple[list[Row], Floats]:
    outlines = [row.outline for row in page.rows]
    outlines = [(*o[:2], o[2], o[1], *o[2:], o[0], o[3]) if len(o) == 4 else o for o in outlines]
    vertices = np.concatenate(outlines).reshape(-1, 2)
    crs = {"degrees": WGS_84, "map": None}.get(units or "", WGS_84 if page.crs == UNSTATED else page.crs)
    if crs == WGS_84 and (np.abs(vertices) > (360, 90)).any():
        raise InvalidInput(
            f"{page.source}: its coordinates are not longitudes and latitudes; "
            f"give {option('units', 'pixels')}, or map for the scene's own map coordinates"
        )
    try:
        points = Georeference.of(scene).to_scene(vertices, crs)
    except InvalidInput as error:
        raise InvalidInput(f"{page.source}: its coordinates are places on earth, but {error}") from None
    starts = np.cumsum([0, *(len(outline) // 2 for outline in outlines[:-1])])
    boxes = np.stack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)], axis=2)
    centres = boxes.mean(axis=2)
    inside = ((scene.extent[:, 0] <= centres) & (centres <= scene.extent[:, 1])).all(axis=1)
    return [page.rows[at] for at in np.flatnonzero(inside)], boxes[inside]


def _check_pixels(page: Page, boxes: Floats, scene: Scene) -> None:
    """Refuse shares and degrees, which would otherwise pass for small boxes in a corner of the image."""
    sizes = np.diff(boxes).max(axis=(1, 2))
    if np.abs(boxes).max() <= 1.5 and (boxes % 1).any():
        fault, units = "its coordinates run from 0 to 1", "shares"
    elif ((sizes > 0) & (sizes < 1)).sum() > (sizes >= 1).sum():
        fault, units = "its boxes are smaller than a pixel", "degrees"
    elif not ((np.abs(boxes).max(axis=2) <= (180, 90)).all() and (boxes % 1).any()):
        return
    elif page.crs and not sizes.any():
        fault, units = "its points could be longitudes and latitudes, but the image is no map", "pixels"
    elif _lands_in(page, scene):
        fault, units = "as longitudes and latitudes, its coordinates lie in this image too", "degrees"
    else:
        return
    raise InvalidInput(f"{page.source}: {fault}; give them in pixels, or give {option('units', units)}")


def _lands_in(page: Page, scene: Scene) -> bool:
    try:
        return bool(_from_map(page, scene, "degrees")[0])
    except InvalidInput:  # Most images are no maps.
        return False


def _check_inside(page: Page, boxes: Floats, frame: Floats, overhang: float) -> None:
    slack = np.maximum(overhang * np.diff(boxes), 1)
    outside = ~((boxes >= frame[:, :1] - slack) & (boxes <= frame[:, 1:] + slack) & np.isfinite(boxes))
    inverted = boxes[..., :1] > boxes[..., 1:]
    for at in np.flatnonzero((inverted | outside).any(axis=(1, 2)))[:1]:
        width, height = np.diff(frame).flat
        fault = (
            "is inverted; give its left and top edges first"
            if inverted[at].any()
            else f"is outside the image of {width:g} x {height:g} pixels; "
            "give pixels of this image, with x to the right and y down. To have boxes that run far over its "
            f"edge clipped, state their units, as in {option('units', page.units or 'pixels')}"
        )
        corners = ", ".join(f"{value:g}" for value in boxes[at].T.flat)
        raise InvalidInput(f"{page.source}, {page.rows[at].place}: the box ({corners}) {fault}")
