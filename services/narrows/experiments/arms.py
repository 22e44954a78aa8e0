"""One arm of a sweep: where the target is, who plays, and how the search is run."""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Outcome
from narrows.engine.models import MODELS
from narrows.engine.player import Player
from narrows.engine.policies import POLICIES
from narrows.engine.search import Search
from narrows.engine.settings import Settings
from narrows.engine.simulation import Behaviour, World, play
from narrows.experiments import keys
from narrows.experiments.inputs import Inputs
from narrows.experiments.keys import Table
from narrows.experiments.scenarios import Scenario, read_scenario

OUTCOMES = tuple(Outcome)
DEFAULT_QUESTIONS = 1_000
_MOST_QUESTIONS = 1_000_000
_SEARCH_KEYS = ("name", "policy", "confidence", "absent", "max_questions", "estimate")
_PLAYER_KEYS = (*(one.name for one in dataclasses.fields(Player) if one.name != "record"), "follows", "count")


class Trial(NamedTuple):
    """How one search went. `error` is NaN in a catalog, and where there is no target."""

    outcome: int
    present: bool
    right: bool
    probability: float
    questions: int
    seconds: float
    error: float
    entropy_bits: float


@dataclass(frozen=True, eq=False)
class Arm:
    """One combination of settings. `follows` says how each player really answers."""

    scenario: Scenario
    settings: Settings
    follows: dict[str, Behaviour]
    estimate: str

    def play(self, world: World) -> Trial:
        search = Search.start(
            dataclasses.replace(self.settings, seed=int(world.hashed_uniform("policy") * 2**48))
        )
        self.scenario.prepare(search, world)
        outcome = play(search, world, self.follows).outcome or Outcome.EXHAUSTED
        guess, probability = self.scenario.guess(search, self.estimate)
        target, answers = world.target, search.state.answers
        present = target is not None and self.scenario.holds(target)
        said_absent = outcome == Outcome.ABSENT
        return Trial(
            outcome=OUTCOMES.index(outcome),
            present=present,
            right=not present if said_absent else world.matches(guess),
            probability=search.belief.absent if said_absent else probability,
            questions=len(answers),
            seconds=sum(answer.seconds for answer in answers),
            error=math.nan if target is None else self.scenario.error(guess, target),
            entropy_bits=search.belief.entropy_bits(),
        )


class ArmReader:
    """Reads arms from settings. Each distinct space and player is made once, and the arms share it."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._made: dict[str, Any] = {}

    def arm(self, table: Table) -> Arm:
        scenario = self._once(read_scenario, table["space"])
        team = keys.table("team", table["team"], ("name", "player"))
        members = [member for player in team.get("player", ()) for member in self._once(_members, player)]
        if not members:
            raise InvalidInput("player: an arm has none; give at least one")
        search = keys.table("search", table["search"], _SEARCH_KEYS)
        with keys.within("search"):
            estimate = keys.choice("estimate", search.get("estimate", "own"), scenario.ESTIMATES)
            policy, confidence = search.get("policy"), search.get("confidence", 0.95)
            settings = Settings.resolve(
                scenario.space,
                [player for player, _ in members],
                policy=None if policy is None else self._inputs.member(POLICIES, "policy", policy),
                confidence=None if confidence is False else confidence,
                absent=search.get("absent"),
                max_questions=checks.whole(
                    "max_questions", search.get("max_questions", DEFAULT_QUESTIONS), 0, _MOST_QUESTIONS
                ),
                seed=0,
            )
        return Arm(scenario, settings, {player.name: behaviour for player, behaviour in members}, estimate)

    def _once(self, make: Any, given: Any) -> Any:
        key = make.__name__ + json.dumps(given, sort_keys=True)
        if key not in self._made:
            self._made[key] = make(given, self._inputs)
        return self._made[key]


def _members(given: Table, inputs: Inputs) -> list[tuple[Player, Behaviour]]:
    name = given["name"]
    table = keys.table(f"player {name!r}", given, _PLAYER_KEYS)
    with keys.within(name):
        count = checks.whole("count", table.pop("count", 1), 0, limits.PLAYERS)
        follows = keys.table(
            "follows", table.pop("follows", {}), [one.name for one in dataclasses.fields(Behaviour)]
        )
        keys.flag("fresh", table.get("fresh", False))
        if "model" in table:
            table["model"] = inputs.member(MODELS, "model", table["model"])
        player = Player(**table)
        with keys.within("follows"):
            model = (
                inputs.member(MODELS, "model", follows.pop("model"))
                if "model" in follows
                else player.response
            )
            behaviour = Behaviour(model, **follows)
    # The first keeps the plain name, and so the same random numbers, whatever the count.
    names = [name, *(f"{name} {number}" for number in range(2, count + 1))][:count]
    return [(dataclasses.replace(player, name=one), behaviour) for one in names]
