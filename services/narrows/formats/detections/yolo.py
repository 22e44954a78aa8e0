"""YOLO's text files, in which a line is a class and then numbers in shares of the image's sides.

The numbers are a box's centre and size, a polygon's vertices (four for an oriented box), or a box and its
keypoints. A score may follow them, and a track's id may follow that. Nothing marks which it is, so each
reading is tested against the geometry, and a file that fits two readings is refused.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.formats.detections.listing import Listing, Page, Row, class_of, from_centre, number
from narrows.formats.detections.options import Options, option

_LARGEST_SHARE = 1.5
_FEW_VERTICES = 8
"""Keypoints that are more than this are not expected to trace an outline that never crosses itself."""


class PoseOrPolygon(InvalidInput):
    """The file fits both readings. Other files of the same run may settle it."""


class _Line(NamedTuple):
    place: str
    kind: str
    values: list[float]


def read(name: str, text: str, options: Options) -> Listing:
    lines = [
        _parse(name, f"line {at}", words)
        for at, line in enumerate(text.splitlines(), 1)
        if (words := line.split()) and not words[0].startswith("#")
    ]
    form = options.format if options.format != "yolo" else None
    in_shares = options.units in (None, "shares")
    if in_shares:
        for line in lines:
            _check_shares(name, line)
    form = form or _format(name, lines)
    tails = [_pose_tail(name, lines)] * len(lines) if form == "yolo-pose" else _tails(lines, form)
    rows = [_row(name, line, form, tail) for line, tail in zip(lines, tails, strict=True)]
    return Listing(form, {"": Page(name, rows, "shares")}, first_class=0)


class _Tail(NamedTuple):
    """Which numbers follow a line's geometry."""

    score: bool
    track: bool


_TAILS = [_Tail(score, track) for track in (False, True) for score in (False, True)]


def _parse(name: str, place: str, words: Sequence[str]) -> _Line:
    try:
        values = [number(word) for word in words[1:]]
    except ValueError:
        values = []
    if len(values) < 4:
        raise InvalidInput(f"{name}, {place}: give class, cx, cy, width, height and optionally score")
    return _Line(place, words[0], values)


def _check_shares(name: str, line: _Line) -> None:
    """A keypoint's visibility may be 2, and a track's id is any whole number."""
    rest = line.values[4:-1] if _is_id(line.values[-1]) else line.values[4:]
    largest = max(map(abs, [*line.values[:4], *(value for value in rest if value != 2)]))
    if largest > _LARGEST_SHARE:
        raise InvalidInput(
            f"{name}, {line.place}: {largest:g} is outside the image; YOLO's numbers run from 0 to 1. "
            f"For a class, a centre and a size in pixels, give {option('units', 'pixels')}"
        )


def _is_id(value: float) -> bool:
    return value >= 0 and value.is_integer()


def _format(name: str, lines: Sequence[_Line]) -> str:
    lengths = {len(line.values) for line in lines}
    if lengths <= {4, 5} or (lengths <= {5, 6} and _tracked(lines)):
        return "yolo"
    if min(lengths) < 6 or max(lengths) - min(lengths) > 1:
        return "yolo-segment"
    tails = _tails(lines, "yolo-segment")
    polygons = [_vertices(line, tail) for line, tail in zip(lines, tails, strict=True)]
    if all(map(_is_parallelogram, polygons)):
        return "yolo-obb"
    readings = _pose_readings(lines)
    if max(polygon.max() for polygon in polygons) > _LARGEST_SHARE:  # Only a visibility can be that large.
        return "yolo-pose"
    if not readings and all(len(polygon) <= 4 or not _second_is_apart(polygon) for polygon in polygons):
        return "yolo-segment"
    if readings and not all(map(_is_outline, polygons)):
        if len(polygons[0]) > 4 or any(map(_crosses_itself, polygons)):
            return "yolo-pose"
    elif readings:
        # Real keypoints spread over their box.
        huddled = readings[0].fit >= 3 * len(lines) and readings[0].spread < 0.3
        if huddled or len(polygons[0]) > _FEW_VERTICES:
            return "yolo-segment"
    raise PoseOrPolygon(
        f"{name}: its lines could be poses, or oriented boxes or polygons; "
        f"give {option('format', 'yolo-pose')}, or else yolo-obb or yolo-segment"
    )


def _tracked(lines: Sequence[_Line]) -> bool:
    """Whether the lines end in a track's id, and not in a vertex on the image's bottom edge."""
    ends = [line.values[-1] for line in lines]
    if not all(map(_is_id, ends)):
        return False
    if max(ends) > 1:
        return True
    return min(ends) == 1 and all(
        len(line.values) != 8 and (len(line.values) <= 6 or max(line.values[1:-2:2]) < 0.99) for line in lines
    )


