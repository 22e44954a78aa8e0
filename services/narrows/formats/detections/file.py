"""Gives each image its own detections, and refuses to guess which those are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.evidence import Detections
from narrows.engine.scene.space import Scene
from narrows.formats.detections import names, placing
from narrows.formats.detections.classes import plain
from narrows.formats.detections.listing import Page, class_of
from narrows.formats.detections.options import Options, column_option, option
from narrows.formats.detections.sources import CLASSES, Source
from narrows.formats.tables import files

_KEPT_BYTES = 20_000_000
_GIVE_IDS = (
    "an id is a key and not a name, so give the COCO data set that maps them with --image-ids FILE (in "
    "Python, image_ids=), a manifest with a column image_id, or one image's id with --image-id (image=)"
)


class DetectionFile:
    """A detector's file or folder, which may hold the boxes of many images."""

    _latest: ClassVar["list[tuple[object, DetectionFile]]"] = []

    def __init__(self, source: files.Source, options: Options | None = None) -> None:
        self.options = options or Options()
        self.source = Source(source, self.options)
        self.name, self._listing = self.source.name, self.source.listing
        self._names = names.Names(self.name, self.source.images, self.options.ignore_folders)
        self._wanted = _wanted(self.options)

    @classmethod
    def read(cls, source: files.Source, options: Options) -> "DetectionFile":
        """Programs often ask one results file for each image in turn, so the latest is not parsed again."""
        if not (isinstance(source, str | PathLike) and Path(source).is_file()):
            return cls(source, options)
        others = options.class_names, options.image_ids, Path(source).with_name(CLASSES)
        paths = [Path(path) for path in (source, *others) if isinstance(path, str | PathLike)]
        if not all(path.stat().st_size <= _KEPT_BYTES for path in paths if path.is_file()):
            return cls(source, options)
        content = repr(options), paths, [next(files.load(path)).data for path in paths if path.is_file()]
        for known, file in cls._latest:
            if known == content:
                return file
        file = cls(source, options)
        cls._latest[:] = [(content, file)]
        return file

    def of(self, scene: Scene, image: str, root: Path | None = None, **fields: Any) -> Detections:
        """The boxes of the only image that this file is to serve. `fields` are those of `Detections`."""
        page = self.one(image, root)
        check_classes([self.source], self.options)
        self.check_on_the_map({image: page}, lambda _: scene)
        return self.detections(page, scene, **fields)

    def match(
        self, images: Iterable[str], root: Path | None = None, ids: Mapping[str, str] | None = None
    ) -> dict[str, Page | None]:
        """Each image's page, or None if the detector did not look at it.

        Args:
            images: All that this file is to serve, as the user names them. "" is an image with no name.
            root: The folder that those paths start at, if they are paths.
            ids: What the file calls some of the images, where the user has said so.
        """
        images = list(dict.fromkeys(images))
        self._check_unused(images)
        if self.source.images == [""]:
            return self._share_nameless(images)
        found = self._find(images, root, ids or {})
        if not found and images and self.source.images:
            self.source.check_holds_no_results()
            self._check_left_out(images, ids or {})
        unseen = self.options.missing == "not-looked-at" or (
            self._listing.complete and not self.options.missing
        )
        left_out = None if unseen else Page(self.name, left_out=True)
        pages = {image: self.source.page(found[image]) if image in found else left_out for image in images}
        return {image: None if page and page.failure else page for image, page in pages.items()}

    def one(self, image: str, root: Path | None = None) -> Page:
        """The page of the only image that this file is to serve."""
        if page := self.match([image], root)[image]:
            return page
        listed = self._find([image], root, {})
        why = self.source.page(listed[image]).failure if listed else "the file leaves it out"
        raise NotFound(f"{self.name}: {image!r} was not looked at ({why}); run the detector on it")

    def detections(self, page: Page, scene: Scene, **fields: Any) -> Detections:
        """`fields` are those of `Detections`."""
        boxes, scores, labels = self.select(page, scene)
        try:
            return Detections(boxes, scores, labels if any(labels) else None, **fields)
        except InvalidInput as error:
            raise InvalidInput(f"{page.source}: {error}") from None

    def select(self, page: Page, scene: Scene) -> tuple[Floats, Floats, list[str]]:
        """The boxes, scores and labels that pass the filters. In a file without scores, each is 1."""
        rows, boxes = placing.place(page, scene, self.options.units)
        scored = [row for row in rows if row.score is not None]
        if len(scored) < len(rows) and (scored or self.options.min_score is not None):
            place = next(row.place for row in rows if row.score is None)
            remedy = "give every box one" if scored else "save the scores, or leave out the minimum score"
            raise InvalidInput(f"{page.source}, {place}: it has no score; {remedy}")
        least = -np.inf if self.options.min_score is None else self.options.min_score
        kept = [
            at
            for at, row in enumerate(rows)
            if (row.score or 0) >= least
            and (not self._wanted or self._wanted.keys() & map(plain, row.classes))
        ]
        if len(kept) > limits.DETECTIONS:
            raise InvalidInput(
                f"{page.source}: {len(kept):,} boxes is past the limit of {limits.DETECTIONS:,}; "
                f"keep the best with {option('min_score', 'SCORE')}"
            )
        scores = np.array([rows[at].score for at in kept], dtype=float) if scored else np.ones(len(kept))
        return boxes[kept], scores, [rows[at].classes[0] if rows[at].classes else "" for at in kept]

    def check_on_the_map(self, pages: Mapping[str, Page | None], scene_of: Callable[[str], Scene]) -> None:
        """A map may reach beyond its images, but one that misses them all is in other coordinates."""
        units = self.options.units
        maps = {image: p for image, p in pages.items() if p and p.rows and placing.is_on_a_map(p, units)}
        if maps and not any(placing.place(page, scene_of(image), units)[0] for image, page in maps.items()):
            raise InvalidInput(
                f"{self.name}: none of its places is in the image; check its coordinate system, "
                f"or give {option('units', 'pixels')}"
            )

    def _check_unused(self, images: list[str]) -> None:
        """A table's column that holds an image's name, or its folder's, may tell the images apart."""
        listing = self._listing
        part = "image" if self.source.images == [""] else "folder"
        if not listing.unused or part in self.options.columns or self._names.has_folders:
            return
        for image in images:
            name = image if part == "image" else PureWindowsPath(image).parent.name
            if header := listing.unused.get(names.stem(name)):
                raise InvalidInput(
                    f"{self.name}: {header!r} may name the {part}s; give {column_option(part, header)}, "
                    "or an empty name if it does not"
                )

    def _share_nameless(self, images: list[str]) -> dict[str, Page | None]:
        page = self.source.page("")
        if len(images) > 1 and page.rows and not placing.is_on_a_map(page, self.options.units):
            raise InvalidInput(
                f"{self.name}: it does not say which of the {len(images):,} images its boxes are of; "
                "give a folder with a file for each image, or a file that names them"
            )
        return dict.fromkeys(images, page)

    def _find(self, images: list[str], root: Path | None, ids: Mapping[str, str]) -> dict[str, str]:
        """The file's name for each image that it has."""
        listing, listed = self._listing, self.source.images
        alone = len(images) == len(listed) == 1 and not ids
        if alone and (not images[0] or (listing.by_id and not names.stem(images[0]).isdecimal())):
            return {images[0]: listed[0]}
        if images == [""] and listed:
            raise InvalidInput(
                f"{self.name}: it holds the boxes of {len(listed):,} images; name one as `image`"
            )
        claims: dict[str, list[str]] = defaultdict(list)
        for image in images:
            name = listing.ids.get(ids.get(image, image)) or self._names.find(ids.get(image, image), root)
            if name is None and image in ids and not listing.by_id:
                name = self._names.find(image, root)
            if name is not None:
                claims[name].append(image)
        if listing.by_id and len(images) > 1 and not ids and listed:
            self._check_ids_are_names(claims, len(images))
        found = {}
        for name, rivals in claims.items():
            if (owner := rivals[0] if len(rivals) == 1 else self._names.owner(name, rivals)) is None:
                raise InvalidInput(
                    f"{self.name}: the images {rivals[0]!r} and {rivals[1]!r} would share the boxes of "
                    f"{name!r}; give the detections the same folders as the images"
                )
            found[owner] = name
        return found

    def _check_ids_are_names(self, claims: Mapping[str, list[str]], count: int) -> None:
        """COCO and Ultralytics give 000042.jpg the id 42, but other tools number the images in turn."""
        listed = self.source.images
        in_turn = self._counts_from_the_start and max(map(len, listed)) <= len(str(count))
        shared = any(len(rivals) > 1 for rivals in claims.values())
        if shared or not claims or (in_turn and (len(claims) < len(listed) or len(listed) == 1)):
            raise InvalidInput(
                f"{self.name}: it knows its images only by ids, such as {listed[0]}; {_GIVE_IDS}"
            )

    @cached_property
    def _counts_from_the_start(self) -> bool:
        return not {"0", "1"}.isdisjoint(self.source.images)

    @cached_property
    def _patterns(self) -> set[str]:
        return set(map(names.pattern, self.source.images))

    def _check_left_out(self, images: list[str], ids: Mapping[str, str]) -> None:
        """The file has none of the images. That is an ordinary result for one image, or else a mistake."""
        image, listed = ids.get(images[0], images[0]), self.source.images
        for other in images:
            for namesake in self._names.namesakes(other)[:1]:
                if self.options.missing is None:
                    raise NotFound(
                        f"{self.name}: it has no boxes for {other!r}, but has for {namesake!r}; if that "
                        "is the same image, give --ignore-folders (in Python, ignore_folders=True), and if "
                        f"it is not, {option('missing', 'nothing-seen')}"
                    )
        may_be_an_id = image.isdecimal() or (
            names.stem(image).isdecimal() and not self._counts_from_the_start
        )
        if self._listing.by_id and not may_be_an_id:
            raise NotFound(f"{self.name}: it knows its images only by ids, such as {listed[0]}; {_GIVE_IDS}")
        if self.options.missing:
            return
        belongs = self.source.holds_labels or (len(listed) > 1 and names.pattern(image) in self._patterns)
        if len(images) == 1 and belongs and not self._listing.complete:
            return
        remedy = f"If the detector saw nothing there, give {option('missing', 'nothing-seen')}"
        if self._listing.format in ("table", "geojson"):
            remedy += f". If those are not the names of images, give {column_option('image', '')}"
        raise NotFound(f"{self.name}: {checks.unknown('image', image, listed)}. {remedy}")


def check_classes(sources: Sequence[Source], options: Options) -> None:
    """Refuse a class that none of the files has, since a slip in its name would read as "nothing seen"."""
    wanted, known = _wanted(options), set()
    if not wanted:
        return
    for name in (name for source in sources for name in source.classes()):
        known.add(name)
        wanted.pop(plain(name), None)
        if not wanted:
            return
    if not (known or any(page.rows for source in sources for page in source.pages())):
        return
    # One image may well lack a class that has no name to misspell, unless the file seems to count from 1.
    one_image = [(source.images, source.listing.first_class) for source in sources] == [([""], 0)]
    for name in wanted.values():
        if not (one_image and name.isdecimal() and (name != "0" or "1" not in known)):
            fault = f"{sources[0].name}: {checks.unknown('classes', name, sorted(known))}"
            hint = f". To name the classes, even those never seen, give {option('class_names', 'FILE')}"
            raise InvalidInput(fault + hint if known and all(map(str.isdecimal, known)) else fault)


def _wanted(options: Options) -> dict[str, str]:
    """The classes to keep, by the form in which they are compared."""
    given = options.classes
    listed = [given] if isinstance(given, str | int) else () if given is None else given
    return {plain(name): name for name in class_of(*listed)}
