"""Catalogs played by real people's answers, and by simulated ones. Searches have the default settings."""

import csv
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.tally import Game
from narrows import Catalog, Column, Player, Record, Search, models
from narrows.engine import scoring
from narrows.engine.catalog.space import graded_levels
from narrows.engine.simulation import World, play

ANA = Player("ana")
TUNING, HELD_OUT = slice(0, None, 2), slice(1, None, 2)
"""The Leuven animals on which the default model's constants were chosen, and the others."""


@cache
def intel218(data):
    return Catalog.read(data / "intel218" / "intel218.csv")


def listed(catalog, follows, count):
    worlds = (World.draw(catalog, seed) for seed in range(count))
    return [Game.of(play(Search(catalog, [ANA]), world, follows), world) for world in worlds]


def missing(catalog, follows, count):
    """Each target's row is removed beforehand, with those of one in fifty of the others."""
    rows, results = np.random.default_rng(0).permutation(len(catalog.objects)), []
    step = max(1, len(rows) // 50)
    for begin in range(0, min(count, len(rows)), step):
        gone = rows[begin : begin + step]
        kept = np.setdiff1d(rows, gone)
        rest = Catalog([catalog.objects[row] for row in kept], catalog.columns, catalog.cells[kept])
        for row in gone:
            world = World(catalog, catalog.objects[row], int(row))
            game = Game.of(play(Search(rest, [ANA]), world, follows), world)
            results.append(game._replace(right=game.outcome == "absent"))
    return results


@cache
def leuven(data):
    """The animals' names, and the answers as [rater, animal, question]."""
    tables = []
    for rater in range(1, 5):
        with open(data / "leuven_animals" / f"rater_{rater}.csv", encoding="utf-8") as file:
            tables.append(list(csv.reader(file))[1:])
    return [row[0] for row in tables[0]], np.array([[row[1:] for row in t] for t in tables]).astype(int).clip(
        0, 1
    )


class Played(NamedTuple):
    game: Game
    right_after_20: bool
    shortlisted: bool
    shortlist: int


def real_people(data, animals=slice(None), raters=3, folds=0):
    """Each of four people plays against the pooled votes of other `raters`, for at most 60 questions.

    With `folds`, the animals are dealt into that many folds, and the catalog lacks the target's fold.
    """
    names, votes = leuven(data)
    levels = graded_levels(np.arange(raters + 1) / raters)
    columns = [Column(str(n), levels=levels) for n in range(votes.shape[2])]

    @cache
    def catalog(person, fold):
        kept = [row for row in range(len(names)) if not folds or row % folds != fold]
        pooled = np.roll(votes, -person - 1, axis=0)[:raters].sum(axis=0)
        return Catalog([names[row] for row in kept], columns, pooled[kept])

    results = []
    for person, own in enumerate(votes):
        for row in range(len(names))[animals]:
            search, guess = Search(catalog(person, folds and row % folds), [ANA], max_questions=60), None
            while question := search.ask(ANA):
                search.tell(question, bool(own[row, question.topic]))
                if len(search.answers) <= 20:
                    guess = search.belief.best().target
            game = Game.of(search, World(search.space, None if folds else names[row]))
            shortlist = search.estimate.credible
            results.append(Played(game, guess == names[row], names[row] in shortlist, len(shortlist)))
    return results


def bluebirds(data, orders, most=8):
    """One search an item, for each order of the items. The people with most to tell are asked first."""
    with open(data / "bluebirds" / "answers.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    said = {(row["item"], row["worker"]): row["answer"] == "1" for row in rows}
    truths = {row["item"]: row["truth"] for row in rows}
    catalog = Catalog.from_values(["0", "1"], ["Is it there?"], [[-1], [1]])

    def rated(name, record):
        player = Player(name, record=record)
        return Search(catalog, [player], absent=0).rank(player)[0][1], player

    results = []
    for order in range(orders):
        random = np.random.default_rng(order)
        crowd = {
            name: rated(name, Record()) for name in random.permutation(sorted({w for _, w in said})).tolist()
        }
        results.append([])
        for item in random.permutation(list(truths)).tolist():
            team = [player for _, player in sorted(crowd.values(), key=lambda pair: -pair[0])[:most]]
            search = Search(catalog, team, absent=0)
            for player in team:
                if question := search.ask(player):
                    search.tell(question, said[item, player.name])
            results[-1].append(Game.of(search, World(catalog, truths[item])))
            search.confirm(truths[item])
            for name, record in scoring.records(search.state).items():
                crowd[name] = rated(name, crowd[name][1].record + record)
    return results


def others(data):
    """Other tables, played by people who only say "yes" or "no"."""
    tables = {
        "mushrooms": Catalog.read(data / "mushrooms" / "mushrooms173.csv"),
        "vehicles": Catalog.builtin(),
        "Intel218": intel218(data),
    }
    players = {
        "error 0.03": models.Symmetric(0.03),
        "error 0.2": models.Symmetric(0.2),
        "misses 0.3": models.Detector(0.7, 0.02),
    }
    return [(f"{table}, {name}", tables[table], players[name]) for table in tables for name in players]
