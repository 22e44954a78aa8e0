"""What a Python function is told of a search."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from narrows.engine.arrays import Array
from narrows.engine.image import Image
from narrows.engine.scene.space import Scene


@dataclass
class View:
    """A search, without its belief. An image is fetched when its pixels are first used.

    Attributes:
        scene: None in a catalog search. It has no prior.
    """

    search_id: str
    description: str
    labels: Mapping[str, str]
    scene: Scene | None
    _picture: Image | None = field(repr=False)
    _load: Callable[[str], Array] = field(repr=False)

    @cached_property
    def pixels(self) -> Array | None:
        """The scene's image, or in a catalog search the picture to identify, as `read_pixels` gives it."""
        image = (self.scene and self.scene.image) or self._picture
        return self._load(image.digest) if image else None

    @cached_property
    def picture(self) -> Array | None:
        """The picture of what is sought."""
        return self._load(self._picture.digest) if self._picture else None
