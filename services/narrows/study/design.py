"""A study's rules, and the games that they generate."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Any, Self

import numpy as np

from narrows.engine import checks
from narrows.engine.catalog.space import BLANK, Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.policies import Information
from narrows.study.games import Observation, OneShotGame
from narrows.study.observer import Observer

OPTIONS = 6
MOST_QUESTIONS = 9
CANDIDATES = 20
BONUS_CENTS, QUESTION_CENTS, ONE_SHOT_CENTS = 50, 5, 20
DEPTHS = (0, 2, 2, 2, 4, 4, 4, 6, 6, 6)
COMPLETE_GAMES = 4


@dataclass(frozen=True)
class Design:
    """Every participant plays a practice game, complete games of their own, and the same one-shot games."""

    catalog: Catalog
    seed: int
    complete_games: int
    one_shot: tuple[OneShotGame, ...] = ()
    about: str = ""
    """What participants are told of the objects, whose list they never see."""

    @classmethod
    def generate(
        cls, catalog: Catalog, seed: int, complete_games: int = COMPLETE_GAMES, depths: Sequence[int] = DEPTHS
    ) -> Self:
        checks.whole("games", complete_games, 0, 100)
        checks.at_most("depths", len(depths), 100)
        needed = OPTIONS + max((checks.whole("depths", depth) for depth in depths), default=0)
        if len(catalog.columns) < needed or len(catalog.objects) < 2:
            raise InvalidInput(
                f"catalog: these games need two objects and {needed} questions; use a larger one"
            )
        # The computer answers every question, even one that the catalog reserves for named players.
        columns = [replace(column, players=None) for column in catalog.columns]
        design = cls(
            Catalog(catalog.objects, columns, catalog.cells, catalog.prior),
            checks.whole("seed", seed),
            complete_games,
        )
        games: list[OneShotGame] = []
        for depth, target in zip(depths, design.targets(len(depths), "one-shot"), strict=True):
            games.append(design._one_shot(target, depth, {text for game in games for text in game.options}))
        return replace(design, one_shot=tuple(games))

    def _one_shot(self, target: str, depth: int, used: Collection[str]) -> OneShotGame:
        """The model plays the first questions itself. Options are new, for as long as the catalog lasts."""
        observer, setup, unasked = Observer(self.catalog), [], list(self.catalog.questions)
        for _ in range(depth):
            best = next(iter(observer.scores(Information(), unasked)))
            unasked.remove(best)
            setup.append(self.answer(target, best))
            observer.update(setup[-1])
        fresh = [text for text in unasked if text not in used]
        return OneShotGame(target, setup, spread(observer, fresh if len(fresh) >= OPTIONS else unasked))

    @property
    def most_questions(self) -> int:
        """Fewer than nine where the catalog would run out of options that have not been offered."""
        return min(MOST_QUESTIONS, len(self.catalog.columns) // OPTIONS)

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator that depends only on the seed and the purpose, so that every replica agrees."""
        return np.random.default_rng(list(sha256(json.dumps([self.seed, *purpose]).encode()).digest()))

    def targets(self, count: int, *purpose: object) -> list[str]:
        """Drawn from the prior, with no repeats if there are enough."""
        prior = self.catalog.prior
        rows = self.random(*purpose).choice(len(prior), count, count > int(np.count_nonzero(prior)), prior)
        return [self.catalog.objects[row] for row in rows]

    def candidates(self, target: str, *purpose: object) -> list[str]:
        """The target among others that are drawn at random, in an order that says nothing."""
        objects = self.catalog.objects
        drawn = self.random(*purpose).choice(len(objects), min(CANDIDATES, len(objects)), replace=False)
        others = [objects[row] for row in drawn if objects[row] != target]
        return sorted([target, *others[: CANDIDATES - 1]], key=str.casefold)

    def answer(self, target: str, question: str) -> Observation:
        """The table's own cell: the nearest of the five points, or one of its options by their shares."""
        topic = self.catalog.topic(question)
        column, cell = self.catalog.columns[topic], self.catalog.cells[self.catalog.row(target), topic]
        if cell == BLANK:
            return Observation(question, None)
        level = column.levels[cell]
        if column.graded:
            return Observation(question, round(4 * float(level[1])) / 2 - 1)
        return Observation(
            question, column.options[self.random(target, question).choice(len(level), p=level / level.sum())]
        )

    def to_json(self) -> dict[str, object]:
        """All but the catalog."""
        games = [asdict(game) for game in self.one_shot]
        return {
            "seed": self.seed,
            "complete_games": self.complete_games,
            "one_shot": games,
            "about": self.about,
        }

    @classmethod
    def from_json(cls, catalog: Catalog, stored: dict[str, Any]) -> Self:
        games = (
            OneShotGame(
                game["target"], [Observation(*told) for told in game["setup"]], tuple(game["options"])
            )
            for game in stored["one_shot"]
        )
        return cls(catalog, stored["seed"], stored["complete_games"], tuple(games), stored["about"])


def spread(observer: Observer, questions: Collection[str]) -> tuple[str, ...]:
    """Six, evenly spaced down the ranking by information: of 218, those at 1, 37, 73, 109, 145 and 181."""
    ranking = list(observer.scores(Information(), questions))
    return tuple(ranking[:: len(ranking) // OPTIONS][:OPTIONS])
