"""Detections as candidates, and calibration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from narrows import Calibration, Click, Detections, InvalidInput, Player, Scene, ScoreMap, Search, models
from narrows.engine.scene.candidates import respect

SCENE = Scene([(0, 400), (0, 300)], tolerance=3)
SHIPS = [(20, 30, 80, 50), (200, 100, 220, 180), (300, 250, 330, 270)]
BOXES = Detections.from_corners(SHIPS).boxes


def searched(*looks, scene=SCENE, player=None, **settings):
    search = Search(scene, [player or Player("ana", models.Symmetric(0.1))], absent=0.1, **settings)
    for look in looks:
        search.add_evidence(look)
    return search


def chances(search):
    """Of each candidate, from left to right."""
    belief = search.belief
    return belief.posterior.probabilities[belief.posterior.points][
        belief.posterior.candidates.boxes[:, 0, 0].argsort()
    ]


def test_raw_detections_share_the_recall_by_score_and_leave_the_rest_to_a_miss():
    search = searched(Detections.from_corners(SHIPS, [0.9, 0.6, 0.3], recall=0.7))
    np.testing.assert_allclose(chances(search), 0.9 * 0.7 * np.array([3, 2, 1]) / 6)
    assert search.estimate.absent == pytest.approx(0.1)
    assert search.estimate.box == ((20, 80), (30, 50))
    assert search.estimate.best == (50, 40)


def test_calibrated_detections_give_the_posterior_of_a_simulated_detector():
    """Clutter is a Poisson process, so with n boxes, P(box) : P(missed) = recall x ratio / n : 1 - recall."""
    scores, calibration = np.array([2.0, 0.5, -1.0]), Calibration(1.0, -0.5)
    odds = np.append(0.9 * np.append(0.8 * np.exp(scores - 0.5) / 3, 0.2), 0.1)
    search = searched(Detections.from_corners(SHIPS, scores, calibration=calibration))
    np.testing.assert_allclose(chances(search), odds[:3] / odds.sum())


def test_the_same_detections_under_other_look_ids_add_nothing():
    jitter = np.random.default_rng(0).uniform(-2, 2, (6, 3, 4))
    many = searched(*(Detections.from_corners(np.add(SHIPS, shift)) for shift in jitter))
    doubled = searched(Detections.from_corners([*SHIPS, SHIPS[0]]))
    np.testing.assert_allclose(chances(many), chances(searched(Detections.from_corners(SHIPS))))
    np.testing.assert_allclose(chances(doubled), chances(doubled)[0])


def test_a_thing_cut_by_a_tiles_edge_is_one_candidate_with_the_whole_box():
    left = Detections.from_corners([(190, 100, 200, 120)], [0.99], area=((0, 200), (0, 300)))
    right = Detections.from_corners([(190, 100, 260, 120)], [0.6], area=((150, 400), (0, 300)))
    search = searched(left, right)
    assert len(chances(search)) == 1
    assert search.estimate.box == ((190, 260), (100, 120))


def test_a_small_thing_beside_a_large_one_stays_its_own_candidate():
    assert len(chances(searched(Detections.from_corners([(0, 0, 100, 100), (80, 5, 95, 15)])))) == 2


def test_nothing_seen_differs_from_not_looked_at():
    search = searched(Detections([], area=((0, 200), (0, 300))))
    left, right = search.belief.raster((2, 1))[:, 0]
    assert left / right == pytest.approx(0.2)
    assert search.estimate.absent == pytest.approx(0.1 / (0.1 + 0.9 * 0.6))


def test_a_detection_and_its_own_score_map_do_not_vouch_for_each_other():
    scores = np.zeros((400, 300))
    scores[20:80, 30:50] = 1
    search = searched(ScoreMap(scores), Detections.from_corners(SHIPS[:1]))
    assert search.outcome is None
    assert search.estimate.absent == pytest.approx(0.1)


def test_the_prior_ranks_candidates_and_rules_some_out():
    prior = np.array([[3.0], [0], [1], [0]])
    search = searched(Detections.from_corners(SHIPS), scene=Scene(SCENE.bounds, 3, prior))
    first, second = chances(search)
    assert first / second == pytest.approx(3)


@pytest.mark.parametrize("corner", [(21, 31), (79, 49), (50, 40)])
def test_a_click_anywhere_on_a_candidate_selects_it(corner):
    search = searched(Detections.from_corners(SHIPS, [0.3, 0.9, 0.9]), Click(corner, player="ana"))
    assert search.estimate.box == ((20, 80), (30, 50))
    assert search.estimate.probability > 0.8


def test_going_back_to_an_earlier_click_counts():
    clicks = [Click(point, player="ana") for point in [(50, 40), (210, 150), (50, 40)]]
    assert searched(Detections.from_corners(SHIPS), *clicks).estimate.best == (50, 40)


def cuts(box, things):
    overlaps = (np.maximum(box[:, 0], things[..., 0]) < np.minimum(box[:, 1], things[..., 1])).all(axis=1)
    return (overlaps & ~((box[:, 0] <= things[..., 0]) & (things[..., 1] <= box[:, 1])).all(axis=1)).any()


@pytest.mark.parametrize("largest", [None, 100])
@pytest.mark.parametrize("truth", [(50, 40), (315, 260), (120, 220)])
def test_no_question_cuts_a_candidate_and_a_missed_target_is_still_found(truth, largest):
    player = Player("ana", models.Symmetric(0.1), largest=largest)
    search = searched(Detections.from_corners(SHIPS), player=player)
    while question := search.ask("ana"):
        assert not any(cuts(box, BOXES) for box in question.region.array)
        search.tell(question, question.contains(truth))
    assert search.outcome == "found"
    assert search.estimate.best == pytest.approx(truth, abs=3)
    assert (search.estimate.box is None) == (truth == (120, 220))


spans = st.lists(st.integers(0, 30), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.tuples(spans, spans)


@given(boxes, st.lists(boxes, min_size=1, max_size=8))
def test_mended_boxes_cut_nothing_and_the_first_holds_the_original(box, things):
    box, things = np.array(box, float), np.array(things, float)
    mended = respect(box[None], things)
    assert not any(cuts(each, things) for each in mended)
    assert (mended[0, :, 0] <= box[:, 0]).all() and (mended[0, :, 1] >= box[:, 1]).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Detections.from_corners([(500, 10, 520, 20)]), "outside the scene"),
        (lambda: Detections.from_corners([(5, 5, 9, 9)], area=((200, 400), (0, 300))), "outside the area"),
        (lambda: Detections.from_corners([(50, 10, 20, 20)]), "inverted"),
        (lambda: Detections.from_corners([(1, 2, 3, 4, 0.9)]), "rows of"),
        (lambda: Detections(SHIPS), "from_corners"),
        (lambda: Detections.from_corners(SHIPS, [1.0]), "one for each"),
        (lambda: Detections(None), "boxes"),
    ],
)
def test_wrong_detections_are_refused_with_their_cause(make, cause):
    with pytest.raises(InvalidInput, match=cause):
        searched(make())


@pytest.mark.parametrize("others", [5_000, 200_000])
def test_a_fit_recovers_the_true_ratio_whatever_the_share_of_targets(others):
    """For N(12, 2) against N(8, 2), the log ratio is exactly score - 10."""
    random = np.random.default_rng(0)
    scores = np.r_[random.normal(12, 2, 5_000), random.normal(8, 2, others)]
    fitted = Calibration.fit(scores, np.arange(len(scores)) < 5_000)
    assert fitted.slope == pytest.approx(1, abs=0.04)
    assert fitted.ratio(10.0) == pytest.approx(1, abs=0.06)


def test_a_few_examples_that_separate_give_no_certainty():
    fitted = Calibration.fit([0.1, 0.2, 0.3, 0.8, 0.9], [0, 0, 0, 1, 1])
    assert 2 < fitted.ratio(0.9) < 8
    assert Calibration.fit([1, 1, 1], [True, False, False]).ratio(1.0) == 1


@pytest.mark.parametrize("labels", [[1, 1], [1, 2], [1], ["yes", "no"]])
def test_a_fit_needs_both_kinds_of_example(labels):
    with pytest.raises(InvalidInput, match="is_target"):
        Calibration.fit([0.2, 0.4], labels)


def test_scores_may_be_none_or_one_number():
    assert Detections.from_corners(SHIPS, None) == Detections(BOXES, None) == Detections.from_corners(SHIPS)
    assert Detections.from_corners(SHIPS[0], 0.9) == Detections.from_corners(SHIPS[:1], [0.9])


@pytest.mark.parametrize("policy", ["bisection", "joint"])
def test_bisection_ends_at_a_detection(policy):
    corners = np.random.default_rng(0).uniform(0, 95, (12, 2, 1))
    boxes = corners + np.array([0, 3])
    for target in corners[..., 0] + (1, 2):
        team = [Player("radar", models.Symmetric(0.1))]
        search = Search(Scene([(0, 100)] * 2, 1), team, policy=policy, max_questions=100)
        search.add_evidence(Detections(boxes, np.full(12, 0.8)))
        while question := search.ask("radar"):
            search.tell(question, question.contains(target))
        assert search.outcome == "found"
        assert search.estimate.best == pytest.approx(target, abs=1.5)


@pytest.mark.slow
def test_a_search_among_crowded_false_detections_ends_soon():
    for seed in range(25):
        random = np.random.default_rng(seed)
        corners, target = random.uniform(0, 90, (40, 2, 1)), random.uniform(0, 100, 2)
        search = Search(Scene([(0, 100)] * 2, 10), [Player("ana", largest=50)], absent=0, max_questions=60)
        search.add_evidence(Detections(corners + np.array([0, 9]), np.full(40, 0.8)))
        while question := search.ask("ana"):
            search.tell(question, question.contains(target))
        assert search.outcome in ("found", "exhausted")
