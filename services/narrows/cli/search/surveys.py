"""Surveys on the command line: starting one, adding images to it, and showing where it stands."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from narrows.cli.options import json_option, server_options
from narrows.cli.output import explaining_delay, notify, print_json, print_table, sending
from narrows.cli.results import count_text, duration_text, percent
from narrows.cli.search.buckets import link_images
from narrows.cli.search.looks import look_options, readable
from narrows.client import AsyncClient, RemoteSearch, blocking, connect
from narrows.engine.errors import Conflict, InvalidInput
from narrows.engine.estimate import Count, Estimate
from narrows.engine.evidence import Evidence
from narrows.engine.objects.survey.belief import DEFAULT_RECALL, SurveyBelief
from narrows.engine.objects.survey.images import Images
from narrows.engine.objects.survey.space import Survey
from narrows.engine.player import Player
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import AddedImages, SurveyDetections
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.blobs import Uploads
from narrows.wire.evidence import encode_evidence

if TYPE_CHECKING:
    from narrows.formats.looks import LookReader
    from narrows.formats.manifest import Entry

SOURCE = click.Path(exists=True, path_type=Path)


def create_survey(
    server: Endpoint,
    source: Path,
    players: Sequence[Player],
    reader: "LookReader",
    *,
    seeking: str,
    target_size: float | None,
    detections: Path | None,
    picture: Path | None,
    **settings: Any,
) -> tuple[str, bool]:
    """The survey's id, and whether it is new. Every file is checked before anything is sent."""
    from narrows.formats.images import read_image
    from narrows.formats.surveys import read_entries, survey_arguments

    entries = link_images(server, read_entries(source, detections=detections, target_size=target_size))
    survey = Survey(**survey_arguments(entries), seeking=seeking)
    looks = _read_looks(survey, entries, reader)
    will_be_scanned = any(player.max_questions == 0 for player in players)
    if not (looks or will_be_scanned or any(entry.target_size for entry in entries)):
        notify("With no detections, the size of a target is only a guess. Give --target-size if you know it.")
    with explaining_delay(sending(len(entries))), connect(server) as client:
        search = client.create_search(
            survey, players, picture=read_image(picture) if picture else None, **settings
        )
        # The survey may have been there already, from a run that was cut short before its looks were added.
        _add_once(search, looks)
    return search.id, search.created


@click.command("add-images")
@click.argument("search_id", metavar="ID")
@click.argument("source", metavar="FOLDER|MANIFEST", type=SOURCE)
@look_options
@server_options
@json_option
def add_images(
    search_id: str,
    source: Path,
    detections: Path | None,
    scores: Path | None,
    reader: "LookReader",
    server: Endpoint,
    as_json: bool,
) -> None:
    """Add to a survey the images that it does not have yet, with their detections. It is safe to repeat."""
    from narrows.formats.surveys import read_entries, survey_arguments

    if scores:
        raise InvalidInput("--scores: each image needs its own; give them in a manifest's column 'scores'")
    with connect(server) as client:
        search = client.get_search(search_id)
        known = (had := search.images()).scenes
        entries = read_entries(
            source, detections=detections, target_size=next(iter(known.values())).target_size
        )
        images = survey_arguments(entries := link_images(server, entries))
        for key in images["scenes"].keys() & known.keys():
            if images["scenes"][key].image != known[key].image:
                raise Conflict(f"{key}: the survey has another image of this name; rename the new one")
        # An image whose detections are still missing was added by a run that was cut short.
        request = pb.ListImagesRequest(search_id=search_id, unscanned_by=reader.player)
        bare = set(blocking.run(search, lambda client: _listed_keys(client, request)))
        new = [entry.name for entry in entries if entry.name not in known]
        wanting = [entry for entry in entries if entry.name not in known or entry.name in bare]
        looks = _read_looks(Survey(**images, seeking=search.brief().survey.seeking), wanting, reader)
        if new:
            parts: Any = {
                name: {key: part[key] for key in new if key in part} for name, part in images.items()
            }
            if had.transforms:
                parts["transforms"] = _joined(search, had, parts["scenes"])
            looks.insert(0, AddedImages(**parts))
        with explaining_delay(sending(len(new))):
            _add_once(search, looks)
    if as_json:
        print_json({"added": len(new), "images": len(known) + len(new)})
    else:
        click.echo(f"Added {len(new):,}; the survey now has {len(known) + len(new):,} images.")


