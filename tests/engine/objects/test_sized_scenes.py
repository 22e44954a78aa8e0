from dataclasses import replace

import numpy as np
import pytest

from narrows import Accepted, Detections, InvalidInput, Mark, Player, Record, Scene, ScoreMap, Search, models
from narrows.engine import scoring
from narrows.engine.objects.handover import as_survey
from narrows.engine.objects.single.belief import SizedBelief
from narrows.engine.simulation.analyst import FLAWLESS, REFERENCE, SimulatedAnalyst, YesNoAnalyst, work
from narrows.engine.simulation.ground_truth import GroundTruth
from narrows.engine.simulation.scenes import SceneRecipe

SCENE = Scene([(0, 1200), (0, 800)], target_size=40)
ANA, BEN = Player.analyst("ana"), Player.analyst("ben")


def box(x, y, width=40, height=40):
    return (x - width / 2, x + width / 2), (y - height / 2, y + height / 2)


def play(search, *targets, behaviour=FLAWLESS, person=None, seed=0):
    truth = GroundTruth({"": np.array(targets, float).reshape(-1, 2, 2)}, 40, seed)
    people = {
        p.name: person(truth) if person else SimulatedAnalyst(truth, p.name, behaviour)
        for p in search.players
    }
    return max(work(search, people), default=0)


def holds(outline, point):
    return all(low <= at <= high for (low, high), at in zip(outline, point, strict=True))


def test_a_target_has_a_size_if_the_scene_says_so_or_somebody_points():
    plain = Scene(SCENE.bounds)
    assert isinstance(Search(SCENE, [Player("ana")]).belief, SizedBelief)
    assert isinstance(Search(plain, [ANA]).belief, SizedBelief)
    assert not isinstance(Search(plain, [Player("ana")]).belief, SizedBelief)
    assert not isinstance(Search(SCENE, [ANA], policy="squared_error").belief, SizedBelief)
    with pytest.raises(InvalidInput, match="point"):
        Search(plain, [Player("ana")]).add_evidence(Accepted(box(50, 50)))


def test_the_size_comes_from_the_confident_detections():
    search = Search(Scene(SCENE.bounds), [ANA])
    search.add_evidence(
        Detections([box(100, 100, 70, 30), box(400, 100, 8, 8), box(600, 100, 8, 8)], [0.9, 0.2, 0.2])
    )
    play(search, box(900, 600, 70, 30))
    assert search.estimate.box == box(900, 600, 70, 70)


def test_the_result_is_the_detected_box_until_somebody_corrects_it():
    search = Search(SCENE, [ANA])
    search.add_evidence(Detections([box(300, 300, 60, 30), box(700, 500)], [0.6, 0.9]))
    play(search, box(305, 298))
    assert (search.outcome, search.estimate.box) == ("found", box(300, 300, 60, 30))
    search.add_evidence(correction := Accepted(box(310, 300, 90, 30), replaces=search.estimate.box))
    assert search.estimate.targets[0][1:] == (box(310, 300, 90, 30), pytest.approx(1), 1, True)
    search.retract(correction)
    assert search.estimate.box == box(300, 300, 60, 30)


def test_two_people_who_mark_different_parts_of_one_thing_agree():
    search = Search(SCENE, [ANA, BEN], confidence=None)
    for name, y in (("ana", 385), ("ben", 415)):
        search.tell(search.question(name, box(600, 400, 300, 300)), [Mark((600, y))])
    [target] = search.estimate.targets
    assert (target.box, target.marked_by) == (box(600, 400), 2)
    assert target.probability > 0.99


def test_a_drawn_box_becomes_the_result():
    search = Search(SCENE, [ANA])
    search.tell(search.question("ana", box(600, 400, 300, 300)), [Mark((600, 400), box(600, 400, 20, 90))])
    assert search.estimate.box == box(600, 400, 20, 90)


@pytest.mark.parametrize("share", [0.05, 0.25, 0.45])
def test_yes_to_a_part_of_the_target_leads_to_it(share):
    for x, y in np.random.default_rng(0).uniform((60, 60), (1140, 740), (4, 2)):
        search = Search(SCENE, [Player("ana")])
        play(search, box(x, y, 36, 50), person=lambda truth: YesNoAnalyst(truth, share=share))
        assert search.outcome == "found" and holds(box(x, y, 44, 58), search.estimate.best)
        assert len(search.answers) < 45


def test_a_sensor_with_a_stated_model_finds_a_sized_target():
    search, random = Search(SCENE, [Player("radar", models.Symmetric(0.1))]), np.random.default_rng(1)
    while question := search.ask("radar"):
        search.tell(question, question.contains((830, 210)) != (random.random() < 0.1))
    assert search.outcome == "found" and holds(box(830, 210), search.estimate.best)


def test_absence_allows_for_what_people_overlook():
    stated = []
    for team in ([ANA], [ANA, BEN]):
        search = Search(SCENE, team)
        play(search)
        assert search.outcome == "absent"
        stated.append(search.estimate.absent)
    assert 0.7 < stated[0] < 0.82 < stated[1] < 0.92


@pytest.mark.parametrize("absent", [0.85, 0.999])
def test_a_high_base_rate_clears_no_sooner_and_hides_no_find(absent):
    assert play(Search(SCENE, [ANA], absent=absent)) == play(Search(SCENE, [ANA]))
    for looks in ([], [Detections([box(300, 300)], [0.99])]):
        search = Search(SCENE, [ANA], absent=absent)
        for look in looks:
            search.add_evidence(look)
        play(search, box(300, 300))
        assert search.outcome == "found" and holds(box(300, 300), search.estimate.best)


