"""One participant's progress through a study.

The log holds each move with what was on the screen, so replaying it generates nothing and runs no policy.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from narrows.engine.errors import Conflict, InvalidInput
from narrows.study import design as rules
from narrows.study.design import Design
from narrows.study.games import Observation, Ranking, Step
from narrows.study.observer import Observer, words

Entry = dict[str, Any]
PRACTICE, COMPLETE, ONE_SHOT = "practice", "complete", "one_shot"


@dataclass
class Game:
    """One game of a session. `one_shot` is its index in the design, if it is of that kind."""

    kind: str
    target: str
    one_shot: int | None = None
    told: list[Observation] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    ranking: Ranking | None = None
    asking: bool = True
    guess: str | None = None

    @property
    def stake_cents(self) -> int:
        """What a right guess earns now."""
        if self.kind == ONE_SHOT:
            return rules.ONE_SHOT_CENTS
        return rules.BONUS_CENTS - rules.QUESTION_CENTS * len(self.steps)

    @property
    def bonus_cents(self) -> int:
        return self.stake_cents if self.guess == self.target and self.kind != PRACTICE else 0


class Session:
    def __init__(self, design: Design, participant: str, log: Iterable[Entry] = ()) -> None:
        self.design, self.participant = design, participant
        self.games: list[Game] = []
        self.revision = 0
        self._seen = Counter[str]()
        for entry in log:
            self.apply(entry)

    @property
    def length(self) -> int:
        return 1 + self.design.complete_games + len(self.design.one_shot)

    @property
    def bonus_cents(self) -> int:
        return sum(game.bonus_cents for game in self.games)

    @property
    def stage(self) -> str:
        if not self.games:
            return "welcome"
        game = self.games[-1]
        if game.guess is not None:
            return "finished" if len(self.games) == self.length else "result"
        if not game.asking:
            return "guess"
        return "rank" if game.kind == ONE_SHOT else "ask"

    def apply(self, entry: Entry) -> None:
        self.revision += 1
        if entry["move"] == "start":
            setup = self.design.one_shot[entry["one_shot"]].setup if entry["kind"] == ONE_SHOT else []
            self.games.append(Game(entry["kind"], entry["target"], entry.get("one_shot"), list(setup)))
            self._seen.update(told.question for told in setup)
            return
        game = self.games[-1]
        match entry["move"]:
            case "ask":
                game.steps.append(Step(tuple(entry["options"]), entry["choice"], entry["answer"]))
                game.told.append(Observation(entry["choice"], entry["answer"]))
                game.asking = len(game.steps) < self.design.most_questions
            case "rank":
                options = self._one_shot_options(game)
                order = tuple(map(options.index, entry["choice"]))
                game.ranking = Ranking(self.participant, order, tuple(self._seen[text] for text in options))
                game.told.append(Observation(entry["choice"][0], entry["answer"]))
                game.asking = False
            case "stop":
                game.asking = False
            case "guess":
                game.guess = entry["choice"]
        if entry["move"] != "guess":
            self._seen.update(entry["options"])

    def screen(self) -> dict[str, Any]:
        """What the participant may see. The target is not in it until they have guessed."""
        stage = self.stage
        screen: dict[str, Any] = {
            "stage": stage,
            "revision": self.revision,
            "about": self.design.about,
            "games": self.length,
            "complete_games": self.design.complete_games,
            "most_questions": self.design.most_questions,
            "question_cents": rules.QUESTION_CENTS,
            "opening_cents": rules.BONUS_CENTS,
            "candidates": min(rules.CANDIDATES, len(self.design.catalog.objects)),
            "total_cents": self.bonus_cents,
            "options": self._options(),
        }
        if self.games:
            game = self.games[-1]
            told = [{"question": question, "answer": words(answer)} for question, answer in game.told]
            screen |= {
                "game": len(self.games),
                "kind": game.kind,
                "told": told,
                "stake_cents": game.stake_cents,
            }
            if game.guess is not None:
                screen |= {"guess": game.guess, "target": game.target, "bonus_cents": game.bonus_cents}
        return screen

    def check(self, move: Mapping[str, Any]) -> Entry:
        """The entry to log for a move, which changes nothing until it is applied."""
        stage, kind, choice = self.stage, move.get("move"), move.get("choice")
        allowed = {"welcome": ["start"], "result": ["start"], "ask": ["ask", "stop"], "finished": []}
        if kind not in allowed.get(stage, [stage]):
            raise Conflict(f"move: {kind!r} cannot be made now; load the page again")
        if kind == "start":
            return {"move": kind, **self._next_game()}
        options = self._options()
        entry: Entry = {"move": kind, "options": options}
        if kind == "rank":
            if not (
                isinstance(choice, list) and len(choice) == len(options) and all(o in choice for o in options)
            ):
                raise InvalidInput("choice: list each of the options once, best first")
        elif kind == "stop":
            return entry
        elif choice not in options:
            raise InvalidInput("choice: give one of the options on the screen")
        if kind != "guess":
            asked: Any = choice[0] if isinstance(choice, list) else choice
            entry["answer"] = self.design.answer(self.games[-1].target, asked).answer
        return entry | {"choice": choice}

    def _next_game(self) -> Entry:
        design, place = self.design, len(self.games)
        if place <= design.complete_games:
            target = design.targets(design.complete_games + 1, "complete", self.participant)[place]
            return {"kind": COMPLETE if place else PRACTICE, "target": target}
        order = design.random("order", self.participant).permutation(len(design.one_shot))
        index = int(order[place - design.complete_games - 1])
        return {"kind": ONE_SHOT, "target": design.one_shot[index].target, "one_shot": index}

    def _options(self) -> list[str]:
        design, stage = self.design, self.stage
        if stage not in ("ask", "rank", "guess"):
            return []
        game = self.games[-1]
        if stage == "guess":
            return design.candidates(game.target, "candidates", self.participant, len(self.games))
        if stage == "rank":
            options = self._one_shot_options(game)
        else:
            offered = {text for step in game.steps for text in step.options}
            unoffered = [text for text in design.catalog.questions if text not in offered]
            options = rules.spread(Observer(design.catalog, game.told), unoffered)
        order = design.random("shuffle", self.participant, self.revision).permutation(len(options))
        return [options[place] for place in order]

    def _one_shot_options(self, game: Game) -> tuple[str, ...]:
        assert game.one_shot is not None
        return self.design.one_shot[game.one_shot].options
