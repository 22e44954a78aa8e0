"""A study's data as files, which can be analysed wherever they were collected."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from narrows.engine.errors import InvalidInput
from narrows.formats.spreadsheet import csv_bytes
from narrows.formats.tables import catalog_rows
from narrows.formats.text import decode
from narrows.study.games import CompleteGame, Observation, OneShotGame, Ranking, Results, Step
from narrows.study.observer import words
from narrows.study.session import PRACTICE

if TYPE_CHECKING:
    from narrows.study.storage import StudyData

Parsed = TypeVar("Parsed")

COMPLETE_FILE, ONE_SHOT_FILE, CATALOG_FILE = "full_games.json", "oneshot_games.json", "catalog.csv"


class Progress(NamedTuple):
    participant: str
    played: int
    games: int
    right: int
    bonus_cents: int


def export(collected: "StudyData") -> dict[str, bytes]:
    """Each file's content, by its name."""
    results = collected.results
    complete = [
        {"participant": game.participant, "object": game.target, "steps": list(map(vars, game.steps))}
        for game in results.complete
    ]
    one_shot = [
        {
            "object": game.target,
            "depth": len(game.setup),
            "setup": game.setup,
            "options": game.options,
            "participants": [ranking.participant for ranking in game.rankings],
            "rankings_best_first": [ranking.order for ranking in game.rankings],
            "times_seen": [ranking.seen for ranking in game.rankings],
        }
        for game in results.one_shot
    ]
    return {
        COMPLETE_FILE: json.dumps(complete, indent=1).encode(),
        ONE_SHOT_FILE: json.dumps(one_shot, indent=1).encode(),
        CATALOG_FILE: csv_bytes(catalog_rows(collected.study.design.catalog)),
        "moves.csv": csv_bytes(_moves(collected)),
        "participants.csv": csv_bytes([Progress._fields, *participants(collected)]),
    }


def participants(collected: "StudyData") -> list[Progress]:
    """Each participant's figures. The practice game is in none of them."""
    rows = []
    for session in collected.sessions:
        played = [game for game in session.games if game.kind != PRACTICE and game.guess is not None]
        right = sum(game.guess == game.target for game in played)
        rows.append(
            Progress(session.participant, len(played), session.length - 1, right, session.bonus_cents)
        )
    return rows


def _moves(collected: "StudyData") -> Iterator[list[Any]]:
    yield ["participant", "game", "kind", "target", "time", "move", "options", "choice", "answer"]
    for participant, log in collected.logs.items():
        number, start = 0, log[0]
        for entry in log:
            if entry["move"] == "start":
                number, start = number + 1, entry
            choice = entry.get("choice", "")
            yield [
                *(participant, number, start["kind"], start["target"]),
                datetime.fromtimestamp(entry["time"], UTC).isoformat(timespec="milliseconds"),
                entry["move"],
                " | ".join(entry.get("options", ())),
                " | ".join(choice) if isinstance(choice, list) else choice,
                words(entry["answer"]) if "answer" in entry else "",
            ]


def read_results(folder: Path) -> Results:
    """From either or both of the two JSON files."""
    if not ((folder / COMPLETE_FILE).exists() or (folder / ONE_SHOT_FILE).exists()):
        raise InvalidInput(f"{folder}: it has no {COMPLETE_FILE} or {ONE_SHOT_FILE}; give an exported study")
    return Results(_read(folder / COMPLETE_FILE, _complete), _read(folder / ONE_SHOT_FILE, _one_shot))


def _read(path: Path, parse: Callable[[Any], Parsed]) -> list[Parsed]:
    place, games, text = path.name, [], decode(path.name, path.read_bytes()) if path.exists() else "[]"
    try:
        for number, game in enumerate(json.loads(text), 1):
            place = f"{path.name}, game {number}"
            games.append(parse(game))
    except KeyError as error:
        raise InvalidInput(f"{place}: it lacks the field {error}; add it") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidInput(f"{place}: {error}; give a list of games as `narrows study export` does") from None
    return games


def _complete(game: Any) -> CompleteGame:
    steps = [Step(_options(step), step["chosen"], step["answer"]) for step in game["steps"]]
    if any(step.chosen not in step.options for step in steps):
        raise ValueError("a chosen question is not among its step's options")
    return CompleteGame(str(game["participant"]), game["object"], steps)


def _one_shot(game: Any) -> OneShotGame:
    options, orders = _options(game), game["rankings_best_first"]
    if any(sorted(order) != list(range(len(options))) for order in orders):
        raise ValueError(f"a ranking does not hold each number from 0 to {len(options) - 1} once")
    seen = [counts and tuple(map(int, counts)) for counts in game.get("times_seen", [None] * len(orders))]
    if any(counts is not None and len(counts) != len(options) for counts in seen):
        raise ValueError("times_seen does not have a count for each option")
    columns = zip(game.get("participants", range(len(orders))), orders, seen, strict=True)
    rankings = [Ranking(str(name), tuple(map(int, order)), counts) for name, order, counts in columns]
    return OneShotGame(game["object"], [Observation(*told) for told in game["setup"]], options, rankings)


def _options(holder: Any) -> tuple[str, ...]:
    options = tuple(holder["options"])
    if not 2 <= len(set(options)) == len(options):
        raise ValueError("the options are not two or more different questions")
    return options
