"""The engine's two spaces, with the file readers that the engine must not know about."""

from narrows.engine.catalog import space as catalog
from narrows.engine.scene import space as scene


class Catalog(catalog.Catalog):
    """Objects, and how each answers each question."""


class Scene(scene.Scene):
    """A box of one to six dimensions that may hold the target."""
