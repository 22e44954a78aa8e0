import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from narrows import Click, Conflict, InvalidInput, Mark, Player, Scene, Search, models
from narrows.engine.scene import field
from narrows.engine.simulation import World, play


def paper(scene, *team, **settings):
    players = [Player(f"p{n}", model) for n, model in enumerate(team)]
    return Search(scene, players, **{"policy": "bisection", "absent": 0, "confidence": None, **settings})


def centres(cells, dimensions):
    return np.stack(np.meshgrid(*[np.arange(cells) + 0.5] * dimensions, indexing="ij"), axis=-1)


def inside(points, boxes):
    return np.any(
        [((box[:, 0] <= points) & (points < box[:, 1])).all(axis=-1) for box in np.array(boxes)], axis=0
    )


def random_boxes(random, cells, dimensions):
    return [
        [sorted(random.choice(cells + 1, 2, replace=False)) for _ in range(dimensions)]
        for _ in range(random.integers(1, 4))
    ]


def random_history(search, random, cells, posterior, answers):
    """Tell random answers about random boxes, and multiply them into a posterior on the grid."""
    points, absent = centres(cells, posterior.ndim), search.settings.absent
    posterior = posterior / posterior.sum() * (1 - absent)
    for _ in range(answers):
        player = search.players[random.integers(len(search.players))]
        boxes, yes = random_boxes(random, cells, posterior.ndim), int(random.integers(2))
        search.tell(search.question(player, boxes), bool(yes))
        outside, within = player.model.graded(np.array([0.0, 1.0]))[:, 0, yes]
        posterior, absent = posterior * np.where(inside(points, boxes), within, outside), absent * outside
    total = posterior.sum() + absent
    return posterior / total, absent / total


@pytest.mark.parametrize(("dimensions", "cells"), [(1, 200), (2, 30), (3, 9), (4, 5), (6, 3)])
@pytest.mark.parametrize("raster", [False, True])
def test_posterior_matches_brute_force(dimensions, cells, raster):
    random, shape = np.random.default_rng(dimensions), (cells,) * dimensions
    prior = random.random(shape) ** 4 if raster else np.ones(shape)
    scene = Scene([(0, cells)] * dimensions, 0.5, prior if raster else None)
    search = paper(scene, models.Symmetric(0.2), models.Detector(0.9, 0.3), absent=0.1)
    expected, absent = random_history(search, random, cells, prior, 40)
    np.testing.assert_allclose(search.belief.raster(shape), expected, rtol=1e-5)
    estimate = search.estimate
    assert estimate.absent == pytest.approx(absent, rel=1e-5)

    def share(box):
        overlap = np.minimum(box[:, 1], centres(cells, dimensions) + 0.5)
        return (overlap - np.maximum(box[:, 0], centres(cells, dimensions) - 0.5)).clip(0).prod(axis=-1)

    assert estimate.probability == pytest.approx(
        (expected * share(scene.window(estimate.best))).sum(), rel=1e-5
    )
    assert estimate.probability >= (0.5 if raster else 0.99) * expected.max()
    assert sum((expected * share(box)).sum() for box in estimate.credible.array) >= 0.9499 * (1 - absent)
    for axis, median in enumerate(estimate.median):
        below = scene.extent.copy()
        below[axis, 1] = median
        assert (expected * share(below)).sum() == pytest.approx((1 - absent) / 2, rel=1e-4)


def test_sparing_negligible_boxes_keeps_the_posterior_close():
    random = np.random.default_rng(5)
    search = paper(Scene([(0, 160)] * 2, 0.5), models.Symmetric(0.2))
    points, expected = centres(160, 2), np.ones((160, 160))
    for _ in range(150):
        boxes = random_boxes(random, 160, 2)
        yes = bool(inside(np.array([50.5, 90.5]), boxes)) != (random.random() < 0.2)
        search.tell(search.question("p0", boxes), yes)
        expected *= np.where(inside(points, boxes) == yes, 0.8, 0.2)
    assert len(search.belief.posterior.partition.base) < 5000
    assert np.abs(search.belief.raster((160, 160)) - expected / expected.sum()).sum() < 1e-3


@pytest.mark.parametrize(("dimensions", "cells", "within"), [(1, 6000, 0.02), (2, 240, 0.08)])
def test_distance_dependent_answers_match_a_fine_grid(dimensions, cells, within):
    from scipy.ndimage import distance_transform_edt

    random, model = np.random.default_rng(1), models.Human(1.5, 0.45, 0.4, length=cells)
    search = paper(Scene([(0, cells)] * dimensions, 1), model)
    points, expected = centres(cells, dimensions), np.ones((cells,) * dimensions)
    for _ in range(12):
        boxes, yes = random_boxes(random, cells, dimensions), bool(random.integers(2))
        search.tell(search.question("p0", boxes), yes)
        held = inside(points, boxes)
        distance = np.where(held, distance_transform_edt(held), distance_transform_edt(~held)) - 0.5
        error = 0.5 - np.minimum(0.4, 0.45 * np.sqrt(distance / cells))
        expected *= np.where(held == yes, 1 - error, error)
    assert np.abs(search.belief.raster(expected.shape) - expected / expected.sum()).sum() / 2 < within


