"""How often "95% sure" is right under the default settings, and what it costs. Intervals are 95%."""

import argparse
import os
from pathlib import Path

import numpy as np

from benchmarks import catalog_cases as catalogs
from benchmarks import scene_cases as scenes
from benchmarks.tally import ended, mean, ratio, right, share
from narrows import models

SCENES = {"1-D": scenes.LINE, "2-D": scenes.SQUARE}
HUMANS = {(0.3, 2.0): (4e-4, 12), (0.4, 1.5): (4e-5, 38)}
"""For (machine error, kappa): the price put on a human's answer, and the goal for their number."""


def show(case, goal, **figures):
    print(
        f"{case}\n    {'; '.join(f'{name} {figure}' for name, figure in figures.items())}\n    goal: {goal}",
        flush=True,
    )


def summary(games):
    return {"right": right(games), "found": ended(games, "found"), "answers": mean(g.answers for g in games)}


def unknown_rates(count, data):
    for name, scene in SCENES.items():
        for error in (0.02, 0.1, 0.2, 0.3):
            games, told = scenes.not_told(scene, error, count), scenes.told(scene, error, count)
            most = 1.4 * mean(game.answers for game in told).value + 4
            show(f"{name}, error {error}, not told", f"94% right in {most:.1f} answers", **summary(games))
            yield "Scenes, error not told", games


def departures(count, data):
    for name, scene in SCENES.items():
        games = scenes.fixed_opinions(scene, count)
        show(f"{name}, identical answers to identical questions", "92% right", **summary(games))
        games = scenes.two_unreliable(scene, count)
        show(f"{name}, two people, fooled or blind in 20%", "92% right, 60% found", **summary(games))
        yield "Scenes, two people fooled or blind", games
        games = [game for error in (0.05, 0.2) for game in scenes.no_target(scene, error, count // 2)]
        show(
            f"{name}, no target",
            "at most 5% found",
            found=ended(games, "found"),
            absent=ended(games, "absent"),
        )


def thrift(count, data):
    for seconds, goal in ((1.0, 2.4), (0.1, 7)):
        # A few long searches make up much of the time, so it takes more of them to measure.
        ours, review = (scenes.tiles(seconds, 3 * count, policy) for policy in (None, "review_by_rank"))
        saving = ratio((game.seconds for game in review), (game.seconds for game in ours))
        spent = {"seconds": mean(g.seconds for g in ours), "by rank": mean(g.seconds for g in review)}
        show(f"1,024 tiles at {seconds} s", f"a saving of {goal}", saving=saving, **spent, right=right(ours))
    show("2-D, known error 0.2", "95% right in 68 answers", **summary(scenes.told(scenes.FINE, 0.2, count)))


def human(count, data):
    for (error, kappa), (price, goal) in HUMANS.items():
        always, _ = scenes.with_human(error, kappa, count // 2)
        errors, asked = scenes.with_human(error, kappa, count // 2, price)
        squared = {"MSE": mean(errors, ".2e"), "when always asked": mean(always, ".2e")}
        show(
            f"The paper's human, error {error}, kappa {kappa}",
            f"{goal} answers, same MSE",
            answers=mean(asked),
            **squared,
        )


def people_summary(played):
    games = [one.game for one in played]
    undecided = [one for one in played if one.game.outcome not in ("found", "absent")]
    return summary(games) | {
        "declared": share(one.game.outcome in ("found", "absent") for one in played),
        "after 20": share(one.right_after_20 for one in played),
        "undecided, on the shortlist": share(one.shortlisted for one in undecided),
        "its median length": np.median([one.shortlist for one in undecided]),
    }


def tables(count, data):
    tuning, held_out = (catalogs.real_people(data, half) for half in (catalogs.TUNING, catalogs.HELD_OUT))
    for name, played in (("tuning", tuning), ("held-out", held_out), ("all", tuning + held_out)):
        show(f"Leuven, {name} animals", "94% right, 55% declared, 58% after 20", **people_summary(played))
    yield "Leuven animals, real people", [one.game for one in tuning + held_out]
    show("Leuven, a table by one rater", "92% right", **people_summary(catalogs.real_people(data, raters=1)))
    games = [one.game for one in catalogs.real_people(data, folds=16)]
    show("Leuven, row removed", "few found", found=ended(games, "found"), absent=ended(games, "absent"))
    games = catalogs.listed(catalogs.intel218(data), models.CohenLake(), count)
    show("Intel218, Table 1", "95% right in 36 answers", **summary(games))
    games = catalogs.missing(catalogs.intel218(data), models.CohenLake(), 2 * count)
    show(
        "Intel218, row removed",
        "at most 10% found, most absent",
        found=ended(games, "found"),
        absent=ended(games, "absent"),
    )


def crowd(count, data):
    orders = catalogs.bluebirds(data, count * 2 // 5)
    figures = {
        "best guess": mean((np.mean([game.right for game in games]) for games in orders), ".1%"),
        "right": mean((right(games).value for games in orders), ".1%"),
        "found": mean((ended(games, "found").value for games in orders), ".1%"),
        "answers": mean(np.mean([game.answers for game in games]) for games in orders),
    }
    show(f"Bluebirds, {len(orders)} orders", "best guess 86% from 5 answers, 92% right", **figures)
    yield "Bluebirds, real people", [game for games in orders for game in games]


def other_tables(count, data):
    for name, catalog, follows in catalogs.others(data):
        games = catalogs.listed(catalog, follows, count)
        show(name, "92% right", **summary(games))
        yield "Other tables and error rates", games


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linestyle="--")
    for name, games in curves.items():
        claimed, correct = np.array([(game.probability, game.right) for game in games]).T
        bins = np.digitize(claimed, [0.3, 0.5, 0.7, 0.85, 0.95])
        kept = [bins == n for n in range(6) if (bins == n).sum() >= 25]
        rates = np.array([share(correct[chosen])[:3] for chosen in kept]).T
        errors = [rates[0] - rates[1], rates[2] - rates[0]]
        axes.errorbar([claimed[chosen].mean() for chosen in kept], rates[0], errors, marker="o", label=name)
    axes.set(xlabel="Probability claimed when the search stopped", ylabel="Share that were right")
    axes.legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=110)


def main():
    parts = {
        part.__name__: part
        for part in (unknown_rates, departures, thrift, human, tables, crowd, other_tables)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--full", action="store_true", help="500 searches a case, not 100")
    parser.add_argument("--searches", type=int, default=100)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    data, curves = os.environ.get("NARROWS_TEST_DATA"), {}
    for name in options.parts:
        if not data and name in ("tables", "crowd", "other_tables"):
            print(f"{name}: skipped, since NARROWS_TEST_DATA is not set")
            continue
        for curve, games in parts[name](500 if options.full else options.searches, Path(data or ".")) or ():
            curves.setdefault(curve, []).extend(games)
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
