"""Marks and surveys, in this process or in the services."""

import numpy as np
import pytest

from narrows import Conflict, Detections, InvalidInput, Mark, NotFound, Player, Scene, Search, Survey
from narrows.engine.marks import Tile
from narrows.engine.objects.evidence import Accepted
from narrows.engine.simulation.analyst import FLAWLESS, SimulatedAnalyst
from narrows.engine.simulation.ground_truth import GroundTruth
from narrows.engine.survey_evidence import AddedImages, gather

SCENE = Scene([(0, 400), (0, 300)], target_size=20)
BOX, OTHER = ((100.0, 120.0), (50.0, 70.0)), ((300.0, 320.0), (200.0, 220.0))
ANA = Player.analyst("ana")
SURVEY = Survey(dict.fromkeys("abcdef", SCENE), seeking="fox", labels={"a": {"site": "north"}})
FOXES = GroundTruth({key: np.array([BOX]) for key in "abz"}, 20)
SEEN = [Detections([BOX, OTHER], [0.9, 0.2], ["fox", "cow"], image=key) for key in "abc"]


def play(search, truth):
    analyst = SimulatedAnalyst(truth, "ana", FLAWLESS)
    while question := search.ask("ana"):
        search.tell(question, *analyst.reply(question))


def test_marks_find_a_target_as_in_a_local_search(start):
    search, local = (make(SCENE, [ANA], seed=1) for make in (start, Search))
    for each in (search, local):
        play(each, GroundTruth({"": np.array([BOX])}, 20))
    assert search.outcome == "found" and any(answer.marks for answer in search.answers)
    assert (search.estimate, search.answers, search.log) == (local.estimate, local.answers, local.log)


def test_marks_count_once_and_bad_ones_change_nothing(start):
    search = start(SCENE, [ANA])
    question = search.ask("ana")
    mark = Mark(np.mean(question.tiles[0].box, axis=1), BOX)
    for bad, field in (([(1, 2)], "answer"), ([Mark((1e6, 1e6))], "point"), ([Mark((1, 2, 3))], "point")):
        with pytest.raises(InvalidInput, match=f"^{field}"):
            search.tell(question, bad)
    search.tell(question, [mark])
    search.tell(question, [mark])
    with pytest.raises(Conflict):
        search.tell(question, [])
    assert [answer.marks for answer in search.answers] == [(mark,)]
    search.retract(question)
    search.tell(question, [])
    assert [(answer.value, answer.marks) for answer in search.answers] == [("no", ())]


def test_a_survey_lists_the_same_targets_as_a_local_one_and_takes_in_more_images(start):
    search, local = (make(SURVEY, [ANA], seed=1, recall=0.8) for make in (start, Search))
    for each in (search, local):
        each.add_evidence(*gather(SEEN))
        play(each, FOXES)
        assert each.outcome and FOXES.found_in(each.estimate.targets) == 2
        each.add_evidence(AddedImages(dict.fromkeys("uvwxyz", SCENE)))
        assert each.outcome is None
        play(each, FOXES)
    assert FOXES.found_in(search.estimate.targets) == 3
    assert (search.estimate, search.answers, search.log[1:]) == (local.estimate, local.answers, local.log[1:])
    assert [one.question.settled for one in search.answers] == [one.question.settled for one in local.answers]


def test_a_surveys_targets_are_accepted_and_rejected_and_a_player_chooses_their_own_tiles(start):
    search = start(SURVEY, [ANA])
    search.add_evidence(Accepted(OTHER, "d"))
    (target,) = search.estimate.targets
    assert (target.image, target.box, target.accepted) == ("d", OTHER, True)
    search.reject(target)
    assert search.estimate.targets == ()
    search.tell(search.question("ana", [Tile("e", BOX)]), [Mark((110, 60), image="e")])
    assert search.answers[0].question.tiles == (Tile("e", BOX),)
    with pytest.raises(NotFound, match="nowhere"):
        search.add_evidence(Detections([BOX], image="nowhere"))
