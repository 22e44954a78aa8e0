"""How well each of the paper's models predicts people's preferences: its Table 2, and its figures' data."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import Catalog
from narrows.engine.information import entropy_bits
from narrows.engine.policies import ContextInsensitive, ExpectedUtility, Familiarity, Information, Policy
from narrows.study import statistics
from narrows.study.design import CANDIDATES
from narrows.study.games import CompleteGame, Observation, OneShotGame, Results
from narrows.study.observer import Observer

Key = TypeVar("Key")

POLICIES: Mapping[str, Policy] = {
    "information": Information(),
    "expected_utility": ExpectedUtility(CANDIDATES),
    "context_insensitive": ContextInsensitive(),
}
SUBSETS = {"random_subset_20": 20, "random_subset_5": 5}
CURVE_SIZES = (2, 3, 5, 10, 20, 30, 50, 100, 200)
EXPERIMENTS, SIMULATED_PARTICIPANTS = 100, 25


@dataclass(frozen=True)
class Fit:
    """Pearson's and Spearman's correlations; None where they are undefined."""

    r: float | None
    rho: float | None

    @classmethod
    def of(cls, model: Floats, people: Floats) -> "Fit":
        """Averaged over any leading axes."""
        return cls(*(statistics.mean(f(model, people)) for f in (statistics.pearson, statistics.spearman)))

    @classmethod
    def mean(cls, fits: Iterable["Fit"]) -> "Fit":
        pairs = np.array([(fit.r, fit.rho) for fit in fits], dtype=np.float64).reshape(-1, 2)
        return cls(*map(statistics.mean, pairs.T))


@dataclass(frozen=True)
class GameFit:
    """One row of Table 2, and one panel of Figure 2.

    Attributes:
        scores: People's mean rank of each option, from 0 for the worst; `errors` are its standard errors.
        fits: By model.
        subsets: The random subset model's, by size.
        individual: The mean fit to each participant's own ranking, by model.
    """

    target: str
    depth: int
    participants: int
    options: tuple[str, ...]
    scores: list[float]
    errors: list[float]
    gains_bits: list[float]
    fits: dict[str, Fit]
    subsets: dict[int, Fit]
    individual: dict[str, Fit]


@dataclass(frozen=True)
class Analysis:
    """Correlations are found for each one-shot game, and then averaged.

    Attributes:
        accuracy: By model, the share of the complete games' `choices` that were its own favourite.
    """

    games: list[GameFit]
    by_depth: dict[int, dict[str, Fit]]
    overall: dict[str, Fit]
    subsets: dict[int, Fit]
    individual: dict[str, Fit]
    choices: int
    accuracy: dict[str, float]


def analyse(
    catalog: Catalog,
    results: Results,
    *,
    policies: Mapping[str, Policy] = POLICIES,
    seed: int = 0,
    truncate: bool = False,
) -> Analysis:
    """`truncate` reads a one-shot setup's answers of -0.5 and 0.5 as 0, as the published one seems to."""
    random = np.random.default_rng(seed)
    played = sorted((game for game in results.one_shot if game.rankings), key=lambda game: len(game.setup))
    games = [_fit_game(catalog, game, policies, random, truncate) for game in played]
    hits: dict[str, list[float]] = defaultdict(list)
    for game in results.complete:
        _predict_choices(catalog, game, policies, random, hits)
    depths = dict.fromkeys(game.depth for game in games)
    return Analysis(
        games=games,
        by_depth={depth: _average(game.fits for game in games if game.depth == depth) for depth in depths},
        overall=_average(game.fits for game in games),
        subsets=_average(game.subsets for game in games),
        individual=_average(game.individual for game in games),
        choices=len(hits.get("chance", ())),
        accuracy={model: float(np.mean(shares)) for model, shares in hits.items()},
    )


def _average(tables: Iterable[Mapping[Key, Fit]]) -> dict[Key, Fit]:
    gathered = defaultdict(list)
    for table in tables:
        for key, fit in table.items():
            gathered[key].append(fit)
    return {key: Fit.mean(fits) for key, fits in gathered.items()}


