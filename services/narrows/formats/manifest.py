"""A manifest: a table with a row for each image to search."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.evidence import Evidence
from narrows.engine.image import Image
from narrows.engine.scene.space import Scene
from narrows.formats.images import read_file, read_image, read_pixels, scene_arguments
from narrows.formats.looks import LookReader
from narrows.formats.records import Records
from narrows.formats.tables import files

MAX_ROWS = 100_000

_IMAGE = ("image", "imagepath", "imagefile", "path", "file", "filename")
_FILES = ("detections", "scores", "prior", "picture")
_COLUMNS = ("image", "id", "description", "tolerance", "priority", *_FILES)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One search of one image. `place` says where it was written, for messages."""

    image: Path
    place: str = ""
    id: str | None = None
    description: str = ""
    tolerance: Any = None
    priority: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    detections: Path | None = None
    """A file, or a folder that has one named after the image."""
    scores: Path | None = None
    prior: Path | None = None
    picture: Path | None = None

    def scene(self, checked: Image | None = None) -> Scene:
        """`checked` is the image as it was read before, which saves decoding it again."""
        image = checked and Image.of(read_file(self.image)[1], checked.width, checked.height)
        if image is None or image != checked:
            image = read_image(self.image)
        prior = None if self.prior is None else read_pixels(self.prior)
        return Scene(*scene_arguments(image, self.tolerance), prior, image)

    def evidence(self, scene: Scene, reader: LookReader) -> Iterator[Evidence]:
        """A manifest's detections may leave an image out. That is taken as "not looked at"."""
        if self.scores:
            yield reader.scores(self.scores, scene, "scores")
        if source := self.detections:
            if source.is_dir():
                named = (source / (self.image.stem + suffix) for suffix in (".txt", ".json", ".csv"))
                if not (source := next(filter(Path.exists, named), None)):
                    if self.place:
                        return
                    raise NotFound(
                        f"{self.detections}: no file is named after {self.image.name}; give the file"
                    )
            try:
                yield reader.detections(source, scene, self.image.as_posix(), "detections")
            except NotFound:
                if not self.place:
                    raise

    def default_id(self, image: Image, picture: Image | None) -> str:
        """The same for the same thing sought in the same file, wherever its row or its folder is moved."""
        parts = image.digest, self.image.name, self.description, picture.digest if picture else ""
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", self.image.stem).strip("-")[:80] or "image"
        return f"{stem}-{hashlib.sha256(chr(0).join(parts).encode(errors='replace')).hexdigest()[:10]}"


def read_manifest(path: Path, **defaults: Any) -> list[Entry]:
    """Its entries. Paths start at its folder, and `defaults` fill in for cells that are blank or missing.

    A column that is none of `Entry`'s becomes a label, and so does the image's path.
    """
    table = Records.read(
        next(files.load(path)), lambda fields: bool({*_IMAGE} & {*fields}), "name the images' column 'image'"
    )
    checks.at_most(f"{table.name} (rows)", len(table.rows), MAX_ROWS)
    if not table.rows:
        raise InvalidInput(f"{table.name}: it lists no image; add a row for each")
    columns = {name: table.column(_IMAGE if name == "image" else [name]) for name in _COLUMNS}
    labels = {
        at: _label(table, at)
        for at, header in enumerate(table.headers)
        if header and at not in columns.values()
    }
    checks.distinct(f"{table.name}, labels", [*labels.values(), "image"])
    entries = []
    for row in table.rows:
        number, cells = row
        place = f"{table.name}, row {number}"
        given: dict[str, Any] = {
            name: cells[at] for name, at in columns.items() if at is not None and cells[at]
        }
        if "image" not in given:
            raise InvalidInput(f"{place}: it names no image; fill that cell in, or remove the row")
        if "id" in given:
            checks.identifier(place, given["id"])
        tags = {key: cells[at] for at, key in labels.items() if cells[at]}
        tags["image"] = PureWindowsPath(given["image"]).as_posix()[-256:]
        for name in given.keys() & {"image", *_FILES}:
            given[name] = _find(
                path.parent, given[name], table.as_typed.get(number, cells)[columns[name] or 0]
            )
        given |= {
            name: table.number(row, columns[name] or 0) for name in given.keys() & {"tolerance", "priority"}
        }
        if given.get("priority", 0.5) % 1 == 0:
            given["priority"] = int(given["priority"])
        entry = Entry(**defaults | given, place=place)
        entries.append(replace(entry, labels={**entry.labels, **tags}))
    return entries


def _label(table: Records, at: int) -> str:
    header = table.headers[at]
    if header.lower().startswith("label:"):
        return header[6:].strip()
    for near in get_close_matches(table.fields[at], _COLUMNS, 1, 0.8):
        raise InvalidInput(
            f"{table.name}: is the column {header!r} {near!r}? Name it that, or 'label:{header}'"
        )
    return header


def _find(folder: Path, text: str, typed: str) -> Path:
    """As it was typed; or else tidied, with Windows's separators, or with accents as macOS stores them."""
    spellings = (typed, text, text.replace("\\", "/"), unicodedata.normalize("NFD", text))
    paths = [folder / os.path.expanduser(spelling) for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[1])
