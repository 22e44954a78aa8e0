"""What a table's column or a record's key stands for, going by the words of its name."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.detections.listing import from_centre, number
from narrows.formats.detections.options import Options, column_option
from narrows.formats.records import field_name

_USUAL = {
    "score": "score confidence conf probability prob scores",
    "image": "image imagepath imagename filename file filepath path imageid",
    "label": "label class classname category categoryname species name labels classid categoryid cls",
    "folder": "folder directory dir relativepath subfolder",
    "angle": "angle theta rotation r a phi alpha",
}
"""For each part, the names that leave no doubt, with the strongest first."""
_WORDS = {
    "score": "score scores confidence conf probability prob certainty likelihood objectness",
    "image": "image img file filename fname path filepath photo picture frame scene tile chip raster",
    "label": "label class category cls species taxon",
    "folder": "folder directory dir",
    "angle": "angle theta rotation rot orientation heading yaw",
}
"""For each part, the words that suggest it within a longer name."""
_NOT_THE_PART = {"width", "height", "w", "h", "size", "threshold", "date", "time", "datetime", "x", "y"}


def words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


@lru_cache(256)
def candidates(part: str, names: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names that surely stand for a part, and the others that may."""
    names = tuple(name for name in names if not name.startswith("label:"))  # A search's, in an export.
    usual = [name for known in _USUAL[part].split() for name in names if field_name(name) == known]
    others = {word for other in _WORDS if other != part for word in _WORDS[other].split()}
    # "class_score" is a score and "image_folder" a folder, but neither is a class or an image.
    barred = _NOT_THE_PART | (others if part in ("image", "label") else set())
    barred -= set(_WORDS[part].split())
    likely = [
        name
        for name in names
        if name not in usual and words(name) & set(_WORDS[part].split()) and not words(name) & barred
    ]
    return tuple(usual), tuple(likely)


def find(part: str, names: Iterable[str], options: Options) -> str | None:
    """The one name that stands for a part, if any does."""
    names = tuple(names)
    if part in options.columns:
        wanted = options.columns[part]
        if wanted and wanted not in names:
            raise checks.unknown(f"columns ({part})", wanted, names)
        return wanted or None
    usual, likely = candidates(part, names)
    if not usual and len(likely) > 1:
        raise InvalidInput(
            f"{likely[0]!r} and {likely[1]!r} could each be the {part}; "
            f"choose with {column_option(part, likely[0])}"
        )
    return next(iter(usual or likely), None)


def labels(names: Iterable[str], options: Options) -> Sequence[str]:
    """Every name that stands for the class. A file often gives both its name and its number."""
    if "label" in options.columns:
        return list(filter(None, [find("label", names, options)]))
    usual, likely = candidates("label", tuple(names))
    return [*usual, *likely]


def score_in(record: Mapping[str, Any], options: Options) -> float | None:
    """Some tools keep it in an object of its own, such as `attributes`, and some list one for each class."""
    if not any(candidates("score", tuple(record))) or "score" in options.columns:
        nested = [part for part in record.values() if isinstance(part, dict)]
        record = {key: value for part in (*nested, record) for key, value in part.items()}
    name = find("score", record, options)
    if name is None or record[name] in (None, []):
        return None
    return max(map(number, record[name])) if isinstance(record[name], list) else number(record[name])


def turned(box: list[float], attributes: Mapping[str, Any]) -> list[float]:
    """CVAT writes a rotated box as an upright one, with a `rotation` about its centre in degrees."""
    if not (degrees := number(attributes.get("rotation") or 0)):
        return box
    left, top, right, bottom = box
    return from_centre(
        (left + right) / 2, (top + bottom) / 2, right - left, bottom - top, math.radians(degrees)
    )
