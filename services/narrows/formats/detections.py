"""A detector's boxes, from YOLO text, COCO JSON or a table. What a file is goes by its content."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.evidence import Detections
from narrows.engine.scene.space import Scene
from narrows.formats.records import Records
from narrows.formats.tables import files
from narrows.formats.tables.text import key

_CORNERS, _SIZE, _CENTRE = "corners", "top left and size", "centre and size"
_LAYOUTS = [
    *((_CORNERS, names.split()) for names in ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1")),
    *((_CORNERS, names.split()) for names in ("left top right bottom", "minx miny maxx maxy")),
    *(
        (layout, f"{place} {size}".split())
        for layout, places in (
            (_SIZE, ("left top", "xmin ymin", "x1 y1")),
            (_CENTRE, ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre")),
        )
        for place in places
        for size in ("width height", "w h")
    ),
]
_VAGUE = ({"x", "y", "width", "height"}, {"x", "y", "w", "h"})
_SCORE = ("score", "confidence", "conf", "probability", "prob", "scores")
_CLASS = ("label", "class", "classname", "category", "name", "classid", "categoryid", "cls")
_IMAGE = ("image", "imagepath", "imagename", "filename", "file", "filepath", "path", "imageid")
_YOLO_START = re.compile(r"\s*(\S+[ \t]+)([-+.\d][-+.\de]*[ \t]+){3}[-+.\d]", re.IGNORECASE)
_OVERHANG = 0.25
"""Of a box's side. Detectors let a box run a little over the edge; more means that it is of another image."""


class _Row(NamedTuple):
    place: str
    corners: tuple[float, ...]
    score: float
    classes: tuple[str, ...]


