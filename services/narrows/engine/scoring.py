"""What each player gave a search, and how right they were."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from narrows.engine import events
from narrows.engine.catalog.space import BLANK, Catalog
from narrows.engine.question import Answer, Target
from narrows.engine.record import Record
from narrows.engine.scale import LEANING
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.state import State


class Contribution(NamedTuple):
    """A player's part in a search. `gain_bits` is how far the entropy fell at their answers and evidence."""

    answers: int
    skips: int
    seconds: float
    gain_bits: float


def records(state: State) -> dict[str, Record]:
    """What this search adds to its players' records: nothing, until its truth is confirmed or known."""
    if not state.confirmed and state.settings.known is None:
        return {}
    truth = state.confirmed.target if state.confirmed else state.settings.known
    space, found = state.settings.space, dict[str, Record]()
    for answer in state.answers:
        score = (
            _catalog_score(space, answer, truth)
            if isinstance(space, Catalog)
            else _scene_score(space, answer, truth)
        )
        if score:
            found[answer.player] = found.get(answer.player, Record()) + score
    return found


def _scene_score(scene: Scene, answer: Answer, truth: Target | None) -> Record | None:
    """None where the region's edge runs too near the truth to say which side that is on."""
    said = LEANING.get(answer.value, 0.5)
    if truth is None:
        return Record.of(0, said)
    around = product(*scene.window(np.array(truth), 0.5).tolist())
    sides = {answer.question.contains(point) for point in (truth, *around)}
    return Record.of(float(sides.pop()), said) if len(sides) == 1 else None


def _catalog_score(catalog: Catalog, answer: Answer, truth: Target | None) -> Record | None:
    """None where the catalog itself does not know, or is unsure."""
    topic = answer.question.topic
    assert isinstance(topic, int)
    if truth is None or (cell := catalog.cells[catalog.row(truth), topic]) == BLANK:
        return None
    column = catalog.columns[topic]
    level = column.levels[cell]
    if column.graded:
        return Record.of(round(level[1]), LEANING.get(answer.value, 0.5)) if level.max() > 0.8 else None
    right = float(level[column.options.index(answer.value)] > 0)
    return Record(right / 2, (1 - right) / 2, (1 - right) / 2, right / 2)


def history(search: Search) -> list[float]:
    """The entropy in bits after each answer that counts."""
    return [after for _, _, after, answered in _steps(search) if answered]


def contributions(search: Search) -> dict[str, Contribution]:
    state = search.state
    gains = dict.fromkeys(state.seats, 0.0)
    for player, before, after, _ in _steps(search):
        if player is not None:
            gains[player] = gains.get(player, 0.0) + before - after
    skipped = [state.question(number).player for number, reply in state.replies.items() if reply is None]
    found = {}
    for name, gain in gains.items():
        seat = state.seats.get(name)
        found[name] = Contribution(
            seat.answered if seat else 0, skipped.count(name), seat.seconds if seat else 0.0, gain
        )
    return found


def _steps(search: Search) -> Iterator[tuple[str | None, float, float, bool]]:
    """Replay what still counts: who gave each part, the entropy before and after, and if it is an answer."""
    state, again = search.state, Search.replay(search.log[:1])
    for event in search.log:
        if isinstance(event, events.Joined):
            again.apply(event)
    last = {e.question_id: e for e in search.log if isinstance(e, events.Answered)}
    entropy = again.belief.entropy_bits()
    for event in search.log[1:]:
        player = None
        match event:
            case events.Asked():
                again.apply(event)
                continue
            case events.Answered(number) if last[number] is event and state.replies.get(number):
                player = state.question(number).player
            case events.Observed(evidence) if state.evidence.get(evidence.look) is evidence:
                player = evidence.player
            case events.Rejected():
                pass
            case _:
                continue
        again.apply(event)
        before, entropy = entropy, again.belief.entropy_bits()
        yield player, before, entropy, isinstance(event, events.Answered)
