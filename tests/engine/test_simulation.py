"""Simulated players do what their behaviour states."""

import numpy as np
import pytest

from narrows import Catalog, Player, Scene, Search, models
from narrows.engine.models.matrix import TABLE_1
from narrows.engine.scale import FIVE_POINT
from narrows.engine.simulation import Actor, Behaviour, World, play

LINE = Scene([(0, 1)], 0.01)
NOISY = models.Symmetric(0.3)
WORLDS = [World(LINE, 0.2, seed) for seed in range(3000)]


def question(high, number=1, model=NOISY):
    return Search(LINE, [Player("ana", model)]).question("ana", [(0, high)])._replace(id=number)


def yeses(behaviour, asked, name="ana"):
    return np.array([Actor(world, behaviour, name).answer(asked) == "yes" for world in WORLDS])


@pytest.mark.parametrize(
    ("behaviour", "high", "rate"),
    [
        (Behaviour(models.Detector(0.7, 0.1)), 0.5, 0.7),
        (Behaviour(models.Detector(0.7, 0.1)), 0.1, 0.1),
        (Behaviour(NOISY, repeats=0.5, shared=0.5), 0.5, 0.7),
        (Behaviour(models.Human(2, 0.45, 0.4)), 0.7, 0.5 + 0.45 * 0.5),
        (Behaviour(models.Symmetric(0), blind=0.3), 0.5, 0.7),
        (Behaviour(models.Symmetric(0), fooled=0.4), 0.25, 0.6 + 0.4 * 0.25),
        (Behaviour(models.CohenLake()), 0.5, 0.623 + 0.176 + 0.099 / 2),
    ],
)
def test_error_rates(behaviour, high, rate):
    assert yeses(behaviour, question(high)).mean() == pytest.approx(rate, abs=0.025)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_errors_repeat_and_are_shared(share):
    stubborn, alike = Behaviour(NOISY, repeats=share), Behaviour(NOISY, shared=share)
    first = yeses(stubborn, question(0.5))
    for one, other, wanted in [
        (first, yeses(stubborn, question(0.5, 2)), share),
        (first, yeses(stubborn, question(0.51, 2)), 0),
        (first, yeses(stubborn, question(0.5), "ben"), 0),
        (yeses(alike, question(0.5)), yeses(alike, question(0.5, 2), "ben"), share),
    ]:
        assert np.corrcoef(one, other)[0, 1] == pytest.approx(wanted, abs=0.06)


def test_blur_makes_near_questions_one():
    behaviour = Behaviour(NOISY, repeats=1, blur=0.1)
    assert (yeses(behaviour, question(0.5)) == yeses(behaviour, question(0.51, 2))).all()


def test_a_catalog_is_answered_by_the_table():
    catalog, behaviour = (
        Catalog.from_values(["a", "b"], ["Big?"], [[-0.5], [1]]),
        Behaviour(models.CohenLake()),
    )
    asked = Search(catalog, [Player("ana", behaviour.model)]).ask("ana")
    table = np.array(TABLE_1)
    for target, wanted in (("a", table[:, 1]), (None, table[:, [1, 4]].mean(axis=1))):
        said = [Actor(World(catalog, target, seed), behaviour).answer(asked) for seed in range(3000)]
        assert [said.count(word) / 3000 for word in FIVE_POINT] == pytest.approx(wanted, abs=0.025)


def test_targets_come_from_the_prior():
    scene = Scene([(0, 2), (10, 13)], prior=[[0, 0, 1], [3, 0, 0]])
    targets = [World.draw(scene, seed, absent=0.2).target for seed in range(3000)]
    cells = [target and (int(target[0]), int(target[1])) for target in targets]
    shares = [cells.count(cell) / 3000 for cell in (None, (0, 12), (1, 10))]
    assert shares == pytest.approx([0.2, 0.2, 0.6], abs=0.025)
    assert sum(shares) == pytest.approx(1)


@pytest.mark.slow
def test_a_search_whose_assumptions_hold_is_calibrated():
    scene, team = Scene([(0, 8), (0, 8)], 0.5), [Player(name, NOISY) for name in "ab"]
    right = claimed = 0
    for seed in range(400):
        world, search = (
            World.draw(scene, seed),
            Search(scene, team, policy="joint", absent=0, max_questions=12),
        )
        search.add_evidence(world.scan((8, 8), 2))
        right += world.agrees(play(search, world))
        claimed += search.belief.best().probability
    assert right / 400 == pytest.approx(claimed / 400, abs=0.06)
