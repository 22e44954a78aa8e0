"""Scenes in which players depart from what the papers assume. Searches have the default settings."""

from itertools import islice

import numpy as np

from benchmarks.tally import Game
from narrows import Player, Scene, Search, models
from narrows.engine.simulation import Behaviour, World, cast, play, rounds

LINE = Scene([(0, 256)], 0.5)
SQUARE = Scene([(0, 1000), (0, 1000)], 16)
FINE = Scene([(0, 1), (0, 1)], 0.001)
TILES = Scene([(0, 32), (0, 32)], 0.5)
ANA, BEN = Player("ana"), Player("ben")


def games(scene, players, follows, count, absent=0.0, scan=False, **settings):
    results = []
    for seed in range(count):
        world, search = World.draw(scene, seed, absent), Search(scene, players, seed=seed, **settings)
        if scan:
            search.add_evidence(world.scan((32, 32), separation=2))
        results.append(Game.of(play(search, world, follows), world))
    return results


def not_told(scene, error, count):
    return games(scene, [ANA], models.Symmetric(error), count)


def told(scene, error, count):
    return games(scene, [Player("ana", models.Symmetric(error))], None, count)


def fixed_opinions(scene, count):
    return games(scene, [ANA], Behaviour(models.Symmetric(0.1), repeats=1), count)


def two_unreliable(scene, count):
    return games(scene, [ANA, BEN], Behaviour(models.Symmetric(0.1), fooled=0.1, blind=0.1), count)


def no_target(scene, error, count):
    return games(scene, [ANA], models.Symmetric(error), count, absent=1)


def tiles(tile_seconds, count, policy=None):
    """1,024 tiles with scores at d' = 2, and an analyst who takes 3 s a question."""
    model = models.Detector(0.9, 0.05)
    analyst = Player("ana", model, largest=1, max_tiles=64, cost_seconds=3, tile_seconds=tile_seconds)
    return games(TILES, [analyst], None, count, scan=True, policy=policy)


def with_human(error, kappa, count, price=None):
    """For the paper's 50 rounds: each trial's expected squared error, and the human's answers.

    Without a `price` both players bisect in every round. With one, the policy is "squared_error", and the
    human is asked only for a fall in variance of at least that.
    """
    scene = Scene([(0, 1)], 0.001)
    machine = Player("machine", models.Symmetric(error))
    human = Player("human", models.Human(kappa, mu=0.45, delta0=0.4), min_gain=price or 0)
    policy = "bisection" if price is None else "squared_error"
    errors, asked = [], []
    for seed in range(count):
        search = Search(scene, [machine, human], policy=policy, confidence=None, absent=0, seed=seed)
        actors = cast(World.draw(scene, seed), search.players)
        for _ in islice(rounds(search, actors), 50):
            pass
        errors.append(squared_error(search.belief))
        asked.append(sum(answer.player == "human" for answer in search.answers))
    return errors, asked


def squared_error(belief):
    """Of the median, in expectation over the posterior: less noisy than the error itself, and as true."""
    boxes, masses = belief.posterior.partition.boxes[:, 0], belief.posterior.probabilities[:-1]
    return masses @ (
        np.square(boxes.mean(axis=1) - belief.median()[0]) + np.square(np.diff(boxes)[:, 0]) / 12
    )
