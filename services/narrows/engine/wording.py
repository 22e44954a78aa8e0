"""The form in which a topic is put to a player, and how their reply is read."""

from numbers import Real
from typing import Any

import numpy as np

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.player import Player
from narrows.engine.question import Question, Topic
from narrows.engine.scale import YES_NO
from narrows.engine.settings import Space

_ENDS = {"no": 0, "n": 0, "false": 0, "yes": -1, "y": -1, "true": -1}
"""Words for the first and the last option of any scale."""


def pose(space: Space, player: Player, topic: Topic, question_id: int = 0) -> Question:
    if column := space.column(topic):
        options = player.response.options if column.graded else column.options
        return Question(question_id, player.name, topic, options, column.text)
    return Question(question_id, player.name, topic, player.response.options)


def read_reply(space: Space, question: Question, reply: Any) -> str:
    """The option that a reply means: in any letter case, as True or False, or as a number in a range."""
    options = question.options
    column = space.column(question.topic)
    if isinstance(reply, bool | np.bool_):
        reply = YES_NO[bool(reply)]
    word = str(reply).strip().casefold()
    for option in options:
        if option.casefold() == word:
            return option
    if word in _ENDS and (column is None or column.graded):
        return options[_ENDS[word]]
    if column and column.edges and isinstance(reply, Real | str):
        try:
            return column.option_at(checks.number("answer", float(reply)))
        except ValueError:
            pass
    also = ", or a number" if column and column.edges else ""
    raise InvalidInput(
        f"answer: {reply!r} is not an option; give one of {', '.join(map(repr, options))}{also}"
    )
