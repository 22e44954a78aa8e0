"""The names of numbered classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from narrows.engine.errors import InvalidInput
from narrows.formats.detections.listing import Listing, Row, identifier, reading
from narrows.formats.detections.options import option
from narrows.formats.tables import files
from narrows.formats.tables.text import key
from narrows.formats.text import decode


@dataclass
class ClassNames:
    """`names` goes by number. Unless it is `exact`, a file may count the same names from 1."""

    names: dict[int, str]
    exact: bool = False

    @classmethod
    def of(cls, given: Any) -> "ClassNames":
        """From what `Options.class_names` takes."""
        exact, source = isinstance(given, Mapping), "class_names"
        if isinstance(given, str | PathLike):
            source, given = Path(given).name, _read(Path(given))
        with reading(source, "a list of names", "give the names in the order of their numbers"):
            pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
            return cls({int(number): identifier(name).strip() for number, name in pairs}, exact)

    def apply(self, source: str, listing: Listing, first: int | None) -> None:
        """Name the classes that the file only numbers. Nothing is changed if one has no name."""
        rows = [row for page in listing.pages.values() for row in page.rows]
        numbers = {int(row.classes[0]) for row in rows if _is_numbered(row)}
        first = 0 if self.exact or not numbers else self._first(source, listing, numbers, first)
        for number in sorted(numbers):
            if not self.names.get(number - first):
                raise InvalidInput(
                    f"{source}: class {number} is not among the {len(self.names)} class names; "
                    "give the names that the detector was trained with"
                )
        for page in listing.pages.values():
            page.rows = [
                row._replace(classes=(self.names[int(row.classes[0]) - first], *row.classes))
                if _is_numbered(row)
                else row
                for row in page.rows
            ]
        listing.classes |= {*self.names.values(), *(str(number + first) for number in self.names)}

    def _first(self, source: str, listing: Listing, numbers: set[int], given: int | None) -> int:
        """Ultralytics' COCO results counted from 0 for years, and now count from 1."""
        for first in (given, listing.first_class):
            if first is not None:
                return first
        if 0 in numbers or 0 not in self.names:
            return 0
        if max(numbers) > max(self.names):
            return 1
        raise InvalidInput(
            f"{source}: class {min(numbers)} is {self.names.get(min(numbers))!r} if classes count from 0, "
            f"and {self.names.get(min(numbers) - 1)!r} if from 1; give {option('first_class', 0)} or 1"
        )


@lru_cache(4096)
def plain(name: str) -> str:
    """A class's name as it is compared: "Red_fox" is "red fox"."""
    return " ".join(re.split(r"[\s_-]+", key(name).strip().rstrip(".")))


def _is_numbered(row: Row) -> bool:
    return bool(row.classes) and row.classes[0].isdecimal() and len(row.classes[0]) < 10


def _read(path: Path) -> Any:
    text = decode(path.name, next(files.load(path)).data)
    if path.suffix.lower() not in (".yaml", ".yml"):
        return text.strip().splitlines()
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)["names"]  # This loader leaves a class called "no" as text.
    except (yaml.YAMLError, KeyError, TypeError, RecursionError):
        raise InvalidInput(f"{path.name}: this is not YAML with a key 'names'; give the data set's") from None
