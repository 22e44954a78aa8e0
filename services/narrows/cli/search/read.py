"""`narrows search list`, `show` and `watch`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
from google.protobuf.json_format import MessageToDict

from narrows.cli.options import json_option, server_options
from narrows.cli.output import print_json, print_table, printable
from narrows.cli.results import counts_json, estimate_json, percent, target_text, tile_text, time_text
from narrows.cli.search import surveys
from narrows.cli.search.values import filter_options
from narrows.client import RemoteSearch, connect
from narrows.client.asynchronous import OPEN
from narrows.engine.estimate import Estimate, Outcome
from narrows.engine.question import Target
from narrows.engine.region import Point, Tile
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.geometry import decode_target
from narrows.wire.marks import decode_marks
from narrows.wire.questions import decode_outcome, decode_question

_STYLES = {"seconds": ".1f", "gain_bits": ".2f"}


def summary_json(summary: pb.SearchSummary) -> dict[str, Any]:
    settings, status = summary.settings, summary.status
    has_best = status.HasField("result") and status.outcome != pb.OUTCOME_ABSENT
    return ({"error": summary.error} if summary.error else {}) | {
        "id": summary.search_id,
        "space": settings.space.WhichOneof("kind"),
        "outcome": decode_outcome(status.outcome),
        "confirmed": status.confirmed,
        "best": decode_target(status.result.target) if has_best else None,
        "probability": status.result.probability if has_best else None,
        "answers": status.answers,
        "description": settings.description,
        "labels": dict(sorted(settings.labels.items())),
        "priority": settings.priority,
        "parent": settings.parent or None,
        "revision": summary.revision,
        "created": time_text(summary.create_time),
        "updated": time_text(summary.update_time),
    }


@click.command("list")
@filter_options
@click.option("--limit", type=click.IntRange(1), help="Only the newest this many.")
@server_options
@json_option
def list_searches(limit: int | None, server: Endpoint, as_json: bool, **filters: Any) -> None:
    """List searches, newest first."""
    with connect(server) as client:
        rows = [summary_json(summary) for summary in islice(client.list_searches(**filters), limit)]
    if as_json:
        print_json(rows)
        return
    print_table(
        ["ID", "SPACE", "OUTCOME", "ANSWERS", "BEST", "CREATED", "LABELS"],
        (
            [r["id"], r["space"], _outcome(r), r["answers"], target_text(r["best"]), r["created"], _labels(r)]
            for r in rows
        ),
    )


@click.command()
@click.argument("search_id", metavar="ID")
@click.option("--targets", is_flag=True, help="List each target that has been found, with its box.")
@click.option("--by", metavar="LABEL|image", help="Break a survey's count down by a label, or by image.")
@server_options
@json_option
def show(search_id: str, targets: bool, by: str | None, server: Endpoint, as_json: bool) -> None:
    """Show a search's estimate, its open questions, and what each player has given."""
    with connect(server) as client:
        search = client.get_search(search_id)
        described, estimate, pending = search.describe(), search.estimate, search.pending
        row, rejected = summary_json(described.summary), [decode_target(each) for each in described.rejected]
        counts = None if by is None else surveys.counts_by(search, estimate, by)
        if row["space"] == "survey":
            parts, images = surveys.survey_players(search), search.brief().survey.image_count
            findings = surveys.survey_lines(described.summary.settings, images, estimate)
        else:
            parts = [part._asdict() for part in search.progress().contributions]
            findings = _guess_lines(row, estimate, rejected)
        idle = [part["player"] for part in parts if not part.get("gain_bits")]
        awaited = [] if row["outcome"] else _awaited(search, idle)
    if as_json:
        details = {
            "estimate": estimate_json(estimate),
            "pending": [{"id": q.id, "player": q.player, "text": q.text} for q in pending],
            "awaited": awaited,
            "rejected": rejected,
            "players": parts,
        }
        print_json(row | details | ({} if counts is None else {"counts": counts_json(counts)}))
        return
    lines = [
        ("Search", row["id"]),
        ("Sought", row["description"]),
        ("Labels", _labels(row)),
        ("Outcome", _outcome(row)),
        *findings,
        ("Caution", estimate.rests_on and f"this rests on {estimate.rests_on} alone"),
        *(("Open", f"{question.id} for {question.player}: {question.text}") for question in pending),
        *(("Awaited", f"a scan by {name}; see `narrows serve --detector` and its log") for name in awaited),
    ]
    for name, value in lines:
        if value:
            click.echo(f"{name:9}{printable(value)}")
    click.echo()
    print_table(
        [name.removeprefix("gain_").upper() for name in (parts[0] if parts else ["player"])],
        ([f"{value:{_STYLES.get(name, '')}}" for name, value in part.items()] for part in parts),
    )
    if targets:
        click.echo()
        listed = (
            [tile_text(Tile(*one[:2])), percent(one.probability), one.marked_by] for one in estimate.targets
        )
        print_table(["TARGET", "PROBABILITY", "MARKED BY"], listed)
    if by is not None and counts is not None:
        click.echo()
        surveys.print_counts(by, counts)