def test_a_target_that_tiles_cut_is_seen_at_the_second_sweep():
    search = Search(SCENE, [Player.analyst("ana", max_tiles=1)])
    across, down = search.ask("ana").boxes[0]
    x, y = next(at for at in across if 0 < at < 1200), next(at for at in down if 0 < at < 800)
    play(search, box(x, y, 100, 60))
    assert search.outcome == "found"


def test_rejecting_a_tanker_leaves_the_tug_inside_its_box():
    tanker, tug = box(600, 400, 160, 80), box(650, 420, 30, 20)
    search = Search(SCENE, [ANA])
    search.add_evidence(Detections([tanker, tug, box(100, 100)], [0.9, 0.5, 0.4]))
    play(search, tanker)
    assert search.estimate.box == tanker
    search.reject()
    while question := search.ask("ana"):
        assert [place.box for place in question.settled] == [tanker] or not question.contains((600, 400))
        search.tell(question, [Mark((650, 420))] if question.contains((650, 420)) else [])
    assert (search.outcome, search.estimate.box) == ("found", tug)


def test_after_a_rejection_yes_or_no_answers_move_on():
    search = Search(SCENE, [Player("ana")])
    play(search, box(200, 200), person=YesNoAnalyst)
    search.reject()
    play(search, box(900, 600), person=YesNoAnalyst)
    assert search.outcome == "found" and holds(box(900, 600), search.estimate.best)


def test_several_targets_are_reported_and_can_go_on_as_a_survey():
    targets = [box(300, 300), box(380, 300), box(1000, 700)]
    search = Search(SCENE, [ANA, BEN])
    search.add_evidence(Detections(targets[:2], [0.9, 0.9]))
    search.tell(search.question("ana", box(340, 300, 200, 100)), [Mark((300, 300)), Mark((380, 300))])
    play(search, *targets)
    assert search.outcome == "exhausted" and len(search.estimate.targets) > 1
    survey = as_survey(search, "port")
    assert {target.box for target in survey.estimate.targets} >= set(targets[:2])
    truth = GroundTruth({"port": np.array(targets)}, 40)
    list(work(survey, {name: SimulatedAnalyst(truth, name, FLAWLESS) for name in ("ana", "ben")}))
    assert truth.found_in(survey.estimate.targets) == len(survey.estimate.targets) == 3


def test_a_score_map_sends_the_analyst_to_its_peak():
    scores = np.random.default_rng(0).normal(size=(120, 80))
    scores[80:84, 20:24] += 3
    search = Search(SCENE, [ANA])
    search.add_evidence(ScoreMap(scores))
    assert play(search, box(820, 220)) < 6 and search.outcome == "found"


def test_tiles_shrink_for_an_analyst_whom_large_ones_slow_down():
    scene, areas = Scene([(0, 4000), (0, 4000)], target_size=40), []
    for player in (ANA, replace(ANA, largest=200), replace(ANA, clear_area=200**2)):
        areas.append(np.ptp(Search(scene, [player]).ask("ana").boxes, axis=2).max())
    assert areas[0] > 400 and areas[1] <= 200 and areas[2] <= 320


def test_questions_keep_to_a_players_coverage():
    search = Search(SCENE, [replace(ANA, coverage=((0, 500), (0, 800)))])
    play(search, box(900, 600))
    assert search.outcome == "exhausted"
    assert max(right for answer in search.answers for (_, right), _ in answer.question.boxes) <= 500


def test_three_analysts_share_an_empty_scene():
    alone = play(Search(SCENE, [ANA]))
    assert play(Search(SCENE, [ANA, BEN, Player.analyst("cleo")])) < 1.5 * alone


def test_marks_are_scored_in_records():
    search = Search(SCENE, [ANA], confidence=None)
    tile = box(300, 300, 400, 400)
    for marks in ([Mark((310, 290))], [Mark((450, 450))], []):
        search.tell(search.question("ana", tile), marks)
    search.confirm((300, 300))
    assert scoring.records(search.state) == {"ana": Record(hits=1, misses=2, false_alarms=1)}


def test_a_poor_record_makes_a_miss_count_for_less():
    seconds = [play(Search(SCENE, [replace(ANA, record=record)])) for record in (Record(), Record(40, 40))]
    assert seconds[1] > 1.5 * seconds[0]


@pytest.mark.parametrize("parked", [False, True])
def test_found_is_right_with_the_reference_analyst(parked):
    outcomes = []
    for seed in range(40):
        case = SceneRecipe(parked=parked, recall=0.8).generate(seed)
        search = Search(case.scene, [ANA], seed=seed)
        search.add_evidence(*case.looks)
        list(work(search, {"ana": SimulatedAnalyst(case.truth, "ana", REFERENCE)}))
        if search.outcome == "found":
            outcomes.append(holds(case.truth.targets[""][0], search.estimate.best))
    assert len(outcomes) >= 34 and sum(outcomes) >= len(outcomes) - 2


def test_a_scene_is_not_cleared_over_a_mark_that_one_person_insists_on():
    search = Search(SCENE, [ANA, BEN])
    seen, blind = (
        GroundTruth({"": np.array(targets).reshape(-1, 2, 2)}, 40) for targets in ([box(300, 300)], [])
    )
    list(
        work(
            search,
            {"ana": SimulatedAnalyst(seen, "ana", FLAWLESS), "ben": SimulatedAnalyst(blind, "ben", FLAWLESS)},
        )
    )
    estimate = search.estimate
    assert search.outcome != "absent" and any(
        answer.player == "ben" and answer.question.contains((300, 300)) for answer in search.answers
    )
    assert [target.box for target in (*estimate.targets, *estimate.doubtful)] == [box(300, 300)]
