"""Experiments: speed on one core against NumPy, a second worker, the estimator's precision, and memory.

Memory is compared between 100,000 and 10,000,000 trials of 3 rounds; with --full, of 100 rounds.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from narrows import Catalog, models
from narrows.experiments import Workers, hgr, simulate
from narrows.experiments.human_gain import pieces_for
from narrows.experiments.line import Errors, squared_errors

BINS, BATCH, ROUNDS = 1500, 64, 100
MACHINE, HUMAN = models.Symmetric(0.35), models.Human(1.7, 0.45, 0.4)


def report(what, figure, goal, detail):
    print(f"{what:<46}{figure:7.2f}x  goal {goal:<8} {detail}", flush=True)


def best_rates(*works, clock=time.process_time, repeats=5):
    """Each work returns how much it did. They take turns, so that other load falls on all alike."""
    rates = np.zeros((repeats + 1, len(works)))
    for row in rates:
        for number, work in enumerate(works):
            start = clock()
            row[number] = work() / (clock() - start)
    return rates[1:].max(axis=0)


def numpy_bisection(with_human):
    """A batch of trials on a float32 grid. Each likelihood is a window on a table that is made once."""
    random, offsets = np.random.default_rng(0), (np.arange(-BINS, BINS) + 0.5) / BINS
    tables = []
    for model in (MACHINE, HUMAN)[: 1 + with_human]:
        chances = model.respond((offsets < 0).astype(float), np.abs(offsets)).T.astype(np.float32).copy()
        tables.append(np.lib.stride_tricks.sliding_window_view(chances, BINS, axis=1))
    targets, masses = random.integers(BINS, size=BATCH), np.full((BATCH, BINS), 1 / BINS, np.float32)
    errors = np.empty((ROUNDS, BATCH))
    for step in range(ROUNDS):
        for table in tables:
            running = masses.cumsum(axis=1)
            cuts = (running >= running[:, -1:] / 2).argmax(axis=1)
            said = random.random(BATCH) < table[1, BINS - cuts, targets]
            masses *= table[said.astype(int), BINS - cuts]
            masses /= running[:, -1:]
        errors[step] = ((cuts - targets) / BINS) ** 2
    return BATCH * ROUNDS * len(tables)


def compiled_bisection(with_human, trials=2000):
    errors = Errors.of(MACHINE, HUMAN if with_human else None)
    luck = np.random.default_rng(0).random((trials, 1 + with_human, ROUNDS))
    squared_errors(luck, np.empty(0), errors, errors, pieces_for(HUMAN) if with_human else 2)
    return luck.size


def whole_hgr(trials=10_000, workers=0):
    """In a round of a trial, two answers go to the arm with the human, and two to the machine's arms."""
    hgr(machine_error=MACHINE.error, kappa=HUMAN.kappa, rounds=ROUNDS, trials=trials, workers=workers)
    return 4 * ROUNDS * trials


def bisection():
    slow, fast, slow_human, fast_human, whole = best_rates(
        lambda: numpy_bisection(False),
        lambda: compiled_bisection(False),
        lambda: numpy_bisection(True),
        lambda: compiled_bisection(True),
        whole_hgr,
        repeats=3,
    )
    for what, ours, peer, goal in (
        ("Bisection answers a second", fast, slow, "30x"),
        ("  with the human", fast_human, slow_human, "15x"),
        ("  all of `hgr`, against NumPy with no human", whole, slow, "15x"),
    ):
        report(what, ours / peer, goal, f"{ours:,.0f} against NumPy's {peer:,.0f}")


