"""Quick, seeded versions of the calibration benchmark.

A promise about how often a search is right must hold at the cautious end of its 95% interval, so too few
searches fail it too. Any other goal must be met by the observed figure.
"""

import numpy as np
import pytest

from benchmarks import catalog_cases as catalogs
from benchmarks import scene_cases as scenes
from benchmarks.calibration import HUMANS
from benchmarks.tally import declared, ended, mean, ratio, right, share
from narrows import Catalog, Player, Record, Scene, Search, models
from narrows.engine import scoring
from narrows.engine.simulation import World, play


def answers(games):
    return mean(game.answers for game in games)


@pytest.mark.slow
@pytest.mark.parametrize(("error", "count", "promise"), [(0.02, 150, 0.95), (0.3, 400, 0.92)])
def test_an_error_rate_that_is_not_told(error, count, promise):
    games = scenes.not_told(scenes.SQUARE, error, count)
    assert right(games).low > promise and ended(games, "found").value > 0.85
    assert answers(games).value < 1.4 * answers(scenes.told(scenes.SQUARE, error, 150)).value + 4


@pytest.mark.slow
def test_a_default_player_who_is_trusted_a_little_too_much_breaks_the_promise():
    trusted = [Player("ana", models.Learned(error=0.15, trust=100))]
    games = scenes.games(scenes.LINE, trusted, models.Symmetric(0.25), 200)
    assert right(games).value > 0.8 and right(games).low < 0.92


def test_the_papers_model_fails_where_the_default_does_not():
    literal = [Player("ana", models.Symmetric(0.1))]
    games = scenes.games(scenes.LINE, literal, models.Symmetric(0.3), 100, policy="bisection")
    assert right(games).high < 0.6


def test_identical_answers_to_identical_questions():
    assert right(scenes.fixed_opinions(scenes.LINE, 200)).low > 0.92


@pytest.mark.slow
def test_two_people_who_may_be_fooled_or_blind():
    games = scenes.two_unreliable(scenes.LINE, 500)
    assert right(games).low > 0.92 and ended(games, "found").value > 0.6


def test_no_target():
    games = scenes.no_target(scenes.SQUARE, 0.1, 100)
    assert ended(games, "found").high < 0.05 and ended(games, "absent").value > 0.9


@pytest.mark.slow
def test_tiles_take_fewer_seconds_than_review_by_rank():
    ours, review = (scenes.tiles(0.1, 60, policy) for policy in (None, "review_by_rank"))
    saving = ratio((game.seconds for game in review), (game.seconds for game in ours))
    assert saving.low > 4


@pytest.mark.slow
def test_the_papers_human_is_asked_sparingly():
    price, goal = HUMANS[0.3, 2.0]
    errors, asked = scenes.with_human(0.3, 2.0, 40, price)
    assert mean(asked).value < goal and mean(errors).value < 1.45e-3


@pytest.mark.slow
def test_single_boxes_need_few_questions():
    games = scenes.told(scenes.FINE, 0.2, 500)
    assert answers(games).value < 68 and right(games).low > 0.95


@pytest.mark.slow
def test_real_people(data):
    played = catalogs.real_people(data)
    games = [one.game for one in played]
    assert right(games).low > 0.92 and right(games).value > 0.94
    assert ended(games, "found").value > 0.52
    assert share(one.right_after_20 for one in played).low > 0.58
    assert share(one.shortlisted for one in played if one.game.outcome != "found").value > 0.95


def test_a_noisy_player_of_a_catalog():
    games = catalogs.listed(Catalog.builtin(), models.Symmetric(0.2), 150)
    assert sum(not game.right for game in declared(games)) <= 0.05 * len(games)


@pytest.mark.slow
def test_table_1_and_missing_objects(data):
    catalog = catalogs.intel218(data)
    games = catalogs.listed(catalog, models.CohenLake(), 400)
    assert answers(games).value < 36 and right(games).low > 0.92
    games = catalogs.missing(catalog, models.CohenLake(), 200)
    assert ended(games, "found").value < 0.13 and ended(games, "absent").value > 0.8


