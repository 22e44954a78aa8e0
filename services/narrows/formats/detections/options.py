"""What a user can say about a detector's file, where the file itself leaves it open."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any, Self

from narrows.engine import checks

YOLO_FORMATS = ("yolo", "yolo-obb", "yolo-segment", "yolo-pose")
FORMATS = (*YOLO_FORMATS, "coco", "ultralytics", "megadetector", "voc", "dota", "geojson", "table")
UNITS = ("pixels", "shares", "degrees", "map")
ANGLES = ("degrees", "radians")
MISSING = ("nothing-seen", "not-looked-at")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is also an option of the commands, and a keyword of `read_detections`.

    Attributes:
        classes: Keep only boxes of these classes, by name or number.
        min_score: Keep only boxes that score this much.
        format: One of `FORMATS`. By default the file's content decides.
        units: What the coordinates are: pixels, shares of the image's sides, degrees of longitude and
            latitude, or the map coordinates of the scene.
        angles: The unit of a rotated box's angle.
        columns: Which column of a table, or property of a feature, plays a part, as in
            `{"score": "p"}`. An empty name says that none does.
        header: For text that has no header, the name of each word of a line, as in
            `"class score cx cy width height"`. `-` passes over one word, and `...` over any number. For
            COCO's JSON, the names of the four numbers in a `bbox`.
        class_names: The names of numbered classes: a list, a mapping from numbers, a text file with a
            name on each line, or Ultralytics' `data.yaml`.
        first_class: The number of the first name in that list or file, 0 or 1.
        image_ids: The images that a results file's ids stand for: a mapping from ids to file names, or
            a COCO data set.
        ignore_folders: Match images by their file names alone, as is needed once they have been moved.
        missing: What it means that the file leaves an image out.
    """

    classes: Collection[str | int] | str | int | None = None
    min_score: float | None = None
    format: str | None = None
    units: str | None = None
    angles: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    header: str | None = None
    class_names: Sequence[str] | Mapping[int, str] | str | PathLike[str] | None = None
    first_class: int | None = None
    image_ids: Mapping[int, str] | Mapping[str, str] | str | PathLike[str] | None = None
    ignore_folders: bool = False
    missing: str | None = None

    def __post_init__(self) -> None:
        for name, known in {"format": FORMATS, "units": UNITS, "angles": ANGLES, "missing": MISSING}.items():
            if getattr(self, name) not in (None, *known):
                raise checks.unknown(name, getattr(self, name), known)
        if self.header is not None:
            checks.text("header", self.header)
        if self.min_score is not None:
            checks.number("min_score", self.min_score)
        if self.first_class is not None:
            checks.whole("first_class", self.first_class, 0, 1)

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> Self:
        """From those of the keywords that are options, which are removed."""
        return cls(**{part.name: keywords.pop(part.name) for part in fields(cls) if part.name in keywords})


def option(name: str, value: str | int) -> str:
    """An option as it is given on the command line and in Python, for a message."""
    return f"--{name.replace('_', '-')} {shlex.quote(str(value))} (in Python, {name}={value!r})"


def column_option(part: str, header: str) -> str:
    return f"--column {f'{part}={header}'!r} (in Python, columns={{{part!r}: {header!r}}})"
