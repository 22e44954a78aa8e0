"""The best two or three of a catalog's questions to ask at once, found by trying them all."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from narrows.engine import checks, designs, turns
from narrows.engine.arrays import Array, Floats, Singles
from narrows.engine.errors import InvalidInput
from narrows.engine.information import entropy_bits
from narrows.engine.models import MODELS
from narrows.engine.player import Player
from narrows.engine.policies import Joint
from narrows.engine.question import Question
from narrows.engine.search import Search
from narrows.experiments import keys
from narrows.experiments.experiment import Experiment, Row, Tables, Totals
from narrows.experiments.inputs import Inputs

_DEFAULTS = {"size": 2, "top": 10, "model": "cohen_lake"}
_MOST_LIKELIHOODS = 200_000_000
_BLOCK_ANSWERS = 128
_SPARE = 32
"""How many more than `top` survive the search in single precision, to be scored again exactly."""


class JointColumns(Experiment):
    """Each question goes to a different player, and all have the same model."""

    kind = "joint"

    def __init__(self, settings: keys.Table, inputs: Inputs) -> None:
        given = self.settings = _DEFAULTS | keys.table("joint", settings, [*_DEFAULTS, "catalog", "options"])
        self.size = checks.whole("size", given["size"], 2, 3)
        self.top = checks.whole("top", given["top"], 1, 1_000)
        model = inputs.member(MODELS, "model", given["model"])
        self.players = [Player(str(number), model) for number in range(self.size)]
        self.catalog = inputs.catalog("catalog", given["catalog"], given.get("options"))
        objects, columns = len(self.catalog.objects), self.catalog.columns
        if len(columns) < self.size:
            raise InvalidInput(f"size: the catalog has only {len(columns)} question(s); give one with more")
        if any(column.players is not None for column in columns):
            raise InvalidInput("catalog: some of its questions are for named players; give one without those")
        answers = max(len(model.options if column.graded else column.options) for column in columns)
        checks.at_most(
            "catalog (objects x questions x answers)", objects * len(columns) * answers, _MOST_LIKELIHOODS
        )
        checks.at_most("size (the ways to answer)", answers**self.size, designs.MOST_ANSWERS)
        self.block = max(1, _BLOCK_ANSWERS // answers)
        self.sets = math.comb(len(columns), self.size)
        self.chunks = len(columns) - 2 if self.size == 3 else math.ceil((len(columns) - 1) / self.block)
        self.seconds = self.sets * answers**self.size * (objects + 200) * 4e-11

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    def _search(self) -> Search:
        return Search(self.catalog, self.players, policy="information", confidence=None, absent=0, seed=0)

    @cached_property
    def _columns(self) -> tuple[Singles, Floats]:
        """P(answer | object) as [column, answer, object], and each column's H(answer | object)."""
        belief: Any = self._search().belief
        likelihoods, noise = [], []
        for topic in range(len(self.catalog.columns)):
            likelihood = belief.likelihood(self.players[0], topic)[:, : len(self.catalog.objects)]
            likelihoods.append(likelihood.astype(np.float32))
            noise.append(entropy_bits(likelihood.T) @ self.catalog.prior)
        return np.stack(likelihoods), np.array(noise)

    def run(self, chunk: int) -> Array:
        """Rows of (gain, columns...): the best sets that begin with one column, or with one block of them."""
        likelihoods, noise = self._columns
        prior = self.catalog.prior.astype(np.float32)
        if self.size == 2:
            return self._pairs(chunk * self.block, prior[None])
        starts = range(chunk + 1, len(noise) - 1, self.block)
        best = self._best([self._pairs(start, likelihoods[chunk] * prior) for start in starts])
        return np.column_stack([best[:, 0] - noise[chunk], np.full(len(best), chunk), best[:, 1:]])

    def _pairs(self, start: int, masses: Singles) -> Floats:
        """A block of columns with each later one, given [answer so far, object] masses."""
        likelihoods, noise = self._columns
        firsts, seconds = likelihoods[start : start + self.block], likelihoods[start + 1 :]
        objects, answers = masses.shape[1], likelihoods.shape[1]
        gains = -np.add.outer(noise[start : start + self.block], noise[start + 1 :])
        for mass in masses:
            joint = (firsts * mass).reshape(-1, objects) @ seconds.reshape(-1, objects).T
            joint *= np.log2(joint + np.float32(1e-30))
            gains -= (
                joint.reshape(len(firsts), answers, -1).sum(axis=1).reshape(*gains.shape, answers).sum(axis=2)
            )
        first, second = np.triu_indices(len(firsts), 0, len(seconds))
        return self._best([np.column_stack([gains[first, second], first + start, second + start + 1])])

    def _best(self, parts: Sequence[Floats]) -> Floats:
        rows = np.concatenate(parts)
        return rows[np.argsort(-rows[:, 0], kind="stable")[: self.top + _SPARE]]

    def start(self) -> Totals:
        return {"best": np.empty((0, 1 + self.size))}

    def add(self, totals: Totals, chunk: int, result: Array) -> None:
        totals["best"] = self._best([totals["best"], result])

    def tables(self, totals: Totals) -> Tables:
        search = self._search()

        def row(method: str, topics: Sequence[int]) -> Row:
            questions = [search.question(*pair) for pair in zip(self.players, topics, strict=True)]
            texts = {f"question_{number}": one.text for number, one in enumerate(questions, 1)}
            return {"method": method, "gain_bits": designs.columns_gain_bits(search, questions), **texts}

        found = [row("exhaustive", topics) for topics in totals["best"][:, 1:].astype(int).tolist()]
        found.sort(key=lambda one: -one["gain_bits"])
        singles = [cast(int, question.topic) for question, _ in search.rank(self.players[0])]
        rows = [
            *found[: self.top],
            row("greedy", self._greedy(search)),
            row("best singles", singles[: self.size]),
        ]
        best = found[0]["gain_bits"]
        return {
            "sets": [
                one | {"share_of_best": one["gain_bits"] / best if best > 1e-12 else None} for one in rows
            ]
        }

    def _greedy(self, search: Search) -> list[int]:
        """What the selector chooses for each player in turn, among the questions that are not yet taken."""
        pending: list[Question] = []
        for player in self.players:
            turn = turns.turn(search.state, search.belief, search.state.seat(player), pending)
            turn.barred = [question.topic for question in pending]
            pending.append(search.question(player, Joint().rank(turn)[0][0]))
        return [self.catalog.topic(question.topic) for question in pending]
