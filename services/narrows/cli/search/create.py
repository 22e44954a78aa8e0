"""`narrows search create`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from narrows.cli.options import FILE, json_option, server_options
from narrows.cli.output import explaining_delay, notify, print_json, sending
from narrows.cli.search import values
from narrows.cli.search.buckets import file_or_url, link_images
from narrows.cli.search.looks import classification_option, classified, look_options
from narrows.cli.search.surveys import SOURCE, create_survey
from narrows.client import connect
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Scan
from narrows.engine.player import Player
from narrows.runtime.endpoint import Endpoint
from narrows.spaces import Catalog, Scene

if TYPE_CHECKING:
    from narrows.formats.looks import LookReader

_FILES = ("detections", "scores", "prior")
_OF_AN_ENTRY = ("id", "description", "priority", "labels", "picture", "image_id", "target_size", *_FILES)
_NOT_OF_A_SURVEY = ("known", "absent", "image_id", "scores", "prior")

player_option = click.option(
    "--player",
    "players",
    multiple=True,
    metavar="NAME[:MODEL][,KEY=VALUE...]",
    help="Who answers, such as ana or radar:symmetric,error=0.2,cost_seconds=0.1. Repeat it for more. "
    "In imagery, a name alone is an analyst, who points.",
)
detector_option = click.option(
    "--detector",
    "detectors",
    multiple=True,
    metavar="NAME",
    help="A player that only scans, as served by `narrows serve --detector`.",
)


def team(players: Sequence[str], detectors: Sequence[str], imagery: bool = False) -> list[Player]:
    if not (players or detectors):
        raise InvalidInput("--player: name at least one player")
    return [
        *(values.player(text, imagery) for text in players),
        *(Player(name, max_questions=0) for name in detectors),
    ]


def catalog_from(text: str) -> Catalog | str:
    """A file's table, or else a stored catalog's name."""
    return Catalog.read(text) if Path(text).exists() or Path(text).name != text else text


@click.command()
@click.option("--catalog", metavar="FILE|NAME", help="Search a table's objects, or a stored catalog's.")
@click.option("--bounds", metavar="LOW:HIGH,...", help="Search a scene with these edges on each axis.")
@click.option("--crs", default="", help="The coordinate system of the --bounds, such as EPSG:32633.")
@click.option(
    "--image", metavar="FILE|URL", callback=file_or_url, help="Search an image: PNG, JPEG, TIFF or .npy."
)
@click.option("--manifest", type=FILE, help="Search each image that a table lists. It is safe to repeat.")
@click.option(
    "--survey",
    type=SOURCE,
    metavar="FOLDER|MANIFEST",
    help="Find all the targets in these images, or in one image.",
)
@click.option(
    "--seeking", default="", metavar="CLASS", help="In a survey, the detector's class that is sought."
)
@click.option(
    "--target-size",
    type=float,
    metavar="LENGTH",
    help="About how long a target is. By default the detections tell.",
)
@click.option(
    "--tolerance",
    metavar="LENGTH[,...]",
    help="How near is found. By default a thousandth of each side, or a hundredth of an image's longer side.",
)
@player_option
@detector_option
@click.option("--id", help="The search's id. With one, the same command again creates nothing new.")
@click.option("--description", default="", help="What is sought, as players are shown it.")
@click.option("--picture", type=FILE, help="A picture of what is sought, or of the thing to identify.")
@values.label_option
@click.option("--priority", type=int, default=0, help="Players get a higher priority's questions first.")
@click.option("--prior", type=FILE, help="Weights over the image, as an image file of one band.")
@look_options
@classification_option
@click.option(
    "--image-id", default="", metavar="ID", help="What the detections call the image, if not by its name."
)
@click.option("--policy", help="What chooses the questions.")
@click.option("--confidence", type=float, default=0.95, show_default=True, help="Stop when this sure.")
@click.option("--absent", type=float, help="The prior probability that the target is not there.")
@click.option("--max-questions", type=int, help="Stop after this many answers.")
@click.option("--budget-seconds", type=float, help="Stop once the players together have spent this long.")
@click.option(
    "--count-within", type=float, metavar="SHARE", help="Stop a survey when the count is this close."
)
@click.option("--seed", type=int, help="For policies that draw random numbers.")
@click.option(
    "--known", metavar="OBJECT|X,Y", help="The truth, to measure players or feed a simulated sensor."
)
@server_options
@json_option
def create(
    catalog: str | None,
    bounds: str | None,
    crs: str,
    image: Path | str | None,
    manifest: Path | None,
    survey: Path | None,
    seeking: str,
    tolerance: str | None,
    players: Sequence[str],
    detectors: Sequence[str],
    reader: "LookReader",
    classification: Path | None,
    server: Endpoint,
    as_json: bool,
    **settings: Any,
) -> None:
    """Start a search, a survey or a manifest's searches, and print each one's id."""
    if sum(space is not None for space in (catalog, bounds, image, manifest, survey)) != 1:
        raise InvalidInput("--catalog, --bounds, --image, --manifest or --survey: give one of them")
    if not survey and (seeking or settings["count_within"] is not None):
        raise InvalidInput(f"{'--seeking' if seeking else '--count-within'}: give it with --survey")
    if catalog is not None and settings["target_size"] is not None:
        raise InvalidInput("--target-size: a catalog has none; leave it out")
    if catalog is not None and tolerance is not None:
        raise InvalidInput("--tolerance: a catalog has none; leave it out")
    if crs and bounds is None:
        raise InvalidInput("--crs: give it with --bounds; a GeoTIFF states its own")
    if catalog is None and classification:
        raise InvalidInput("--classification: give it with --catalog")
    reach = None if tolerance is None else values.numbers(tolerance, "--tolerance")
    if catalog is None and settings["known"] is not None:
        settings["known"] = tuple(values.numbers(settings["known"], "--known"))
    size = settings["target_size"]
    chosen = team(players, detectors, imagery=bool(image or manifest or survey or size))
    if survey:
        unused = {name: settings.pop(name) for name in _NOT_OF_A_SURVEY} | {"tolerance": tolerance}
        for name in (name for name, value in unused.items() if value not in (None, "")):
            raise InvalidInput(f"--{name.replace('_', '-')}: a survey does not take it; leave it out")
        # A survey learns what its detector misses, so here the option is the survey's own goal.
        if click.get_current_context().get_parameter_source("recall") is not ParameterSource.DEFAULT:
            settings["recall"], reader = reader.recall, replace(reader, recall=Scan.recall)
        made = [create_survey(server, survey, chosen, reader, seeking=seeking, **settings)]
    elif image or manifest:
        own = {name: settings.pop(name) for name in _OF_AN_ENTRY} | {"tolerance": reach}
        made = _of_images(server, image, manifest, own, chosen, reader, settings)
    else:
        edges = [values.numbers(axis, "--bounds", ":") for axis in bounds.split(",")] if bounds else []
        del settings["target_size"]
        space = Scene(edges, reach, target_size=size, crs=crs) if catalog is None else catalog_from(catalog)
        if crs:
            from narrows.formats.geo import to_earth

            # A wrong one is refused now, and not at the export.
            to_earth(Scene(edges, crs=crs), list(zip(*edges, strict=True)))
        made = [_of_space(server, space, chosen, reader, classification, **settings)]
    if as_json:
        rows = [{"id": search_id, "created": created} for search_id, created in made]
        print_json(rows if manifest else rows[0])
        return
    click.echo("\n".join(search_id for search_id, _ in made))
    if manifest:
        new = sum(created for _, created in made)
        notify(f"Created {new}; {len(made) - new} were already there.")


def _of_space(
    server: Endpoint,
    space: Catalog | Scene | str,
    players: list[Player],
    reader: "LookReader",
    classification: Path | None,
    picture: Path | None,
    **settings: Any,
) -> tuple[str, bool]:
    from narrows.formats.images import read_image

    for name in (*_FILES, "image_id"):
        if settings.pop(name):
            raise InvalidInput(f"--{name.replace('_', '-')}: give it with --image or --manifest")
    with explaining_delay(), connect(server) as client:
        look = None
        if classification:
            table = client.get_catalog(space) if isinstance(space, str) else space
            image = picture.as_posix() if picture else None
            look = classified(classification, table, reader, image, "classification")
        search = client.create_search(
            space, players, picture=read_image(picture) if picture else None, **settings
        )
        if look:
            search.add_evidence(look)
    return search.id, search.created


def _of_images(
    server: Endpoint,
    image: Path | str | None,
    manifest: Path | None,
    own: dict[str, Any],
    players: list[Player],
    reader: "LookReader",
    shared: dict[str, Any],
) -> list[tuple[str, bool]]:
    from narrows.cli.search.batch import Batch
    from narrows.formats.manifest import Entry, in_bucket, read_manifest

    if manifest and own["id"]:
        raise InvalidInput("--id: a manifest's searches each need their own; give it a column 'id'")
    if manifest and own["image_id"]:
        raise InvalidInput("--image-id: a manifest's images each need their own; give it a column 'image_id'")
    if manifest:
        entries = read_manifest(manifest, **own)
    else:
        assert image
        source = in_bucket(image) if isinstance(image, str) else {"image": image, "name": image.as_posix()}
        labels = {"image": Path(image).name} | own["labels"]
        entries = [Entry(**source, **own | {"labels": labels})]
    batch = Batch(players, reader, **shared)
    jobs = batch.check(link_images(server, entries))
    with explaining_delay(sending(len(entries))):
        return asyncio.run(batch.create(server, jobs))
