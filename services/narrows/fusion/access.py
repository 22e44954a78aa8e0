"""What a caller may do inside a search, beyond what its role allows anywhere."""

from collections.abc import Sequence

from narrows.engine import events
from narrows.engine.errors import Forbidden
from narrows.engine.evidence import Click, Evidence, Scan
from narrows.engine.objects.evidence import Accepted
from narrows.engine.state import State
from narrows.engine.survey_evidence import AddedImages
from narrows.runtime.caller import Caller, Role


def acting_for(player: str, caller: Caller) -> Caller:
    """The caller, held to one player's rights if the request names one in `on_behalf_of`."""
    if not player:
        return caller
    caller.require_player(player)
    return Caller(player, Role.PLAYER, frozenset([player]))


def require_member(state: State, caller: Caller) -> None:
    if caller.role is Role.PLAYER and caller.players.isdisjoint(state.seats):
        raise Forbidden(f"search_id: {caller.name!r} does not play in this search; have them added first")


def require_giver(player: str | None, caller: Caller) -> None:
    """Evidence belongs to the player who gave it or, if nobody did, to the services."""
    if player:
        caller.require_player(player)
    else:
        caller.require(Role.SERVICE)


def require_default_trust(evidence: Evidence, caller: Caller) -> None:
    """A player who could declare their own evidence infallible could outvote everyone else with it."""
    if isinstance(evidence, Accepted):
        caller.require(Role.SUPERVISOR)
    if isinstance(evidence, AddedImages):
        caller.require(Role.SERVICE)
    if caller.role is not Role.PLAYER:
        return
    for field, raised in (
        ("calibration", getattr(evidence, "calibration", None) is not None),
        ("recall", getattr(evidence, "recall", 0) > Scan.recall),
        ("mistaken", getattr(evidence, "mistaken", 1) < Click.mistaken),
    ):
        if raised:
            raise Forbidden(
                f"{field}: a player cannot state how reliable their own evidence is; leave it out, or use "
                "a token with the service role"
            )


def require_only_late_replies(log: Sequence[events.Event], new: int, caller: Caller) -> None:
    """Check the last `new` events of a confirmed search, which a caller below supervisor has added.

    A reply or a detector's scan that was under way at the confirmation is still logged, so that an honest
    caller sees no error. It teaches nothing. Anything else would rewrite the answers with hindsight.
    """
    replied = {
        event.question_id for event in log[:-new] if isinstance(event, events.Answered | events.Skipped)
    }
    for event in log[-new:]:
        match event:
            case events.Answered() | events.Skipped() if event.question_id not in replied:
                pass
            case events.Observed() if caller.role is Role.SERVICE:
                pass
            case _:
                raise Forbidden("search_id: this search is confirmed; ask a supervisor to change it")
