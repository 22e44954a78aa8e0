"""Searches' results, in the formats of other tools: CSV, GeoJSON, COCO and YOLO."""

import io
import json
import zipfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.destinations import writable
from narrows.formats.exports import annotations, table
from narrows.formats.exports.annotations import Naming
from narrows.formats.exports.results import Result
from narrows.formats.spreadsheet import csv_bytes

__all__ = ["FORMATS", "Naming", "as_bytes", "destination", "write"]

FORMATS = {"csv": ".csv", "geojson": ".geojson", "coco": ".json", "yolo": ""}
"""With the suffix that stands for each. YOLO's labels are a folder."""


def destination(field: str, path: str | PathLike[str]) -> tuple[Path, str]:
    """A place that can be written to, and the format that its name asks for."""
    place = Path(path)
    if place.is_dir() and any(place.iterdir()):
        raise InvalidInput(
            f"{field}: {str(place)!r} holds files, which labels would overwrite; give a new folder"
        )
    if place.is_dir():
        return place, "yolo"
    for form, suffix in FORMATS.items():
        if place.suffix.lower() == suffix and (suffix or not place.exists()):
            return writable(field, place), form
    raise InvalidInput(
        f"{field}: end the name with .csv, .geojson or .json (COCO), or give a new folder for YOLO's labels"
    )


def as_bytes(results: Sequence[Result], form: str, naming: Naming | None = None) -> bytes:
    """One file in one of `FORMATS`. For YOLO it is a zip file of the folder."""
    naming = naming or Naming()
    match form:
        case "csv":
            return csv_bytes(table.rows(results))
        case "geojson":
            from narrows.formats.exports import geojson  # Shapely takes a while to load.

            return json.dumps(geojson.collection(results)).encode() + b"\n"
        case "coco":
            return json.dumps(annotations.coco(results, naming)).encode() + b"\n"
        case "yolo":
            with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in annotations.yolo(results, naming).items():
                    archive.writestr(name, text)
            return file.getvalue()
    raise checks.unknown("format", form, FORMATS)


def write(results: Sequence[Result], place: Path, form: str, naming: Naming | None = None) -> None:
    """To what `destination` gave. Nothing is written unless all of it can be made."""
    if form != "yolo":
        place.write_bytes(as_bytes(results, form, naming))
        return
    for name, text in annotations.yolo(results, naming or Naming()).items():
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (place / name).write_text(text, encoding="utf-8")
