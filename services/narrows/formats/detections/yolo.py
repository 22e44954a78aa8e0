"""YOLO's text files, in which a line is a class and then numbers in shares of the image's sides.

The numbers are a box's centre and size, a polygon's vertices (four for an oriented box), or a box and its
keypoints. A score may follow them, and a track's id may follow that. Nothing marks which it is, so each
reading is tested against the geometry, and a file that fits two readings is refused.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.formats.detections import orders, poses
from narrows.formats.detections.listing import Listing, Page, Row, class_of, from_centre, number
from narrows.formats.detections.options import Options, option
from narrows.formats.detections.poses import LARGEST_SHARE, Tail

_FEW_VERTICES = 8
"""Keypoints that are more than this are not expected to trace an outline that never crosses itself."""
_SAMPLED_FILES = 200


class _Line(NamedTuple):
    place: str
    kind: str
    values: list[float]


class Run:
    """The files that a detector wrote together. They have one layout, so each is evidence about the others.

    `texts` are read only as far as is needed, and those that are not YOLO's are passed over.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts
        self._tails: dict[int, list[Tail]] = {}

    @cached_property
    def _files(self) -> list[list[_Line]]:
        def parsed(text: str) -> list[_Line]:
            with suppress(InvalidInput):
                return _lines("", text)
            return []

        return list(islice(filter(None, map(parsed, self._texts)), _SAMPLED_FILES))

    @cached_property
    def other_order(self) -> str | None:
        files = [[line.values for line in lines] for lines in self._files if _are_boxes(lines)]
        return orders.other_order(files) if files else None

    @cached_property
    def form(self) -> str | None:
        """That of the first file which shows whether the long lines are poses or polygons."""
        form = next((form for form in map(_format, self._files) if form not in (None, "yolo")), None)
        return "yolo-segment" if form == "yolo-obb" else form

    def pose_tails(self, lines: Sequence[_Line]) -> list[Tail]:
        length = len(lines[0].values)
        if length not in self._tails:
            alike = [line.values for file in self._files for line in file if len(line.values) == length]
            self._tails[length] = poses.likely_tails(np.array(alike or [line.values for line in lines]))
        return self._tails[length]


def read(name: str, text: str, options: Options, run: Run | None = None) -> Listing:
    lines, run = _lines(name, text), run or Run([text])
    in_shares = options.units in (None, "shares")
    for line in lines:
        (_check_shares if in_shares else _check_pixels)(name, line)
    form = options.format if options.format not in (None, "yolo") else _format(lines) or run.form
    if form is None:
        raise InvalidInput(
            f"{name}: its lines could be poses, or oriented boxes or polygons; give "
            f"{option('format', 'yolo-pose')}, or else yolo-obb or yolo-segment. If they are boxes with "
            f"other numbers, name those, as in {option('header', 'class cx cy width height - score')}"
        )
    if form == "yolo" and lines and in_shares and (header := run.other_order):
        raise InvalidInput(
            f"{name}: its numbers suit the order {header!r} better than YOLO's, whose centre and size come "
            f"first; give {option('header', header)}, or else the order that they are in"
        )
    if form in ("yolo-obb", "yolo-segment") and lines and _score_precedes_polygon(lines):
        raise InvalidInput(
            f"{name}: a score seems to come before the vertices; move it to the end of each line, or for "
            f"four corners give {option('header', 'class score x1 y1 x2 y2 x3 y3 x4 y4')}"
        )
    tails = _pose_tails(name, lines, run) if form == "yolo-pose" and lines else _tails(lines, form)
    rows = [_row(name, line, form, tail) for line, tail in zip(lines, tails, strict=True)]
    return Listing(form, {"": Page(name, rows, "shares")}, first_class=0)


def _lines(name: str, text: str) -> list[_Line]:
    return [
        _parse(name, f"line {at}", words)
        for at, line in enumerate(text.splitlines(), 1)
        if (words := line.split()) and not words[0].startswith("#")
    ]


def _parse(name: str, place: str, words: Sequence[str]) -> _Line:
    try:
        values = [number(word) for word in words[1:]]
    except ValueError:
        values = []
    if len(values) < 4:
        raise InvalidInput(f"{name}, {place}: give class, cx, cy, width, height and optionally score")
    if re.fullmatch(r"0?\.\d*[1-9]\d*", words[0]):
        raise InvalidInput(
            f"{name}, {place}: {words[0]} is no class, which YOLO has first; name each word of a line, "
            f"as in {option('header', 'cx cy width height score class')}"
        )
    return _Line(place, words[0], values)


