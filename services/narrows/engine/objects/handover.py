"""Going on as a survey when a scene turns out to hold several targets."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Evidence, Scan
from narrows.engine.marks import Mark, Sheet
from narrows.engine.objects import boxes
from narrows.engine.objects.evidence import Accepted
from narrows.engine.objects.single.belief import SizedBelief
from narrows.engine.objects.survey.space import Survey
from narrows.engine.player import Player
from narrows.engine.protocols import Rejection
from narrows.engine.question import Answer
from narrows.engine.region import Tile, as_box
from narrows.engine.scale import LEANING
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.settings import Options


class Told(NamedTuple):
    """An earlier answer, in the form in which a survey takes it."""

    player: str
    sheet: Sheet
    marks: tuple[Mark, ...]
    seconds: float


class Handover(NamedTuple):
    """What a search of a scene passes on to a survey of the same image, to be given in this order."""

    survey: Survey
    players: tuple[Player, ...]
    looks: tuple[Evidence, ...]
    answers: tuple[Told, ...]
    rejections: tuple[Tile, ...]


def handover(search: Search, key: str = "image") -> Handover:
    """Somebody who was asked for one target may have marked one of several that they saw.

    So an answer with marks passes on only the marks, and not that the rest of its tiles were empty.
    """
    belief, scene = search.belief, search.space
    if not isinstance(belief, SizedBelief):
        raise InvalidInput("search: only a scene whose target has a size can go on as a survey")
    assert isinstance(scene, Scene)
    review = belief.review
    looks: list[Evidence] = []
    answers, rejections = [], []
    for seen in search.state.observations:
        if isinstance(seen, Scan | Accepted):
            looks.append(replace(seen, image=key))
        elif isinstance(seen, Rejection) and seen.target is not None:
            rejections.append(Tile(key, review.outline(review.site_at(0, np.array(seen.target)))))
        elif isinstance(seen, Answer) and (seen.marks or LEANING.get(seen.value) == 0):
            marks = tuple(replace(mark, image=key) for mark in seen.marks or ())
            shown = _about(marks, scene, review.size) if marks else seen.question.boxes
            answers.append(Told(seen.player, Sheet(Tile(key, box) for box in shown), marks, seen.seconds))
    survey = Survey({key: scene}, target_size=review.size)
    return Handover(
        survey, tuple(search.state.setup.players.values()), tuple(looks), tuple(answers), tuple(rejections)
    )


def _about(marks: Iterable[Mark], scene: Scene, size: float) -> tuple[tuple[tuple[float, float], ...], ...]:
    points = np.array([mark.point for mark in marks]).clip(*scene.extent.T)
    return tuple(map(as_box, boxes.clipped(boxes.around(points, size), scene.extent)))


def as_survey(search: Search, key: str = "image", **options: Unpack[Options]) -> Search:
    """A survey of the same image under this key, which starts from all that the search has seen."""
    given, settings = handover(search, key), search.settings
    inherited = Options(description=settings.description, picture=settings.picture, labels=settings.labels)
    survey = Search(given.survey, given.players, **(inherited | options))
    for look in given.looks:
        survey.add_evidence(look)
    for player, sheet, marks, seconds in given.answers:
        survey.tell(survey.question(player, sheet), marks, seconds)
    for place in given.rejections:
        survey.reject(place)
    return survey
