"""`narrows search list`, `show` and `watch`."""

from itertools import islice
from typing import Any

import click
from google.protobuf.json_format import MessageToDict

from narrows.cli.options import json_option, server_options
from narrows.cli.output import print_json, print_table, printable
from narrows.cli.results import estimate_json, percent, target_text, time_text
from narrows.cli.search.values import filter_options
from narrows.client import RemoteSearch, connect
from narrows.client.asynchronous import OPEN
from narrows.engine.estimate import Outcome
from narrows.engine.region import Point
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.geometry import decode_target
from narrows.wire.questions import decode_outcome, decode_question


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
@server_options
@json_option
def show(search_id: str, server: Endpoint, as_json: bool) -> None:
    """Show a search's estimate, its open questions, and what each player has given."""
    with connect(server) as client:
        search = client.get_search(search_id)
        described, estimate = search.describe(), search.estimate
        row, rejected = summary_json(described.summary), [decode_target(each) for each in described.rejected]
        pending, parts = search.pending, search.progress().contributions
        awaited = [] if row["outcome"] else _awaited(search, [p.player for p in parts if not p.gain_bits])
    if as_json:
        details = {
            "estimate": estimate_json(estimate),
            "pending": [{"id": q.id, "player": q.player, "text": q.text} for q in pending],
            "awaited": awaited,
            "rejected": rejected,
            "players": [part._asdict() for part in parts],
        }
        print_json(row | details)
        return
    has_best = row["outcome"] != Outcome.ABSENT
    rivals = [guess for guess in estimate.runners_up if has_best and percent(guess.probability) != percent(0)]
    lines = [
        ("Search", row["id"]),
        ("Sought", row["description"]),
        ("Labels", _labels(row)),
        ("Outcome", _outcome(row)),
        ("Truth", target_text(row["best"]) if row["confirmed"] else ""),
        ("Best", f"{target_text(estimate.best)}, {percent(estimate.probability)}" if has_best else ""),
        ("Alike", ", ".join(estimate.group)),
        *(("Or", f"{target_text(target)}, {percent(chance)}") for target, chance in rivals),
        *(("Rejected", target_text(target) or "absent") for target in rejected),
        ("Absent", percent(estimate.absent)),
        ("Caution", estimate.rests_on and f"this rests on the answers of {estimate.rests_on} alone"),
        *(("Open", f"{question.id} for {question.player}: {question.text}") for question in pending),
        *(("Awaited", f"a scan by {name}; see `narrows serve --detector` and its log") for name in awaited),
    ]
    for name, value in lines:
        if value:
            click.echo(f"{name:9}{printable(value)}")
    click.echo()
    print_table(
        ["PLAYER", "ANSWERS", "SKIPS", "SECONDS", "BITS"],
        ([p.player, p.answers, p.skips, f"{p.seconds:.1f}", f"{p.gain_bits:.2f}"] for p in parts),
    )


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
            detail = f"{event.answered.question_id}: {event.answered.value}"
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
