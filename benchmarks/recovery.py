"""A catalog with 30% of its cells blank, or wrong, recovers over confirmed games.

A simulated player answers from the whole catalog, and errs one time in ten. Each game is confirmed. The
measure is how often the best guess is right after a fixed number of questions, in separate games.
"""

import argparse
from pathlib import Path

import numpy as np

from narrows import Catalog, Player, Search
from narrows.engine.catalog.learning import Lesson, improve
from narrows.engine.catalog.levels import to_distributions
from narrows.engine.catalog.space import BLANK

DAMAGE = 0.3
ERROR = 0.1
PLAYER = Player("ana")


def damaged(truth, fault, random):
    """A wrong cell holds another of its column's levels, drawn evenly."""
    cells = truth.cells.astype(int)
    if fault != "none":
        counts = np.array([len(column.levels) for column in truth.columns])
        wrong = (cells + 1 + random.integers(np.maximum(counts - 1, 1), size=cells.shape)) % counts
        cells = np.where(random.random(cells.shape) < DAMAGE, BLANK if fault == "blank" else wrong, cells)
    return Catalog(truth.objects, truth.columns, cells)


def play(catalog, truth, target, random, questions):
    search = Search(catalog, [PLAYER], confidence=None, max_questions=questions, seed=0)
    while question := search.ask(PLAYER):
        column, cell = truth.columns[question.topic], truth.cells[truth.row(target), question.topic]
        if cell == BLANK:
            search.skip(question)
            continue
        level = column.levels[cell]
        said = (1 - ERROR) * level + ERROR * (1 - level) / max(1, len(level) - 1)
        search.tell(question, column.options[np.searchsorted(said.cumsum(), random.random() * said.sum())])
    return search


def right_share(catalog, truth, questions, repeats):
    random, targets = np.random.default_rng(1), truth.objects * repeats
    return np.mean(
        [play(catalog, truth, name, random, questions).belief.best().target == name for name in targets]
    )


def cell_error(catalog, truth):
    """The mean total variation from the true cells. A blank counts as its column's mean."""
    errors = []
    for topic, (column, true_column) in enumerate(zip(catalog.columns, truth.columns, strict=True)):
        held = to_distributions(column, catalog.cells[:, topic])
        held[~held.any(axis=1)] = held.sum(axis=0) / max(1, held.sum())
        true = to_distributions(true_column, truth.cells[:, topic])
        errors.extend(np.abs(held - true).sum(axis=1)[true.any(axis=1)] / 2)
    return np.mean(errors)


def recover(truth, fault, checkpoints, questions, repeats):
    """(games for each object, share right, cell error) at each checkpoint."""
    random, lessons = np.random.default_rng(0), []
    base = catalog = damaged(truth, fault, random)
    for played in range(checkpoints[-1] + 1):
        if played in checkpoints:
            yield played, right_share(catalog, truth, questions, repeats), cell_error(catalog, truth)
        if played == checkpoints[-1]:
            return
        lessons += [
            Lesson.of(play(catalog, truth, name, random, questions).state, name) for name in truth.objects
        ]
        catalog = improve(base, lessons)


def plot(curves, questions, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    right, error = figure.subplots(1, 2)
    for fault, curve in curves.items():
        games, shares, errors = np.array(curve).T
        label = "undamaged" if fault == "none" else f"{DAMAGE:.0%} {fault}"
        right.plot(games, 100 * shares, marker="o", label=label)
        error.plot(games, errors, marker="o")
    right.set(xlabel="Confirmed games for each object", ylabel=f"Right after {questions} questions (%)")
    error.set(xlabel="Confirmed games for each object", ylabel="Mean error of a cell")
    right.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", help="by default the built-in catalog")
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--plot", type=Path, default=Path("build/recovery.png"))
    parser.add_argument("--full", action="store_true", help="more games")
    given = parser.parse_args()
    truth = Catalog.read(given.table) if given.table else Catalog.builtin()
    checkpoints = (0, 2, 5, 12) if given.full else (0, 3, 6)
    repeats = max(1, (520 if given.full else 260) // len(truth.objects))
    print(f"{truth}; {repeats * len(truth.objects):,} test games a point. Goal: the damaged ones recover.")
    print("damage  games an object  right  cell error")
    curves = {}
    for fault in ("none", "blank", "wrong"):
        curves[fault] = list(recover(truth, fault, checkpoints, given.questions, repeats))
        for games, right, error in curves[fault]:
            print(f"{fault:6}  {games:15}  {right:5.1%}  {error:10.3f}", flush=True)
    plot(curves, given.questions, given.plot)
    print(f"Plotted in {given.plot}")


if __name__ == "__main__":
    main()
