"""A detector's output for any number of images: one file, or a folder with a file for each image."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from narrows.engine.errors import InvalidInput
from narrows.formats.detections import coco, dota, yolo
from narrows.formats.detections.classes import ClassNames
from narrows.formats.detections.listing import Listing, Page, identifier, reading
from narrows.formats.detections.names import Names, stem
from narrows.formats.detections.options import Options
from narrows.formats.detections.parsing import load_json, parse
from narrows.formats.tables import files
from narrows.formats.text import decode

_SUFFIXES = (".txt", ".json", ".csv", ".xml", ".geojson", ".tsv")
_LABEL_SUFFIXES = (".txt", ".xml")
_FEW_FILES = 10
CLASSES = "classes.txt"
"""Labelling tools keep the class names in this file, beside the labels."""


class Source:
    """Files in a folder are read only when they are needed.

    Attributes:
        listing: What a single file says. For a folder, it gathers what the files read so far declare.
        images: The names of the images that it has a page for.
    """

    def __init__(self, source: files.Source, options: Options) -> None:
        self.options = options
        path = Path(source) if isinstance(source, str | PathLike) else None
        self.is_folder = path is not None and path.is_dir()
        self._class_names = self._find_class_names(path)
        self._files: dict[str, list[Path]] = {}
        self._run = yolo.Run(self._texts()) if self.is_folder else None
        if path and self.is_folder:
            self.name, self.listing = path.name or str(path), Listing("")
            self._list(path)
            if results := self._lone_results():
                self.is_folder, self._files = False, {}
                self.name, self.listing = results.name, self._parse(next(files.load(results)))
        else:
            file = next(
                files.load(files.Upload("detections", source) if isinstance(source, bytes) else source)
            )
            self.name, self.listing = file.name, self._parse(file)
        if options.image_ids is not None and not self.listing.ids:
            self._name_images(image_ids(options.image_ids))
        self.images = [*self.listing.pages, *self._files]

    def page(self, image: str) -> Page:
        if image not in self.listing.pages:
            self.listing.pages[image] = self._read_page(image)
        return self.listing.pages[image]

    def pages(self) -> Iterator[Page]:
        """Every page that can be read. A folder may also hold files that are no detections."""
        for image in self.images:
            with suppress(InvalidInput):
                yield self.page(image)

    @property
    def holds_labels(self) -> bool:
        """Whether it is a folder with a file for each image, and not one that holds a results file."""
        return len(self._files) > 1 or any(
            path.suffix in _LABEL_SUFFIXES for path, *_ in self._files.values()
        )

    def check_holds_no_results(self) -> None:
        """Refuse a folder in which a file of many images' boxes lies among other files."""
        tables = [path for path, *_ in self._files.values() if path.suffix.lower() not in _LABEL_SUFFIXES]
        for path in tables[:_FEW_FILES]:
            if self._is_results(path):
                raise InvalidInput(
                    f"{path.name}: it holds other images' boxes; give it alone, not its folder"
                )

    def _lone_results(self) -> Path | None:
        paths = [path for paths in self._files.values() for path in paths]
        return paths[0] if len(paths) == 1 and not self.holds_labels and self._is_results(paths[0]) else None

    def _is_results(self, path: Path) -> bool:
        """Whether a file names the images that it is about, and is not named after its only one."""
        with suppress(InvalidInput):
            listing = parse(next(files.load(path)), self.options)
            named = set(map(stem, listing.pages)) - {"", stem(path.stem)}
            return len(named) > listing.by_id
        return False

    def classes(self) -> Iterator[str]:
        """Every class that it knows of, some more than once. A folder is read only as far as is needed."""
        yield from self.listing.classes
        for page in self.pages():
            yield from {name for row in page.rows for name in row.classes}
        yield from self.listing.classes

    def _find_class_names(self, path: Path | None) -> ClassNames | None:
        if self.options.class_names is not None:
            return ClassNames.of(self.options.class_names)
        for folder in (path, path.parent) if path else ():
            with suppress(InvalidInput):
                if (folder / CLASSES).is_file():
                    return ClassNames.of(folder / CLASSES)
        return None

    def _parse(self, file: files.Upload) -> Listing:
        options = self.options
        listing = parse(file, options, self._run)
        if self._class_names:
            try:
                self._class_names.apply(file.name, listing, options.first_class)
            except InvalidInput:
                # A file that merely lies beside the detections need not be theirs, so the numbers stay.
                if options.class_names is not None:
                    raise
        return listing

    def _list(self, folder: Path) -> None:
        results = []
        for parent, folders, found in os.walk(folder):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            prefix = Path(parent).relative_to(folder).as_posix().removeprefix(".")
            for name in sorted(found):
                base, suffix = os.path.splitext(name)
                if dota.RESULTS_NAME.fullmatch(name):
                    results.append(Path(parent, name))
                elif suffix.lower() in _SUFFIXES and name != CLASSES and not name.startswith("."):
                    self._files.setdefault(f"{prefix}/{base}".lstrip("/"), []).append(Path(parent, name))
        if results:  # DOTA's results have a file for each class, and not for each image.
            self._files = {}
            for path in results:
                listing = self._parse(next(files.load(path)))
                self.listing.classes |= listing.classes
                for image, page in listing.pages.items():
                    rows = (row._replace(place=f"{path.name}, {row.place}") for row in page.rows)
                    self.listing.page(image, self.name).rows += rows

    def _read_page(self, image: str) -> Page:
        path, *others = self._files[image]
        if others:
            raise InvalidInput(f"{self.name}: {path.name} and {others[0].name} are of one image; keep one")
        file = next(files.load(path))
        listing = self._parse(file)
        self.listing.classes |= listing.classes
        pages = listing.pages
        if len(pages) <= 1:  # The file's own name counts, since the name inside it is often out of date.
            return next(iter(pages.values()), Page(file.name))
        if (own := Names(file.name, pages).find(image)) is None:
            raise InvalidInput(f"{file.name}: it holds other images' boxes; give it alone, not its folder")
        return pages[own]

    def _texts(self) -> Iterator[str]:
        for path, *_ in self._files.values():
            if path.suffix.lower() == ".txt":
                with suppress(InvalidInput):
                    yield decode(path.name, next(files.load(path)).data)

    def _name_images(self, names: dict[str, str]) -> None:
        listing = self.listing
        if len(set(names.values())) < len(names):
            raise InvalidInput("image_ids: two ids stand for one image; give each image one")
        for image in sorted(listing.pages.keys() - names.keys() - {""})[:1]:
            raise InvalidInput(f"{self.name}: its image_id {image!r} is not among the image_ids; add it")
        if "" not in listing.pages and not self.is_folder:
            listing.pages = {name: listing.pages.get(id) or Page(self.name) for id, name in names.items()}
            listing.ids, listing.by_id, listing.complete = names, False, True


def image_ids(given: Mapping[int, str] | Mapping[str, str] | str | PathLike[str]) -> dict[str, str]:
    """The images' names by their ids, from what `Options.image_ids` takes."""
    if isinstance(given, Mapping):
        return {identifier(id): str(name) for id, name in given.items()}
    file = next(files.load(given))
    content = load_json(file.name, decode(file.name, file.data))
    with reading(file.name, "COCO", 'give a data set whose "images" each have an "id" and a "file_name"'):
        return coco.images_of({"images": content["images"]})
