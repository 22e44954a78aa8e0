"""A step through `Search.ask` and `tell`, beside well-written NumPy and questplus, and how its cost grows.

Each figure is the best of several rounds, with narrows and its peer taking turns. Simulating the player is
not timed. NumPy may use every core, unless a row says otherwise.
"""

import argparse
import os
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from narrows import Catalog, Column, Player, Scene, Search, models

TABLE = models.CohenLake().graded(np.linspace(0, 1, 5))[:, 0]
PAPER = {"absent": 0, "confidence": 0.95}


def random_catalog(objects, questions, seed=0):
    random = np.random.default_rng(seed)
    cells = np.empty((objects, questions), np.uint8, order="F")
    for column in cells.T:
        column[:] = random.dirichlet(np.ones(5)).cumsum()[:-1].searchsorted(random.random(objects))
    return Catalog([f"o{n}" for n in range(objects)], [Column(f"q{n}") for n in range(questions)], cells)


def answers(catalog, game):
    random = np.random.default_rng(game)
    row = catalog.cells[random.integers(len(catalog.objects))]
    return (random.random((len(row), 1)) > TABLE.cumsum(axis=1)[row, :-1]).sum(axis=1).tolist()


def step_seconds(searches):
    """The mean of `ask` and `tell`, for (search, function from a question to its answer) pairs."""
    spent = steps = 0
    for search, answer in searches:
        names = [player.name for player in search.players]
        while not search.outcome:
            for name in names:
                start = perf_counter()
                question = search.ask(name)
                spent += perf_counter() - start
                if question:
                    said = answer(question)
                    start = perf_counter()
                    search.tell(question, said)
                    spent += perf_counter() - start
                    steps += 1
    return spent / steps


def catalog_step(catalog, games, default=False, players=1):
    team = [Player(f"p{n}", None if default else models.CohenLake()) for n in range(players)]
    settings = {} if default else {"policy": "information", **PAPER}
    return step_seconds(
        (Search(catalog, team, **settings), lambda q, said=answers(catalog, game): q.options[said[q.topic]])  # noqa: B008
        for game in range(games)
    )


def scene_step(scene, games, default=False, players=1, **settings):
    team = [Player(f"p{n}", None if default else models.Symmetric(0.2)) for n in range(players)]
    settings = ({} if default else {"policy": "bisection", **PAPER}) | settings
    random = np.random.default_rng(0)
    return step_seconds(
        (Search(scene, team, **settings), lambda q, at=target: q.contains(at) != (random.random() < 0.2))
        for target in random.random((games, scene.dimensions))
    )


class NumpyCatalog:
    """Single precision, with two matrix-vector products a step."""

    def __init__(self, catalog):
        self.catalog, cells, table = catalog, catalog.cells.T, TABLE.astype(np.float32)
        self.likelihood = np.empty((len(cells), 5, cells.shape[1]), np.float32)
        for column, levels in zip(self.likelihood, cells, strict=True):
            column[:] = table.T[:, levels]
        self.noise = -(table * np.log2(table)).sum(axis=1)[cells]

    def step(self, games):
        spent = steps = 0
        flat = self.likelihood.reshape(-1, self.noise.shape[1])
        for game in range(games):
            said, asked = answers(self.catalog, game), np.zeros(len(self.noise), np.float32)
            belief = np.full(flat.shape[1], 1 / flat.shape[1], np.float32)
            start = perf_counter()
            while belief.max() < 0.95 and asked.min() == 0:
                predicted = (flat @ belief).reshape(-1, 5)
                topic = (-(predicted * np.log2(predicted)).sum(axis=1) - self.noise @ belief - asked).argmax()
                asked[topic] = 99
                belief *= self.likelihood[topic, said[topic]]
                belief /= belief.sum()
                steps += 1
            spent += perf_counter() - start
        return spent / steps


def on_one_thread(timer):
    with threadpool_limits(1):
        return timer()


def questplus_step(catalog):
    """Its own choice and update, over the catalog's likelihoods in place of a psychometric function's."""
    import xarray
    from questplus import QuestPlus

    likelihoods = TABLE[catalog.cells]
    axes = {
        name: np.arange(size) for name, size in zip(("row", "topic", "said"), likelihoods.shape, strict=True)
    }

    class Peer(QuestPlus):
        def _gen_likelihoods(self):
            return xarray.DataArray(likelihoods, axes)

    rows, topics, words = ({name: values} for name, values in axes.items())
    peer = Peer(stim_domain=topics, param_domain=rows, outcome_domain=words, func="weibull", stim_scale=None)
    said, start = answers(catalog, 0), perf_counter()
    for _ in range(15):
        asked = peer.next_stim
        peer.update(stim=asked, outcome={"said": said[asked["topic"]]})
    return (perf_counter() - start) / 15


def numpy_pass(repeats=200):
    grid, likelihood = np.ones((512, 512)), np.full((512, 512), 0.9999)
    start = perf_counter()
    for _ in range(repeats):
        grid *= likelihood
        grid.sum()
    return (perf_counter() - start) / repeats


