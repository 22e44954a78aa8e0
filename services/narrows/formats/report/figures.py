"""A report's pictures, each with the marks that the page draws over it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import PIL.Image

from narrows.engine.arrays import Floats
from narrows.engine.estimate import Located
from narrows.engine.region import Box, Point
from narrows.formats.findings import Finding
from narrows.formats.pictures import Picture, encode, in_pixels

_OVERVIEW_PIXELS = 1400
_MOST_DETECTIONS = 500
_HEAT = (255, 64, 160)
_BLANK = (238, 241, 245)


class Mark(NamedTuple):
    """A rectangle in the figure's pixels. Its kind is "result", "other" or "detection"."""

    kind: str
    label: str
    x: float
    y: float
    width: float
    height: float


class Figure(NamedTuple):
    data: bytes
    width: int
    height: int
    marks: list[Mark]


def overview(finding: Finding, picture: Picture | None, others: Sequence[Point]) -> Figure:
    """The whole scene under its belief, with the detections and the guesses."""
    scene = finding.scene
    assert scene
    if picture:
        view = picture.view(size=_OVERVIEW_PIXELS).convert("RGB")
    else:
        width, height = (
            np.rint(_OVERVIEW_PIXELS * scene.sides / scene.sides.max()).clip(300).astype(int).tolist()
        )
        view = PIL.Image.new("RGB", (width, height), _BLANK)

    def mark(kind: str, label: str, box: Box | Floats, least: float) -> Mark:
        return _mark(kind, label, box, scene.bounds, view.size, least)

    marks = [mark("detection", "", box, 6) for box in finding.detections[:_MOST_DETECTIONS]]
    guesses = [mark("result", "1", finding.box_at(finding.point), 34)] if finding.point else []
    for number, point in enumerate(others, 2 if finding.point else 1):
        other = mark("other", str(number), finding.box_at(point), 26)
        if not any(_crowds(other, earlier) for earlier in guesses):
            guesses.append(other)
    marks += reversed(guesses)
    if finding.heat is not None and finding.heat.max() > 0:
        tint = _tint(finding.heat).resize(view.size, PIL.Image.Resampling.BILINEAR)
        for x, y, width, height in (result[2:] for result in marks if result.kind == "result"):
            tint.paste(
                0, (int(x), int(y), int(x + width), int(y + height))
            )  # The result stays in plain view.
        view.paste(_HEAT, mask=tint)
    return Figure(encode(view), *view.size, marks)


def close_up(finding: Finding, picture: Picture, point: Point, size: int) -> Figure:
    assert finding.scene
    frame = finding.frame(picture, point)
    view, box = picture.view(frame, size), in_pixels(finding.scene, finding.box_at(point))
    kind = "result" if point == finding.point else "other"
    return Figure(encode(view), *view.size, [_mark(kind, "", box, frame, view.size)])


def gallery(finding: Finding, targets: Sequence[Located]) -> Iterator[Figure | None]:
    """A close-up of each of a survey's targets, or None where there is no image."""
    for key, together in groupby(targets, lambda target: target.image):
        scene = finding.scenes[key]
        picture = scene.image and Picture(scene.image)
        for target in together:
            if picture:
                frame = picture.around(box := in_pixels(scene, target.box))
                view = picture.view(frame, 200)
                yield Figure(encode(view), *view.size, [_mark("result", "", box, frame, view.size)])
            else:
                yield None


def _crowds(mark: Mark, other: Mark) -> bool:
    """Whether their numbers, at the top right corners, would hide one another."""
    return max(abs(mark.x + mark.width - other.x - other.width), abs(mark.y - other.y)) < 36


def _tint(heat: Floats) -> PIL.Image.Image:
    """Clear where a cell holds no more than its even share, and never so thick as to hide the image."""
    even = heat.sum() / heat.size
    excess = np.sqrt((heat - 1.01 * even).clip(0) / max(heat.max() - even, even))
    return PIL.Image.fromarray((excess.T * 110).astype(np.uint8))


def _mark(
    kind: str, label: str, box: Box | Floats, frame: Box, size: tuple[int, int], least: float = 0
) -> Mark:
    edges, shown = np.array(box), np.array(frame)
    edges = (edges - shown[:, :1]) / np.diff(shown) * np.array(size)[:, None]
    sides = np.maximum(np.diff(edges)[:, 0], least)
    return Mark(kind, label, *np.r_[edges.mean(axis=1) - sides / 2, sides].round(1).tolist())