def _guess_lines(
    row: dict[str, Any], estimate: Estimate, rejected: list[Target | None]
) -> Iterator[tuple[str, str]]:
    """What is believed of a search for one target, as titles and their text."""
    yield "Truth", target_text(row["best"]) if row["confirmed"] else ""
    if row["outcome"] != Outcome.ABSENT:
        yield "Best", f"{target_text(estimate.best)}, {percent(estimate.probability)}"
        yield "Box", tile_text(Tile("", estimate.box)) if estimate.targets and estimate.box else ""
        yield "Alike", ", ".join(estimate.group)
        for target, chance in estimate.runners_up:
            yield "Or", f"{target_text(target)}, {percent(chance)}" if percent(chance) != percent(0) else ""
    if len(estimate.targets) > 1:
        yield (
            "Several",
            f"{len(estimate.targets)} things were marked; to find them all, run `narrows search find-all`",
        )
    for wrong in rejected:
        yield "Rejected", target_text(wrong) or "absent"
    yield "Absent", percent(estimate.absent)
    if row["outcome"] and not row["confirmed"]:
        yield "Advice", estimate.advice


def _awaited(search: RemoteSearch, names: list[str]) -> list[str]:
    """Those of these players that only scan, and have sent no look: misspelt, failing or still at work."""
    scanners = [p.name for p in search.players if p.max_questions == 0 and p.name in names]
    if not scanners:
        return []
    seen = {event.observed.player for _, entry in search.watch(follow=False) for event in entry.events}
    return [name for name in scanners if name not in seen]


@click.command()
@click.argument("search_id", metavar="ID")
@click.option(
    "--after", type=click.IntRange(0), default=0, metavar="REVISION", help="Start past this revision."
)
@click.option("--follow", is_flag=True, help="Go on after an outcome, since a search can reopen.")
@server_options
@json_option
def watch(search_id: str, after: int, follow: bool, server: Endpoint, as_json: bool) -> None:
    """Print a search's log, and then each new entry until it has an outcome."""
    with connect(server) as client:
        search = client.get_search(search_id)
        now = search.describe().summary
        ceiling = tuple(now.settings.space.scene.bounds.high)
        for revision, entry in search.watch(after, follow=follow or not now.status.outcome):
            if as_json:
                print_json({"revision": revision, **MessageToDict(entry, preserving_proto_field_name=True)})
            else:
                for event in entry.events:
                    click.echo(
                        f"{revision:5} {time_text(entry.time)} {printable(_event_text(event, ceiling))}"
                    )
            if entry.status.outcome and revision >= now.revision and not follow:
                return


def _outcome(row: dict[str, Any]) -> str:
    return row.get("error") or f"{row['outcome'] or OPEN}{', confirmed' if row['confirmed'] else ''}"


def _labels(row: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in row["labels"].items())


def _event_text(event: pb.Event, ceiling: Point) -> str:
    kind = str(event.WhichOneof("kind"))
    match kind:
        case "created":
            detail = "for " + ", ".join(player.name for player in event.created.players)
        case "joined":
            detail = event.joined.name
        case "asked":
            question = decode_question(event.asked.question, ceiling)
            detail = f"{question.id} of {question.player}: {question.text}"
        case "answered":
            marks = decode_marks(event.answered)
            places = ", ".join(f"{mark.image} {target_text(mark.point)}".strip() for mark in marks or ())
            reply = event.answered.value if marks is None else places or "none"
            detail = f"{event.answered.question_id}: {reply}"
        case "observed":
            detail = f"{event.observed.look} ({event.observed.WhichOneof('kind')})"
        case "retracted":
            detail = " ".join(f"{field.name} {value}" for field, value in event.retracted.ListFields())
        case "rejected":
            detail = target_text(decode_target(event.rejected)) or "absent"
        case "confirmed":
            detail = target_text(decode_target(event.confirmed.target)) or "absent"
        case "stopped":
            detail = str(decode_outcome(event.stopped))
        case _:
            detail = str((event.skipped if kind == "skipped" else event.expired).question_id)
    return f"{kind} {detail}"
