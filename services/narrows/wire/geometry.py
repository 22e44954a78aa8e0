"""Boxes, regions and targets."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Located
from narrows.engine.question import Target
from narrows.engine.region import Box, Point, Tile, as_box
from narrows.wire import pb


def encode_box(box: Box | None) -> pb.Box | None:
    return None if box is None else pb.Box(low=[low for low, _ in box], high=[high for _, high in box])


def decode_box(message: pb.Box, field: str) -> Box:
    if not 1 <= len(message.low) == len(message.high) <= limits.DIMENSIONS:
        raise InvalidInput(f"{field}: give a low and a high edge for each of 1 to {limits.DIMENSIONS} axes")
    return tuple(zip(message.low[:], message.high[:], strict=True))


def encode_boxes(boxes: Floats) -> list[pb.Box]:
    return [pb.Box(low=low, high=high) for low, high in boxes.transpose(0, 2, 1).tolist()]


def decode_boxes(messages: Sequence[pb.Box], field: str) -> Floats:
    """As [box, axis, (low, high)]. Only the shape is checked: limits on input are the caller's."""
    try:
        return np.array([decode_box(message, field) for message in messages])
    except InvalidInput:
        raise
    except ValueError:
        raise InvalidInput(f"{field}: give every box the same number of axes") from None


def encode_tile(tile: Tile) -> pb.Tile:
    return pb.Tile(image=tile.image, box=encode_box(tile.box))


def decode_tile(message: pb.Tile, field: str) -> Tile:
    return Tile(message.image, decode_box(message.box, field))


def encode_target(target: Target | None) -> pb.Target | None:
    if target is None:
        return None
    if isinstance(target, str):
        return pb.Target(object=target)
    if isinstance(target, Tile):
        return pb.Target(tile=encode_tile(target))
    return pb.Target(point=pb.Point(coordinates=target))


def encode_given_target(target: Any) -> pb.Target | None:
    """A target as a user gives it, for the server's space to check."""
    if target is None or isinstance(target, str):
        return encode_target(target)
    if isinstance(target, Tile | Located):
        box = as_box(checks.boxes("box", target.box)[0])
        return pb.Target(tile=encode_tile(Tile(checks.text("image", target.image), box)))
    return encode_target(tuple(checks.finite("point", target).ravel().tolist()))


def decode_target(message: pb.Target) -> Target | None:
    kind = message.WhichOneof("kind")
    if kind is None:
        return None
    if kind == "tile":
        return decode_tile(message.tile, "target")
    return message.object if kind == "object" else tuple(message.point.coordinates)


def encode_lengths(lengths: Any) -> list[float]:
    """One length, or one for each axis, or none."""
    return [] if lengths is None else np.ravel(lengths).tolist()


def decode_lengths(values: Iterable[float]) -> float | Point | None:
    lengths = tuple(values)
    return lengths[0] if len(lengths) == 1 else lengths or None
