"""`narrows demo`: a whole search over real gRPC, with simulated players."""

import asyncio
from typing import Any

import click
import numpy as np

from narrows.cli.deployment import private_deployment
from narrows.cli.options import json_option
from narrows.cli.output import print_json
from narrows.cli.results import estimate_json, percent, target_text
from narrows.client import AsyncSearch, connect_async
from narrows.engine.player import Player
from narrows.spaces import Scene

_SCENE = Scene([(0, 4000), (0, 3000)], tolerance=10)
_ERRORS = {"radar": 0.2, "analyst": 0.05}
"""How often each simulated player is wrong. The search is not told."""
_SHADES = " .:-=+*#%@"


@click.command("demo")
@click.option("--split", is_flag=True, help="Run each service in its own process, on a private redis-server.")
@click.option("--seed", type=click.IntRange(0), help="Repeat the same search.")
@json_option
def command(split: bool, seed: int | None, as_json: bool) -> None:
    """Hide a target, and find it by asking two players who are sometimes wrong."""
    result = asyncio.run(_run(split, np.random.default_rng(seed), quiet=as_json))
    if as_json:
        print_json(result)


async def _run(split: bool, random: np.random.Generator, quiet: bool) -> dict[str, Any]:
    truth = [random.uniform(low, high) for low, high in _SCENE.bounds]
    async with private_deployment(split=split) as address, connect_async(address) as client:
        players = [Player(name, fresh=True) for name in _ERRORS]
        search = await client.create_search(_SCENE, players, seed=int(random.integers(2**32)))
        answers = 0
        while await search.outcome() is None:
            for name, error in _ERRORS.items():
                if question := await search.ask(name):
                    await search.tell(question, question.contains(truth) != (random.random() < error))
                    answers += 1
                    if answers % 12 == 0 and not quiet:
                        await _draw(search, answers)
        outcome, estimate = await search.outcome(), await search.estimate()
    if not quiet:
        click.echo(f"Outcome   {outcome}, after {answers} answers")
        click.echo(f"Estimate  {target_text(estimate.best)}, {percent(estimate.probability)} sure")
        click.echo(f"Truth     {target_text(tuple(truth))}")
    return {
        "outcome": outcome,
        "answers": answers,
        "estimate": estimate_json(estimate),
        "truth": truth,
    }


async def _draw(search: AsyncSearch, answers: int) -> None:
    masses, estimate = (await search.heat_map((48, 12))).T, await search.estimate()
    levels = (np.sqrt(masses / masses.max()) * (len(_SHADES) - 1)).round().astype(int)
    click.echo(f"After {answers} answers, {estimate.entropy_bits:.1f} bits remain")
    click.echo("\n".join("|" + "".join(_SHADES[level] for level in row) + "|" for row in levels) + "\n")