@pytest.mark.parametrize("shape", [(1,), (5,), (1000,), (37, 130), (6, 1, 21)])
def test_pyramid_sums_match_plain_ones_even_in_the_tails(shape):
    random = np.random.default_rng(0)
    raster = 10.0 ** random.uniform(-3, 0, shape) * np.logspace(0, -40, shape[0]).reshape(
        -1, *[1] * (len(shape) - 1)
    )
    extent = np.array([(0.0, side) for side in shape])
    pyramid = field.build(extent, raster)
    for _ in range(200):
        box = np.sort(random.uniform(0, extent[:, 1:], (len(shape), 2)))
        expected = raster
        for (low, high), side in zip(box, shape, strict=True):
            edges = np.arange(side + 1).clip(low, high)
            expected = np.tensordot(np.diff(edges), expected, 1)
        assert field.mass(pyramid, box) / field.mass(pyramid, extent) == pytest.approx(
            expected / raster.sum(), rel=1e-5, abs=0
        )


def differential_entropy(search):
    masses = search.belief.posterior.probabilities[:-1]
    return -masses @ np.log2(masses / np.diff(search.belief.posterior.partition.boxes).prod(axis=1)[:, 0])


def expected_entropy(search, errors):
    """After the players with these errors have all answered in turn, over every way that they could."""
    if not errors:
        return differential_entropy(search)
    (name, error), *rest = errors
    held = search.belief.mass(search.ask(name).region.array)
    yes, total = held * (1 - error) + (1 - held) * error, 0
    for said, chance in ((True, yes), (False, 1 - yes)):
        branch = Search.replay(search.log)
        branch.tell(branch.ask(name), said)
        total += chance * expected_entropy(branch, rest)
    return total


@pytest.mark.parametrize("policy", ["bisection", "joint"])
@pytest.mark.parametrize(("players", "dimensions"), list(product([1, 2, 3, 4], [1, 2, 3])))
def test_theorem_2(policy, players, dimensions):
    random, errors = np.random.default_rng(players), np.array([0.1, 0.2, 0.3, 0.45][:players])
    search = paper(Scene([(0, 10)] * dimensions, 0.01), *map(models.Symmetric, errors), policy=policy)
    random_history(search, random, 10, np.ones((10,) * dimensions), 6)
    capacity = (1 + errors * np.log2(errors) + (1 - errors) * np.log2(1 - errors)).sum()
    before = differential_entropy(search)
    after = expected_entropy(search, [(f"p{n}", error) for n, error in enumerate(errors)])
    assert before - after == pytest.approx(capacity, abs=1e-9)
    assert len(search.pending) == (players if policy == "joint" else 1)


@pytest.mark.parametrize("players", [3, 10])
def test_a_joint_round_cuts_parts_of_equal_mass_under_a_raster(players):
    scene = Scene([(0, 3), (0, 2)], 0.001, np.random.default_rng(0).random((30, 20)))
    search = paper(scene, *[models.Symmetric(0.2)] * players, policy="joint")
    search.ask("p0")
    _, masses, groups = search.belief.posterior.parts(search.belief.posterior.probabilities, search.pending)
    assert np.bincount(groups, masses[:-1]) == pytest.approx([0.5**players] * 2**players, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "dimensions"), [("bisection", 1), ("bisection", 2), ("thrifty", 2)])
def test_ten_thousand_answers_lose_nothing(policy, dimensions):
    scene = Scene([(0, 1)] * dimensions, 0.001)
    world = World(scene, (0.3,) * dimensions)
    search = play(paper(scene, models.Symmetric(0.3), policy=policy, max_questions=10_000), world)
    assert len(search.answers) == 10_000 and world.matches(search.estimate.best)
    assert np.isfinite(search.belief.posterior.fixed_log_likelihood).all()
    assert search.belief.raster((8,) * dimensions).min() > 0


@pytest.mark.parametrize("policy", ["bisection", "thrifty"])
def test_a_target_where_the_prior_is_1e_30_of_its_peak_is_found(policy):
    axis = np.linspace(0, 1, 512)
    prior = 10.0 ** (-30 * np.add.outer(np.square(axis - 0.1), np.square(axis - 0.1)) / 1.28)
    scene = Scene([(0, 1), (0, 1)], 0.002, prior)
    world = World(scene, (0.9, 0.9))
    search = play(paper(scene, models.Symmetric(0.1), policy=policy, max_questions=400), world)
    assert search.estimate.probability > 0.95 and world.agrees(search)


