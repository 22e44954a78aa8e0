"""An image that goes with a search. The engine carries it and never looks inside."""

import hashlib
from dataclasses import dataclass, field
from io import BytesIO
from typing import BinaryIO, Protocol, Self

from narrows.engine.errors import InvalidInput

SIGNATURES = {
    "PNG": (b"\x89PNG",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    ".npy": (b"\x93NUMPY",),
}
"""The bytes with which a file of each image format begins."""


def format_of(start: bytes) -> str | None:
    """The image format of a file that begins with these bytes, if it has one."""
    return next((name for name, signatures in SIGNATURES.items() if start.startswith(signatures)), None)


class ImageFile(Protocol):
    """Where an image's bytes can be read: on this machine's disk, or from a server."""

    @property
    def location(self) -> str:
        """The file's absolute path, or "" if it has none."""

    def open(self) -> BinaryIO:
        """A new reader that can seek."""


@dataclass(frozen=True)
class Image:
    """An image file, known by the SHA-256 of its bytes, and its size in pixels when it is upright.

    Attributes:
        data: The file's bytes, if they are held in memory.
        file: Where the bytes can be read otherwise. An image that was decoded from a message has neither.
    """

    digest: str
    width: int
    height: int
    data: bytes | None = field(default=None, repr=False, compare=False)
    file: ImageFile | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, data: bytes, width: int, height: int) -> Self:
        return cls(hashlib.sha256(data).hexdigest(), width, height, data)

    def open(self) -> BinaryIO:
        """A new reader of the file's bytes."""
        if self.data is not None:
            return BytesIO(self.data)
        if self.file is None:
            raise InvalidInput("image: its bytes are still on the server; download it first")
        return self.file.open()


def check_image(field: str, image: object) -> Image | None:
    if image is not None and not isinstance(image, Image):
        raise InvalidInput(f"{field}: it is not an Image; give narrows.read_image(file)")
    return image
