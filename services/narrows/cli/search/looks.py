"""`narrows search evidence`, and the options with which `create` takes a detector's files too."""

from collections.abc import Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import FILE, Command, json_option, server_options, stack
from narrows.cli.output import explaining_delay, print_json
from narrows.cli.search import values
from narrows.client import connect
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Evidence
from narrows.runtime.endpoint import Endpoint
from narrows.wire.spaces import decode_scene

if TYPE_CHECKING:
    from narrows.formats.looks import LookReader

_OPTIONS = stack(
    click.option(
        "--detections",
        type=click.Path(exists=True, path_type=Path),
        help="A detector's boxes: YOLO text, COCO JSON or CSV.",
    ),
    click.option("--scores", type=FILE, help="A detector's score map: .npy, TIFF or PNG."),
    click.option("--class", "classes", multiple=True, metavar="NAME", help="Keep only boxes of this class."),
    click.option("--min-score", type=float, help="Keep only boxes that score this much."),
    click.option(
        "--recall", default=0.8, show_default=True, help="The chance that the detector sees the target."
    ),
    click.option(
        "--calibration", metavar="SLOPE,INTERCEPT", help="What its scores mean, from Calibration.fit."
    ),
    click.option("--by", default="detector", show_default=True, metavar="NAME", help="Who gets the credit."),
)


def look_options(command: Command) -> Command:
    """Gives the command `detections`, `scores`, and the `reader` for them."""

    @wraps(command)
    def with_reader(
        classes: Sequence[str],
        min_score: float | None,
        recall: float,
        calibration: str | None,
        by: str,
        **others: Any,
    ) -> Any:
        from narrows.formats.looks import LookReader

        line = None if calibration is None else values.numbers(calibration, "--calibration")
        if line and len(line) != 2:
            raise InvalidInput("--calibration: give two numbers, as SLOPE,INTERCEPT")
        reader = LookReader(classes, min_score, recall, Calibration(*line) if line else None, by)
        return command(reader=reader, **others)

    return _OPTIONS(with_reader)


@click.command()
@click.argument("search_id", metavar="ID")
@look_options
@click.option("--image", metavar="NAME", help="The image's name, if the detections are of several.")
@click.option("--look", default="", help="The look's id. By default it is made from the content.")
@server_options
@json_option
def evidence(
    search_id: str,
    detections: Path | None,
    scores: Path | None,
    reader: "LookReader",
    image: str | None,
    look: str,
    server: Endpoint,
    as_json: bool,
) -> None:
    """Add a detector's file to a search, and print the look's id. It is safe to repeat."""
    if (detections is None) == (scores is None):
        raise InvalidInput("--detections or --scores: give one of them")
    with connect(server) as client:
        search = client.get_search(search_id)
        brief = search.brief()
        if not brief.HasField("scene"):
            raise InvalidInput(f"ID: {search_id} searches a catalog; give a search of a scene")
        scene = decode_scene(brief.scene, {})
        found: Evidence
        if detections:
            found = reader.detections(detections, scene, image or brief.labels.get("image"), look)
        else:
            assert scores
            found = reader.scores(scores, scene, look)
        with explaining_delay():
            search.add_evidence(found)
    if as_json:
        print_json({"look": found.look, "new": found.look not in brief.looks})
    else:
        click.echo(found.look)
