"""Each kind of result as a figure."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from narrows.engine.arrays import Floats
from narrows.experiments.experiment import Row
from narrows.experiments.human_gain import ACTUAL, ASSUMED
from narrows.experiments.results import Results


def draw(results: Results) -> Figure:
    with rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False, "font.size": 9}):
        figure = Figure(layout="constrained")
        _DRAWINGS[results.names[0]](figure, results)
    return figure


def _column(rows: Sequence[Row], name: str) -> Floats:
    return np.array([row[name] for row in rows], dtype=np.float64)


def _groups(rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[", ".join(f"{name} {row[name]}" for name in names if row[name] is not None)].append(row)
    return groups


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    low, high = axes.get_ylim()
    axes.yaxis.set_minor_formatter(
        lambda value, _: f"{value:g}" if high < 100 * low and f"{value:e}"[0] in "235" else ""
    )


def _human_gain(figure: Figure, results: Results) -> None:
    rows = results["rounds"]
    swept = [name for name in (*ASSUMED, *ACTUAL) if len({row.get(name) for row in rows}) > 1]
    figure.set_size_inches(11, 8)
    paper, gain, errors, difference = figure.subplots(2, 2, sharex=True).flat
    for number, (label, case) in enumerate(_groups(rows, swept or list(ASSUMED)).items()):
        rounds, colour = _column(case, "round"), f"C{number % 10}"
        paper.plot(rounds, _column(case, "optimised_bound_ratio"), color=colour, label=label)
        every = max(1, len(case) // 20)
        paper.plot(rounds, _column(case, "bound_ratio"), "o", color=colour, fillstyle="none", markevery=every)
        for axes, name, style in (
            (gain, "measured_gain", "-"),
            (gain, "gain_over_extra_answers", ":"),
            (errors, "mse_with_human", "-"),
            (errors, "mse_machine", "--"),
            (difference, "mse_difference", "-"),
        ):
            axes.plot(rounds, _column(case, name), style, color=colour)
            low, high = _column(case, f"{name}_low"), _column(case, f"{name}_high")
            axes.fill_between(rounds, low, high, color=colour, alpha=0.2, linewidth=0)
        for name in ("lower_bound_machine", "upper_bound_machine") if not swept else ():
            errors.plot(rounds, _column(case, name), "-.", color="grey", linewidth=0.8)
    paper.set(
        title="The paper's Fig. 4: a ratio of upper bounds\ncircles: eq. 14; lines: eq. 12 at its best width"
    )
    gain.set(
        title="Measured gain, with 95% intervals\nsolid: over the machine; dotted: over twice its answers"
    )
    key = "solid: with the human; dashed: machine alone" + ("" if swept else "; grey: Theorems 3 and 4")
    errors.set(title=f"Measured mean squared error\n{key}", xlabel="round")
    difference.set(title="Measured fall in mean squared error", xlabel="round")
    _logarithmic(gain)
    _logarithmic(errors)
    paper.legend()


def _bars(axes: Axes, rows: Sequence[Row], name: str, title: str) -> None:
    value = _column(rows, name)
    reach = np.abs(np.nan_to_num([_column(rows, f"{name}_{end}") - value for end in ("low", "high")]))
    for place in range(len(rows)):
        axes.errorbar(value[place], place, xerr=reach[:, place, None], fmt="o", color=f"C{place % 10}")
    axes.set(title=title, ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.grid(axis="x", alpha=0.3)


def _sweep(figure: Figure, results: Results) -> None:
    arms = results["arms"]
    swept = list(arms[0])[1 : list(arms[0]).index("trials")]
    labels = [next(iter(_groups([arm], swept))) for arm in arms]
    shown = {"right": "Right", "questions": "Mean questions", "seconds": "Mean seconds"}
    if any(arm["error_median"] for arm in arms):
        shown |= {"error_median": "Median error", "error_p90": "90th percentile of error"}
    height = min(1 + 0.25 * len(arms), 60)
    figure.set_size_inches(2.2 * len(shown) + 1 + 0.065 * max(map(len, labels)), height + 4)
    top, bottom = figure.subfigures(2, height_ratios=[height, 4], squeeze=False).flat
    panels = top.subplots(1, len(shown))
    for axes, (name, title) in zip(panels, shown.items(), strict=True):
        _bars(axes, arms, name, title)
    panels[0].set_yticks(range(len(arms)), labels)
    axes = bottom.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    for bands in _groups(results["calibration"], ["arm"]).values():
        right = _column(bands, "right")
        reach = np.abs([_column(bands, f"right_{end}") - right for end in ("low", "high")])
        colour = f"C{bands[0]['arm'] % 10}"
        axes.errorbar(
            _column(bands, "claimed"), right, reach, fmt="o", color=colour, linewidth=0.6, markersize=4
        )
    axes.set(title="Calibration, with 95% intervals", xlabel="probability claimed", ylabel="right", aspect=1)


def _surveys(figure: Figure, results: Results) -> None:
    rows, axes = results["progress"], figure.subplots()
    swept = list(rows[0])[1 : list(rows[0]).index("seconds")]
    figure.set_size_inches(8, 5)
    for number, (label, arm) in enumerate(_groups(rows, swept).items()):
        seconds, colour = _column(arm, "seconds"), f"C{number % 10}"
        axes.plot(seconds, _column(arm, "recall"), color=colour, label=label or "narrows")
        axes.plot(seconds, _column(arm, "baseline_recall"), "--", color=colour)
    axes.set(
        title="Share of the targets listed. Dashed lines are the baselines",
        xlabel="Analysts' seconds",
        xscale="log",
        ylim=(0, 1),
    )
    axes.legend()


def _designs(figure: Figure, results: Results) -> None:
    designs, bounds = (
        results["designs"],
        np.array(results.settings["bounds"], dtype=np.float64).reshape(-1, 2),
    )
    columns = max(design["players"] for design in designs)
    figure.set_size_inches(max(2.2 * columns, 5), 2.5 * len(designs))
    for design, part in zip(designs, figure.subfigures(len(designs), squeeze=False).flat, strict=True):
        seen = ", on the first two axes" if len(bounds) > 2 else ""
        part.suptitle(f"{design['design']}: {design['gain_bits']:.4f} bits{seen}")
        own = [row for row in results["regions"] if row["design"] == design["design"]]
        for player, axes in enumerate(part.subplots(1, columns, squeeze=False).flat, 1):
            boxes = [[*row["box"], [0, 1]][:2] for row in own if row["player"] == player]
            corners: Any = [[(a, c), (b, c), (b, d), (a, d)] for (a, b), (c, d) in boxes]
            colour = colormaps["tab10"](player - 1)
            axes.add_collection(
                PolyCollection(corners, facecolors=colour, alpha=0.4 if seen else 1, linewidths=0)
            )
            axes.set(xlim=bounds[0], ylim=[*bounds, (0, 1)][1], title=f"player {player}", box_aspect=1)
            axes.set_visible(player <= design["players"])


def _sets(figure: Figure, results: Results) -> None:
    rows = results["sets"]
    labels = ["\n".join(text for key, text in row.items() if key.startswith("question_")) for row in rows]
    figure.set_size_inches(10, min(1 + 0.55 * len(rows), 100))
    axes = figure.subplots()
    colours = ["C0" if row["method"] == "exhaustive" else "C1" for row in rows]
    bars = axes.barh(range(len(rows)), _column(rows, "gain_bits"), tick_label=labels, color=colours)
    axes.bar_label(bars, [f"{row['method']}: {row['gain_bits']:.4f}" for row in rows], label_type="center")
    axes.set(xlabel="bits", title="Questions asked at once", ylim=(len(rows) - 0.5, -0.5))


_DRAWINGS: dict[str, Callable[[Figure, Results], None]] = {
    "rounds": _human_gain,
    "arms": _sweep,
    "surveys": _surveys,
    "designs": _designs,
    "sets": _sets,
}
