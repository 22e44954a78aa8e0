"""Score maps, against the same sums done a pixel at a time."""

import tracemalloc

import numpy as np
import pytest

from narrows import Calibration, Conflict, InvalidInput, Player, Scene, ScoreMap, Search

WIDTH, HEIGHT = 60, 36
CALIBRATION = Calibration(1.5, -1.0)


def picture_scene(prior=None, tolerance=1):
    return Scene.read(np.zeros((HEIGHT, WIDTH), np.uint8), tolerance, prior)


def searched(looks, scene=None, players=(), absent=0.1):
    search = Search(scene or picture_scene(), [Player("ana"), *players], absent=absent, confidence=None)
    for look in looks:
        search.add_evidence(look)
    return search


def posterior(search):
    return search.belief.raster((WIDTH, HEIGHT)).T


def on_pixels(look, values):
    """A look's cells, each repeated over its pixels, and zero where it did not look."""
    (left, right), (top, bottom) = np.array(look.area or ((0, WIDTH), (0, HEIGHT)), int)
    rows, columns = look.scores.shape
    result = np.zeros((HEIGHT, WIDTH))
    for y in range(top, bottom):
        for x in range(left, right):
            cell = (y - top) * rows // (bottom - top), (x - left) * columns // (right - left)
            result[y, x] = values[cell] if look.looked is None or look.looked[cell] else 0
    return result


def slow_ratio(looks):
    total = sum(on_pixels(look, np.exp(1.5 * look.scores.astype(float) - 1)) for look in looks)
    count = sum(on_pixels(look, np.ones(look.scores.shape)) for look in looks)
    return np.where(count > 0, total / np.maximum(count, 1), 1)


def random_looks(random, **fields):
    whole = ScoreMap(random.normal(size=(HEIGHT, WIDTH)), random.random((HEIGHT, WIDTH)) < 0.8, **fields)
    coarse = ScoreMap(random.normal(size=(4, 8)), area=((12, 36), (6, 18)), **fields)
    corner = ScoreMap(random.normal(size=(12, 15)), area=((30, 60), (12, 36)), **fields)
    return [coarse, whole, corner]


