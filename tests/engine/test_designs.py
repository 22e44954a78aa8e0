"""Eq. 3 and Theorem 2."""

from functools import reduce

import numpy as np
import pytest

from narrows import InvalidInput, Player, Scene, Search, models
from narrows.engine import bounds, designs, information

SQUARE = Scene([(0, 1), (0, 1)])


def evaluate(scene, team, regions):
    search = Search(scene, team, policy="joint", absent=0)
    questions = [search.question(player, region) for player, region in zip(team, regions, strict=True)]
    return designs.regions_gain_bits(search, questions), designs.part_masses(search, questions)


def symmetric(*errors):
    return [Player(str(number), models.Symmetric(error)) for number, error in enumerate(errors)]


@pytest.mark.parametrize("answers", [(2,), (2, 5), (3, 2, 2, 5)])
def test_the_factored_gain_is_that_of_the_whole_channel(answers):
    random = np.random.default_rng(len(answers))
    channels = [random.dirichlet(np.ones(count), 2) for count in answers]
    masses = random.dirichlet(np.ones(2 ** len(answers)))
    whole = reduce(np.kron, channels[::-1])
    assert designs.joint_gain_bits(masses, channels) == pytest.approx(information.gain_bits(masses, whole))


@pytest.mark.parametrize("regions", [designs.FIGURE_3_LEFT, designs.FIGURE_3_RIGHT])
def test_figure_3_reaches_capacity(regions):
    errors = [0.1, 0.3][: len(regions)]
    gain, masses = evaluate(SQUARE, symmetric(*errors), regions)
    assert gain == pytest.approx(bounds.capacity_bits(errors))
    assert masses == pytest.approx(np.full(2 ** len(regions), 0.5 ** len(regions)))


def test_the_gain_does_not_factor():
    half = [(0, 0.5), (0, 1)]
    assert evaluate(SQUARE, symmetric(0, 0), [half, half])[0] == pytest.approx(1)


def test_each_region_goes_with_its_own_player():
    half, everything = [(0, 0.5), (0, 1)], [(0, 1), (0, 1)]
    assert evaluate(SQUARE, symmetric(0, 0.4), [half, everything])[0] == pytest.approx(1)


@pytest.mark.parametrize("count", [1, 3, 10])
@pytest.mark.parametrize(
    "scene", [SQUARE, Scene([(0, 9), (2, 5)], prior=np.arange(1, 13).reshape(4, 3) ** 2)]
)
def test_the_optimal_design_cuts_equal_parts(scene, count):
    errors = np.linspace(0.05, 0.4, count).tolist()
    team = symmetric(*errors)
    gain, masses = evaluate(scene, team, designs.optimal_design(scene, team))
    assert masses == pytest.approx(np.full(2**count, 0.5**count), rel=1e-3)
    assert gain == pytest.approx(bounds.capacity_bits(errors))


def test_errors_that_vary_with_distance_are_refused():
    with pytest.raises(InvalidInput, match=r"^model: eq\. 3"):
        evaluate(SQUARE, [Player("ana", models.Human(2, 0.45, 0.4))], designs.FIGURE_3_LEFT)
