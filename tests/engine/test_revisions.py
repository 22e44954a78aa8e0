"""Rejections, confirmations, looks, and taking each of them back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from narrows import (
    Calibration,
    Catalog,
    Classification,
    Click,
    Conflict,
    Detections,
    Mark,
    NotFound,
    Player,
    Scene,
    ScoreMap,
    Search,
    models,
)
from narrows.engine.simulation import World, play

SCENE = Scene([(0, 400), (0, 300)], 5)
SIZED = Scene(SCENE.bounds, target_size=20)
CATALOG = Catalog.from_values(
    [f"thing {n}" for n in range(24)],
    list("abcdefghijkl"),
    np.random.default_rng(0).integers(-2, 3, (24, 12)) / 2,
)
DECOY, TARGET = (120, 80), (310, 240)
SENSOR = Player("radar", models.Symmetric(0.05), fresh=True)


def answer_about(search, point):
    """Play to the end as players who see the target at this point, and return how many answers that took."""
    before = len(search.answers)
    while not search.outcome:
        for player in search.players:
            if question := search.ask(player):
                search.tell(question, point is not None and question.contains(point))
    return len(search.answers) - before


@pytest.mark.parametrize("names", [["ana"], ["ana", "ben"]])
def test_people_who_stay_fixed_on_a_rejected_decoy_are_soon_left_alone(names):
    search = Search(SCENE, map(Player, names))
    answer_about(search, DECOY)
    search.reject()
    assert answer_about(search, DECOY) < 25 * len(names)
    assert search.outcome == "exhausted" and search.estimate.probability < 0.1


def test_a_person_who_moves_on_from_a_rejected_decoy_finds_the_target():
    search = Search(SCENE, [Player("ana")])
    answer_about(search, DECOY)
    search.reject()
    answer_about(search, TARGET)
    assert search.outcome == "found" and search.estimate.best == pytest.approx(TARGET, abs=5)


@pytest.mark.parametrize(("space", "truth"), [(SCENE, DECOY), (CATALOG, "thing 3")])
def test_no_number_of_answers_outweighs_a_rejection(space, truth):
    search = Search(space, [SENSOR], confidence=None, max_questions=2000)
    play(search, World(space, truth), models.Symmetric(0))
    assert search.estimate.probability > 0.99
    search.reject(truth)
    if space is SCENE:
        assert search.belief.mass(SCENE.window(truth)[None]) == 0
    else:
        assert search.belief.probabilities[3] == 0
        assert truth not in (search.estimate.best, *search.estimate.credible)


def test_rejecting_a_detection_leaves_another_inside_it():
    tanker, tug = (100, 100, 300, 160), (260, 105, 276, 115)
    search = Search(SCENE, [SENSOR])
    search.add_evidence(Detections.from_corners([tanker, tug], [0.9, 0.3]))
    search.reject()
    assert search.estimate.box == ((260, 276), (105, 115))
    search.reject()
    assert search.estimate.box is None
    assert search.belief.mass(np.array([[(100.0, 300), (100, 160)]])) == 0


@pytest.mark.parametrize("space", [SCENE, CATALOG])
def test_a_wrong_confirmation_of_absence_is_undone_without_ruling_anything_out(space):
    for undo in (Search.reject, Search.retract_confirmation):
        search = Search(space, [Player("ana")])
        search.tell(search.ask("ana"), "yes")
        before = search.estimate
        search.confirm(absent=True)
        undo(search)
        assert (search.outcome, search.estimate) == (None, before)
        search.add_player(Player("ben"))
        assert search.ask("ben")


def test_a_search_that_wrongly_ended_absent_goes_on_when_that_is_rejected():
    search = Search(SCENE, [SENSOR])
    answer_about(search, None)
    assert search.outcome == "absent"
    search.reject()
    assert search.estimate.absent == 0
    answer_about(search, TARGET)
    assert search.outcome == "found" and search.estimate.best == pytest.approx(TARGET, abs=5)


def test_any_one_rejection_can_be_retracted():
    search = Search(CATALOG, [SENSOR])
    for name in ("thing 1", "thing 2", "thing 3"):
        search.reject(name)
    search.retract_rejection("thing 1")
    search.retract_rejection()
    assert np.flatnonzero(search.belief.probabilities == 0).tolist() == [2]
    with pytest.raises(NotFound, match="no such rejection"):
        search.retract_rejection("thing 1")


@pytest.mark.slow
@pytest.mark.parametrize("absent", [0.85, 0.95, 0.9999])
@pytest.mark.parametrize("player", [Player("ana"), Player("ana", models.Symmetric(0.1))])
def test_the_true_base_rate_clears_few_targets_and_still_clears_empty_scenes(absent, player):
    def outcome(target, seed):
        search = Search(SCENE, [player], absent=absent)
        search.add_evidence(Detections.from_corners([(300, 230, 320, 250)], [0.99]))
        assert search.outcome is None
        return play(search, World(SCENE, target, seed), models.Symmetric(0.1)).outcome

    present = [outcome(TARGET, seed) for seed in range(60)]
    assert present.count("absent") <= 3 and present.count("found") >= 45
    assert [outcome(None, seed) for seed in range(20)].count("absent") >= 17


def test_a_catalog_with_a_high_base_rate_of_absence_still_asks():
    search = Search(CATALOG, [SENSOR], absent=0.99)
    assert play(search, World(CATALOG, "thing 5"), models.Symmetric(0)).estimate.best == "thing 5"
    assert search.outcome == "found"


def test_the_credible_region_leaves_out_an_unlikely_candidate_at_the_same_x():
    search = Search(SCENE, [SENSOR], confidence=None)
    search.add_evidence(Detections.from_corners([(100, 20, 120, 40), (100, 200, 120, 220)]))
    for _ in range(5):
        search.tell(search.question("radar", [(90, 130), (10, 50)]), True)
    assert search.estimate.credible.boxes == (((100, 120), (20, 40)),)


def test_progress_is_that_of_the_players_who_still_count():
    search = Search(SCENE, [Player("ana"), Player("ben")])
    for name in ["ana", "ben"] * 6:
        question = search.ask(name)
        search.tell(question, question.contains(TARGET))
    search.retract("ben")
    history, (ana, ben) = search.progress()
    assert history[-1] == pytest.approx(search.estimate.entropy_bits)
    assert ana.gain_bits == pytest.approx(Search(SCENE, [SENSOR]).estimate.entropy_bits - history[-1])
    assert (ben.answers, ben.gain_bits) == (0, 0)


def test_overlapping_boxes_count_once_against_the_clear_area():
    def after(boxes):
        search = Search(SCENE, [Player("ana", models.Symmetric(0.1), clear_area=10_000)])
        search.tell(search.question("ana", boxes), True)
        return search.estimate.absent

    assert after([[(0, 100), (0, 100)], [(50, 150), (0, 100)]]) == pytest.approx(after([(0, 150), (0, 100)]))


def test_a_look_closes_only_the_questions_that_it_makes_pointless():
    halves = [((0, 200), (0, 300)), ((200, 400), (0, 300))]
    search = Search(SCENE, [Player(name, coverage=half) for name, half in zip("ab", halves, strict=True)])
    left, right = search.ask("a"), search.ask("b")
    search.add_evidence(Detections([], area=((0, 20), (0, 20))))
    assert search.pending == [left, right]
    search.add_evidence(Detections([], area=halves[0], recall=0.9999))
    assert search.pending == [right]


def test_a_long_run_of_looks_is_reviewed_before_the_next_question():
    search = Search(Scene([(0, 17)], 0.1), [SENSOR])
    for left in range(17):
        search.add_evidence(Detections([], area=[(left, left + 1)], recall=0.999))
    assert search.ask("radar") is None and search.outcome == "absent"


def test_a_result_from_one_persons_own_detections_names_them():
    search = Search(SCENE, [Player("ana"), Player("ben")])
    search.add_evidence(
        Detections.from_corners([(5, 5, 20, 20)], calibration=Calibration(1, 30), player="ana")
    )
    assert search.estimate.rests_on == "ana"


def look(space, number, extreme):
    """Evidence of every kind, with values up to the ends of what a float holds."""
    random, scale = np.random.default_rng(number), 3e38 if extreme else 1
    if space is CATALOG:
        return Classification({f"thing {number % 24}": 1.0}, mistaken=0 if extreme else 0.1)
    corners = random.uniform(0, 250, (3, 2))
    calibration = Calibration(1e300 if extreme else 2, -1) if number % 2 else None
    return [
        Detections.from_corners(
            np.c_[corners, corners + 40], random.uniform(-1, 1, 3) * scale, calibration=calibration
        ),
        ScoreMap(random.choice([-1, -1, -1, 0.5, 1], (8, 6)) * scale, calibration=calibration),
        Click(
            corners[0],
            spread=1e-300 if extreme else None,
            mistaken=1e-320 if extreme else 0.1,
            look=str(number),
        ),
    ][number % 3]


def step(search, action, number):
    """Take a step, and return how to undo it."""
    if action in ("yes", "no", "mark"):
        if question := search.ask(search.players[number % 3]):
            pointing = action == "mark" and search.space is not CATALOG
            search.tell(question, [Mark(np.mean(question.boxes[0], axis=1))] if pointing else action != "no")
        return lambda: search.retract(question)
    if action in ("look", "extreme look"):
        search.add_evidence(evidence := look(search.space, number, action != "look"))
        return lambda: search.retract(evidence)
    if action == "confirm":
        search.confirm(absent=number % 2 == 0)
        return search.retract_confirmation
    search.reject(absent=action == "reject absent")
    return search.retract_rejection


ACTIONS = ["yes", "mark", "no", "look", "extreme look", "confirm", "reject", "reject", "reject absent"]


@pytest.mark.slow
@pytest.mark.parametrize("space", [SCENE, SIZED, CATALOG], ids=["point", "sized", "catalog"])
@pytest.mark.parametrize("absent", [0, 0.15])
@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 99), st.booleans()), min_size=8, max_size=30)
)
def test_any_mix_of_steps_keeps_a_distribution_and_each_can_be_undone(space, absent, history):
    search = Search(space, [Player("ana"), Player("ben"), SENSOR], absent=absent, seed=0)
    for action, number, undone in history:
        before, counted = search.estimate, len(search.state.observations)
        try:
            undo = step(search, action, number)
        except Conflict:
            continue
        estimate = search.estimate
        present = search.belief.probabilities if space is CATALOG else search.heat_map((5, 4))
        assert present.min() >= 0 and present.sum() + estimate.absent == pytest.approx(1)
        assert np.isfinite([estimate.probability, estimate.entropy_bits]).all()
        for rejected in search.state.rejected:
            if rejected is None:
                assert estimate.absent == 0 or present.sum() == 0
            elif estimate.probability:
                assert rejected not in [estimate.best, *(guess.target for guess in estimate.runners_up)]
        if search.state.confirmed or (undone and len(search.state.observations) > counted):
            undo()
            assert search.estimate == before


def test_rejecting_a_place_does_not_undo_a_confirmed_absence():
    search = Search(SCENE, [SENSOR])
    search.confirm(absent=True)
    with pytest.raises(Conflict, match="absence is confirmed"):
        search.reject(DECOY)
    assert search.outcome == "absent"


def test_retracting_an_answer_leaves_a_later_skip_of_the_same_question():
    search = Search(CATALOG, [SENSOR])
    search.tell(search.question("radar", "a"), "yes")
    search.skip(search.question("radar", "a"))
    search.retract(search.answers[0])
    assert "a" not in [question.text for question, _ in search.rank("radar")]
