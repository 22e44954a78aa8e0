"""Simulated surveys on a grid of settings, each beside the baseline that a team would otherwise use."""

import dataclasses
import json
from typing import Any, NamedTuple

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Array
from narrows.engine.estimate import Outcome
from narrows.engine.objects.survey.belief import DEFAULT_RECALL
from narrows.engine.player import Player
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.engine.settings import Settings
from narrows.engine.simulation.analyst import AnalystBehaviour, SimulatedAnalyst, work
from narrows.engine.simulation.baselines import discount, ranked_images
from narrows.experiments import grid, intervals, keys
from narrows.experiments.experiment import MOST_TRIALS, Experiment, Row, Tables, Totals
from narrows.experiments.inputs import Inputs
from narrows.experiments.survey_cases import Case, Generated, Replay

_DEFAULTS = {"trials": 5, "seed": 0}
_GOALS = ("recall", "count_within", "confidence", "budget_seconds")
_BEHAVIOUR = tuple(field.name for field in dataclasses.fields(AnalystBehaviour))
_TIMES = np.geomspace(10, 10**7, 73)
"""The seconds at which the share that has been found is recorded."""
_READING_STEP = 1.05
"""The list is read again whenever the seconds have grown by this factor."""
_SIDES = ("", "baseline_")


class Result(NamedTuple):
    """How one survey ended.

    Attributes:
        recall: The share of the targets that it listed.
        precision: The share of its list that is real.
        claimed: Whether it said that it had reached its goal.
        reached: Whether it really had.
        covered: Whether its count's interval held the truth. The baselines give none.
    """

    seconds: float
    recall: float
    precision: float
    claimed: float
    reached: float
    covered: float = np.nan


_SHARES = ("claimed", "reached", "covered")


@dataclasses.dataclass(frozen=True)
class Arm:
    source: Replay | Generated
    analysts: int
    behaviour: AnalystBehaviour
    goals: dict[str, Any]

    @property
    def counting(self) -> bool:
        return "count_within" in self.goals and "recall" not in self.goals

    def play(self, seed: int) -> Array:
        """For narrows and then the baseline, the fields of a `Result` and the recall at each of `_TIMES`."""
        case = self.source.case(seed)
        names = [f"analyst {number}" for number in range(1, self.analysts + 1)]
        team = {name: SimulatedAnalyst(case.truth, name, self.behaviour) for name in names}
        search = Search(case.survey, map(Player.analyst, names), seed=seed, **self.goals)
        return np.array([self._survey(case, search, team), self._baseline(case, search, team[names[0]])])

    def _survey(self, case: Case, search: Search, team: dict[str, SimulatedAnalyst]) -> list[float]:
        for look in case.looks:
            search.add_evidence(look)
        found = np.zeros(len(_TIMES))
        seconds = read = 0.0
        for seconds in work(search, team):
            if seconds > _READING_STEP * read:
                found[seconds <= _TIMES], read = case.truth.found_in(search.estimate.targets), seconds
        listed, count = search.estimate.targets, search.estimate.count
        assert count
        found[seconds <= _TIMES] = real = case.truth.found_in(listed)
        result = self._judge(case, seconds, real, len(listed), count.expected)._replace(
            claimed=search.outcome in (Outcome.FOUND, Outcome.ABSENT),
            covered=count.low <= case.truth.count <= count.high,
        )
        return [*result, *np.divide(found, max(1, case.truth.count))]

    def _baseline(self, case: Case, search: Search, analyst: SimulatedAnalyst) -> list[float]:
        settings, given = search.settings, (case.survey.scenes, case.by_image, analyst)
        common: Any = {"seeking": case.survey.seeking, "seed": settings.seed}
        if self.counting:
            count, review = discount(*given, count_within=self.goals["count_within"], **common)
        else:
            goal = settings.recall or DEFAULT_RECALL
            review = ranked_images(*given, recall=goal, confidence=settings.confidence or 1, **common)
            count = len(review.listed)
        ends = np.searchsorted(review.listed_seconds, _TIMES, side="right").tolist()
        found = {end: case.truth.found_in(review.listed[:end]) for end in {*ends, len(review.listed)}}
        result = self._judge(case, review.seconds, found[len(review.listed)], len(review.listed), count)
        return [*result, *(found[end] / max(1, case.truth.count) for end in ends)]

    def _judge(self, case: Case, seconds: float, real: int, listed: int, count: float) -> Result:
        true = case.truth.count
        if self.counting:
            reached = abs(count - true) <= self.goals["count_within"] * true
        else:
            reached = real >= self.goals.get("recall", DEFAULT_RECALL) * true
        return Result(
            seconds, real / true if true else np.nan, real / listed if listed else np.nan, 1, reached
        )


