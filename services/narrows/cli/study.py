"""`narrows study`: Cohen and Lake's experiment. It works on the store itself, as `narrows token` does."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import click

from narrows.cli.options import json_option, store_options
from narrows.cli.output import notify, print_json, print_table
from narrows.cli.stores import on_store
from narrows.cli.tables import read_tables, table_options
from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.policies import POLICIES
from narrows.formats.spreadsheet import write_csv
from narrows.runtime.caller import Role
from narrows.runtime.tokens import Tokens
from narrows.store.interface import Store
from narrows.store.urls import sqlite_path
from narrows.study import analysis, design, exchange, report
from narrows.study.pages import INVITATION_DAYS, landing
from narrows.study.storage import StudyData, StudyStore

T = TypeVar("T")
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group("study")
def command() -> None:
    """Run and analyse Cohen and Lake's experiment. Give the same --store as to `narrows serve`."""


def _depths(_: click.Context, __: click.Parameter, text: str) -> list[int]:
    try:
        return [int(depth) for depth in text.split(",") if depth.strip()]
    except ValueError:
        raise click.BadParameter("give whole numbers, with commas between them") from None


@command.command()
@click.argument("name")
@click.argument("files", nargs=-1)
@click.option(
    "--games", default=design.COMPLETE_GAMES, show_default=True, help="Complete games, after practice."
)
@click.option(
    "--depths",
    default=",".join(map(str, design.DEPTHS)),
    show_default=True,
    callback=_depths,
    help="For each one-shot game, how many questions are already answered.",
)
@click.option("--about", help="Tell participants what sort of thing the objects are.")
@click.option("--seed", type=int, help="By default a random one. Whoever knows it can work out the targets.")
@table_options
@store_options
@json_option
def generate(
    name: str,
    files: Sequence[str],
    games: int,
    depths: list[int],
    about: str | None,
    seed: int | None,
    table: dict[str, Any],
    as_json: bool,
    **store: Any,
) -> None:
    """Make a study of a table, or of the built-in catalog."""
    catalog = read_tables(files, table).catalog
    made = design.Design.generate(catalog, secrets.randbits(48) if seed is None else seed, games, depths)
    usual = "" if files else "It is a vehicle, a vessel or an aircraft."
    made = replace(made, about=checks.text("--about", usual if about is None else about))
    _run(lambda opened: StudyStore(opened).create(name, made), existing=False, **store)
    offered = [text for game in made.one_shot for text in game.options]
    if made.most_questions < design.MOST_QUESTIONS or len(set(offered)) < len(offered):
        click.echo(
            f"Warning: with {len(catalog.questions)} questions, a complete game ends after"
            f" {made.most_questions}, and {len(offered) - len(set(offered))} one-shot options are repeats",
            err=True,
        )
    if as_json:
        print_json({"name": name, **made.to_json()})
        return
    rows = ([len(game.setup), game.target, " | ".join(game.options)] for game in made.one_shot)
    print_table(["depth", "object", "options, from most informative to least"], rows)
    click.echo(f"\nNow run `narrows serve`, and invite participants on the console's page /study/{name}")


@command.command()
@click.argument("name")
@click.argument("participants", nargs=-1, required=True)
@click.option(
    "--url",
    default="http://127.0.0.1:8051",
    show_default=True,
    envvar="NARROWS_CONSOLE_URL",
    help="The console's.",
)
@store_options
@json_option
def invite(name: str, participants: Sequence[str], url: str, as_json: bool, **store: Any) -> None:
    """Print a sign-in link for each participant. It holds a player's token, so send each only their own."""
    names = [checks.name("participant", participant).strip() for participant in participants]

    async def links(opened: Store) -> dict[str, str]:
        await StudyStore(opened).study(name)
        made = [
            await Tokens(opened).create(who, Role.PLAYER, ttl_seconds=INVITATION_DAYS * 86_400)
            for who in names
        ]
        return {grant.name: landing(f"{url.rstrip('/')}/sign-in#{token}", name) for token, grant in made}

    found = _run(links, **store)
    if as_json:
        print_json(found)
    else:
        print_table(["participant", "link"], found.items())


@command.command("list")
@store_options
@json_option
def list_(as_json: bool, **store: Any) -> None:
    """List the studies."""

    async def count(opened: Store) -> list[tuple[str, int]]:
        studies = StudyStore(opened)
        return [
            (name, await opened.count((await studies.study(name)).index)) for name in await studies.names()
        ]

    _print_rows(["name", "participants"], _run(count, **store), as_json)


@command.command()
@click.argument("name")
@store_options
@json_option
def show(name: str, as_json: bool, **store: Any) -> None:
    """Show each participant's progress and bonus."""
    rows = exchange.participants(_collect(name, store))
    _print_rows(list(exchange.Progress._fields), rows, as_json)


