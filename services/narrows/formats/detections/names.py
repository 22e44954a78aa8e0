"""Which of the images that a file names is which of the user's.

A detector may have run on another machine, so two paths match if one is the end of the other. Case, the
image's format and the zeros that pad a number count only to break a tie.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from narrows.engine.errors import InvalidInput
from narrows.formats.tables.text import key

SUFFIX = re.compile(r"\.(png|jpe?g|tiff?|npy|bmp|webp|jp2)$", re.IGNORECASE)

Parts = tuple[str, ...]
"""An image's stem, and then its folders from the innermost outwards."""


def _split(name: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", name)[::-1] if part not in ("", ".", "..")] or [""]


def stem(name: str) -> str:
    text = " ".join(SUFFIX.sub("", key(_split(name)[0])).split())
    return text.lstrip("0") or "0" if text.isdecimal() else text


def pattern(name: str) -> str:
    """What the names that one camera or one program gives have in common."""
    return re.sub(r"\d+", "#", stem(name))


class Names:
    """The names in one file, indexed so that a look-up does not cost by their number."""

    def __init__(self, source: str, names: Iterable[str], ignore_folders: bool = False) -> None:
        self._source, self._ignore_folders = source, ignore_folders
        self._whole: dict[Parts, list[str]] = defaultdict(list)
        self._ending: dict[Parts, list[str]] = defaultdict(list)
        self._folders: set[Parts] = set()
        for name in names:
            parts = self._parts(name)
            self._whole[parts].append(name)
            for depth in range(1, len(parts) + 1):
                self._ending[parts[:depth]].append(name)
                self._folders.add(parts[1:depth])

    @property
    def has_folders(self) -> bool:
        return len(self._folders) > 1

    def _parts(self, name: str) -> Parts:
        return (stem(name),) if self._ignore_folders else (stem(name), *map(key, _split(name)[1:]))

    def namesakes(self, image: str) -> list[str]:
        """The names that are the image's but for their folders."""
        return self._ending.get((stem(image),), [])

    def find(self, image: str, root: Path | None = None) -> str | None:
        """`image` is a path as the user wrote it. The folders above it, from `root`, tell namesakes apart."""
        typed = self._parts(image)
        full = typed if root is None else self._parts(os.path.abspath(os.path.join(root, image)))
        depth = 0
        while depth < len(full) and full[: depth + 1] in self._ending:
            depth += 1
        found = self._whole.get(full[:depth], [])
        # A longer name is another image's if the file also knows the folder that this one is really in.
        if (
            not found
            and depth >= len(typed)
            and (depth == len(full) or full[1 : depth + 1] not in self._folders)
        ):
            found = self._ending[full[:depth]]
        while not found and depth > 1:
            depth -= 1
            found = self._whole.get(full[:depth], [])
        if len(found) > 1:
            found = [name for name in found if _split(name)[0] == _split(image)[0]] or found
        if len(found) > 1:
            raise InvalidInput(
                f"{self._source}: {image!r} could be {found[0]!r} or {found[1]!r}; give its folder and suffix"
            )
        return found[0] if found else None

    def owner(self, name: str, images: list[str]) -> str | None:
        """Of several images that match one name, the one that it is, if that can be told."""
        same = [image for image in images if _split(image)[0] == _split(name)[0]] or images
        if len(same) > 1 and self.has_folders:  # Where others have folders, a bare name is at the top.
            same = [image for image in same if self._parts(image) == self._parts(name)]
        return same[0] if len(same) == 1 else None
