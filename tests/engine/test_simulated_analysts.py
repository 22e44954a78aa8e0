import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import hypergeom

from narrows import Detections, InvalidInput, Player, Scene, Search, Survey
from narrows.engine.marks import Sheet, Tile
from narrows.engine.policies.sheets_and_sweep import SheetsAndSweep
from narrows.engine.question import Question
from narrows.engine.simulation import baselines
from narrows.engine.simulation.analyst import FLAWLESS, REFERENCE, SimulatedAnalyst, YesNoAnalyst, work
from narrows.engine.simulation.ground_truth import GroundTruth, area, area_inside
from narrows.engine.simulation.scenes import SceneRecipe

TARGET = np.array([[(100.0, 140.0), (100.0, 140.0)]])
TRUTH = GroundTruth({"": TARGET}, 40)


def sheet(*boxes, settled=()):
    return Sheet([Tile("", box) for box in boxes], [Tile("", box) for box in settled])


@pytest.mark.parametrize(
    ("box", "seen"),
    [
        (((0, 116), (0, 200)), True),
        (((0, 115), (0, 200)), False),
        (((95, 105), (110, 120)), True),
        (((94, 104), (110, 120)), False),
    ],
)
def test_a_target_is_seen_by_its_share_or_by_filling_the_tile(box, seen):
    marks = SimulatedAnalyst(TRUTH, "ana", FLAWLESS).marks(sheet(box), 1)
    assert len(marks) == seen
    assert all(sheet(box).contains(mark.point) for mark in marks)


def test_the_reference_analyst_keeps_to_the_stated_time_misses_and_aim():
    analyst, shown = SimulatedAnalyst(TRUTH, "ana", replace(REFERENCE, hard=0)), sheet(((0, 1200), (0, 1200)))
    assert analyst.seconds(shown, 2) == pytest.approx(1.5 + 0.5 + (1200 / 320) ** 2 + 1)
    points = np.array([mark.point for number in range(3000) for mark in analyst.marks(shown, number)])
    near = np.abs(points - 120).max(axis=1) < 20
    assert 1 - near.sum() / 3000 == pytest.approx(0.03 + 0.4 * (1 - math.exp(-1)), abs=0.025)
    assert points[near].std(axis=0) == pytest.approx([4, 4], rel=0.06)
    assert 5 <= (~near).sum() <= 30


def test_hard_targets_are_the_same_for_everybody_and_false_boxes_fool_each_person_alone():
    low = np.stack([np.arange(4000.0) * 50, np.zeros(4000)], axis=1)
    row, shown = np.stack([low, low + 40], axis=2), sheet(((0, 200_000), (0, 40)))
    behaviour = replace(FLAWLESS, hard=0.03, fooled=0.01)

    def marked(truth, name, number=1):
        return {mark.point for mark in SimulatedAnalyst(truth, name, behaviour).marks(shown, number)}

    real, false = GroundTruth({"": row}, 40), GroundTruth({}, 40, false_boxes={"": row})
    assert marked(real, "ana") == marked(real, "ana", 2)
    assert 4000 - len(marked(real, "ana")) == pytest.approx(4000 * 0.03 * 0.7, abs=25)
    assert 4000 - len(marked(real, "ana") | marked(real, "ben")) == pytest.approx(4000 * 0.03 * 0.49, abs=22)
    assert len(marked(false, "ana")) == pytest.approx(40, abs=18)
    assert len(marked(false, "ana") & marked(false, "ben")) < 4


def test_a_settled_box_hides_one_target_and_not_its_neighbour():
    parked = GroundTruth({"": np.array([[(0, 18), (0, 40)], [(22, 40), (0, 40)]], float)}, 40)
    shown = sheet(((0, 99), (0, 99)), ((0, 50), (0, 50)), settled=[((-8, 32), (0, 40))])
    assert [mark.point for mark in SimulatedAnalyst(parked, "", FLAWLESS).marks(shown, 1)] == [(31, 20)]


def test_a_yes_needs_a_quarter_of_the_box_and_overlapping_tiles_count_once():
    def says(*boxes):
        return YesNoAnalyst(TRUTH).reply(Question(1, "ana", sheet(*boxes), ("no", "yes"))).answer

    strip = ((0, 106), (0, 200))
    assert not says(strip, strip)
    assert says(strip, ((136, 200), (0, 200)))


