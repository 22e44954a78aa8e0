"""A search that lives in the services, with the methods of a local one."""

import secrets
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from narrows.client.blobs import call_with, get_blobs
from narrows.client.transport import Transport
from narrows.engine import checks, events
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Estimate, Guess, Outcome
from narrows.engine.evidence import Evidence
from narrows.engine.limits import PRIORITY
from narrows.engine.marks import Mark
from narrows.engine.objects.survey.images import Images
from narrows.engine.player import Player
from narrows.engine.protocols import Space
from narrows.engine.question import Answer, Question, Target
from narrows.engine.region import Point, as_box
from narrows.engine.scoring import Progress
from narrows.engine.settings import Settings
from narrows.wire import pb
from narrows.wire.blobs import Uploads, decode_array, event_blobs, space_blob
from narrows.wire.events import decode_event
from narrows.wire.evidence import encode_evidence
from narrows.wire.geometry import encode_box, encode_given_target
from narrows.wire.marks import reply_fields
from narrows.wire.players import decode_player, encode_player
from narrows.wire.questions import (
    decode_answer,
    decode_estimate,
    decode_guess,
    decode_outcome,
    decode_question,
    encode_own_question,
    encode_question,
)
from narrows.wire.scenes import decode_survey_images
from narrows.wire.settings import decode_settings
from narrows.wire.spaces import decode_space
from narrows.wire.views import decode_progress

_FRESH_SECONDS = 0.25
"""How long `ask` trusts a prefetched question. After that it calls the server, which may have news."""


class _Prefetched(NamedTuple):
    """The next question, or None at an outcome, which came back with the reply to `tell`.

    It lets a lone player's loop of `ask` and `tell` make one call and one write to disk for each answer,
    where it would make two.
    """

    player: str
    question: Question | None
    time: float


