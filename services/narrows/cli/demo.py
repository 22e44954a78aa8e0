"""`narrows demo`: a whole search of a photograph, or a survey of many, over real gRPC."""

import asyncio
import sys
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

from narrows.cli.demo_stories import ANALYST, AllTents, OneTent, Say
from narrows.cli.deployment import private_deployment
from narrows.cli.options import json_option
from narrows.cli.output import notify, print_json
from narrows.cli.results import estimate_json
from narrows.client import AsyncSearch, connect_async, imagery
from narrows.demo import camp
from narrows.engine.errors import Unavailable
from narrows.engine.player import Player
from narrows.formats.destinations import writable
from narrows.runtime.caller import Role
from narrows.runtime.host import Host

DETECTOR = "detector"
_SCAN_SECONDS = 600


@click.command("demo")
@click.option("--survey", is_flag=True, help="Find all the tents in a set of photographs.")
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
def command(survey: bool, play: bool, split: bool, seed: int | None, report: Path, as_json: bool) -> None:
    """Hide a tent among decoys on an aerial photograph, and find it with a detector and an analyst."""
    writable("--report", report)
    say: Say = (lambda _: None) if as_json else click.echo
    story = (AllTents if survey else OneTent)(np.random.default_rng(seed), say)
    result = asyncio.run(_run(story, play, split, report, as_json))
    if as_json:
        print_json(result)


async def _run(
    story: OneTent | AllTents, play: bool, split: bool, report: Path, as_json: bool
) -> dict[str, Any]:
    story.say("Starting  fusion, the selector and the sensor adapter.")
    detector = f"{DETECTOR}={camp.__package__}.detector:detect"
    async with (
        private_deployment(detector, split=split, console=play) as (address, console),
        connect_async(address) as client,
    ):
        search = await client.create_search(
            story.space,
            [
                Player(DETECTOR, max_questions=0),
                Player.analyst(ANALYST, largest=story.legible_pixels if play else None),
            ],
            id="demo",
            seed=story.seed,
            description=story.description,
            picture=story.picture,
            labels={"photograph": camp.CREDIT},
        )
        await _wait_for_scan(search)
        await story.scanned(search)
        await (_seat(search, console, as_json) if console else story.simulate(search))
        outcome, estimate, answers = await search.outcome(), await search.estimate(), await search.answers()
        seconds = sum(answer.seconds for answer in answers)
        page = await imagery.report(client, search.id)
        story.say(f"Outcome   {outcome}, after {len(answers)} answers and {seconds:.0f} seconds of work")
        truth = story.conclude(estimate)
        report.write_text(page, encoding="utf-8")
        story.say(f"Report    {report.resolve().as_uri()}")
        if console:
            await _linger()
    return {
        "outcome": outcome,
        "answers": len(answers),
        "seconds": seconds,
        "estimate": estimate_json(estimate),
        "truth": truth,
        "report": str(report),
    }


async def _wait_for_scan(search: AsyncSearch) -> None:
    try:
        async with asyncio.timeout(_SCAN_SECONDS), aclosing(search.watch()) as entries:
            async for _, entry in entries:
                if any(event.HasField("observed") for event in entry.events):
                    return
    except TimeoutError:
        raise Unavailable("the detector sent nothing") from None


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
