from itertools import combinations

import numpy as np
import pytest

from narrows import Catalog, InvalidInput, Player, Scene, Search, models, policies
from narrows.engine.models.fitting import fit_matrix
from narrows.engine.models.matrix import TABLE_1

TABLE = np.array(TABLE_1) / np.sum(TABLE_1, axis=0)
CELLS = np.random.default_rng(3).integers(5, size=(7, 6))
CATALOG = Catalog.from_values(list("abcdefg"), list("UVWXYZ"), CELLS / 2 - 1)
POSTERIOR = TABLE[4, CELLS[:, 0]] / TABLE[4, CELLS[:, 0]].sum()
NAMES = ["expected_utility", "context_insensitive", "random_subset", "familiarity"]


def scores(policy, answered=True):
    search = Search(CATALOG, [Player("ana", models.CohenLake())], policy=policy, absent=0, seed=1)
    if answered:
        search.tell(search.question("ana", "U"), "yes")
    return {question.topic: score for question, score in search.rank("ana")}


def chance_of_winning(masses, among):
    """Over every target, and every draw of distractors. A tie goes to the first."""
    draws = list(combinations(range(len(masses)), among))
    return sum(masses[list(draw)].max() for draw in draws) * len(masses) / among / len(draws)


@pytest.mark.parametrize("among", [2, 3, 7, 20])
def test_expected_utility_against_every_draw(among):
    now = chance_of_winning(POSTERIOR, min(among, 7))
    expected = {
        topic: sum(chance_of_winning(POSTERIOR * row[CELLS[:, topic]], min(among, 7)) for row in TABLE) - now
        for topic in range(1, 6)
    }
    assert scores(policies.ExpectedUtility(among)) == pytest.approx(expected)


def test_context_insensitive_keeps_the_opening_scores():
    opening = scores("information", answered=False)
    del opening[0]
    assert scores("context_insensitive") == pytest.approx(opening, abs=1e-5)
    assert scores("information") != pytest.approx(opening, abs=1e-3)


def test_random_subset_is_the_information_about_some_subset():
    def gains(subset):
        masses, likelihoods = POSTERIOR[subset] / POSTERIOR[subset].sum(), TABLE[:, CELLS[subset].T]
        joint = likelihoods * masses
        bits = (joint * np.log2(likelihoods / joint.sum(axis=2, keepdims=True))).sum(axis=(0, 2))
        return pytest.approx(dict(enumerate(bits[1:], 1)), abs=1e-5)

    assert any(scores(policies.RandomSubset(3)) == gains(list(s)) for s in combinations(range(7), 3))
    assert scores(policies.RandomSubset(100)) == gains(list(range(7)))


def test_familiarity_ranks_by_count():
    assert list(scores(policies.Familiarity({"Y": 1, "W": 3})))[:2] == [2, 4]


@pytest.mark.parametrize("policy", NAMES)
def test_each_plays_two_players_to_the_target(policy):
    catalog = Catalog.builtin()
    row = catalog.cells[catalog.row("submarine")]
    players = [Player(name, models.Symmetric(0.05)) for name in ("ana", "ben")]
    search = Search(catalog, players, policy=policy, seed=0)
    assert search.ask("ana").topic != search.ask("ben").topic
    while question := search.ask("ana"):
        search.tell(question, bool(row[question.topic] >= 2))
    assert (search.outcome, search.estimate.best) == ("found", "submarine")


@pytest.mark.parametrize("policy", NAMES)
def test_none_plays_a_scene(policy):
    with pytest.raises(InvalidInput, match="cannot play a scene"):
        Search(Scene([(0, 1)], tolerance=0.1), [Player("ana")], policy=policy)


def test_fitting_is_the_chance_of_one_rating_given_another():
    counts = np.random.default_rng(0).integers(1, 5, size=(20, 5))
    pairs = np.zeros((5, 5))
    for item in counts:
        ratings = np.repeat(range(5), item)
        for first in ratings:
            for second in ratings:
                pairs[first, second] += 1 / len(ratings) ** 2
    assert np.array(fit_matrix(counts).table) == pytest.approx(pairs / pairs.sum(axis=0))