@dataclass
class DetectionFile:
    """A file's boxes, which may be of many images."""

    name: str
    images: dict[str, list[_Row]] = field(default_factory=dict)
    """By the image's name, or under "" if the file names none."""
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    in_shares: bool = False
    """Whether coordinates are shares of the image's sides."""
    _by_stem: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, source: files.Source) -> "DetectionFile":
        file = next(files.load(files.Upload("detections", source) if isinstance(source, bytes) else source))
        result = cls(file.name)
        text = file.data.decode(json.detect_encoding(file.data), "replace")
        if text.lstrip().startswith(("[", "{")):
            result._read_coco(text)
        elif _YOLO_START.match(text) or not (text.strip() or file.name.lower().endswith((".csv", ".json"))):
            result.images, result.in_shares = {"": list(_yolo_rows(file.name, text))}, True
        else:
            result._read_table(file)
        for image in result.images:
            result._by_stem.setdefault(_stem(image), []).append(image)
        return result

    def of(
        self,
        scene: Scene,
        image: str | None = None,
        classes: Collection[str | int] | None = None,
        min_score: float | None = None,
        **fields: Any,
    ) -> Detections:
        """As `read_detections`."""
        if scene.image is None:
            raise InvalidInput("scene: boxes are in an image's pixels, so give what `Scene.read` returns")
        chosen, size = self._choose(image), (scene.image.width, scene.image.height)
        if self.sizes.get(chosen, size) != size:
            width, height = self.sizes[chosen]
            raise InvalidInput(
                f"{self.name}: its boxes are of an image of {width} x {height} pixels, and this one has "
                f"{size[0]} x {size[1]}; give the image that the detector saw"
            )
        rows = self.images[chosen]
        if classes:
            wanted = self._known({classes} if isinstance(classes, str) else classes)
            rows = [row for row in rows if wanted.intersection(map(key, row.classes))]
        if min_score is not None:
            rows = [row for row in rows if row.score >= min_score]
        boxes = np.array([row.corners for row in rows]).reshape(-1, 2, 2).transpose(0, 2, 1)
        sides = np.array(size, dtype=float)[:, None]
        boxes = self._checked(rows, boxes * sides if self.in_shares else boxes, sides)
        try:
            in_scene = scene.extent[:, :1] + boxes * (scene.sides[:, None] / sides)
            return Detections(in_scene, np.array([row.score for row in rows]), **fields)
        except InvalidInput as error:
            raise InvalidInput(f"{self.name}: {error}") from None

    def _choose(self, image: str | None) -> str:
        names = list(self.images)
        # One that is known only by a number cannot be told to be another.
        if len(names) == 1 and (image is None or not names[0] or names[0].isdigit() > _stem(image).isdigit()):
            return names[0]
        if image is None:
            raise InvalidInput(f"{self.name}: it holds the boxes of {len(names)} images; name one as `image`")
        found = self._by_stem.get(_stem(image), [])
        if len(found) > 1:
            likeness = {name: _shared_ending(name, image) for name in found}
            found = [name for name in found if likeness[name] == max(likeness.values())]
        if len(found) > 1:
            raise InvalidInput(
                f"{self.name}: {image!r} could be {found[0]!r} or {found[1]!r}; give its folder"
            )
        if not found:
            raise NotFound(f"{self.name}: {checks.unknown('image', image, names)}")
        return found[0]

    def _known(self, classes: Collection[str | int]) -> set[str]:
        """A slip in a class's name would otherwise read as "nothing seen"."""
        wanted = {key(str(name)) for name in classes}
        present = {key(name) for rows in self.images.values() for row in rows for name in row.classes}
        numbered = all(name.isdigit() for name in wanted) and any(name.isdigit() for name in present)
        if any(self.images.values()) and not (wanted & present or numbered):
            raise InvalidInput(f"{self.name}: {checks.unknown('classes', min(wanted), sorted(present))}")
        return wanted

    def _checked(self, rows: list[_Row], boxes: Any, sides: Any) -> Any:
        if len(rows) and not self.in_shares and boxes.max() <= 1 and np.diff(boxes).max() < 1:
            raise InvalidInput(f"{self.name}: every coordinate is from 0 to 1; give them in pixels")
        slack = np.maximum(_OVERHANG * np.diff(boxes), 1)
        for fault, wrong in (
            ("is inverted; give its left and top edges first", boxes[..., :1] > boxes[..., 1:]),
            (
                f"is outside the image of {sides[0, 0]:g} x {sides[1, 0]:g} pixels; "
                "give pixels of this image, with x to the right and y down",
                (boxes < -slack) | (boxes > sides + slack),
            ),
        ):
            for at in np.flatnonzero(wrong.any(axis=(1, 2)))[:1]:
                corners = ", ".join(f"{value:g}" for value in boxes[at].T.flat)
                raise InvalidInput(f"{self.name}, {rows[at].place}: the box ({corners}) {fault}")
        low = boxes[..., :1].clip(0, sides - 1)  # Some formats give a single pixel no width.
        return np.concatenate([low, boxes[..., 1:].clip(low + 1, sides)], axis=2)

    def _read_table(self, file: files.Upload) -> None:
        def is_header(fields: list[str]) -> bool:
            return any(set(names) <= set(fields) for names in (*_VAGUE, *(names for _, names in _LAYOUTS)))

        table = Records.read(
            file, is_header, "give YOLO text, COCO JSON, or columns xmin, ymin, xmax and ymax"
        )
        layout, names = next((pair for pair in _LAYOUTS if set(pair[1]) <= set(table.fields)), ("", []))
        if not layout:
            raise InvalidInput(
                f"{file.name}: x and y could be a box's corner or its centre; "
                "name them left and top, or cx and cy"
            )
        edges = [table.column([name]) or 0 for name in names]
        score, image = table.column(_SCORE), table.column(_IMAGE)
        kinds = [at for at, name in enumerate(table.fields) if name in _CLASS]
        for row in table.rows:
            number, cells = row
            if image is not None and not cells[image] and any(other[image] for _, other in table.rows):
                raise InvalidInput(f"{file.name}, row {number}: it names no image; fill that cell in")
            found = self.images.setdefault("" if image is None else cells[image], [])
            if any(cells[at] for at in edges):  # A row with no box says that nothing was seen.
                corners = _corners(layout, *(table.number(row, at) for at in edges))
                value = 1.0 if score is None else table.number(row, score, ("", "%"))
                found.append(_Row(f"row {number}", corners, value, tuple(cells[at] for at in kinds)))
        self.images = self.images or {"": []}

    def _read_coco(self, text: str) -> None:
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{self.name}: this is not whole JSON ({error}); save it again") from None
        place = "its top level"
        try:
            whole = content if isinstance(content, dict) else {"annotations": content}
            names = {_id(image["id"]): str(image["file_name"]) for image in whole.get("images", ())}
            for image in whole.get("images", ()):
                self.images[name := names[_id(image["id"])]] = []
                if image.get("width") and image.get("height"):
                    self.sizes[name] = int(image["width"]), int(image["height"])
            categories = {_id(kind["id"]): str(kind["name"]) for kind in whole.get("categories", ())}
            for number, item in enumerate(whole["annotations"], 1):
                place = f"detection {number}"
                image, kind = _id(item.get("image_id", "")), _id(item.get("category_id", ""))
                x, y, width, height, score = checks.finite("bbox", [*item["bbox"], item.get("score", 1)])
                row = _Row(
                    place, _corners(_SIZE, x, y, width, height), score, (kind, categories.get(kind, kind))
                )
                self.images.setdefault(names.get(image, str(item.get("file_name", image))), []).append(row)
        except InvalidInput:
            raise InvalidInput(
                f"{self.name}, {place}: its bbox or score holds what is not a finite number"
            ) from None
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else "this is not in COCO's form"
            remedy = 'give a list of {"bbox": [left, top, width, height], "score": 0.9}'
            raise InvalidInput(f"{self.name}, {place}: {fault}; {remedy}") from None
        self.images = self.images or {"": []}