@pytest.mark.parametrize("size", [15, 40, 150])
def test_the_sweep_shows_enough_of_a_target_wherever_it_is(size):
    tiles = np.array([tile.box for tile in SheetsAndSweep().sweep("", Scene([(0, 1600), (0, 1300)]), size)])
    assert np.ptp(tiles, axis=2).max() <= 8 * size + 1e-9
    for low in np.random.default_rng(0).random((200, 2)) * (1600 - size, 1300 - size):
        target = np.stack([low, low + size], axis=1)
        assert area_inside(tiles, target).max() >= 0.4 * area(target)


@pytest.mark.parametrize("detector", ["boxes", "score_map", "none"])
@pytest.mark.parametrize("targets", [0, 1, 12])
def test_sheets_and_a_sweep_list_each_target_once(detector, targets):
    scene, looks, truth = SceneRecipe(targets=targets, detector=detector, recall=0.5, parked=True).generate(1)
    analysts = [SimulatedAnalyst(truth, "", FLAWLESS)]
    review = baselines.sheets_and_sweep(SheetsAndSweep(), {"": scene}, looks, analysts, find_all=targets > 1)
    assert len(review.listed) == truth.found_in(review.listed) == targets


@pytest.mark.parametrize("key", ["", "a"], ids=["scene", "survey"])
def test_the_policy_asks_what_its_procedure_does(key):
    scene, (seen,), truth = SceneRecipe(targets=3 if key else 1, recall=0.5, width=800, height=600).generate(
        4
    )
    truth, look = replace(truth, targets={key: truth.targets[""]}), replace(seen, image=key)
    analyst, space = SimulatedAnalyst(truth, "ana"), Survey({key: scene}) if key else scene
    review = baselines.sheets_and_sweep(
        SheetsAndSweep(), {key: scene}, [look], [analyst], find_all=bool(key), seed=7
    )
    search = Search(space, [Player.analyst("ana")], policy="sheets_and_sweep", confidence=None, seed=7)
    search.add_evidence(look)
    *_, seconds = work(search, {"ana": analyst})
    assert (len(search.answers), seconds) == (review.questions, pytest.approx(review.seconds))
    assert truth.found_in(search.estimate.targets) == truth.count
    with pytest.raises(InvalidInput, match=r"^players"):
        Search(space, [Player("ana")], policy="sheets_and_sweep")


def test_the_stopping_test_agrees_with_trying_every_sample():
    random, total, decisions = np.random.default_rng(0), 300, set()
    log_factorials = np.array([math.lgamma(n + 1) for n in range(total + 1)])
    for rate in (0.02, 0.1, 0.3):
        labels = random.random(total) < np.exp(-rate * np.arange(total) / 3)
        for screened in range(5, total, 7):
            hits, sizes = labels[:screened][::-1].cumsum(), np.arange(1, screened + 1)
            holding = np.floor(hits[-1] / 0.9 + 1) - (hits[-1] - hits)
            population = total - screened + sizes
            slow = np.nan_to_num(hypergeom.cdf(hits, population, holding, sizes)).min() < 0.05
            relevant = np.flatnonzero(labels[:screened]).tolist()
            assert baselines.recall_is_reached(relevant, screened, log_factorials, 0.9, 0.05) == slow
            decisions.add(bool(slow))
    assert decisions == {False, True}


def test_the_survey_baselines_reach_their_goals_without_screening_everything():
    random, scene = np.random.default_rng(0), Scene([(0, 300), (0, 300)])
    scenes = {str(number): scene for number in range(1000)}
    truth = GroundTruth(dict.fromkeys(list(scenes)[::5], TARGET), 40)
    looks = [
        Detections(TARGET, [random.uniform(0.5, 1) if key in truth.targets else random.beta(1, 8)], image=key)
        for key in scenes
    ]
    analyst = SimulatedAnalyst(truth, "", FLAWLESS)
    ranked = baselines.ranked_images(scenes, looks, analyst)
    assert truth.found_in(ranked.listed) >= 180 and ranked.questions < 500
    counts, reviews = zip(
        *(baselines.discount(scenes, looks, analyst, seed=n) for n in range(5)), strict=True
    )
    assert np.mean(counts) == pytest.approx(200, rel=0.1)
    assert max(review.questions for review in reviews) < 500