@pytest.mark.slow
def test_a_crowd_is_weighed_by_its_records(data):
    games = [game for order in catalogs.bluebirds(data, 10) for game in order]
    assert share(game.right for game in games).value > 0.85 and right(games).value > 0.92


def test_regimes_are_integrated_out_exactly():
    random, player = np.random.default_rng(0), Player("radar", fresh=True)
    search = Search(scenes.LINE, [player], absent=0, confidence=None)
    table, fit = player.response.graded(np.array([0.0, 1.0])), np.ones((256, len(player.response.regimes)))
    for _ in range(40):
        (low, high), said = sorted(random.choice(257, 2, replace=False)), random.integers(5)
        question = search.question(player, [(low, high)])
        search.tell(question, question.options[said])
        fit *= table[((low <= np.arange(256)) & (np.arange(256) < high)).astype(int), :, said]
    expected = fit @ player.response.regimes
    np.testing.assert_allclose(search.belief.raster([256]), expected / expected.sum(), rtol=1e-3)


def test_a_record_and_a_trusted_rate_set_the_expected_errors():
    def errors(player):
        return player.response.regimes @ player.response.errors()

    cautious = Record(hits=30, misses=20, false_alarms=1, correct_rejections=49)
    assert errors(Player("ana", record=cautious)) == pytest.approx([0.06, 0.35], abs=0.03)
    assert errors(Player("ana", models.Learned(error=0.3, trust=1000))) == pytest.approx([0.3, 0.3], abs=0.02)


def test_copies_of_a_question_are_not_independent_evidence():
    catalog = Catalog.from_values(["a", "b"], list("12345"), [[1] * 5, [-1] * 5])

    def odds(model):
        search = Search(catalog, [Player("ana", model)], absent=0, confidence=None)
        while question := search.ask("ana"):
            search.tell(question, "yes")
        return np.log(np.divide(*search.belief.probabilities))

    assert odds(None) < 0.9 * odds(models.Learned(echo=0))


def test_records_come_only_from_a_known_truth():
    world = World(scenes.SQUARE, (300, 700))
    search = play(Search(scenes.SQUARE, [scenes.ANA]), world, models.Symmetric(0))
    assert search.outcome == "found" and search.estimate.rests_on == "ana"
    assert scoring.records(search.state) == {}
    search.confirm()
    record = scoring.records(search.state)["ana"]
    assert record.misses == record.false_alarms == 0 and record.answers > 5
    drill = play(Search(scenes.SQUARE, [scenes.ANA], known=(900, 100)), world, models.Symmetric(0))
    assert scoring.records(drill.state)["ana"].false_alarms > 3


def test_contributions_add_up_to_the_fall_in_entropy():
    search = Search(scenes.SQUARE, [scenes.ANA, scenes.BEN])
    before = search.estimate.entropy_bits
    play(search, World(scenes.SQUARE, (300, 700)), models.Symmetric(0.05))
    search.retract(search.answers[2])
    gains = [part.gain_bits for part in search.progress().contributions]
    assert sum(gains) == pytest.approx(before - search.estimate.entropy_bits)
    assert len(search.progress().entropy_bits) == len(search.answers) and search.estimate.rests_on is None


@pytest.mark.parametrize("policy", ["bisection", "joint"])
@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_papers_policies_find_the_target_with_a_default_player(policy, dimensions):
    scene = Scene([(0, 100)] * dimensions, 1)
    for seed in range(10):
        search = Search(scene, [Player("ana")], policy=policy, max_questions=300)
        assert play(search, World.draw(scene, seed), models.Symmetric(0.1)).outcome == "found"


@pytest.mark.parametrize(("absent", "outcome"), [(None, "absent"), (0, "exhausted")])
def test_a_sensor_that_fits_no_target_does_not_go_on_for_ever(absent, outcome):
    catalog = Catalog.builtin() if absent is None else Catalog.from_values(["a", "b"], ["x"], [[1], [1]])
    search = Search(catalog, [Player("stuck", fresh=True)], absent=absent)
    for _ in range(6000):
        if question := search.ask("stuck"):
            search.tell(question, "no")
    assert search.outcome == outcome
