"""Answering, retracting, confirming and rejecting from a shell."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import click

from narrows.cli.options import json_option, server_options
from narrows.cli.output import explaining_delay, print_json, printable
from narrows.cli.results import tile_text
from narrows.cli.search.values import mark, numbers, tile
from narrows.client import RemoteSearch, connect
from narrows.client.search import new_request_id
from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.marks import Sheet, Tile
from narrows.engine.objects.evidence import Accepted
from narrows.engine.region import Region
from narrows.runtime.endpoint import Endpoint
from narrows.wire import pb
from narrows.wire.marks import reply_fields
from narrows.wire.questions import decode_outcome, decode_question

search_argument = click.argument("search_id", metavar="ID")
_QUESTION_ID = click.IntRange(1, 2**32 - 1)
# A point or a numeric answer may begin with a minus sign.
_NUMBERS_WELCOME = {"ignore_unknown_options": True}


@click.command()
@search_argument
@click.argument("player")
@click.option("--wait", type=float, default=0.0, metavar="SECONDS", help="Wait this long for a question.")
@server_options
@json_option
def ask(search_id: str, player: str, wait: float, server: Endpoint, as_json: bool) -> None:
    """Print a player's question, with its number."""
    with nullcontext() if wait else explaining_delay(), connect(server) as client:
        brief = client.get_search(search_id).brief()
        response = client.call(pb.AskRequest(search_id=search_id, player=player, wait_seconds=wait))
    _print_turn(response.turn, brief, as_json)


@click.command(context_settings=_NUMBERS_WELCOME)
@search_argument
@click.argument("question", type=_QUESTION_ID)
@click.argument("answer", required=False)
@click.option(
    "--mark",
    "marks",
    multiple=True,
    metavar="[IMAGE:]X,Y",
    help="A target is here, or in the box LEFT,TOP,RIGHT,BOTTOM. Repeat it for each one in view.",
)
@click.option("--skip", is_flag=True, help="The player cannot tell.")
@click.option("--seconds", type=float, help="How long the answer took.")
@server_options
@json_option
def tell(
    search_id: str,
    question: int,
    answer: str | None,
    marks: Sequence[str],
    skip: bool,
    seconds: float | None,
    server: Endpoint,
    as_json: bool,
) -> None:
    """Answer the question with this number, and print the player's next.

    About imagery, mark each target in the tiles that is not settled, or answer "none".
    """
    if skip + bool(marks) + (answer is not None) != 1:
        raise InvalidInput("ANSWER, --mark or --skip: give one of them")
    reply: dict[str, Any] = {"skip": True} if skip else reply_fields(list(map(mark, marks)) or answer)
    request = pb.TellRequest(
        search_id=search_id,
        request_id=new_request_id(),
        question=pb.Question(id=question),
        seconds=seconds,
        **reply,
    )
    with explaining_delay(), connect(server) as client:
        brief = client.get_search(search_id).brief()
        if request.answer.casefold() == "none" and (brief.HasField("scene") or brief.HasField("survey")):
            request.marks.SetInParent()
        response = client.call(request)
    _print_turn(response.turn, brief, as_json)


@click.command()
@search_argument
@click.option("--question", type=_QUESTION_ID, help="The answer to the question with this number.")
@click.option("--look", help="The evidence with this look id.")
@click.option("--player", help="All that this player gave. They are not asked again.")
@click.option(
    "--rejection",
    is_flag=False,
    flag_value="",
    metavar="[TARGET]",
    help="The rejection of this target, or by default the latest rejection.",
)
@click.option("--confirmation", is_flag=True, help="The confirmation, and what was learnt from it.")
@server_options
def retract(
    search_id: str,
    question: int | None,
    look: str | None,
    player: str | None,
    rejection: str | None,
    confirmation: bool,
    server: Endpoint,
) -> None:
    """Take something back. It may reopen the search."""
    if sum(what is not None for what in (question, look, player, rejection)) + confirmation != 1:
        raise InvalidInput("--question, --look, --player, --rejection or --confirmation: give one of them")
    with connect(server) as client:
        search = client.get_search(search_id)
        if confirmation:
            search.retract_confirmation()
        elif rejection is not None:
            search.retract_rejection(_target(search, rejection or None))
        elif look is not None:
            search.retract_look(look)
        elif player is not None:
            search.retract(player)
        else:
            client.call(
                pb.RetractRequest(
                    search_id=search_id, request_id=new_request_id(), question=pb.Question(id=question)
                )
            )