class AsyncSearch:
    """What is a property of a local search is a coroutine here: `await search.estimate()`.

    Every call is sent again until it succeeds, and counts once.
    """

    def __init__(
        self, transport: Transport, search_id: str, ceiling: Point, uid: str = "", created: bool = False
    ) -> None:
        self.id = search_id
        self.uid = uid
        """Sent with every change, so that none can land in a later search with the same id."""
        self.created = created
        """Whether the call that returned this started the search, and did not find it there."""
        self.transport = transport
        self.ceiling = ceiling
        self._settings: Settings | None = None
        self._asked: Question | None = None
        self._prefetched: _Prefetched | None = None

    def __repr__(self) -> str:
        return f"<Search {self.id} at {self.transport.endpoint.address}>"

    # Questions and replies.

    async def ask(self, player: str | Player) -> Question | None:
        """The player's open question, or a new one. None if there is nothing that they can add now."""
        name, prefetched = _name(player), self._prefetched
        if prefetched and prefetched.player == name and time.monotonic() - prefetched.time < _FRESH_SECONDS:
            question = prefetched.question
        else:
            response = await self.transport.call(
                pb.AskRequest(search_id=self.id, search_uid=self.uid, player=name, skip_round=True)
            )
            question = self._question_of(response.turn)
        self._asked, self._prefetched = question, None
        return question

    async def wait_for_question(self, player: str | Player, seconds: float = 60.0) -> Question | None:
        """As `ask`, but it waits for a question, and for the others in a joint round."""
        request = pb.AskRequest(
            search_id=self.id, search_uid=self.uid, player=_name(player), wait_seconds=seconds
        )
        self._asked, self._prefetched = self._question_of((await self.transport.call(request)).turn), None
        return self._asked

    async def tell(
        self, question: Question, answer: str | bool | float | Sequence[Mark], seconds: float | None = None
    ) -> None:
        """Count an answer, however late. Telling the same again changes nothing."""
        await self._reply(question, seconds, **reply_fields(answer))

    async def skip(self, question: Question, seconds: float | None = None) -> None:
        """The player cannot tell. This is no answer, and they are not asked it again."""
        await self._reply(question, seconds, skip=True)

    async def _reply(self, question: Question, seconds: float | None, **reply: Any) -> None:
        just_asked = question is self._asked
        request = pb.TellRequest(
            search_id=self.id,
            search_uid=self.uid,
            request_id=new_request_id(),
            # One that this very object returned needs no checking against the search's own.
            question=pb.Question(id=question.id) if just_asked and question else _encode(question),
            seconds=None if seconds is None else checks.number("seconds", seconds, 0),
            next=pb.NEXT_IF_ALONE if just_asked else pb.NEXT_NEVER,
            **reply,
        )
        if self._prefetched:
            await self._release_prefetched()
        turn = (await self.transport.call(request)).turn
        if just_asked:
            self._asked, following = None, self._question_of(turn)
            if following or turn.outcome:
                self._prefetched = _Prefetched(question.player, following, time.monotonic())

    async def _release_prefetched(self) -> None:
        """Withdraw a prefetched question before any other change, which it was chosen without."""
        if question := self._prefetched and self._prefetched.question:
            release = pb.ReleaseQuestionRequest(
                search_id=self.id, search_uid=self.uid, request_id=new_request_id(), question_id=question.id
            )
            await self.transport.call(release)
        self._prefetched = None

    def _question_of(self, turn: pb.Turn) -> Question | None:
        return decode_question(turn.question, self.ceiling) if turn.HasField("question") else None

    async def rank(self, player: str | Player) -> list[tuple[Question, float]]:
        """What the player could be asked, best first, with the policy's scores. Any of them can be told."""
        response = await self.transport.call(pb.RankQuestionsRequest(search_id=self.id, player=_name(player)))
        return [(decode_question(item.question, self.ceiling), item.score) for item in response.questions]

    async def question(self, player: str | Player, about: Any) -> Question:
        """A question of the player's own choosing, to be told: about a column's header, or about boxes."""
        message = encode_own_question(_name(player), about)
        response = await self.transport.call(pb.PoseQuestionRequest(search_id=self.id, question=message))
        return decode_question(response.question, self.ceiling)

    # Revisions. Each may reopen a search that had stopped.

    async def add_evidence(self, evidence: Evidence) -> None:
        """Fuse a look, once. Sending the same one again changes nothing."""
        uploads: Uploads = {}
        message = await self.transport.compute(lambda: encode_evidence(evidence, uploads))
        await self._revise(pb.AddEvidenceRequest(evidence=message), uploads)

    async def add_player(self, player: Player) -> None:
        """Let a player join, or one who was retracted start afresh."""
        await self._revise(pb.AddPlayerRequest(player=encode_player(player)))

    async def retract(self, what: Answer | Question | Evidence | Player | str) -> None:
        """Take back an answer or a skip, a look, or everything from a player, who is not asked again."""
        if isinstance(what, Player | str):
            await self._revise(pb.RetractRequest(player=_name(what)))
        elif isinstance(what, Evidence):
            await self.retract_look(what.look)
        else:
            question = what.question if isinstance(what, Answer) else what
            await self._revise(pb.RetractRequest(question=_encode(question)))

    async def retract_look(self, look: str) -> None:
        await self._revise(pb.RetractRequest(look=checks.text("look", look)))

    async def reject(self, target: Target | Sequence[float] | None = None, *, absent: bool = False) -> None:
        """Rule out a target, or its being absent, and go on searching. By default, the present conclusion."""
        await self._revise(pb.RejectRequest(target=encode_given_target(target), absent=bool(absent)))

    async def retract_rejection(
        self, target: Target | Sequence[float] | None = None, *, absent: bool = False
    ) -> None:
        """Take back a rejection, by default the latest one."""
        rejection = pb.Rejection(target=encode_given_target(target), absent=bool(absent))
        await self._revise(pb.RetractRequest(rejection=rejection))

    async def confirm(
        self, target: Target | Sequence[float] | None = None, *, absent: bool = False, name: str = ""
    ) -> None:
        """Record the truth, which ends the search. By default the search's own conclusion is the truth.

        With `absent`, `name` may say what the target really was, and a named catalog then adds it.
        """
        request = pb.ConfirmRequest(
            target=encode_given_target(target), absent=bool(absent), name=checks.text("name", name)
        )
        await self._revise(request)

    async def retract_confirmation(self) -> None:
        """Take back the confirmation, if there is one, and what was learnt from it. Nothing is ruled out."""
        await self._revise(pb.RetractRequest(confirmation=True))

    async def set_priority(self, priority: int) -> None:
        """Move the search ahead of its players' others, or behind them. A higher priority is asked first."""
        await self._revise(
            pb.SetPriorityRequest(priority=checks.whole("priority", priority, -PRIORITY, PRIORITY))
        )
        self._settings = None

    async def add_object(self, name: str) -> pb.CatalogSummary:
        """The target was missing from the named catalog: add it there, with this search's answers."""
        request = pb.AddObjectRequest(
            search_id=self.id, search_uid=self.uid, object=checks.name("object", name)
        )
        response: pb.AddObjectResponse = await self.transport.call(request)
        return response.catalog

    async def _revise(self, request: Any, uploads: Uploads | None = None) -> None:
        request.search_id, request.search_uid, request.request_id = self.id, self.uid, new_request_id()
        await self._release_prefetched()
        await call_with(self.transport, request, uploads or {})

    # What it knows.

    async def estimate(self) -> Estimate:
        response = await self.transport.call(pb.GetEstimateRequest(search_id=self.id))
        return decode_estimate(response.estimate, self.ceiling)

    async def outcome(self) -> Outcome | None:
        """Why it stopped, or None while it goes on."""
        return decode_outcome((await self.brief()).outcome)

    async def answers(self) -> list[Answer]:
        """The answers that count."""
        response = await self.transport.call(pb.ListAnswersRequest(search_id=self.id))
        return [decode_answer(answer, self.ceiling) for answer in response.answers]

    async def players(self) -> list[Player]:
        return [decode_player(player) for player in (await self.describe()).players]

    async def pending(self) -> list[Question]:
        """The open questions."""
        questions = [decode_question(question, self.ceiling) for question in (await self.describe()).pending]
        return [
            question
            for question in questions
            if not (self._prefetched and question == self._prefetched.question)
        ]

    async def settings(self) -> Settings:
        """It downloads the space, but no image: `get_blob` gives an image's data."""
        if self._settings is None:
            message = (await self.describe()).summary.settings
            downloads = await get_blobs(self.transport, [space_blob(message.space)])
            space = await self.transport.compute(lambda: decode_space(message.space, downloads))
            self._settings = decode_settings(message, space)
        return self._settings

    async def space(self) -> Space:
        return (await self.settings()).space

    async def images(self, keys: Iterable[str] | None = None) -> Images:
        """A survey's images, added ones included, or only those with these keys. They have no priors."""
        wanted = None if keys is None else [checks.text("keys", key) for key in dict.fromkeys(keys)]
        request = pb.ListImagesRequest(search_id=self.id, keys=wanted, page_size=10_000)
        pages = [] if wanted == [] else [page async for page in self.transport.pages(request)]
        return await self.transport.compute(
            lambda: decode_survey_images(image for page in pages for image in page.images)
        )

    async def log(self) -> list[events.Event]:
        """Every event so far, from which `Search.replay` makes a local copy."""
        log: list[events.Event] = [events.Created(await self.settings())]
        messages = [event async for _, entry in self.watch(follow=False) for event in entry.events]
        for message in messages[1:]:
            downloads = await get_blobs(self.transport, event_blobs(message))
            log.append(decode_event(message, self.ceiling, downloads))
        return log

    async def watch(
        self, after: int = 0, *, follow: bool = True
    ) -> AsyncGenerator[tuple[int, pb.Entry], None]:
        """Each entry of the log past a revision, with its own. No restart makes a gap or a repeat."""
        request = pb.WatchSearchRequest(
            search_id=self.id, after=pb.Head(revision=after), stop_at_head=not follow
        )
        async with aclosing(self.transport.follow(lambda: request)) as responses:
            async for response in responses:
                for item in enumerate(response.entries, request.after.revision + 1):
                    yield item
                request.after.CopyFrom(response.head)

    async def heat_map(self, shape: Sequence[int] = (), box: ArrayLike | None = None) -> Floats:
        """A scene's probability in each cell of a grid over a box, or the whole scene, indexed by axis."""
        area = None if box is None else encode_box(as_box(checks.boxes("box", box)[0]))
        cells = [checks.whole("shape", side, 1, 2**32 - 1) for side in shape]
        response = await self.transport.call(pb.GetBeliefRequest(search_id=self.id, shape=cells, box=area))
        if not response.HasField("raster"):
            raise InvalidInput("shape: only a scene has a heat map; use `likeliest`")
        return decode_array(response.raster, {}, "raster")

    async def likeliest(self, limit: int = 10) -> list[Guess]:
        """The best guesses, best first."""
        request = pb.GetBeliefRequest(search_id=self.id, limit=checks.whole("limit", limit, 0, 2**32 - 1))
        return [decode_guess(guess) for guess in (await self.transport.call(request)).objects[:limit]]

    async def progress(self) -> Progress:
        """The entropy after each answer, and what each player has contributed. This replays the search."""
        return decode_progress(await self.transport.call(pb.GetProgressRequest(search_id=self.id)))

    async def describe(self) -> pb.GetSearchResponse:
        """Its settings, players, open questions and status, with no download."""
        response: pb.GetSearchResponse = await self.transport.call(pb.GetSearchRequest(search_id=self.id))
        return response

    async def brief(self) -> pb.Brief:
        """What a player may know of it."""
        response: pb.GetBriefResponse = await self.transport.call(pb.GetBriefRequest(search_id=self.id))
        return response.brief


def new_request_id() -> str:
    return secrets.token_urlsafe(9)


def _name(player: str | Player) -> str:
    return player.name if isinstance(player, Player) else checks.text("player", player)


def _encode(question: Question) -> pb.Question:
    if not isinstance(question, Question):
        raise InvalidInput(f"question: {question!r} is not one; give what `ask` returned")
    return encode_question(question)