def _scores(observer: Observer, policy: Policy, options: Sequence[str]) -> Floats:
    """An option that the policy would not ask at all is worth nothing."""
    scores = observer.scores(policy, options)
    return np.array([scores.get(text, 0.0) for text in options])


def subset_gains_bits(observer: Observer, options: Sequence[str], subsets: np.ndarray) -> Floats:
    """What `RandomSubset` scores, for many [subset, object] at once, as [subset, option]."""
    masses = np.maximum(observer.belief.probabilities[subsets], 1e-300)
    masses /= masses.sum(axis=1, keepdims=True)
    gains = []
    for likelihood in map(observer.likelihood, options):
        said = (masses[:, None] @ np.ascontiguousarray(likelihood)[subsets])[:, 0]
        gains.append(entropy_bits(said) - (masses * entropy_bits(likelihood)[subsets]).sum(axis=1))
    return np.stack(gains, axis=1)


def _draw(catalog: Catalog, count: int, size: int, random: np.random.Generator) -> np.ndarray:
    """[subset, object], in random order, so that its first columns are smaller subsets."""
    objects = len(catalog.objects)
    return np.array([random.choice(objects, min(size, objects), replace=False) for _ in range(count)])


def _fit_game(
    catalog: Catalog,
    game: OneShotGame,
    policies: Mapping[str, Policy],
    random: np.random.Generator,
    truncate: bool,
) -> GameFit:
    setup = [
        Observation(text, 0.0 if truncate and answer in (-0.5, 0.5) else answer)
        for text, answer in game.setup
    ]
    observer, options = Observer(catalog, setup), game.options
    each = (len(options) - 1 - np.argsort([ranking.order for ranking in game.rankings])).astype(np.float64)
    people, gains = each.mean(axis=0), _scores(observer, Information(), options)
    drawn = _draw(catalog, EXPERIMENTS * SIMULATED_PARTICIPANTS, max(CURVE_SIZES), random)
    subsets = {}
    for size in CURVE_SIZES:
        simulated = subset_gains_bits(observer, options, drawn[:, :size])
        subsets[size] = Fit.of(
            simulated.reshape(EXPERIMENTS, SIMULATED_PARTICIPANTS, -1).mean(axis=1), people
        )
    individual = {"information": Fit.of(gains, each)}
    if all(ranking.seen for ranking in game.rankings):
        familiar = (Familiarity(dict(zip(options, r.seen or (), strict=True))) for r in game.rankings)
        individual["familiarity"] = Fit.of(np.array([_scores(observer, p, options) for p in familiar]), each)
    fits = {name: Fit.of(_scores(observer, policy, options), people) for name, policy in policies.items()}
    return GameFit(
        target=game.target,
        depth=len(game.setup),
        participants=len(each),
        options=options,
        scores=people.tolist(),
        errors=(each.std(axis=0) / np.sqrt(max(1, len(each) - 1))).tolist(),
        gains_bits=gains.tolist(),
        fits=fits | {name: subsets[size] for name, size in SUBSETS.items()},
        subsets=subsets,
        individual=individual,
    )


def _predict_choices(
    catalog: Catalog,
    game: CompleteGame,
    policies: Mapping[str, Policy],
    random: np.random.Generator,
    hits: dict[str, list[float]],
) -> None:
    observer = Observer(catalog)
    for step, told in zip(game.steps, game.told, strict=True):
        scores = {name: _scores(observer, policy, step.options) for name, policy in policies.items()}
        drawn = _draw(catalog, EXPERIMENTS, max(SUBSETS.values()), random)
        scores |= {
            name: subset_gains_bits(observer, step.options, drawn[:, :k]) for name, k in SUBSETS.items()
        }
        for name, values in (scores | {"chance": np.zeros(len(step.options))}).items():
            hits[name].append(float(statistics.top_share(values, step.options.index(step.chosen)).mean()))
        observer.update(told)