@pytest.mark.parametrize("seed", range(4))
def test_calibrated_looks_average_within_a_player_and_multiply_across_players(seed):
    random = np.random.default_rng(seed)
    prior = random.random((HEIGHT // 2, WIDTH // 2)) * (random.random((HEIGHT // 2, WIDTH // 2)) < 0.9)
    first = random_looks(random, calibration=CALIBRATION, player="radar")
    second = random_looks(random, calibration=CALIBRATION, player="camera")[::2]
    search = searched(first + second, picture_scene(prior))
    expected = (
        np.kron(prior / prior.sum() / 4, np.ones((2, 2))) * slow_ratio(first) * slow_ratio(second) * 0.9
    )
    total = expected.sum() + 0.1
    np.testing.assert_allclose(posterior(search), expected / total, rtol=1e-4, atol=1e-15)
    assert search.estimate.absent == pytest.approx(0.1 / total, rel=1e-4)


def test_only_a_player_who_takes_new_data_gains_by_looking_again():
    looks = random_looks(np.random.default_rng(0), calibration=CALIBRATION, player="radar")
    expected = np.prod([slow_ratio([look]) for look in looks], axis=0)
    found = posterior(searched(looks, players=[Player("radar", fresh=True)], absent=0))
    np.testing.assert_allclose(found, expected / expected.sum(), rtol=1e-4)

    again = [
        ScoreMap(looks[1].scores, look=str(n), calibration=CALIBRATION, player="radar") for n in range(5)
    ]
    np.testing.assert_allclose(posterior(searched(again)), posterior(searched(again[:1])), rtol=1e-5)


def test_a_raw_map_shares_its_recall_out_by_the_square_of_its_excess():
    scores = np.random.default_rng(1).normal(100, 20, (HEIGHT, WIDTH)).astype(np.float32)
    excess = np.maximum(scores - np.median(scores), 0) ** 2
    expected = 0.9 * (0.7 * excess / excess.sum() + 0.3 / scores.size)
    np.testing.assert_allclose(posterior(searched([ScoreMap(scores, recall=0.7)])), expected, rtol=1e-4)


def test_cutting_a_raw_map_into_tiles_changes_nothing():
    scores = np.zeros((HEIGHT, WIDTH))
    scores[5, 5], scores[20, 45], scores[30, 50], scores[10, 25] = 9, 9, 7, 0.5
    tiles = [ScoreMap(scores[:, x : x + 20], area=((x, x + 20), (0, HEIGHT))) for x in (0, 20, 40)]
    np.testing.assert_allclose(posterior(searched(tiles)), posterior(searched([ScoreMap(scores)])), rtol=1e-5)


@pytest.mark.parametrize("peak", [1.0, 1e30])
def test_raw_scores_alone_never_make_it_sure_even_where_the_prior_agrees(peak):
    scores, prior = np.zeros((HEIGHT, WIDTH)), np.full((HEIGHT, WIDTH), 1e-6)
    scores[10, 20], prior[:18, 10:30] = peak, 1
    looks = [ScoreMap(scores, player=f"detector {n}") for n in range(10)]
    for scene in (picture_scene(), picture_scene(prior)):
        estimate = searched(looks, scene).estimate
        assert np.allclose(estimate.best, (20.5, 10.5), atol=1)
        assert 0.7 < estimate.probability < 0.75
        assert estimate.absent == pytest.approx(0.1, rel=1e-3)


def test_nothing_seen_differs_from_not_looked_at():
    left = np.arange(WIDTH)[None].repeat(HEIGHT, axis=0) < 30
    blank, cloudy = np.zeros((HEIGHT, WIDTH)), np.where(left, 0, np.nan)
    for look in (
        ScoreMap(blank[:, :30], area=((0, 30), (0, HEIGHT))),
        ScoreMap(cloudy, left),
        ScoreMap(np.ma.masked_invalid(cloudy)),
    ):
        found = posterior(searched([look], absent=0))
        assert found[~left].sum() / found[left].sum() == pytest.approx(1 / (1 - look.recall), rel=1e-5)
    assert searched([ScoreMap(blank, np.zeros_like(left))]).estimate.absent == pytest.approx(0.1)


def test_a_scene_without_an_image_is_indexed_like_its_axes():
    scores = np.zeros((4, 6, 2))
    scores[3, 1, 0] = 1
    search = searched([ScoreMap(scores)], Scene([(0, 4), (10, 16), (-2, 0)], tolerance=0.5))
    assert search.estimate.best == pytest.approx((3.5, 11.5, -1.5), abs=0.05)


def test_averaging_onto_a_coarser_grid_keeps_the_mass_of_large_regions():
    scores = np.random.default_rng(2).normal(size=(700, 900))
    scene = Scene.read(np.zeros(scores.shape, np.uint8), tolerance=40)
    found = searched([ScoreMap(scores, calibration=CALIBRATION)], scene, absent=0).belief.raster((9, 7)).T
    expected = np.exp(1.5 * scores).reshape(7, 100, 9, 100).sum(axis=(1, 3))
    np.testing.assert_allclose(found, expected / expected.sum(), rtol=1e-4)


def test_many_extreme_looks_neither_overflow_nor_leave_a_zero():
    scores = np.full((HEIGHT, WIDTH), -1e6)
    scores[3, 4] = 1e6
    looks = [ScoreMap(scores, calibration=CALIBRATION, player=str(n)) for n in range(40)]
    found = posterior(searched(looks))
    assert found[3, 4] == pytest.approx(1)
    assert found.min() > 0


def test_coarse_maps_beside_a_close_up_take_no_memory_by_the_fine_cell():
    def peak_bytes(count):
        random = np.random.default_rng(count)
        close_up = ScoreMap(random.random((64, 64)), area=((0, 64), (0, 64)))
        looks = [close_up, *(ScoreMap(random.random((64, 64))) for _ in range(count))]
        tracemalloc.start()
        searched(looks, Scene([(0, 512)] * 2, 2)).belief.entropy_bits()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1)  # This compiles.
    assert peak_bytes(21) - peak_bytes(1) < 20 * 200_000


def test_a_look_counts_once_and_can_be_taken_back():
    buffer = np.random.default_rng(3).random((HEIGHT, WIDTH), np.float32)
    search = searched([first := ScoreMap(buffer, look="a"), ScoreMap(buffer[::-1])])
    before, length = posterior(search), len(search.log)
    search.add_evidence(ScoreMap(buffer.copy(), look="a"))
    search.add_evidence(ScoreMap(buffer[::-1].astype(float)))
    assert len(search.log) == length
    buffer[:] = 0
    with pytest.raises(Conflict, match="other content"):
        search.add_evidence(ScoreMap(buffer, look="a"))
    np.testing.assert_array_equal(posterior(search), before)
    search.retract_look(list(search.state.evidence)[1])
    np.testing.assert_array_equal(posterior(search), posterior(searched([first])))


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (np.ones((WIDTH, HEIGHT)), "60 rows by 36 columns is not the shape"),
        (np.ones((HEIGHT, WIDTH, 3)), "3 dimensions"),
        (np.full((HEIGHT, WIDTH), np.nan), "NaN"),
        ([[1, 2], [3]], "regular array"),
        ([], "cells"),
        (np.broadcast_to(0.0, (20_000, 20_000)), "past the limit"),
    ],
)
def test_a_wrong_score_map_is_refused_with_its_cause(scores, cause):
    with pytest.raises(InvalidInput, match=cause):
        searched([ScoreMap(scores)])
