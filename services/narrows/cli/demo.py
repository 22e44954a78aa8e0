"""`narrows demo`: a whole search of a photograph over real gRPC, from a detector's scan to a report."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import click
import numpy as np

from narrows.cli.deployment import private_deployment
from narrows.cli.options import json_option
from narrows.cli.output import notify, print_json
from narrows.cli.results import estimate_json, percent, target_text
from narrows.client import AsyncSearch, connect_async, imagery
from narrows.demo import camp
from narrows.engine import models
from narrows.engine.errors import Unavailable
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.region import Box, as_box
from narrows.engine.simulation import Actor, World
from narrows.formats.destinations import writable
from narrows.runtime.caller import Role
from narrows.runtime.host import Host
from narrows.wire.geometry import decode_boxes

ANALYST, DETECTOR = "analyst", "detector"
_ERROR = 0.1
"""How often the simulated analyst is wrong. The search is not told."""
_SCAN_SECONDS = 600
_LEGIBLE_PIXELS = 160
"""In a box any wider, a person cannot make out the marks on a roof."""

Say = Callable[[str], None]


@click.command("demo")
@click.option("--play", is_flag=True, help="Be the analyst yourself, in a browser.")
@click.option("--split", is_flag=True, help="Run each service in its own process, on a private redis-server.")
@click.option("--seed", type=click.IntRange(0), help="Repeat the same search.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="narrows-demo.html",
    show_default=True,
    help="Where the report is saved.",
)
@json_option
def command(play: bool, split: bool, seed: int | None, report: Path, as_json: bool) -> None:
    """Hide a tent among decoys on an aerial photograph, and find it with a detector and an analyst."""
    writable("--report", report)
    result = asyncio.run(_run(play, split, np.random.default_rng(seed), report, as_json))
    if as_json:
        print_json(result)


async def _run(
    play: bool, split: bool, random: np.random.Generator, report: Path, as_json: bool
) -> dict[str, Any]:
    say: Say = (lambda _: None) if as_json else click.echo
    scene, picture, truth = camp.pitch(random)
    seed = int(random.integers(2**32))
    say(f"Sought    {camp.DESCRIPTION}, among {camp.TENTS - 1} decoys on an aerial photograph")
    say("Starting  fusion, the selector and the sensor adapter.")
    detector = f"{DETECTOR}={camp.__package__}.detector:detect"
    traits: dict[str, Any] = {"largest": _LEGIBLE_PIXELS} if play else {}
    async with (
        private_deployment(detector, split=split, console=play) as (address, console),
        connect_async(address) as client,
    ):
        players = [
            Player(DETECTOR, max_questions=0),
            Player(ANALYST, cost_seconds=2, tile_seconds=0.25, **traits),
        ]
        search = await client.create_search(
            scene,
            players,
            id="demo",
            seed=seed,
            description=camp.DESCRIPTION,
            picture=picture,
            labels={"photograph": camp.CREDIT},
        )
        tents = await _scanned(search)
        say(f"Detector  scanned the pixels, and sees {len(tents)} orange things that it cannot tell apart")
        if console:
            await _seat(search, console, as_json)
        else:
            await _simulate(search, Actor(World(scene, truth, seed), models.Symmetric(_ERROR)), tents, say)
        outcome, estimate, answers = await search.outcome(), await search.estimate(), await search.answers()
        page = await imagery.report(client, search.id)
        say(f"Outcome   {outcome}, after {len(answers)} answers")
        say(f"Estimate  {_name(estimate.best, tents)}, {percent(estimate.probability)} sure")
        say(f"Truth     {_name(truth, tents)}")
        report.write_text(page, encoding="utf-8")
        say(f"Report    {report.resolve().as_uri()}")
        if console:
            await _linger()
    return {
        "outcome": outcome,
        "answers": len(answers),
        "estimate": estimate_json(estimate),
        "truth": truth,
        "report": str(report),
    }


async def _scanned(search: AsyncSearch) -> list[Box]:
    """The detector's boxes, from left to right, once the sensor adapter has sent them."""
    try:
        async with asyncio.timeout(_SCAN_SECONDS), aclosing(search.watch()) as entries:
            async for _, entry in entries:
                if any(event.HasField("observed") for event in entry.events):
                    break
    except TimeoutError:
        raise Unavailable("the detector sent nothing") from None
    return sorted(map(as_box, decode_boxes((await search.brief()).candidates, "candidates")))


async def _seat(search: AsyncSearch, console: Host, as_json: bool) -> None:
    """Print the links, even beside JSON, and wait for the search to end."""
    assert console.sign_in_link
    analyst, _ = await console.tokens.create(ANALYST, Role.PLAYER)
    supervisor, _ = await console.tokens.create("supervisor", Role.SUPERVISOR)
    watch = console.sign_in_link(supervisor).replace("#", f"?to=/search/{search.id}#")
    click.echo(f"Play      {console.sign_in_link(analyst)}\nWatch     {watch}", err=as_json)
    async with aclosing(search.watch()) as entries:
        async for _, entry in entries:
            if entry.status.outcome:
                return


async def _linger() -> None:
    """Somebody at a terminal may want to look round. Otherwise the page only needs its last reply."""
    if not sys.stdin.isatty():
        return await asyncio.sleep(1)
    notify("The console stays open until you press Ctrl-C.")
    with suppress(asyncio.CancelledError):
        await asyncio.Event().wait()


async def _simulate(search: AsyncSearch, analyst: Actor, tents: list[Box], say: Say) -> None:
    """Play the analyst, and print the belief after each answer."""
    say(f"Analyst   is simulated, and wrong {_ERROR:.0%} of the time. Each row gives the chances in percent")
    say("          after they were asked whether it is one of those in [brackets].\n")
    say(f"{'':10}{''.join(f'{name:>4} ' for name in ascii_uppercase[: len(tents)])}  none of them")
    say(await _row("scan", search, tents))
    while question := await search.ask(ANALYST):
        await search.tell(question, answer := analyst.answer(question))
        truthful = (answer == "yes") == (isinstance(analyst.seen, tuple) and question.contains(analyst.seen))
        say(await _row(answer, search, tents, question) + ("" if truthful else "   (a wrong answer)"))
    say("")


async def _row(title: str, search: AsyncSearch, tents: list[Box], question: Question | None = None) -> str:
    chances = [mass.item() for mass in await asyncio.gather(*(search.heat_map((1, 1), box) for box in tents))]
    cells = []
    for box, chance in zip(tents, chances, strict=True):
        text = str(min(int(100 * chance), 99))
        cell = f"[{text}]" if question and question.contains(np.mean(box, axis=1)) else f"{text} "
        cells.append(click.style(f"{cell:>5}", bold=chance > 0.5, dim=chance < 0.05))
    return f"{title:>8}  {''.join(cells)}  {round(100 * (1 - sum(chances))):>12}"


def _name(point: Any, tents: list[Box]) -> str:
    letters = (
        f"{letter}, at "
        for letter, box in zip(ascii_uppercase, tents, strict=False)
        if all(low <= x <= high for x, (low, high) in zip(point, box, strict=True))
    )
    return next(letters, "") + target_text(tuple(np.round(point).tolist()))
