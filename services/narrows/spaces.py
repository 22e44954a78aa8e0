"""The engine's two spaces, with the file readers that the engine must not know about."""

from os import PathLike
from pathlib import Path
from typing import Self

from narrows.engine.catalog import space as catalog
from narrows.engine.scene import space as scene


class Catalog(catalog.Catalog):
    """Objects, and how each answers each question."""

    @classmethod
    def read(cls, source: str | PathLike[str]) -> Self:
        """A catalog from a table with a row for each object and a column for each question."""
        from narrows.formats.tables import read_catalog

        found = read_catalog(source)
        return cls(found.objects, found.columns, found.cells, found.prior)

    @classmethod
    def builtin(cls) -> Self:
        """Vehicles, vessels and aircraft. The cells are model-labelled."""
        return cls.read(Path(__file__).with_name("catalogs") / "vehicles.csv")


class Scene(scene.Scene):
    """A box of one to six dimensions that may hold the target."""