def _tails(lines: Sequence[_Line], form: str) -> list[_Tail]:
    """Boxes and polygons have an even count of numbers, so one more is a score unless it is an id."""
    tracked, tails = bool(lines) and _tracked(lines), []
    for line in lines:
        count, last = len(line.values), line.values[-1]
        spare = count - {"yolo": 4, "yolo-obb": 8}.get(form, 0)
        track = spare > 0 and (tracked or (last > 1 and _is_id(last)) or (spare == 2 and _is_id(last)))
        tails.append(_Tail((count - track) % 2 == 1, track))
    return tails


def _vertices(line: _Line, tail: _Tail) -> Floats:
    return np.reshape(line.values[: len(line.values) - sum(tail)], (-1, 2))


def _row(name: str, line: _Line, form: str, tail: _Tail) -> Row:
    geometry = line.values[: len(line.values) - sum(tail)]
    if form == "yolo-obb" and len(geometry) != 8:
        raise InvalidInput(f"{name}, {line.place}: give class, four corners and optionally score")
    outline = from_centre(*geometry[:4]) if form == "yolo-pose" or len(geometry) == 4 else geometry
    score = line.values[len(geometry)] if tail.score else None
    if score is not None and not 0 <= score <= 1:
        raise InvalidInput(
            f"{name}, {line.place}: {score:g} is neither a score nor a track's id; "
            "if it is an angle, give the box's four corners"
        )
    return Row(line.place, outline, score, class_of(line.kind))


def _is_parallelogram(polygon: Floats) -> bool:
    """A rectangle is still one when the axes are scaled by different amounts."""
    if len(polygon) != 4:
        return False
    gap = np.abs(polygon[0] + polygon[2] - polygon[1] - polygon[3])
    return bool((gap <= 0.01 * np.ptp(polygon, axis=0)).all())


def _second_is_apart(polygon: Floats) -> bool:
    """A pose's width and height, when they are read as a vertex, tend to lie far from the other vertices."""
    others = np.delete(polygon, 1, axis=0)
    beyond = np.maximum(others.min(axis=0) - polygon[1], polygon[1] - others.max(axis=0))
    return bool(beyond.max() > np.ptp(others, axis=0).max())


def _crosses_itself(polygon: Floats) -> bool:
    starts = polygon[:500] @ (1, 1j)
    ends = np.roll(starts, -1)
    along = (ends - starts).conj()[:, None]
    straddles = (along * (starts - starts[:, None])).imag * (along * (ends - starts[:, None])).imag < -1e-18
    return bool((straddles & straddles.T).any())


def _is_outline(polygon: Floats) -> bool:
    return not (_second_is_apart(polygon) or _crosses_itself(polygon))


class _Pose(NamedTuple):
    """A way to read the lines as poses.

    Attributes:
        fit: How many keypoints it puts in their boxes, less ten for each that it puts outside.
        spread: The largest share of a box's side that its keypoints span.
    """

    tail: _Tail
    fit: int
    spread: float


def _pose_readings(lines: Sequence[_Line], strict: bool = True) -> list[_Pose]:
    """The ways to read the lines as poses, likeliest first. If `strict`, keypoints must lie in their box."""
    if len({len(line.values) for line in lines}) != 1:
        return []
    values = np.array([line.values for line in lines])
    centres, sizes = values[:, None, :2], values[:, None, 2:4]
    if strict and ((sizes <= 0) | (np.abs(centres - 0.5) + sizes / 2 > 0.52)).any():
        return []
    readings = []
    for width in (3, 2):
        for tail in _TAILS:
            count = values.shape[1] - 4 - sum(tail)
            if count < width or count % width or (tail.track and not all(map(_is_id, values[:, -1]))):
                continue
            keypoints = values[:, 4 : 4 + count].reshape(len(lines), -1, width)
            if np.abs(keypoints[..., :2]).max() > _LARGEST_SHARE or keypoints.max() > 2:
                continue
            if tail.score and values[:, 4 + count].max() > 1:
                continue
            visible = keypoints[..., :2].any(axis=2) & (keypoints[..., 2:] >= 0.5).all(axis=2)
            offsets = (keypoints[..., :2] - centres) / sizes.clip(1e-9)
            offsets[~visible] = np.nan
            reach = np.abs(offsets).max(axis=2)
            has_some = visible.any() or not keypoints[..., :2].any()  # Unlabelled keypoints are zeros.
            if not strict or (has_some and (reach > 0.75).sum() <= 0.1 * visible.sum()):
                spans = np.fmax.reduce(offsets, axis=1) - np.fmin.reduce(offsets, axis=1)
                fit = visible.sum() - 11 * (reach > 0.55).sum()
                readings.append(_Pose(tail, int(fit), float(np.nan_to_num(spans).max())))
    return sorted(readings, key=lambda reading: -reading.fit)


def _pose_tail(name: str, lines: Sequence[_Line]) -> _Tail:
    readings = _pose_readings(lines) or _pose_readings(lines, strict=False)
    if lines and not readings:
        raise InvalidInput(f"{name}: give each line a class, a box and the same number of keypoints")
    return readings[0].tail if readings else _TAILS[0]
