"""Reading what a player replies to a question."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.marks import Mark
from narrows.engine.question import Question
from narrows.engine.scale import FIVE_POINT, YES_NO

_SHORT_FORMS = {"no": 0, "n": 0, "false": 0, "yes": -1, "y": -1, "true": -1}
"""Words for the first and the last option of a scale that runs from no to yes."""


class Reply(NamedTuple):
    """One of a question's options, and the marks that came with it if the player pointed."""

    value: str
    marks: tuple[Mark, ...] | None = None


def read_option(question: Question, reply: Any, is_scale: bool | None = None, also: str = "") -> str:
    """The option that a reply means, in any letter case. On a scale, True and "y" mean its last option.

    Args:
        is_scale: Whether the options run from no to yes. By default, only the two built-in scales do.
        also: What else the caller would have accepted, for the error message.
    """
    options = question.options
    if isinstance(reply, bool | np.bool_):
        reply = YES_NO[bool(reply)]
    if isinstance(reply, str) and reply in options:
        return str(reply)
    word = str(reply).strip().casefold()
    for option in options:
        if option.casefold() == word:
            return option
    if word in _SHORT_FORMS and (options in (YES_NO, FIVE_POINT) if is_scale is None else is_scale):
        return options[_SHORT_FORMS[word]]
    raise InvalidInput(
        f"answer: {reply!r} is not an option; give one of {', '.join(map(repr, options))}{also}"
    )


def read_option_or_marks(question: Question, reply: Any) -> Reply:
    """A reply to a question about tiles. A list of marks means yes, and an empty list means no."""
    marks = [reply] if isinstance(reply, Mark) else reply
    if not isinstance(marks, list | tuple):
        return Reply(read_option(question, reply, is_scale=True, also=", or a list of marks"))
    _check_marks(question, marks)
    return Reply(question.options[-1 if marks else 0], tuple(marks))


def _check_marks(question: Question, marks: Sequence[Any]) -> None:
    """A mark may lie a little outside its tile, since a tile may show only a part of a target."""
    checks.at_most("answer (marks)", len(marks), limits.MARKS)
    boxes, images = question.region.array, np.array([tile.image for tile in question.tiles])
    low, high = 2 * boxes[..., 0] - boxes[..., 1], 2 * boxes[..., 1] - boxes[..., 0]
    for mark in marks:
        if not isinstance(mark, Mark):
            raise InvalidInput(f"answer: {mark!r} is not a Mark; give a list such as [Mark((530, 415))]")
        if mark.image not in images:
            raise checks.unknown("image (of a mark)", mark.image, dict.fromkeys(images.tolist()))
        if len(mark.point) != boxes.shape[1]:
            raise InvalidInput(f"point: give {boxes.shape[1]} coordinates")
        near = ((low <= mark.point) & (mark.point <= high)).all(axis=1)
        if not (near & (images == mark.image)).any():
            raise InvalidInput(
                f"point: {mark.point} is far from every tile of the question; "
                "measure it from the scene's origin, not the tile's"
            )
