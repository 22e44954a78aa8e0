"""An analysis as the paper's Table 2 and Figures 2 and 3."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from narrows.runtime import extras
from narrows.study.analysis import Analysis, Fit
from narrows.study.statistics import unit_range

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_A_ROW = 3


def table_2(analysis: Analysis) -> Iterator[list[Any]]:
    """The header, a row for each game, and the averages for each depth and for all."""

    def cells(fits: Mapping[str, Fit]) -> list[float | None]:
        return [
            value if value is None else round(value, 3) for fit in fits.values() for value in (fit.r, fit.rho)
        ]

    yield [
        "game",
        "depth",
        "object",
        *(f"{model} {name}" for model in analysis.overall for name in ("r", "rho")),
    ]
    for number, game in enumerate(analysis.games, 1):
        yield [number, game.depth, game.target, *cells(game.fits)]
    for depth, fits in analysis.by_depth.items():
        yield ["average", depth, "", *cells(fits)]
    yield ["average", "all", "", *cells(analysis.overall)]


def save_figures(analysis: Analysis, folder: Path) -> None:
    figure_2(analysis).savefig(folder / "figure-2.png", dpi=130)
    figure_3(analysis).savefig(folder / "figure-3.png", dpi=130)


def figure_2(analysis: Analysis) -> "Figure":
    """People's mean rank against expected information gain, with a row of games for each depth."""
    rows = []
    for depth in analysis.by_depth:
        games = [game for game in analysis.games if game.depth == depth]
        rows += [games[start : start + _PANELS_A_ROW] for start in range(0, len(games), _PANELS_A_ROW)]
    figure = _figure(2.8 * _PANELS_A_ROW, 2.3 * len(rows) + 0.5)
    for row, games in enumerate(rows):
        for column, game in enumerate(games):
            panel = figure.add_subplot(len(rows), _PANELS_A_ROW, row * _PANELS_A_ROW + column + 1)
            panel.errorbar(unit_range(game.gains_bits), game.scores, game.errors, fmt="o", capsize=2)
            fit = game.fits["information"]
            title = f"{game.target}, depth {game.depth}" + ("" if fit.r is None else f": r = {fit.r:.2f}")
            panel.set_title(title, fontsize=10, parse_math=False)
            panel.set(xlim=(-0.08, 1.08), ylim=(-0.2, len(game.options) - 0.8))
    figure.supxlabel("Expected information gain, scaled from 0 to 1")
    figure.supylabel("People's mean rank, with one standard error")
    return figure


def figure_3(analysis: Analysis) -> "Figure":
    """The random subset model's fit as the subset grows, beside the full model's."""
    figure = _figure(5.5, 3.6)
    panel, sizes = figure.add_subplot(), list(analysis.subsets)
    fits = [float("nan") if fit.r is None else fit.r for fit in analysis.subsets.values()]
    panel.plot(sizes, fits, marker="o", label="Random subset")
    if (full := analysis.overall["information"].r) is not None:
        panel.axhline(full, linestyle=":", color="black", label="Full Bayesian model")
    panel.set(xscale="log", xlabel="Objects in the subset", ylabel="Mean correlation with people (r)")
    panel.set_xticks(sizes, map(str, sizes))
    panel.minorticks_off()
    panel.legend(loc="lower right")
    return figure


def _figure(width: float, height: float) -> "Figure":
    extras.require("plot", "figures")
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")
