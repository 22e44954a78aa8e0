"""`narrows demo`: a whole search of a photograph over real gRPC, from a detector's scan to a report."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import click
import numpy as np

from narrows.cli.deployment import private_deployment
from narrows.cli.options import json_option
from narrows.cli.output import print_json
from narrows.cli.results import estimate_json, percent, target_text
from narrows.client import AsyncSearch, connect_async, imagery
from narrows.demo import camp
from narrows.engine import models
from narrows.engine.errors import Unavailable
from narrows.engine.player import Player
from narrows.engine.question import Question
from narrows.engine.scene.region import Box, as_box
from narrows.engine.simulation import Actor, World
from narrows.wire.geometry import decode_boxes

ANALYST, DETECTOR = "analyst", "detector"
_ERROR = 0.1
"""How often the simulated analyst is wrong."""
_SCAN_SECONDS = 600

Say = Callable[[str], None]


@click.command("demo")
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
def command(split: bool, seed: int | None, report: Path, as_json: bool) -> None:
    """Hide a tent among decoys on an aerial photograph, and find it with a detector and an analyst."""
    say: Say = (lambda _: None) if as_json else click.echo
    result = asyncio.run(_run(split, np.random.default_rng(seed), report, say))
    if as_json:
        print_json(result)


async def _run(split: bool, random: np.random.Generator, report: Path, say: Say) -> dict[str, Any]:
    scene, picture, truth = camp.pitch(random)
    seed = int(random.integers(2**32))
    say(f"Sought    {camp.DESCRIPTION}, among {camp.TENTS - 1} decoys on an aerial photograph")
    say("Starting  fusion, the selector and the sensor adapter. A first run compiles for up to a minute.")
    async with (
        private_deployment(f"{DETECTOR}={camp.__package__}.detector:detect", split=split) as address,
        connect_async(address) as client,
    ):
        players = [
            Player(DETECTOR, max_questions=0),
            Player(ANALYST, models.Symmetric(_ERROR), cost_seconds=2, tile_seconds=0.25),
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
        await _simulate(search, Actor(World(scene, truth, seed), models.Symmetric(_ERROR)), tents, say)
        outcome, estimate, answers = await search.outcome(), await search.estimate(), await search.answers()
        page = await imagery.report(client, search.id)
    say(f"Outcome   {outcome}, after {len(answers)} answers")
    say(f"Estimate  {_name(estimate.best, tents)}, {percent(estimate.probability)} sure")
    say(f"Truth     {_name(truth, tents)}")
    report.write_text(page, encoding="utf-8")
    say(f"Report    {report.resolve().as_uri()}")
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


async def _simulate(search: AsyncSearch, analyst: Actor, tents: list[Box], say: Say) -> None:
    """Play the analyst, and print the belief after each answer."""
    say(f"Analyst   is simulated, and wrong {_ERROR:.0%} of the time. Each row gives the chances in percent")
    say("          after they were asked whether it is one of those in [brackets].\n")
    say(f"{'':10}{''.join(f'{name:>4} ' for name in ascii_uppercase[: len(tents)])}  none of them")
    say(await _row("scan", search, tents))
    while question := await search.ask(ANALYST):
        await search.tell(question, answer := analyst.answer(question))
        truthful = (answer == "yes") == question.contains(analyst.seen or ())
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
