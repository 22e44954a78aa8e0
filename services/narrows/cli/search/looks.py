"""`narrows search evidence`, and the options with which `create` takes a detector's files too."""

from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import FILE, Command, json_option, server_options, stack
from narrows.cli.output import explaining_delay, notify, print_json
from narrows.cli.search import values
from narrows.client import RemoteSearch, blocking, connect
from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Evidence
from narrows.engine.objects.survey.space import Survey
from narrows.engine.scene.space import Scene
from narrows.formats.detections.options import ANGLES, FORMATS, MISSING, UNITS, Options
from narrows.formats.pairs import pairs
from narrows.runtime.endpoint import Endpoint
from narrows.wire.scenes import decode_scene

if TYPE_CHECKING:
    from narrows.formats.looks import LookReader

_OPTIONS = stack(
    click.option(
        "--detections",
        type=click.Path(exists=True, path_type=Path),
        help="A detector's boxes: a file, or a folder with a file for each image.",
    ),
    click.option("--scores", type=FILE, help="A detector's score map: .npy, TIFF or PNG."),
    click.option("--class", "classes", multiple=True, metavar="NAME", help="Keep only boxes of this class."),
    click.option("--min-score", type=float, help="Keep only boxes that score this much."),
    click.option("--format", type=click.Choice(FORMATS), help="The detections' format, if it is in doubt."),
    click.option("--units", type=click.Choice(UNITS), help="What their coordinates are, if it is in doubt."),
    click.option("--angles", type=click.Choice(ANGLES), help="The unit of a rotated box's angle."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="PART=HEADER",
        callback=lambda _context, _option, texts: pairs(texts, "--column"),
        help="Which column is the image, folder, score, label or angle, or an edge such as left.",
    ),
    click.option("--header", metavar="NAMES", help="What each word of a line is, in text with no header."),
    click.option("--class-names", type=FILE, help="The names of numbered classes: classes.txt or data.yaml."),
    click.option("--first-class", type=click.IntRange(0, 1), help="The number of the first of those names."),
    click.option("--image-ids", type=FILE, help="The COCO data set that says which image has which id."),
    click.option("--ignore-folders", is_flag=True, help="Match images by their file names alone."),
    click.option("--missing", type=click.Choice(MISSING), help="What it means that an image is left out."),
    click.option(
        "--recall",
        default=0.8,
        help="The chance that the detector sees the target; 0.8 by default. "
        "With `create --survey`, it is the share of the targets to find; 0.9 by default.",
    ),
    click.option(
        "--calibration", metavar="SLOPE,INTERCEPT", help="What its scores mean, from Calibration.fit."
    ),
    click.option("--by", default="detector", show_default=True, metavar="NAME", help="Who gets the credit."),
)


classification_option = click.option(
    "--classification", type=FILE, help="A classifier's probabilities for a catalog's objects."
)


def classified(path: Path, catalog: object, reader: "LookReader", image: str | None, look: str) -> Evidence:
    """A classifier's output, with a notice of the classes that the catalog lacks."""
    if not isinstance(catalog, Catalog):
        raise InvalidInput("--classification: it is for a search of a catalog; give --detections or --scores")
    found = reader.classification(path, catalog.objects, image, look)
    catalog.check(found)
    if unknown := sorted(found.probabilities.keys() - set(catalog.objects)):
        notify(f"The catalog lacks {len(unknown):,} of the classifier's classes, such as {unknown[0]!r}.")
    return found


def look_options(command: Command) -> Command:
    """Gives the command `detections`, `scores`, and the `reader` for them."""

    @wraps(command)
    def with_reader(recall: float, calibration: str | None, by: str, **others: Any) -> Any:
        from narrows.formats.looks import LookReader

        line = None if calibration is None else values.numbers(calibration, "--calibration")
        if line and len(line) != 2:
            raise InvalidInput("--calibration: give two numbers, as SLOPE,INTERCEPT")
        reader = LookReader(Options.take(others), recall, Calibration(*line) if line else None, by)
        return command(reader=reader, **others)

    return _OPTIONS(with_reader)


@click.command()
@click.argument("search_id", metavar="ID")
@look_options
@classification_option
@click.option(
    "--image", "--image-id", metavar="NAME", help="The image's name or id, if the file has several."
)
@click.option("--look", default="", help="The look's id. By default it is made from the content.")
@server_options
@json_option
def evidence(
    search_id: str,
    detections: Path | None,
    scores: Path | None,
    classification: Path | None,
    reader: "LookReader",
    image: str | None,
    look: str,
    server: Endpoint,
    as_json: bool,
) -> None:
    """Add a detector's or a classifier's file to a search, and print the look's id. It is safe to repeat."""
    if sum(path is not None for path in (detections, scores, classification)) != 1:
        raise InvalidInput("--detections, --scores or --classification: give one of them")
    with connect(server) as client:
        search = client.get_search(search_id)
        brief = search.brief()
        named, image = image, image or brief.labels.get("image")
        if classification:
            found = classified(classification, search.space, reader, image, look)
        elif brief.HasField("survey"):
            found = _survey_look(search, brief.survey.seeking, detections, scores, reader, named, look)
        elif not brief.HasField("scene"):
            raise InvalidInput(f"ID: {search_id} searches a catalog; give it a --classification")
        elif detections:
            found = reader.detections(
                detections, readable(search, decode_scene(brief.scene, {})), image or "", look
            )
        else:
            assert scores
            found = reader.scores(scores, decode_scene(brief.scene, {}), look)
        with explaining_delay():
            search.add_evidence(found)
    if as_json:
        print_json({"look": found.look, "new": found.look not in brief.looks})
    else:
        click.echo(found.look)


def _survey_look(
    search: RemoteSearch,
    seeking: str,
    detections: Path | None,
    scores: Path | None,
    reader: "LookReader",
    image: str | None,
    look: str,
) -> Evidence:
    """A detector's boxes on all of a survey's images, or its boxes or scores on the one that is named."""
    from narrows.formats.detections.file import DetectionFile
    from narrows.formats.surveys import detections_of

    scenes = search.images([image] if image else None).scenes
    if detections:
        survey = Survey({key: readable(search, scene) for key, scene in scenes.items()}, seeking)
        return detections_of(DetectionFile(detections, reader.options), survey, (), **reader.fields(look))
    if not (scores and image):
        raise InvalidInput("--image: a score map is of one image; give that image's key in the survey")
    return replace(reader.scores(scores, scenes[image]), image=image, look=look)


def readable(search: RemoteSearch, scene: Scene) -> Scene:
    """With an image that can be read from the server, since places on earth need its georeference."""
    from narrows.client import imagery

    return blocking.run(search, lambda client: imagery.readable(client, scene))