def numpy_games(catalog):
    """One game at a time: two float32 matrix-vector products choose each question."""
    table = models.CohenLake().graded(np.linspace(0, 1, 5))[:, 0]
    likelihood = table[catalog.cells.T].transpose(0, 2, 1).astype(np.float32, order="C")
    noise, running = -(likelihood * np.log2(likelihood)).sum(axis=1), table.cumsum(axis=1)
    flat = likelihood.reshape(-1, len(catalog.objects))

    def play(games=100):
        random = np.random.default_rng(0)
        for target in random.integers(len(catalog.objects), size=games):
            belief, asked = catalog.prior.astype(np.float32), []
            while belief.max() < 0.95 and len(asked) < len(noise):
                said = (flat @ belief).reshape(len(noise), -1)
                gains = -(said * np.log2(said)).sum(axis=1) - noise @ belief
                gains[asked] = -1
                asked.append(column := gains.argmax())
                belief *= likelihood[
                    column, running[catalog.cells[target, column], :-1].searchsorted(random.random())
                ]
                belief = np.maximum(belief / belief.sum(), 1e-30)
        return games

    return play


def sweep(catalog, games=600, workers=0):
    player, search = {"name": "ana", "model": "cohen_lake"}, {"policy": "information", "absent": 0}
    simulate(space=catalog, player=player, search=search, trials=games, workers=workers)
    return games


def catalogs():
    values = np.random.default_rng(0).choice([-1, -0.5, 0, 0.5, 1], (5000, 300), p=[0.5, 0.1, 0.1, 0.1, 0.2])
    found = {"5,000 x 300": Catalog.from_values([*map(str, range(5000))], [*map(str, range(300))], values)}
    if data := os.environ.get("NARROWS_TEST_DATA"):
        found["Intel218"] = Catalog.read(Path(data) / "intel218" / "intel218.csv")
    for name, catalog in found.items():
        peer, games = numpy_games(catalog), 100_000_000 // catalog.cells.size
        slow, fast = best_rates(lambda: peer(games // 4), lambda: sweep(catalog, 2 * games), repeats=2)  # noqa: B023
        report(
            f"Catalog games a second, {name}", fast / slow, "2x", f"{fast:,.0f} against NumPy's {slow:,.0f}"
        )


def second_worker():
    with Workers(1) as one, Workers(2) as two:
        works = (lambda workers=workers: whole_hgr(30_000, workers) for workers in (one, two))
        slow, fast = best_rates(*works, clock=time.perf_counter, repeats=2)
    report("Two workers against one, once started", fast / slow, "1.7x", f"{fast:,.0f} answers a second")


def precision():
    for error, kappa in ((0.4, 1.5), (0.3, 2.0)):
        widths = []
        for estimator in ("plain", "weighted"):
            rows = hgr(machine_error=error, kappa=kappa, trials=10_000, estimator=estimator, workers=0)[
                "rounds"
            ]
            widths.append(np.log([row["measured_gain_high"] / row["measured_gain_low"] for row in rows]))
        saved = (widths[0] / np.maximum(widths[1], 1e-9)) ** 2
        detail = f"in the worst round; {saved[-1]:.0f}x in the last"
        report(f"Trials saved, error {error} and kappa {kappa}", saved.min(), "10x", detail)


def peak_megabytes(trials, rounds):
    """Summed over the command and its descendants."""
    command = [
        sys.executable,
        "-m",
        "narrows",
        "hgr",
        f"--trials={trials}",
        f"--rounds={rounds}",
        "--workers=2",
    ]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(True)]))
            time.sleep(0.2)
    assert process.returncode == 0
    return peak / 1e6


def memory(full):
    many, rounds = 10**7, 100 if full else 3
    few, more = peak_megabytes(10**5, rounds), peak_megabytes(many, rounds)
    detail = f"{more:,.0f} MB against {few:,.0f}, with all of Ray"
    report(f"Memory of {many:,} trials over 100,000", more / few, "<= 1.2x", detail)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument(
        "parts", nargs="*", help="Only these: bisection, catalogs, precision, workers, memory."
    )
    options = parser.parse_args()
    parts = {
        "bisection": bisection,
        "catalogs": catalogs,
        "precision": precision,
        "workers": second_worker,
        "memory": lambda: memory(options.full),
    }
    with threadpool_limits(1):
        for name in options.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
