"""A manifest: a table with a row for each image to search."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image
from narrows.engine.scene.space import Scene
from narrows.formats.images import open_image, read_prior
from narrows.formats.records import Records, field_name
from narrows.formats.tables import files

MAX_ROWS = 100_000

_IMAGE = ("image", "imagepath", "imagefile", "path", "file", "filename", "filepath", "imagename", "imgpath")
_FILES = ("detections", "scores", "prior", "picture")
_NUMBERS = ("tolerance", "target_size", "priority")
_COLUMNS = ("image", "image_id", "id", "description", *_NUMBERS, *_FILES)
_FOLDER = ("folder", "directory", "relativepath")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy")
_OTHER_IMAGE_SUFFIXES = (".bmp", ".webp", ".jp2", ".heic", ".gif", ".avif")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One image to search.

    Attributes:
        name: The image's path as the user wrote it, which starts at `root`.
        place: Where it was written, for messages.
        image_id: What the detections call the image, if not by its name.
        url: Of an image in a bucket. `image` and `name` are then its bucket and key.
        linked: That image, once a server has opened it.
    """

    image: Path
    name: str
    root: Path = Path()
    image_id: str = ""
    url: str = ""
    linked: Image | None = None
    place: str = ""
    id: str | None = None
    description: str = ""
    tolerance: Any = None
    target_size: Any = None
    priority: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    detections: Path | None = None
    """A file, or a folder that has one named after the image."""
    scores: Path | None = None
    prior: Path | None = None
    picture: Path | None = None

    def scene(self, image: Image | None = None) -> Scene:
        """`image` is the file as it was opened before, which saves reading it again."""
        if self.url and not self.linked:
            raise InvalidInput(f"{self.url}: only a server reads a bucket; use `narrows search create`")
        image = image or self.linked or open_image(self.image)
        prior = None if self.prior is None else read_prior(self.prior)
        bounds = (0, image.width), (0, image.height)
        return Scene(bounds, self.tolerance, prior, image, target_size=self.target_size)

    def default_id(self, image: Image, picture: Image | None) -> str:
        """The same for the same thing sought in the same file, wherever its row or its folder is moved."""
        parts = image.digest, self.image.name, self.description, picture.digest if picture else ""
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", self.image.stem).strip("-")[:80] or "image"
        return f"{stem}-{hashlib.sha256(chr(0).join(parts).encode(errors='replace')).hexdigest()[:10]}"


def in_bucket(url: str) -> dict[str, Any]:
    """The fields of an `Entry` for an image at an s3:// URL."""
    name = url.removeprefix("s3://")
    return {"url": url, "name": name, "image": Path(name)}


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
    columns = {name: table.column(_IMAGE if name == "image" else [field_name(name)]) for name in _COLUMNS}
    folder = table.column(_FOLDER)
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
        if "image_id" in given:
            tags[table.headers[columns["image_id"] or 0]] = given["image_id"]
        written, typed = given["image"], table.as_typed.get(number, cells)
        for name in given.keys() & {"image", *_FILES}:
            given[name] = _find(path.parent, given[name], typed[columns[name] or 0])
        # Some tools keep the folder in a column of its own, but a column of that name may be a mere label.
        if folder is not None and cells[folder]:
            inside = f"{cells[folder]}/{written}"
            if (
                found := _find(path.parent, inside, f"{typed[folder]}/{typed[columns['image'] or 0]}")
            ).exists():
                written, given["image"] = inside, found
        given["name"] = PureWindowsPath(written).as_posix()
        if written.startswith("s3://"):
            given |= in_bucket(written)
        tags["image"] = given["name"][-256:]
        given |= {name: table.number(row, columns[name] or 0) for name in given.keys() & _NUMBERS}
        if given.get("priority", 0.5) % 1 == 0:
            given["priority"] = int(given["priority"])
        entry = Entry(**defaults | given, root=path.parent, place=place)
        entries.append(replace(entry, labels={**entry.labels, **tags}))
    return entries


def list_images(folder: Path, **defaults: Any) -> list[Entry]:
    """An entry for each image in a folder and below it, in the order of their names and numbers."""
    names = []
    for parent, folders, found in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        prefix = Path(parent).relative_to(folder)
        for name in (name for name in found if not name.startswith(".")):
            if name.lower().endswith(_OTHER_IMAGE_SUFFIXES):
                raise InvalidInput(
                    f"{folder / prefix / name}: convert it to PNG, JPEG or TIFF, or move it away"
                )
            if name.lower().endswith(IMAGE_SUFFIXES):
                names.append((prefix / name).as_posix())
    if not names:
        raise InvalidInput(f"{folder}: it holds no PNG, JPEG, TIFF or .npy file; give a folder of images")
    checks.at_most(f"{folder} (images)", len(names), MAX_ROWS)
    names.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name))
    return [Entry(**defaults, image=folder / name, name=name, root=folder, place=name) for name in names]


def _label(table: Records, at: int) -> str:
    header = table.headers[at]
    if header.lower().startswith("label:"):
        return header[6:].strip()
    # Ordinary labels, such as "target_id", are as near to the two names that are left out.
    for near in get_close_matches(table.fields[at], {*_COLUMNS} - {"image_id", "target_size"}, 1, 0.8):
        raise InvalidInput(
            f"{table.name}: is the column {header!r} {near!r}? Name it that, or 'label:{header}'"
        )
    return header


def _find(folder: Path, text: str, typed: str) -> Path:
    """As it was typed; or else tidied, with Windows's separators, or with accents as macOS stores them."""
    spellings = (typed, text, text.replace("\\", "/"), unicodedata.normalize("NFD", text))
    paths = [folder / os.path.expanduser(spelling) for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[1])
