"""`narrows play`: twenty questions in the terminal, here or through the services."""

import getpass
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import json_option, optional_server_options
from narrows.cli.output import explaining_delay, print_json, printable
from narrows.cli.results import estimate_json, percent, target_text
from narrows.cli.tables import read_tables, table_options
from narrows.engine.errors import Forbidden, InvalidInput, NotFound
from narrows.engine.estimate import Outcome
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.scale import FIVE_POINT
from narrows.engine.search import Search

if TYPE_CHECKING:
    from narrows.client import RemoteSearch
    from narrows.runtime.endpoint import Endpoint

_SHORT = {"y": "yes", "p": "probably", "u": "unsure", "pn": "probably not", "n": "no"}
_SHORT |= {"maybe": "unsure", "sometimes": "unsure", "not sure": "unsure"}
_SKIP = ("s", "skip", "?", "idk", "dont know", "don't know", "i don't know")
_QUIT = ("q", "quit", "exit")
_HELP = "Answer y, p (probably), u (unsure), pn (probably not) or n. You can also type skip, undo or quit."


class _Quit(Exception):
    pass


class Game:
    """One person's side of a catalog search. What it says goes to stderr if stdout is kept for JSON."""

    def __init__(self, search: "Search | RemoteSearch", player: str, quiet: bool) -> None:
        self._search = search
        self._player = player
        self._quiet = quiet
        self._replied: list[Question] = []

    def say(self, text: str, end: str = "\n") -> None:
        click.echo(text + end, nl=False, err=self._quiet)

    def hear(self, prompt: str) -> str:
        self.say(prompt, end=" ")
        line = sys.stdin.readline()
        if not sys.stdin.isatty():
            self.say(printable(line.strip()))
        if not line:
            raise _Quit
        return line.strip()

    def play(self) -> None:
        """Go on until a guess is right, or there is nothing left to ask."""
        search = self._search
        while True:
            while question := search.ask(self._player):
                self._put(question)
            estimate = search.estimate
            if search.outcome == Outcome.ABSENT:
                self.say(f"I think that it is not in the catalog ({percent(estimate.absent)} sure).")
                return
            best = target_text(estimate.best)
            if search.outcome != Outcome.FOUND:
                self.say("I have run out of questions.")
            if others := [printable(name) for name in estimate.group if name != estimate.best]:
                self.say(f"No question tells {best} from {', '.join(others[:10])}.")
            elif estimate.advice:
                self.say(printable(estimate.advice))
            if self._agrees(f"I am {percent(estimate.probability)} sure. Is it {best}?"):
                self.say(f"Found it: {best}, after {len(search.answers)} answers.")
                with suppress(Forbidden):
                    search.confirm(estimate.best)
                return
            if search.outcome != Outcome.FOUND and not estimate.group:
                return
            search.reject(estimate.best)

    def _agrees(self, prompt: str) -> bool:
        while (reply := self.hear(f"{prompt} [y/n]").casefold()) not in ("y", "yes", "n", "no"):
            if reply in _QUIT:
                raise _Quit
        return reply.startswith("y")

    def _put(self, question: Question) -> None:
        """Ask until there is a reply. An option's own name comes before any command or short form."""
        options = {option.casefold() for option in question.options}
        listed = "" if options <= set(FIVE_POINT) else f" [{' / '.join(map(printable, question.options))}]"
        while True:
            reply = self.hear(f"{len(self._replied) + 1}. {printable(question.text)}{listed}")
            word = "" if reply.casefold() in options else reply.casefold()
            if word in _QUIT:
                raise _Quit
            if not reply or word in ("h", "help"):
                self.say(_HELP)
                continue
            if word == "undo":
                if self._replied:
                    self._search.retract(self._replied.pop())
                return
            meant = _SHORT.get(word, reply)
            try:
                if word in _SKIP or (meant == "unsure" and meant not in options):
                    self._search.skip(question)
                else:
                    self._search.tell(question, meant)
            except InvalidInput as error:
                self.say(printable(str(error).removeprefix("answer: ")) + "; or skip, undo or quit")
            else:
                self._replied.append(question)
                return

    def teach(self, search: "RemoteSearch") -> None:
        """After a miss, let a named catalog learn what it was."""
        if name := self.hear("What was it? Press Enter to leave it."):
            try:
                search.confirm(name)
            except NotFound:
                if self._agrees(f"The catalog has no {printable(name)}. Add it?"):
                    search.add_object(name)


@click.command("play")
@click.argument("paths", nargs=-1, metavar="[CATALOG]...")
@click.option("--player", help="Your name, under which a server keeps your record. By default your login.")
@click.option("--policy", help="What chooses the questions.")
@click.option(
    "--confidence", type=float, default=0.95, show_default=True, help="How sure to be before guessing."
)
@click.option("--max-questions", type=click.IntRange(1), help="Guess after this many answers.")
@table_options
@optional_server_options
@json_option
def command(
    paths: Sequence[str],
    player: str | None,
    table: dict[str, Any],
    server: "Endpoint | None",
    as_json: bool,
    **settings: Any,
) -> None:
    """Think of something, and answer questions until it is guessed.

    CATALOG is a table of objects and questions (several are pooled), or with --server the name of a stored
    one. By default it is the built-in catalog of vehicles, vessels and aircraft.
    """
    stored = server is not None and len(paths) == 1 and _is_name(paths[0])
    with ExitStack() as stack:
        search: Search | RemoteSearch
        with explaining_delay():
            if server is None:
                name = player or "you"
                search = Search(read_tables(paths, table).catalog, [Player(name)], **settings)
            else:
                from narrows.client import connect

                name = player or getpass.getuser()
                space = paths[0] if stored else read_tables(paths, table).catalog
                search = stack.enter_context(connect(server)).create_search(space, [Player(name)], **settings)
            search.ask(name)  # The first question is the one that compiles. It stays open for the game.
        game = Game(search, name, quiet=as_json)
        subject = f"something in {printable(paths[0])}" if paths else "a vehicle, a vessel or an aircraft"
        game.say(f"Think of {subject}.")
        game.say(_HELP)
        try:
            game.play()
            if stored and not isinstance(search, Search) and not search.describe().summary.status.confirmed:
                game.teach(search)
        except _Quit:
            estimate = search.estimate
            game.say(f"My best guess is {target_text(estimate.best)} ({percent(estimate.probability)} sure).")
        if as_json:
            result = {"outcome": search.outcome, "answers": len(search.answers)}
            print_json(result | {"estimate": estimate_json(search.estimate)})


def _is_name(text: str) -> bool:
    """Whether it can only be a stored catalog's name."""
    return Path(text).name == text and not Path(text).exists()
