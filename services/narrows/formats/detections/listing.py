"""The one form that every format is read into, before any image is known."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from narrows.engine.errors import InvalidInput
from narrows.formats.tables.text import clean


class Row(NamedTuple):
    """One detection.

    Attributes:
        place: Where it is written, such as "line 3", for messages.
        outline: The x and y of a point, of a box's top left and bottom right, or of a polygon's vertices.
        classes: What its class is called. The first is its label, and any of them selects it.
    """

    place: str
    outline: Sequence[float]
    score: float | None = None
    classes: tuple[str, ...] = ()


@dataclass
class Page:
    """What a file says of one image.

    Attributes:
        source: The file's name, for messages.
        units: One of `UNITS` where the format settles them. Pixels are expected otherwise.
        size: The image's width and height, if the file states them.
        failure: Why the detector could not look at the image, if it could not.
        crs: The coordinate system that the file states.
        left_out: Whether the file does not mention the image, which is taken to mean "nothing seen".
    """

    source: str
    rows: list[Row] = field(default_factory=list)
    units: str | None = None
    size: tuple[float, float] | None = None
    failure: str = ""
    crs: str = ""
    left_out: bool = False


@dataclass
class Listing:
    """What one file says.

    Attributes:
        pages: By the image's name or id, or under "" if the file names no image.
        complete: Whether the format lists every image that was looked at, even those with no boxes.
        ids: The names of the images, by the ids that the file also gives them.
        by_id: Whether the images are known by ids alone, which need not be their names.
        classes: The classes that the file declares, whether or not a box has them.
        first_class: The number of the first class, where the format fixes it.
        unused: In a table, the header of the unused column that holds each text.
    """

    format: str
    pages: dict[str, Page] = field(default_factory=dict)
    complete: bool = False
    ids: dict[str, str] = field(default_factory=dict)
    by_id: bool = False
    classes: set[str] = field(default_factory=set)
    first_class: int | None = None
    unused: dict[str, str] = field(default_factory=dict)

    def page(self, image: str, source: str, units: str | None = None) -> Page:
        """An image's page, which is added if it is new."""
        if image not in self.pages:
            self.pages[image] = Page(source, units=units)
        return self.pages[image]


def from_centre(x: float, y: float, width: float, height: float, radians: float = 0) -> list[float]:
    """The outline of a box that may be turned about its centre."""
    if not radians or min(width, height) < 0:
        return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    turn = complex(round(math.cos(radians), 15), round(math.sin(radians), 15))
    signs = (-1, -1), (1, -1), (1, 1), (-1, 1)
    corners = [complex(x, y) + turn * complex(across * width, down * height) / 2 for across, down in signs]
    return [value for corner in corners for value in (corner.real, corner.imag)]


def number(value: Any) -> float:
    """A finite number from JSON, XML or a line of text. `reading` turns its errors into messages."""
    if isinstance(value, bool) or not abs(result := float(value)) < 1e100:
        raise ValueError(f"{value!r} is not a finite number")
    return result


def identifier(value: object) -> str:
    """An id as text. A whole number that has passed through an array of floats is still that number."""
    if isinstance(value, list | dict):
        raise TypeError("an id or a name is not a list")
    text = "" if value is None else str(value)
    return re.sub(r"^(\d+)\.0*(e\+0+)?$", r"\1", text) if "." in text else text


def class_of(*names: object) -> tuple[str, ...]:
    """A row's `classes`, with names before numbers."""
    return _in_order(*map(identifier, names))


@lru_cache(4096)
def _in_order(*names: str) -> tuple[str, ...]:
    return tuple(sorted(dict.fromkeys(filter(None, map(clean, names))), key=str.isdecimal))


class Cursor:
    """Where a reader has got to in a file."""

    place = "its top level"


@contextmanager
def reading(name: str, form: str, remedy: str) -> Iterator[Cursor]:
    """Turns a part that is missing or of the wrong type into a message that says where it is."""
    cursor = Cursor()
    try:
        yield cursor
    except InvalidInput as error:
        raise type(error)(f"{name}, {cursor.place}: {error}") from None
    except KeyError as error:
        raise InvalidInput(f"{name}, {cursor.place}: it lacks {error}; {remedy}") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        fault = f"this is not in the form of {form} ({str(error)[:100]})"
        raise InvalidInput(f"{name}, {cursor.place}: {fault}; {remedy}") from None