@click.command(context_settings=_NUMBERS_WELCOME)
@search_argument
@click.argument("target", required=False)
@click.option("--absent", is_flag=True, help="The target is not in the space.")
@click.option(
    "--add", is_flag=True, help="TARGET is missing from the named catalog: add it, with these answers."
)
@server_options
def confirm(search_id: str, target: str | None, absent: bool, add: bool, server: Endpoint) -> None:
    """Record the truth: an object's name or X,Y. By default it is the search's own conclusion."""
    with connect(server) as client:
        search = client.get_search(search_id)
        if add:
            search.add_object(name := checks.name("TARGET", target or ""))
            search.confirm(absent=True, name=name)
        else:
            search.confirm(_target(search, target), absent=absent)


@click.command(context_settings=_NUMBERS_WELCOME)
@search_argument
@click.argument("target", required=False)
@click.option("--absent", is_flag=True, help="The target is not absent, whatever the search concluded.")
@server_options
def reject(search_id: str, target: str | None, absent: bool, server: Endpoint) -> None:
    """Say that a conclusion, by default the present one, is wrong. The search goes on without it.

    In a survey, TARGET is one of those listed, as IMAGE:LEFT,TOP,RIGHT,BOTTOM.
    """
    with connect(server) as client:
        search = client.get_search(search_id)
        search.reject(_target(search, target), absent=absent)


@click.command(context_settings=_NUMBERS_WELCOME)
@search_argument
@click.argument("box", metavar="[IMAGE:]LEFT,TOP,RIGHT,BOTTOM")
@click.option("--replaces", metavar="LEFT,TOP,RIGHT,BOTTOM", help="The listed box that this one corrects.")
@server_options
def accept(search_id: str, box: str, replaces: str | None, server: Endpoint) -> None:
    """Vouch for a target that has this box, and print the look's id, by which it can be retracted."""
    place, listed = tile(box, "BOX"), None if replaces is None else tile(replaces, "--replaces").box
    with connect(server) as client:
        client.get_search(search_id).add_evidence(look := Accepted(place.box, place.image, listed))
    click.echo(look.look)


@click.command(context_settings=_NUMBERS_WELCOME)
@search_argument
@click.argument("priority", type=int)
@server_options
def priority(search_id: str, priority: int, server: Endpoint) -> None:
    """Change a search's priority. Its players are asked about higher priorities first."""
    with connect(server) as client:
        client.get_search(search_id).set_priority(priority)


def _target(search: RemoteSearch, text: str | None) -> str | list[float] | Tile | None:
    if text is None:
        return None
    brief = search.brief()
    if brief.HasField("survey"):
        return tile(text, "TARGET")
    return numbers(text, "TARGET") if brief.HasField("scene") else text


def _print_turn(turn: pb.Turn, brief: pb.Brief, as_json: bool) -> None:
    outcome = decode_outcome(turn.outcome)
    question = (
        decode_question(turn.question, tuple(brief.scene.bounds.high)) if turn.HasField("question") else None
    )
    if as_json:
        shown: Any = question and {
            "id": question.id,
            "text": question.text,
            "options": question.options,
            "boxes": question.boxes if isinstance(question.topic, Region) else None,
        }
        if shown and question and isinstance(sheet := question.topic, Sheet):
            shown["tiles"] = [place._asdict() for place in sheet.tiles]
            shown["settled"] = [place._asdict() for place in sheet.settled]
        print_json({"question": shown, "outcome": outcome})
    elif question and isinstance(question.topic, Sheet):
        click.echo(printable(f"{question.id}. {question.header or 'Is it in these tiles?'} [--mark / none]"))
        for title, places in (("tile", question.tiles), ("settled", question.settled)):
            click.echo("".join(f"   {title} {tile_text(place)}\n" for place in places), nl=False)
    elif question:
        click.echo(printable(f"{question.id}. {question.text} [{' / '.join(question.options)}]"))
        if isinstance(question.topic, Region) and len(question.boxes) > 3:  # Its text only counts them.
            for box in question.boxes:
                click.echo("   " + " x ".join(f"[{low:.10g}, {high:.10g}]" for low, high in box))
    else:
        click.echo(f"The search is finished: {outcome}." if outcome else "There is nothing for them now.")
