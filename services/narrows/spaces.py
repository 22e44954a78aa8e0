"""The engine's two spaces, with the file readers that the engine must not know about."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from narrows.engine.catalog import space as catalog
from narrows.engine.scene import space as scene

if TYPE_CHECKING:
    from narrows.formats.tables import Source


class Catalog(catalog.Catalog):
    """Objects, and how each answers each question."""

    @classmethod
    def read(cls, source: "Source | Sequence[Source]", **options: Any) -> Self:
        """A catalog from a CSV, TSV or xlsx table, with a row for each object and a column for each question.

        Args:
            source: A path, a folder, a file's bytes, or a list of them, which are pooled.
            options: Those of `narrows.formats.tables.options.Options`, for a table that is ambiguous.
        """
        from narrows.formats.tables import read_catalog

        found = read_catalog(source, **options)
        return cls(found.objects, found.columns, found.cells, found.prior)

    @classmethod
    def builtin(cls) -> Self:
        """Vehicles, vessels and aircraft. The cells are model-labelled."""
        return cls.read(Path(__file__).with_name("catalogs") / "vehicles.csv")

    def write(self, path: str | PathLike[str]) -> None:
        """Save as CSV, which opens safely in a spreadsheet and reads back as the same catalog."""
        from narrows.formats.spreadsheet import write_csv
        from narrows.formats.tables import catalog_rows

        write_csv(path, catalog_rows(self))


class Scene(scene.Scene):
    """A box of one to six dimensions that may hold the target."""