def _check_shares(name: str, line: _Line) -> None:
    """A keypoint's visibility may be 2, and a track's id is any whole number."""
    rest = line.values[4:-1] if _is_id(line.values[-1]) else line.values[4:]
    largest = max(map(abs, [*line.values[:4], *(value for value in rest if value != 2)]))
    if largest > LARGEST_SHARE:
        raise InvalidInput(
            f"{name}, {line.place}: {largest:g} is outside the image; YOLO's numbers run from 0 to 1. "
            f"For pixels, name each word of a line, as in {option('header', _header_in_pixels(line))}"
        )


def _check_pixels(name: str, line: _Line) -> None:
    if _starts_with_score(line):
        raise InvalidInput(
            f"{name}, {line.place}: {line.values[0]:g} seems to be a score, where YOLO has the centre; "
            f"name each word of a line, as in {option('header', _header_in_pixels(line))}"
        )


def _starts_with_score(line: _Line) -> bool:
    """In a line of pixels."""
    return len(line.values) > 4 and 0 < line.values[0] <= 1 < line.values[-1]


def _header_in_pixels(line: _Line) -> str:
    if _starts_with_score(line):
        return "class score left top right bottom"
    return "class left top right bottom" + " score" * (len(line.values) > 4)


def _is_id(value: float) -> bool:
    return value >= 0 and value.is_integer()


def _are_boxes(lines: Sequence[_Line]) -> bool:
    lengths = {len(line.values) for line in lines}
    return lengths <= {4, 5} or (lengths <= {5, 6} and _tracked(lines))


def _format(lines: Sequence[_Line]) -> str | None:
    """None if the lines could be poses or polygons."""
    if _are_boxes(lines):
        return "yolo"
    lengths = {len(line.values) for line in lines}
    if min(lengths) < 6 or max(lengths) - min(lengths) > 1:
        return "yolo-segment"
    tails = _tails(lines, "yolo-segment")
    polygons = [_vertices(line, tail) for line, tail in zip(lines, tails, strict=True)]
    if all(map(_is_parallelogram, polygons)):
        return "yolo-obb"
    readings = poses.readings(np.array([line.values for line in lines])) if len(lengths) == 1 else []
    if max(polygon.max() for polygon in polygons) > LARGEST_SHARE:  # Only a visibility can be that large.
        return "yolo-pose"
    if all(len(polygon) == 3 for polygon in polygons):  # Any box with two more numbers is a triangle too.
        return None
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
    return None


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


def _tails(lines: Sequence[_Line], form: str) -> list[Tail]:
    """Boxes and polygons have an even count of numbers, so one more is a score unless it is an id."""
    tracked, tails = bool(lines) and _tracked(lines), []
    for line in lines:
        count, last = len(line.values), line.values[-1]
        spare = count - {"yolo": 4, "yolo-obb": 8}.get(form, 0)
        track = spare > 0 and (tracked or (last > 1 and _is_id(last)) or (spare == 2 and _is_id(last)))
        tails.append(Tail((count - track) % 2 == 1, track))
    return tails


def _vertices(line: _Line, tail: Tail) -> Floats:
    return np.reshape(line.values[: len(line.values) - sum(tail)], (-1, 2))


def _row(name: str, line: _Line, form: str, tail: Tail) -> Row:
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


def _score_precedes_polygon(lines: Sequence[_Line]) -> bool:
    """If so, the first number is no x, and the last is a y."""
    if any(len(line.values) % 2 == 0 or len(line.values) < 9 for line in lines):
        return False
    if all(len(line.values) == 9 for line in lines):
        first, last = (
            all(_is_parallelogram(np.reshape(line.values[start : start + 8], (4, 2))) for line in lines)
            for start in (0, 1)
        )
        return last and not first

    def is_apart(line: _Line, at: int) -> bool:
        between = line.values[2:-1:2]
        low, high = min(between), max(between)
        return not 2 * low - high <= line.values[at] <= 2 * high - low

    return any(is_apart(line, 0) for line in lines) and not any(is_apart(line, -1) for line in lines)


def _pose_tails(name: str, lines: Sequence[_Line], run: Run) -> list[Tail]:
    tails = run.pose_tails(lines) if len({len(line.values) for line in lines}) == 1 else []
    if not tails:
        raise InvalidInput(f"{name}: give each line a class, a box and the same number of keypoints")
    if scored := len({tail.score for tail in tails}) > 1 and next(tail for tail in tails if tail.score):
        header = "class cx cy width height ... score" + " -" * scored.track
        raise InvalidInput(
            f"{name}: the last number{' but one' * scored.track} could be the box's score or part of a "
            f"keypoint; give {option('header', header)}, or end that at the dots if there is no score"
        )
    return tails[:1] * len(lines)