def best(*timers, rounds=5):
    return np.min([[timer() for timer in timers] for _ in range(rounds)], axis=0)


def compare(name, ours, theirs, goal, rounds=5):
    mine, peer = best(ours, theirs, rounds=rounds)
    print(f"{name:58} {mine * 1e6:9.1f} us {peer * 1e6:10.1f} us {peer / mine:6.2f}x  goal {goal}")


def square(pixels=None, dimensions=2):
    """A unit box, with a smooth and uneven prior if it has pixels."""
    prior = None
    if pixels:
        wave = 1.2 + np.sin(np.linspace(0, 17, pixels))
        prior = np.outer(wave, wave[::-1]) * np.random.default_rng(0).uniform(0.5, 1.5, (pixels, pixels))
    return Scene([(0, 1)] * dimensions, 0.001, prior)


def against_numpy(catalogs):
    print(f"{'':58} {'narrows':>12} {'peer':>13}")
    for name, catalog in catalogs.items():
        papers, default = (partial(catalog_step, catalog, 20, default) for default in (False, True))
        peer = partial(NumpyCatalog(catalog).step, 20)
        compare(f"{name}, against NumPy", papers, peer, "2x")
        compare("  with the defaults", default, peer, "1x")
        compare(
            "  with the defaults, against NumPy on one thread", default, partial(on_one_thread, peer), "2x"
        )
        compare("  against questplus", papers, partial(questplus_step, catalog), "2x", 2)
    held = psutil.Process().memory_info
    before = held().rss
    large = random_catalog(100_000, 1000)
    catalog_step(large, 1)
    ours, peer = held().rss - before, NumpyCatalog(large)
    theirs = held().rss - before - ours
    compare(
        "100,000 x 1,000, against NumPy", partial(catalog_step, large, 1), partial(peer.step, 1), "10x", 2
    )
    compare("  with the defaults", partial(catalog_step, large, 1, True), partial(peer.step, 1), "5x", 2)
    print(f"{'  memory':58} {ours / 1e6:9.0f} MB {theirs / 1e6:10.0f} MB {theirs / ours:6.2f}x  goal 10x")
    compare("2-D scene, against one pass over 512 x 512", partial(scene_step, square(), 20), numpy_pass, "1x")
    coarse, fine = (partial(scene_step, square(pixels), 20) for pixels in (256, 4096))
    compare("2-D scene, 4096 x 4096 prior against 256 x 256", fine, coarse, "0.5x")


def defaults(catalogs):
    for name, catalog in catalogs.items():
        timer = partial(catalog_step, catalog, 10)
        compare(f"{name}, defaults against the paper's", partial(timer, default=True), timer, "0.2x")
    for dimensions in (1, 2):
        timer = partial(scene_step, square(dimensions=dimensions), 10)
        compare(
            f"{dimensions}-D scene, defaults against the paper's", partial(timer, default=True), timer, "0.2x"
        )


def growth():
    print(f"\n{'A step at ten times the':28} {'paper':>28} {'defaults':>28}")
    small, flat = random_catalog(1000, 200), square()
    sized = {"confidence": None}
    pairs = {
        "objects (1,000)": (
            partial(catalog_step, small, 3),
            partial(catalog_step, random_catalog(10_000, 200), 2),
        ),
        "questions (200)": (
            partial(catalog_step, small, 3),
            partial(catalog_step, random_catalog(1000, 2000), 2),
        ),
        "pixels (1,000,000)": (partial(scene_step, square(1000), 3), partial(scene_step, square(3162), 3)),
        "players (2), catalog": tuple(partial(catalog_step, small, 3, players=n) for n in (2, 20)),
        "players (2), scene": tuple(partial(scene_step, flat, 3, players=n) for n in (2, 20)),
        "answers (100), scene": tuple(
            partial(scene_step, flat, 1, max_questions=n, **sized) for n in (100, 1000)
        ),
    }
    for name, timers in pairs.items():
        cells = []
        for default in (False, True):
            before, after = best(*(partial(timer, default=default) for timer in timers), rounds=2) * 1e6
            cells.append(f"{before:7.0f} to {after:6.0f} us {after / before:5.1f}x")
        print(f"{name:28}", *(f"{cell:>28}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["numpy", "defaults", "growth"])
    parser.add_argument("--full", action="store_true", help="accepted for `make bench`; changes nothing")
    parts = parser.parse_args().parts
    catalogs = {"1,000 x 218, random": random_catalog(1000, 218)}
    if data := os.environ.get("NARROWS_TEST_DATA"):
        catalogs["Intel218"] = Catalog.read(Path(data) / "intel218" / "intel218.csv")
    if "numpy" in parts:
        against_numpy(catalogs)
    if "defaults" in parts:
        defaults(catalogs)
    if "growth" in parts:
        growth()


if __name__ == "__main__":
    main()