@command.command()
@click.argument("name")
@click.argument("folder", type=FOLDER)
@store_options
def export(name: str, folder: Path, **store: Any) -> None:
    """Write a study's games, moves, bonuses and catalog into a folder, which `analyse` reads."""
    files = exchange.export(_collect(name, store))
    if taken := [file for file in files if (folder / file).exists()]:
        raise InvalidInput(f"FOLDER: {folder / taken[0]} is there already; give a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        (folder / file).write_bytes(content)


@command.command()
@click.argument("name")
@click.option("--participant", help="Delete only what this participant gave.")
@store_options
def delete(name: str, participant: str | None, **store: Any) -> None:
    """Delete a study and all its data."""

    async def remove(opened: Store) -> None:
        studies = StudyStore(opened)
        await studies.delete(await studies.study(name), participant)

    _run(remove, **store)


@command.command()
@click.argument("source")
@click.option(
    "--catalog", "files", multiple=True, metavar="FILE", help="A folder's table, if not its catalog.csv."
)
@click.option(
    "--output", "-o", "out", type=FOLDER, help="Write Table 2 and Figures 2 and 3 into this folder."
)
@click.option("--policy", "extra", multiple=True, help="One more model: a policy's name, or module:Class.")
@click.option(
    "--truncate", is_flag=True, help="Read the setups' -0.5 and 0.5 as 0, to match the published fit."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the random subsets.")
@table_options
@store_options
@json_option
def analyse(
    source: str,
    files: Sequence[str],
    out: Path | None,
    extra: Sequence[str],
    truncate: bool,
    seed: int,
    table: dict[str, Any],
    as_json: bool,
    **store: Any,
) -> None:
    """Compare each model with people. SOURCE is a folder of exported games, or a study's name."""
    if (folder := Path(source)).is_dir() and (
        any(folder.glob("*_games.json")) or not _has_store(store["store"])
    ):
        results = exchange.read_results(folder)
        if not (files or (folder / exchange.CATALOG_FILE).exists()):
            raise InvalidInput(f"--catalog: {folder} has no {exchange.CATALOG_FILE}; give the games' table")
        catalog = read_tables(files or [str(folder / exchange.CATALOG_FILE)], table).catalog
    else:
        collected = _collect(source, store)
        catalog, results = collected.study.design.catalog, collected.results
    policies = {**analysis.POLICIES, **{name: POLICIES.load(name)() for name in extra}}
    found = analysis.analyse(catalog, results, policies=policies, seed=seed, truncate=truncate)
    if not (found.games or found.choices):
        raise InvalidInput(f"SOURCE: nobody has played {source!r} beyond the practice game; wait for data")
    if as_json:
        print_json(asdict(found))
    else:
        _print_analysis(found)
    if out and found.games:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(out / "table-2.csv", report.table_2(found))
        report.save_figures(found, out)
    elif out:
        notify("Warning: no one-shot game has been ranked, so there is no table or figure yet")


def _print_analysis(found: analysis.Analysis) -> None:
    def pair(r: float | None, rho: float | None) -> str:
        return " ".join("     -" if value is None else f"{value:6.3f}" for value in (r, rho))

    if found.games:
        click.echo("One-shot games: correlation with people's mean ranks (r, rho)\n")
        _, *rows = report.table_2(found)
        lines = ([*row[:3], *map(pair, row[3::2], row[4::2])] for row in rows)
        print_table(["game", "depth", "object", *found.overall], lines)
        click.echo("\nCorrelation with each participant's own ranks\n")
        print_table(
            ["model", "r, rho"], ([name, pair(fit.r, fit.rho)] for name, fit in found.individual.items())
        )
    if found.choices:
        click.echo(f"\nComplete games: share of {found.choices:,} choices predicted\n")
        print_table(
            ["model", "predicted"], ([name, f"{share:.1%}"] for name, share in found.accuracy.items())
        )


def _print_rows(headers: list[str], rows: Sequence[Sequence[object]], as_json: bool) -> None:
    if as_json:
        print_json([dict(zip(headers, row, strict=True)) for row in rows])
    else:
        print_table(headers, rows)


def _collect(name: str, store: dict[str, Any]) -> StudyData:
    async def collect(opened: Store) -> StudyData:
        studies = StudyStore(opened)
        return await studies.collect(await studies.study(name))

    return _run(collect, **store)


def _has_store(url: str) -> bool:
    path = sqlite_path(url)
    return path is None or path.exists()


def _run(
    work: Callable[[Store], Awaitable[T]], store: str, store_password: str | None, existing: bool = True
) -> T:
    if existing and not _has_store(store):
        raise InvalidInput(f"--store: there is no store at {store}; give the one that holds the study")

    return on_store(work, store, store_password)
