"""Marks, and the sheets that they answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.marks import Mark, Sheet, Tile
from narrows.engine.region import as_box
from narrows.engine.scale import YES_NO
from narrows.wire import pb
from narrows.wire.geometry import decode_box, decode_boxes, decode_tile, encode_box, encode_tile


def encode_marks(marks: Sequence[Mark] | None) -> pb.Marks | None:
    if marks is None:
        return None
    message = pb.Marks()
    for mark in marks:
        if not isinstance(mark, Mark):
            raise InvalidInput(f"answer: {mark!r} is not a Mark; give a list such as [Mark((530, 415))]")
        message.marks.add(point=pb.Point(coordinates=mark.point), box=encode_box(mark.box), image=mark.image)
    return message


def decode_marks(parent: pb.Answer | pb.Answered | pb.TellRequest) -> tuple[Mark, ...] | None:
    """The `marks` of a message, or None if it answers in words."""
    if not parent.HasField("marks"):
        return None
    checks.at_most("answer (marks)", len(parent.marks.marks), limits.MARKS)
    return tuple(
        Mark(
            tuple(mark.point.coordinates),
            decode_box(mark.box, "box") if mark.HasField("box") else None,
            mark.image,
        )
        for mark in parent.marks.marks
    )


def reply_fields(answer: Any) -> dict[str, Any]:
    """A player's reply as the `answer` or the `marks` of a message, for the server to check."""
    if isinstance(answer, Mark | list | tuple):
        return {"marks": encode_marks([answer] if isinstance(answer, Mark) else answer)}
    return {"answer": YES_NO[bool(answer)] if isinstance(answer, bool | np.bool_) else str(answer)}


def encode_sheet(sheet: Sheet) -> pb.Sheet:
    images = [tile.image for tile in sheet.tiles]
    return pb.Sheet(
        images=images if any(images) else (),
        settled=map(encode_tile, sheet.settled),
        centres=[pb.Point(coordinates=centre) for centre in sheet.centres] if any(sheet.centres) else (),
    )


def decode_sheet(question: pb.Question) -> Sheet:
    boxes = checks.boxes("region", decode_boxes(question.region.boxes, "region"))
    if boxes.shape[1] != 2:
        raise InvalidInput("region: a sheet's tiles have two dimensions; give two edges on each axis")
    images = question.sheet.images[:] or [""] * len(boxes)
    if len(images) != len(boxes):
        raise InvalidInput(f"sheet.images: give a key for each of the region's {len(boxes)} boxes")
    tiles = (Tile(image, as_box(box)) for image, box in zip(images, boxes, strict=True))
    centres = [tuple(centre.coordinates) or None for centre in question.sheet.centres]
    if len(centres) not in (0, len(boxes)):
        raise InvalidInput(f"sheet.centres: give none, or one for each of the region's {len(boxes)} boxes")
    return Sheet(tiles, (decode_tile(place, "settled") for place in question.sheet.settled), centres)