def read_detections(
    source: files.Source,
    scene: Scene,
    *,
    image: str | None = None,
    classes: Collection[str | int] | None = None,
    min_score: float | None = None,
    **fields: Any,
) -> Detections:
    """The boxes that a detector found in a scene's image.

    Args:
        source: YOLO text, COCO JSON, or a table of pixel boxes; by its path or its bytes.
        image: The image's file name, where the source holds the boxes of several.
        classes: Keep only these, by name or number.
        min_score: Keep only boxes that score this much.
        fields: Those of `Detections`, such as `look`, `player`, `recall` and `calibration`.
    """
    return DetectionFile.read(source).of(scene, image, classes, min_score, **fields)


def _yolo_rows(name: str, text: str) -> Iterator[_Row]:
    """A line is a class, a box's centre and size or an oriented box's corners, and perhaps a score."""
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.split()):
            continue
        try:
            values = checks.finite("line", [float(word) for word in words[1:]])
        except ValueError:
            values = np.empty(0)
        if len(values) not in (4, 5, 8, 9):
            raise InvalidInput(
                f"{name}, line {number}: give class, cx, cy, width, height and optionally score"
            )
        if np.abs(values).max() > 1.5:
            raise InvalidInput(
                f"{name}, line {number}: {np.abs(values).max():g} is outside the image; YOLO's numbers "
                "run from 0 to 1, so put pixels in a table with columns xmin, ymin, xmax and ymax"
            )
        points = values[: len(values) // 2 * 2].reshape(-1, 2)
        corners = _corners(_CENTRE, *points.flat) if len(points) == 2 else (*points.min(0), *points.max(0))
        kind = _id(words[0])
        yield _Row(f"line {number}", corners, values[-1] if len(values) % 2 else 1.0, (kind,))


def _corners(layout: str, x: float, y: float, third: float, fourth: float) -> tuple[float, ...]:
    if layout == _CENTRE:
        x, y = x - third / 2, y - fourth / 2
    return (x, y, third, fourth) if layout == _CORNERS else (x, y, x + third, y + fourth)


def _id(value: object) -> str:
    """A whole number that has passed through an array of floats is still that number."""
    return re.sub(r"^(\d+)\.0*$", r"\1", str(value))


def _stem(image: str) -> str:
    """An image's name without its folder, its format, or the zeros that pad a number."""
    stem = re.sub(r"\.(png|jpe?g|tiff?|npy)$", "", key(PureWindowsPath(image).name))
    return stem.lstrip("0") or "0" if stem.isdigit() else stem


def _shared_ending(first: str, second: str) -> int:
    """In how many parts two paths end alike."""
    ends = zip(*(PureWindowsPath(key(path)).parts[::-1] for path in (first, second)), strict=False)
    return [*(ours == theirs for ours, theirs in ends), False].index(False)
