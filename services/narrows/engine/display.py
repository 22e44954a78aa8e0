"""Lets a notebook show an object as a picture. The engine reads no image, so it is told what draws them."""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    """IPython and Jupyter call `_repr_png_`. The package sets `_draw` when it is imported."""

    __slots__ = ()
    _draw: ClassVar[Callable[[object], bytes]]

    def _repr_png_(self) -> bytes:
        return Displayed._draw(self)
