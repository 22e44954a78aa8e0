"""Small searches, and players who tell the truth."""

import numpy as np

from narrows import Catalog, Player, Scene, models

SCENE = Scene([(0, 100), (0, 100)], tolerance=2)
SPOT = (31.0, 77.0)
# Each object's row spells its number in binary, three times over.
CATALOG = Catalog.from_values(
    [f"object {row}" for row in range(16)],
    [f"Is bit {column % 4} set? ({column // 4})" for column in range(12)],
    np.array([[2 * (row >> column % 4 & 1) - 1 for column in range(12)] for row in range(16)]),
)
OBJECT = "object 11"


def careful(name, error=0.05, **details):
    return Player(name, models.Symmetric(error), **details)


def truthful(question, target):
    if isinstance(target, str):
        return bool(int(target.split()[1]) >> question.topic % 4 & 1)
    return question.contains(target)


def play(search, player, target, most=500):
    """Answer until there is no question, or `most` times. Return the questions."""
    asked = []
    while len(asked) < most and (question := search.ask(player)):
        search.tell(question, truthful(question, target))
        asked.append(question)
    return asked


async def play_async(search, player, target, most=500):
    asked = []
    while len(asked) < most and (question := await search.ask(player)):
        await search.tell(question, truthful(question, target))
        asked.append(question)
    return asked
