"""What travels beside a message, by digest: large arrays, images and catalogs."""

import hashlib
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from google.protobuf.message import DecodeError, Message

from narrows.engine.arrays import Array, Bytes
from narrows.engine.errors import InvalidInput
from narrows.engine.image import Image
from narrows.wire import pb

Uploads = dict[str, Callable[[], bytes]]
"""The blobs that a message refers to. Each is made only if the store turns out not to have it."""

Downloads = Mapping[str, bytes | Bytes]

Stored = TypeVar("Stored", bound=Message)

CHUNK_BYTES = 1 << 20
_INLINE_VALUES = 4096
_TYPES: dict[pb.ElementType.ValueType, np.dtype[Any]] = {
    pb.ELEMENT_TYPE_FLOAT64: np.dtype("<f8"),
    pb.ELEMENT_TYPE_FLOAT32: np.dtype("<f4"),
    pb.ELEMENT_TYPE_UINT8: np.dtype("u1"),
}
_ELEMENT_TYPES = {dtype: element_type for element_type, dtype in _TYPES.items()}


@dataclass(frozen=True)
class ImageUpload:
    """An upload that a client can also send as a stream, or have the server read where it is."""

    image: Image

    def __call__(self) -> bytes:
        with self.image.open() as file:
            return file.read()


def read_message(kind: type[Stored], data: bytes | Bytes, field: str) -> Stored:
    """The message that a blob holds."""
    try:
        return kind.FromString(cast(bytes, np.frombuffer(data, np.uint8).data))
    except DecodeError:
        raise InvalidInput(
            f"{field}: that blob is not a serialized {kind.__name__} message; upload one"
        ) from None


def encode_array(array: Array | None, uploads: Uploads, digest: str = "") -> pb.Array | None:
    if array is None:
        return None
    if array.size <= _INLINE_VALUES:
        return inline_array(array)
    plain = np.ascontiguousarray(array.view(np.uint8) if array.dtype == bool else array)
    digest = digest or hashlib.sha256(plain.data).hexdigest()
    uploads[digest] = plain.tobytes
    return pb.Array(shape=plain.shape, blob=digest, element_type=_ELEMENT_TYPES[plain.dtype])


def inline_array(array: Array) -> pb.Array:
    return pb.Array(shape=array.shape, values=array.astype(float).ravel().tolist())


def decode_array(message: pb.Array, downloads: Downloads, field: str) -> Array:
    """An array from a blob shares the blob's memory."""
    shape = tuple(message.shape)
    if not 1 <= len(shape) <= 8:
        raise InvalidInput(f"{field}.shape: give the number of cells along each axis")
    if not message.blob:
        flat = np.array(message.values[:], dtype=np.float64)
    elif message.values or message.element_type not in _TYPES:
        raise InvalidInput(f"{field}: with a blob, give its element_type and no values")
    else:
        data, dtype = downloads[message.blob], _TYPES[message.element_type]
        if len(data) % dtype.itemsize:
            raise InvalidInput(
                f"{field}: {len(data):,} bytes are not numbers of that type; check element_type"
            )
        flat = np.frombuffer(data, dtype)
    if flat.size != math.prod(shape) or not flat.size:
        raise InvalidInput(
            f"{field}: {flat.size:,} numbers do not fill the shape {shape}; give one for each cell"
        )
    return flat.reshape(shape)


def encode_image(image: Image | None, uploads: Uploads) -> pb.Image | None:
    if image is None:
        return None
    if image.data is not None or image.file:
        uploads[image.digest] = ImageUpload(image)
    return pb.Image(digest=image.digest, width=image.width, height=image.height)


def decode_image(message: pb.Image, field: str) -> Image | None:
    if not message.ByteSize():
        return None
    if not (message.digest and message.width and message.height):
        raise InvalidInput(f"{field}: give the blob's digest, and the width and height in pixels")
    return Image(message.digest, message.width, message.height)


def evidence_blobs(evidence: pb.Evidence) -> list[str]:
    """The blobs without which this cannot be decoded."""
    parts = (
        evidence.score_map.scores,
        evidence.score_map.looked,
        evidence.survey_detections,
        evidence.added_images,
    )
    return [part.blob for part in parts if part.blob]


def event_blobs(event: pb.Event) -> list[str]:
    """The blobs without which an event, other than the first, cannot be decoded."""
    if event.HasField("observed"):
        return evidence_blobs(event.observed)
    return [event.estimate_blob] if event.estimate_blob else []


def space_blob(space: pb.Space) -> str:
    """The blob without which this cannot be decoded, if there is one."""
    return space.catalog.digest or space.scene.prior.blob or space.survey.images.blob


def referenced(events: Iterable[pb.Event]) -> set[str]:
    """The blobs that these events name themselves. `all_referenced` adds the images of a survey."""
    digests: set[str] = set()
    for event in events:
        digests.update(event_blobs(event))
        if event.HasField("created"):
            space = event.created.space
            digests.update((space_blob(space), space.scene.image.digest, event.created.picture.digest))
    return digests - {""}


async def all_referenced(
    events: Iterable[pb.Event], read: Callable[[str], Awaitable[bytes | Bytes]]
) -> set[str]:
    """Every blob that these events need. A survey's images are listed in a blob, which `read` fetches."""
    events = list(events)
    digests = referenced(events)
    for event in events:
        for listed in (event.created.space.survey.images, event.observed.added_images):
            whole = read_message(pb.ImageList, await read(listed.blob), "images") if listed.blob else listed
            digests.update(image.scene.image.digest for image in whole.images)
    return digests - {""}
