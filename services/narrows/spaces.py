"""The engine's three spaces, with the file readers that the engine must not know about."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from numpy.typing import ArrayLike

from narrows.engine.catalog import space as catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.objects.survey import space as survey
from narrows.engine.scene import space as scene

if TYPE_CHECKING:
    from narrows.engine.catalog.learning import Lesson
    from narrows.engine.evidence import Evidence
    from narrows.engine.search import Search
    from narrows.formats import images
    from narrows.formats.manifest import Entry
    from narrows.formats.tables import Tables

_TOKENS: "WeakKeyDictionary[Search, object]" = WeakKeyDictionary()
"""What stands for each search among a catalog's lessons, so that the search itself can be freed."""


class Catalog(catalog.Catalog):
    """Objects, and how each answers each question."""

    _learnt: "tuple[catalog.Catalog, dict[object, Lesson | None]] | None" = None

    @classmethod
    def read(cls, source: "Tables", **options: Any) -> Self:
        """A catalog from a CSV, TSV or xlsx table, with a row for each object and a column for each question.

        Args:
            source: A path, a folder, a file's bytes, a pandas or Polars data frame, or a list of them,
                which are pooled.
            options: Those of `narrows.formats.tables.options.Options`, for a table that is ambiguous.
        """
        from narrows.formats.tables import read_catalog

        return cls._adopt(read_catalog(source, **options))

    @classmethod
    def builtin(cls) -> Self:
        """Vehicles, vessels and aircraft. The cells are model-labelled."""
        from narrows.formats.tables import BUILTIN

        return cls.read(BUILTIN)

    def write(self, path: str | PathLike[str]) -> None:
        """Save as CSV, which opens safely in a spreadsheet and reads back as the same catalog."""
        from narrows.formats.spreadsheet import write_csv
        from narrows.formats.tables import catalog_rows

        write_csv(path, catalog_rows(self))

    def learn(self, search: "Search", name: str | None = None) -> Self:
        """A new version that has learnt from a search's answers. This one does not change.

        They are taken to be about the confirmed target, or about `name`, which is added if it is missing.
        Learning from the same search again replaces what it taught before.
        """
        from narrows.engine.catalog.learning import Lesson, improve

        lesson, token = Lesson.of(search.state, name), _TOKENS.setdefault(search, object())
        base, lessons = self._learnt or (self, {})
        if lesson is None and token not in lessons:
            raise InvalidInput("search: it has no confirmed object; call its confirm(), or give a name")
        lessons = lessons | {token: lesson}
        version = self._adopt(improve(base, filter(None, lessons.values())))
        version._learnt = base, lessons
        return version

    @classmethod
    def _adopt(cls, found: catalog.Catalog) -> Self:
        """Without checking and copying its cells a second time."""
        adopted = cls.__new__(cls)
        vars(adopted).update(vars(found))
        return adopted


class Scene(scene.Scene):
    """A box of one to six dimensions that may hold the target."""

    path: Path | None = None
    """The file that it was read from, by which `read_detections` finds its boxes among other images'."""

    @classmethod
    def read(
        cls,
        image: "images.Source",
        tolerance: ArrayLike | None = None,
        prior: "ArrayLike | images.Source | None" = None,
        *,
        target_size: float | None = None,
    ) -> Self:
        """The scene that an image shows, in its pixels, with x to the right and y down.

        Args:
            image: A PNG, JPEG, TIFF or `.npy` file, by its path or its bytes; or an array of pixels.
            tolerance: In pixels. By default a hundredth of the longer side, and at least 2.
            prior: Weights over the image, as rows by columns at any one scale, or a file of one band.
            target_size: About how many pixels long the target is.
        """
        from narrows.formats.images import read_image, read_prior

        found = read_image(image)
        weights = None if prior is None else read_prior(prior)
        result = cls(
            [(0, found.width), (0, found.height)], tolerance, weights, found, target_size=target_size
        )
        result.path = Path(image) if isinstance(image, str | PathLike) else None
        return result


class Survey(survey.Survey):
    """Images in which to find, or to count, all the targets."""

    entries: "Sequence[Entry]" = ()
    """The files that it was read from."""

    @classmethod
    def read(
        cls, source: str | PathLike[str], *, target_size: float | None = None, seeking: str = ""
    ) -> Self:
        """The images in a folder and below it, or in a manifest, each under its path from there.

        The images stay on the disk. A manifest's other columns label them, and GeoTIFFs that overlap are
        known to.

        Args:
            target_size: About how many pixels long a target is. By default the detections tell.
            seeking: The class that is sought.
        """
        from narrows.formats.surveys import read_entries, survey_arguments

        entries = read_entries(Path(source), target_size=target_size)
        result = cls(**survey_arguments(entries), seeking=seeking)
        result.entries = entries
        return result

    def read_evidence(self, **keywords: Any) -> "list[Evidence]":
        """The looks in the files that its manifest names under `detections` and `scores`.

        The keywords are those of `read_detections`.
        """
        from narrows.formats.detections.options import Options
        from narrows.formats.looks import LookReader
        from narrows.formats.surveys import read_evidence

        return read_evidence(self, self.entries, LookReader(Options.take(keywords), **keywords))[0]
