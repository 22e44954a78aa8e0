"""Names a file's format, and then has that format's reader read it."""

import json
import re
from typing import Any

from narrows.engine.errors import InvalidInput
from narrows.formats.detections import (
    coco,
    dota,
    geojson,
    headerless,
    megadetector,
    tables,
    ultralytics,
    voc,
    yolo,
)
from narrows.formats.detections.listing import Listing
from narrows.formats.detections.options import YOLO_FORMATS, Options
from narrows.formats.tables.files import Upload
from narrows.formats.text import decode

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_FORMATS = ("coco", "ultralytics", "megadetector", "geojson")
_TABLE_SUFFIXES = ("csv", "tsv", "xlsx", "xlsm", "xls", "ods")
_YOLO_LINE = re.compile(r"\S+([ \t]+[-+.\d][-+.\de]*){3}([ \t]|$)", re.IGNORECASE)


def parse(file: Upload, options: Options, run: yolo.Run | None = None) -> Listing:
    """`run` is the folder that the file is one of."""
    listing = _read(file, options, run)
    if len(listing.pages) > 1 and "" in listing.pages:
        place = "".join(f", {row.place}" for row in listing.pages[""].rows[:1])
        raise InvalidInput(f"{file.name}{place}: it names no image, though others do; name its image too")
    return listing


def _read(file: Upload, options: Options, run: yolo.Run | None) -> Listing:
    name, form = file.name, options.format
    if (form == "table" and not options.header) or file.data.startswith(WORKBOOKS):
        return tables.read(file, options)
    text = decode(name, file.data) if file.data else ""
    form = form or _text_format(name, text)
    if options.header and form not in ("json", "voc", *_JSON_FORMATS):
        return headerless.read(name, text, options)
    if form in YOLO_FORMATS:
        return yolo.read(name, text, options, run)
    if form == "dota":
        return dota.read(name, text)
    if form == "voc":
        return voc.read(name, text, options)
    if form == "table":
        return tables.read(file, options)
    content = load_json(name, text)
    match form if form in _JSON_FORMATS else _json_format(content):
        case "geojson":
            return geojson.read(name, content, options)
        case "megadetector":
            return megadetector.read(name, content)
        case "ultralytics":
            return ultralytics.read(name, content, options)
    return coco.read(name, content, options)


def load_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name}: this is not whole JSON ({error}); save it again") from None


def _text_format(name: str, text: str) -> str:
    first = re.search(r"^[^\S\n]*([^#\s][^\r\n]{0,2000})", text[:100_000].replace("\r", "\n"), re.MULTILINE)
    line, suffix = first[1] if first else "", name.lower().rpartition(".")[2]
    if line.startswith(("[", "{")) or (suffix in ("json", "geojson") and not line[:1].isalnum()):
        return "json"
    if line.startswith("<") or (not line and suffix == "xml"):
        return "voc"
    if dota.recognises(name, line):
        return "dota"
    # An empty text file is YOLO's way to say that nothing was seen. An empty table has lost its header.
    return "yolo" if _YOLO_LINE.match(line) or not (line or suffix in _TABLE_SUFFIXES) else "table"


def _json_format(content: Any) -> str:
    first = content[0] if content and isinstance(content, list) else content
    if not isinstance(first, dict):
        return "coco"
    if first.get("type") in ("FeatureCollection", "Feature"):
        return "geojson"
    if "images" in first and "annotations" not in first:
        return "megadetector"
    return "ultralytics" if first.keys() & {"box", "xmin"} and "bbox" not in first else "coco"
