"""A picture that goes with a search. The engine carries it and never looks inside."""

import hashlib
from dataclasses import dataclass, field
from typing import Self

from narrows.engine.errors import InvalidInput


@dataclass(frozen=True)
class Image:
    """An image file, known by the SHA-256 of its bytes. `data` is None where only the store holds them."""

    digest: str
    width: int
    height: int
    data: bytes | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, data: bytes, width: int, height: int) -> Self:
        return cls(hashlib.sha256(data).hexdigest(), width, height, data)


def check_image(field: str, image: object) -> Image | None:
    if image is not None and not isinstance(image, Image):
        raise InvalidInput(f"{field}: it is not an Image; give narrows.read_image(file)")
    return image
