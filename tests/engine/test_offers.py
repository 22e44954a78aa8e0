"""The default policy asks a player only what they can answer, and only while it is worth it."""

import numpy as np
import pytest

from narrows import Player, Scene, Search, models
from narrows.engine import turns
from narrows.engine.simulation import World, play

SCENE = Scene([(0, 1000), (0, 800)], 5)
SENSOR = models.Symmetric(0.1)


def asked(*players, target=(310, 420), **settings):
    world = World(SCENE, target)
    search = play(Search(SCENE, players, **settings), world, SENSOR)
    return search, world, [answer.question.region.array for answer in search.answers]


@pytest.mark.parametrize("model", [SENSOR, None])
def test_boxes_keep_within_the_players_limits(model):
    search, world, regions = asked(Player("a", model, largest=100, smallest=8, max_tiles=6))
    sides = np.concatenate([np.diff(region) for region in regions])
    assert sides.min() >= 8 and sides.max() <= 100 + 1e-9 and max(map(len, regions)) == 6
    assert search.outcome == "found" and world.agrees(search)


def test_by_default_each_question_is_one_box_and_none_is_repeated():
    _, _, regions = asked(Player("ana"))
    assert {len(region) for region in regions} == {1}
    assert len({region.tobytes() for region in regions}) == len(regions)


def test_players_keep_to_their_coverage():
    west, east = (
        Player("west", coverage=[(0, 500), (0, 800)]),
        Player("east", coverage=[(500, 1000), (0, 800)]),
    )
    search, world, _ = asked(west, east)
    assert search.outcome == "found" and world.agrees(search)
    for answer in search.answers:
        low, high = answer.question.boxes[0][0]
        assert high <= 500 if answer.player == "west" else low >= 500


def test_a_target_that_nobody_can_see_exhausts_the_search():
    search, _, _ = asked(Player("east", SENSOR, coverage=[(500, 1000), (0, 800)]), absent=0)
    assert search.outcome == "exhausted" and search.belief.mass(np.array([[(0.0, 500), (0, 800)]])) > 0.99


def test_a_player_who_cannot_look_closely_enough_exhausts_the_search():
    search, _, _ = asked(Player("radar", SENSOR, smallest=100))
    assert search.outcome == "exhausted" and search.estimate.probability < 0.05


def test_errors_that_grow_with_area_make_for_small_boxes_and_weak_answers():
    search = Search(SCENE, [Player("ana", SENSOR, clear_area=10_000)], absent=0)
    assert np.diff(search.ask("ana").region.array).prod() < 30_000
    half = [(0, 500), (0, 800)]
    search.tell(search.question("ana", half), "yes")
    assert search.belief.mass(np.array([half], float)) == pytest.approx(0.5 + 0.4 * 10_000 / 400_000)


def test_dearer_tiles_make_for_smaller_sheets():
    def tiles(seconds):
        search = Search(
            SCENE, [Player("a", SENSOR, largest=50, max_tiles=200, cost_seconds=3, tile_seconds=seconds)]
        )
        return len(search.ask("a").boxes)

    assert tiles(5) < tiles(0.1) < tiles(0)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_a_second_player_is_asked_something_that_adds_to_the_first(dimensions):
    search = Search(
        Scene([(0, 1)] * dimensions, 0.001), [Player(n, SENSOR) for n in "ab"], policy="information", absent=0
    )
    alone = search.rank("b")[0][1]
    search.ask("a")
    question, gain = search.rank("b")[0]
    assert gain > 0.98 * alone
    turn = turns.turn(search.state, search.belief, search.state.seat(search.players[1]), search.pending)
    assert gain == pytest.approx(search.belief.gain_bits(turn, question.region), abs=1e-3)


def test_a_dear_player_is_not_asked_while_a_cheap_one_does_the_work():
    search, _, _ = asked(Player("radar", SENSOR), Player("ana", SENSOR, cost_seconds=60, min_gain=0.05))
    assert search.outcome == "found" and {answer.player for answer in search.answers} == {"radar"}


@pytest.mark.parametrize("limit", [{"max_questions": 4}, {"budget_seconds": 9, "cost_seconds": 2}])
def test_budgets(limit):
    search, _, regions = asked(Player("ana", **limit))
    assert (search.outcome, len(regions)) == ("budget", 4)


def test_squared_error_scores_are_the_expected_fall_in_variance():
    def variance(search):
        masses, places = search.belief.raster([4000]), (np.arange(4000) + 0.5) / 4000
        return masses @ np.square(places - masses @ places)

    search = Search(
        Scene([(0, 1)], 0.001), [Player("a", SENSOR)], policy="squared_error", absent=0, confidence=None
    )
    for said in (True, False, False):
        search.tell(search.ask("a"), said)
    question, fall = search.rank("a")[0]
    yes, after = 0.1 + 0.8 * search.belief.mass(question.region.array), 0
    for said, chance in ((True, yes), (False, 1 - yes)):
        branch = Search.replay(search.log)
        branch.tell(question, said)
        after += chance * variance(branch)
    assert fall == pytest.approx(variance(search) - after, rel=0.01)