class Surveys(Experiment):
    """Within a trial, every arm and its baseline meet the same targets and the same analysts' blind spots."""

    kind = "simulate"

    def __init__(self, settings: keys.Table, inputs: Inputs) -> None:
        given = self.settings = _DEFAULTS | keys.table(
            "settings", settings, [*_DEFAULTS, "survey", "analyst", "search"]
        )
        self.trials = checks.whole("trials", given["trials"], 1, MOST_TRIALS)
        self.seed = checks.whole("seed", given["seed"])
        variants = grid.variants({name: given.get(name, {}) for name in ("survey", "analyst", "search")}, "")
        sources: dict[str, Replay | Generated] = {}
        self.arms = []
        for variant in variants:
            table = keys.table("survey", variant.value["survey"])
            if (name := json.dumps(table, sort_keys=True)) not in sources:
                sources[name] = (
                    Replay(table, inputs) if isinstance(table.get("images"), str) else Generated(table)
                )
            self.arms.append(_arm(sources[name], variant.value["analyst"], variant.value["search"]))
        self.labels = grid.columns([variant.labels for variant in variants])
        self.chunks = self.trials * len(self.arms)
        self.seconds = 0.01 * self.trials * sum(arm.source.images for arm in self.arms)

    def run(self, chunk: int) -> Array:
        trial, arm = divmod(chunk, len(self.arms))
        return self.arms[arm].play(int(np.random.default_rng([self.seed, trial]).integers(2**53)))

    def start(self) -> Totals:
        arms, figures = len(self.arms), len(Result._fields) + len(_TIMES)
        return {"sums": np.zeros((arms, 2, figures, 3)), "products": np.zeros((arms, 2, 2))}

    def add(self, totals: Totals, chunk: int, result: Array) -> None:
        arm, values = chunk % len(self.arms), np.nan_to_num(result)
        totals["sums"][arm] += np.stack([~np.isnan(result), values, values**2], axis=2)
        totals["products"][arm] += np.outer(values[:, 0], values[:, 0])

    def tables(self, totals: Totals) -> Tables:
        tables: Tables = {"surveys": [], "progress": []}
        for number, (arm, sums) in enumerate(zip(self.arms, totals["sums"], strict=True)):
            label: Row = {"arm": number, **{name: values[number] for name, values in self.labels.items()}}
            row = label | {"trials": self.trials, "baseline": "DISCount" if arm.counting else "ranked images"}
            for prefix, side in zip(_SIDES, sums, strict=True):
                for name, (count, total, squares) in zip(Result._fields, side, strict=False):
                    figure = (
                        intervals.share(count, total)
                        if name in _SHARES
                        else intervals.mean(count, total, squares)
                    )
                    row |= figure.named(prefix + name)
            row |= intervals.ratio(self.trials, sums[:, 0, 1], totals["products"][number]).named(
                "seconds_ratio"
            )
            tables["surveys"].append(row)
            recalls = sums[:, len(Result._fields) :, 1] / self.trials
            for seconds, (ours, theirs) in zip(_TIMES.tolist(), recalls.T.tolist(), strict=True):
                if seconds <= 2 * max(row["seconds"], row["baseline_seconds"], _TIMES[0]):
                    tables["progress"].append(
                        label | {"seconds": seconds, "recall": ours, "baseline_recall": theirs}
                    )
        return tables


def _arm(source: Replay | Generated, analyst: Any, search: Any) -> Arm:
    traits, goals = (
        keys.table("analyst", analyst, ["count", *_BEHAVIOUR]),
        keys.table("search", search, _GOALS),
    )
    with keys.within("analyst"):
        count = checks.whole("count", traits.pop("count", 1), 1, limits.PLAYERS)
        behaviour = AnalystBehaviour(**traits)
    with keys.within("search"):
        Settings.resolve(Scene([(0, 1)]), [], **goals)  # Any space will do, to check their ranges.
    return Arm(source, count, behaviour, goals)