@pytest.mark.parametrize("policy", ["bisection", "thrifty"])
def test_large_coordinates_with_a_fine_tolerance(policy):
    scene = Scene([(5_000_000, 5_004_000), (4_999_000, 5_002_000)], 0.01)
    worlds = [World.draw(scene, seed) for seed in range(10)]
    searches = [play(paper(scene, models.Symmetric(0.1), policy=policy, confidence=0.999), w) for w in worlds]
    assert all(search.outcome == "found" for search in searches)
    assert all(map(World.agrees, worlds, searches))


@pytest.mark.parametrize("target", [(0, 0), (1, 1), (0.5, 0.5), (0.3, 0.7)])
def test_targets_on_edges_and_at_round_numbers(target):
    scene = Scene([(0, 1), (0, 1)], 0.01)
    search = play(Search(scene, [Player("ana")]), World(scene, target), models.Symmetric(0))
    assert search.outcome == "found" and World(scene, target).agrees(search)


SIX_DIMENSIONS = """
import sys
sys.modules["scipy"] = None  # Only the tests install it, and Numba loads it whenever it is there.
from narrows import Player, Scene, Search, models
from narrows.engine.simulation import World, play
scene = Scene([(0, 1)] * 6, 0.001)
for player, policy in [(Player("a", models.Symmetric(0.2)), "bisection"), (Player("a"), None)]:
    world = World.draw(scene, 1)
    search = play(Search(scene, [player], policy=policy, confidence=0.99), world, models.Symmetric(0.2))
    assert search.outcome == "found" and world.matches(search.estimate.best)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.slow
def test_six_dimensions_fit_in_200_megabytes():
    # The compiler's own memory is not the search's, so the first run only fills its cache.
    runs = [subprocess.check_output([sys.executable, "-c", SIX_DIMENSIONS]) for _ in range(2)]
    assert int(runs[1]) * 1024 < 200e6


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 7, 12])
def test_a_noisy_search_in_six_dimensions_ends_with_a_bounded_number_of_boxes(seed):
    world = World.draw(Scene([(0, 1)] * 6, 0.001), seed)
    search = play(Search(world.space, [Player("ana")]), world, models.Symmetric(0.25))
    assert search.outcome == "found" and world.agrees(search)
    assert len(search.belief.posterior.partition.base) < 40_000


def test_a_question_that_would_shatter_the_scene_is_refused_and_changes_nothing():
    search = Search(Scene([(0, 2000)] * 2, 0.1), [Player("ana")])
    stripes = np.array([[(2 * i, 2 * i + 1), (0, 2000)] for i in range(1000)])
    search.tell(search.question("ana", stripes), True)
    log = list(search.log)
    with pytest.raises(InvalidInput, match="more than 200,000 pieces"):
        search.tell(search.question("ana", stripes[:, ::-1]), True)
    assert search.log == log


def test_marks_at_a_point_target_count_as_clicks_and_none_as_no():
    search = Search(Scene([(0, 1000)] * 2, 10), [Player("ana")])
    while question := search.ask("ana"):
        search.tell(question, [Mark((702, 199))] if question.contains((702, 199)) else [])
    assert search.outcome == "found" and search.estimate.best == pytest.approx((702, 199), abs=5)
    assert len(search.answers) < 8
    with pytest.raises(Conflict):
        search.tell(search.answers[-1].question, [Mark((703, 199))])
    for mark, cause in [
        (Mark((900, 900)), "far from every tile"),
        (Mark((5, 5), image="a"), "image"),
        ((5, 5), "not a Mark"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            search.tell(search.question("ana", [(0, 10), (0, 10)]), [mark])


def test_runners_up_are_other_places():
    prior = np.full((100, 100), 1e-6)
    prior[20, 30], prior[70, 80], prior[50, 10] = 6, 3, 1
    estimate = paper(Scene([(0, 100)] * 2, 1, prior), models.Symmetric(0.1)).estimate
    found = [
        (*estimate.best, estimate.probability),
        *((*g.target, g.probability) for g in estimate.runners_up[:2]),
    ]
    np.testing.assert_allclose(found, [(20.5, 30.5, 0.6), (70.5, 80.5, 0.3), (50.5, 10.5, 0.1)], rtol=0.05)


def test_a_click_is_evidence_and_only_the_latest_counts():
    search = Search(Scene([(0, 1000)] * 2, 10), [Player("ana")], absent=0)
    for number, point in enumerate([(100, 100), (700, 200), (700, 200)]):
        search.add_evidence(Click(point, look=str(number), player="ana"))
    assert search.estimate.best == pytest.approx((700, 200), abs=1)
    assert search.estimate.probability == pytest.approx(0.9, abs=0.01)
    play(search, World(search.space, (702, 199)), models.Symmetric(0))
    assert search.outcome == "found" and len(search.answers) <= 3


def test_a_prior_that_searches_share_is_not_counted_in_each():
    scene = Scene([(0, 1), (0, 1)], prior=np.ones((512, 512)))
    assert Search(scene, [Player("ana")]).belief.nbytes < 10_000