@click.command("find-all")
@click.argument("search_id", metavar="ID")
@click.option("--id", "survey_id", help="The survey's id. By default it is ID-all.")
@server_options
def find_all(search_id: str, survey_id: str | None, server: Endpoint) -> None:
    """Go on as a survey of a search's image, from all that it has seen, and print the survey's id."""
    from narrows.client.handover import as_survey

    with explaining_delay(), connect(server) as client:
        survey = blocking.run(
            client, lambda core: as_survey(core, search_id, survey_id or f"{search_id}-all")
        )
    click.echo(survey.id)


def _joined(search: RemoteSearch, had: Images, new: dict[str, Scene]) -> dict[str, tuple[float, ...]]:
    """The transforms that put new maps on the plane of those that the survey has."""
    from narrows.formats.geo import ground_transforms

    key, transform = next(iter(had.transforms.items()))
    return ground_transforms({key: readable(search, had.scenes[key])} | new, {key: transform})


async def _listed_keys(client: AsyncClient, request: pb.ListImagesRequest) -> list[str]:
    return [image.key async for page in client.transport.pages(request) for image in page.images]


def _read_looks(survey: Survey, entries: "Sequence[Entry]", reader: "LookReader") -> list[Evidence]:
    from narrows.formats.surveys import read_evidence

    looks, remarks = read_evidence(survey, entries, reader)
    named = {label for look in looks if isinstance(look, SurveyDetections) for label in look.labels}
    if named and survey.seeking and survey.seeking not in named:
        near = get_close_matches(survey.seeking, named, 5, 0)
        remarks.append(
            f"No detection is labelled {survey.seeking!r}. Their labels include {', '.join(map(repr, near))}."
        )
    for remark in remarks:
        notify(remark)
    return looks


def _add_once(search: RemoteSearch, looks: Sequence[Evidence]) -> None:
    from narrows.client.imagery import add_once

    async def add(client: AsyncClient) -> None:
        for look in looks:
            uploads: Uploads = {}
            await add_once(client, search.id, encode_evidence(look, uploads), uploads)

    blocking.run(search, add)


def survey_lines(settings: pb.Settings, images: int, estimate: Estimate) -> Iterator[tuple[str, str]]:
    """What `narrows search show` says of a survey, as titles and their text."""
    assert estimate.count
    unseen = sum(not (target.marked_by or target.accepted) for target in estimate.targets)
    yield "Seeking", settings.space.survey.seeking
    yield "Images", f"{images:,}, of whose area {percent(estimate.swept)} has been looked at"
    yield (
        "Found",
        f"{len(estimate.targets):,}" + (f", of which {unseen:,} were accepted unseen" if unseen else ""),
    )
    yield "In doubt", f"{len(estimate.doubtful):,} more were marked" if estimate.doubtful else ""
    yield "Count", f"{count_text(estimate.count)}, found or not"
    listed = f"at least {100 * (settings.recall or DEFAULT_RECALL):g}% of the targets have been found"
    counted = f"the count is right to within {100 * settings.count_within:g}%"
    goal = counted if settings.count_within and not settings.recall else listed
    yield "Goal", f"{percent(estimate.probability)} sure that {goal}"
    if settings.count_within and settings.recall:
        # The estimate's probability is then the recall's.
        yield "Or goal", f"{counted}; the first goal that is reached ends the survey"
    yield "Left", f"about {duration_text(estimate.seconds_left)} of work" if estimate.seconds_left else ""
    yield "Unseen", f"{estimate.unshown:,} of the detector's candidates" if estimate.unshown else ""


def survey_players(search: RemoteSearch) -> list[dict[str, Any]]:
    """What each player has given. The gain of each answer would take a replay of the whole survey."""
    totals: dict[str, Counter[str]] = {player.name: Counter() for player in search.players}
    for answer in search.answers:
        given: Any = {"answers": 1, "marks": len(answer.marks or ()), "seconds": answer.seconds}
        totals[answer.player].update(given)
    return [
        {"player": name, **{key: total[key] for key in ("answers", "marks", "seconds")}}
        for name, total in totals.items()
    ]


def counts_by(search: RemoteSearch, estimate: Estimate, by: str) -> dict[str, Count]:
    """The estimate has the counts by each label. Those by image are worked out here, from the log."""
    if by in estimate.counts:
        return dict(estimate.counts[by])
    belief = search.belief
    if not isinstance(belief, SurveyBelief):
        raise InvalidInput("--by: only a survey has counts; leave it out")
    return belief.counts(by)


def print_counts(by: str, counts: dict[str, Count]) -> None:
    rows = (
        [name, f"{count.expected:.1f}", f"{count.low:g}", f"{count.high:g}"] for name, count in counts.items()
    )
    print_table([by.upper(), "EXPECTED", "LOW", "HIGH"], rows)
