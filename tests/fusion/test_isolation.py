"""One slow, damaged or deleted search must not harm the others."""

import asyncio
import gc
import math
import threading
import time
from dataclasses import dataclass
from types import SimpleNamespace

import grpc
import numpy as np
import pytest

from narrows import (
    Detections,
    InvalidInput,
    Mark,
    NarrowsError,
    NotFound,
    Player,
    Region,
    Scene,
    Search,
    Survey,
    policies,
)
from narrows.engine import scoring
from narrows.engine.errors import Unavailable
from narrows.engine.estimate import Estimate
from narrows.engine.objects.survey.belief import SurveyBelief
from narrows.fusion import limits
from narrows.fusion.revisions import revise_from_draft
from narrows.replica.blob_cache import BlobCache
from narrows.store.interface import Append, Write
from narrows.wire import pb
from narrows.wire.questions import decode_estimate, encode_estimate
from narrows.wire.v1.play_service_pb2_grpc import PlayServiceStub
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play_async
from tests.support.waiting import eventually


class Gate:
    """Holds up a function, in whichever thread calls it, until the test lets it go on."""

    def __init__(self, function):
        self.calls, self.opened = 0, threading.Event()

        def held(*args, **kwargs):
            self.calls += 1
            assert threading.current_thread() is not threading.main_thread(), "it blocks the event loop"
            assert self.opened.wait(60)
            return function(*args, **kwargs)

        self.held = held


@policies.POLICIES.register("test-fickle")
@dataclass(frozen=True)
class Fickle(policies.Policy):
    def rank(self, turn):
        return [(len(turn.answers), 1.0)]


@pytest.mark.parametrize("slow", ["a question", "a confirmation"])
async def test_work_that_was_always_quick_holds_up_nobody_when_it_is_slow(
    client, background, monkeypatch, slow
):
    search, other = [
        await client.create_search(CATALOG, [careful("ana")], policy=p) for p in (Fickle(), None)
    ]
    for target in ("object 1", "object 2", "object 3"):
        await search.confirm(target)
    await search.reject()
    await play_async(search, "ana", OBJECT, 3)
    owner, name = (Fickle, "rank") if slow == "a question" else (scoring, "records")
    gate = Gate(getattr(owner, name))
    monkeypatch.setattr(owner, name, gate.held)
    work = background(
        play_async(search, "ana", OBJECT, 1) if slow == "a question" else search.confirm(OBJECT)
    )
    await eventually(lambda: gate.calls)
    assert await play_async(other, "ana", OBJECT, 2) and not work.done()
    gate.opened.set()
    await work


@pytest.mark.parametrize("cancelled", [False, True], ids=["awaited", "cancelled"])
async def test_others_go_on_answering_while_a_retraction_is_replayed(
    client, background, monkeypatch, cancelled
):
    survey = Survey({str(n): Scene([(0, 800), (0, 600)]) for n in range(200)}, target_size=50)
    search = await client.create_search(survey, map(Player.analyst, ["ana", "ben"]), confidence=None)
    first = await search.ask("ana")
    await search.tell(first, [Mark(np.mean(first.tiles[0].box, axis=1), image=first.tiles[0].image)])
    gate = Gate(SurveyBelief.new_review)
    monkeypatch.setattr(SurveyBelief, "new_review", gate.held)
    monkeypatch.setattr(SurveyBelief, "inherit", lambda *_: None)
    retraction = background(search.retract(first))
    await eventually(lambda: gate.calls)
    for _ in range(3):
        await search.tell(await search.ask("ben"), [])
    assert not retraction.done()
    if cancelled:
        retraction.cancel()
    gate.opened.set()
    while len(await search.answers()) > 3:
        await asyncio.sleep(0.01)
    assert gate.calls == 1, "it was replayed again while the search was held"
    monkeypatch.undo()
    estimate, replayed = await search.estimate(), Search.replay(await search.log()).estimate
    assert not estimate.targets and (estimate.count, estimate.swept) == (replayed.count, replayed.swept)


async def test_a_retraction_that_fails_after_its_caller_has_left_logs_no_error(caplog):
    failing = asyncio.Event()

    async def read(_):
        await failing.wait()
        raise Unavailable("store: it is down")

    writer, request = SimpleNamespace(read=read), pb.RetractRequest(search_id="any")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(revise_from_draft(writer, request, None, None), 0.01)
    failing.set()
    await asyncio.sleep(0.01)
    gc.collect()
    assert not caplog.records


async def test_a_cold_search_goes_on_loading_past_its_callers_deadline(deployment, client, monkeypatch):
    search = await client.create_search(CATALOG, [careful("ana")])
    question = await search.ask("ana")
    gate = Gate(Search.tell)
    monkeypatch.setattr(Search, "tell", gate.held)
    request = pb.TellRequest(search_id=search.id, request_id="a", question={"id": question.id}, answer="no")
    async with grpc.aio.insecure_channel(str((await deployment.start()).address)) as channel:
        tell = PlayServiceStub(channel).Tell
        while not gate.calls:
            with pytest.raises(grpc.RpcError, match="DEADLINE"):
                await tell(request, timeout=0.2)
        with pytest.raises(grpc.RpcError, match="DEADLINE"):
            await tell(request, timeout=0.2)
        gate.opened.set()
        assert (await tell(request)).turn.question.id == 2
    assert gate.calls == 1 and len(await search.answers()) == 1


async def test_abandoned_requests_for_progress_stop_and_hold_up_nobody(client, background, monkeypatch):
    search = await client.create_search(CATALOG, [careful("ana")])
    running = set()

    def endless(state):
        running.add(token := object())
        try:
            while not time.sleep(0.001):
                yield scoring.Step(None, 0, 0, False)
        finally:
            running.remove(token)

    monkeypatch.setattr(scoring, "replay", endless)
    calls = [background(search.progress()) for _ in range(12)]
    await eventually(lambda: len(running) == 12)
    assert await play_async(await client.create_search(SCENE, [careful("bo")]), "bo", SPOT, 1)
    for call in calls:
        call.cancel()
    await eventually(lambda: (gc.collect(), not running)[1])


async def test_a_reply_about_a_deleted_search_does_not_land_in_its_namesake(deployment, client):
    old = await client.create_search(SCENE, [careful("ana")], id="today", policy="bisection")
    question = await old.ask("ana")
    await (other := await deployment.replica()).delete_search("today")
    new = await other.create_search(SCENE, [careful("ana")], id="today", policy="bisection")
    assert await new.ask("ana") == question
    log = await new.log()
    for act in (lambda: old.tell(question, "yes"), lambda: old.confirm(SPOT), lambda: old.ask("ana")):
        with pytest.raises(NotFound, match="deleted"):
            await act()
    assert await new.log() == log
    await (await client.get_search("today")).tell(question, "yes")


NOT_FINITE = pb.Status(outcome=pb.OUTCOME_FOUND, entropy_bits=math.nan, result={"probability": math.nan})


@pytest.mark.parametrize(
    "entry", [b"\xff\xff", pb.Entry(events=[{}], status=NOT_FINITE).SerializeToString()], ids=["bytes", "NaN"]
)
async def test_an_unreadable_search_breaks_no_list(deployment, entry):
    host = await deployment.start()
    client = await deployment.connect(host)
    for name in ("first", "damaged", "last"):
        await client.create_search(CATALOG, [careful("ana")], id=name)
    (tail,) = await host.store.read([("damaged", 0)])
    await host.store.append([Append("damaged", tail.head, [entry])])
    summaries = [summary async for summary in client.list_searches()]
    assert [summary.search_id for summary in summaries] == ["last", "damaged", "first"]
    assert "nan" not in str(summaries[1].status)
    assert [each.brief.search_id for each in await client.next_questions("ana", limit=9)] == ["first", "last"]
    briefs = client.follow_searches("ana")
    assert [(await anext(briefs)).search_id for _ in range(2)] == ["first", "last"]
    await briefs.aclose()
    assert await client.delete_search("damaged")


def test_a_limit_on_input_does_not_refuse_an_estimate():
    region = Region(np.arange(25_000.0)[:, None, None] + [0, 0.5], (25_000.0,))
    message = encode_estimate(Estimate((1.0,), 0.1, 0.1, (), region, 3.0))
    assert decode_estimate(message, (25_000.0,)).credible == region


async def test_a_score_map_that_would_not_fit_is_refused_before_it_is_read(client, monkeypatch):
    search = await client.create_search(SCENE, [careful("ana")])
    monkeypatch.setattr(limits, "LOG_BYTES", 100_000)
    digest = await client.put_blob(bytes(8 * 200 * 200))
    monkeypatch.setattr(BlobCache, "blob", None)
    scores = {"shape": [200, 200], "blob": digest, "element_type": pb.ELEMENT_TYPE_FLOAT64}
    with pytest.raises(InvalidInput, match="bytes in one search"):
        await client.call(
            pb.AddEvidenceRequest(search_id=search.id, evidence={"score_map": {"scores": scores}})
        )


async def test_a_change_that_makes_a_belief_too_large_is_not_stored(client, monkeypatch):
    search = await client.create_search(SCENE, [careful("ana")])
    await search.add_evidence(Detections([[(28, 34), (74, 80)]], [0.5], look="small"))
    log = await search.log()
    monkeypatch.setattr(limits, "BELIEF_BYTES", 1)
    with pytest.raises(InvalidInput, match="bytes of belief"):
        await search.add_evidence(Detections([[(5, 9), (5, 9)]], [0.5]))
    assert await search.log() == log
    await search.retract_look("small")


async def test_an_unreadable_catalog_breaks_no_list(deployment):
    host = await deployment.start()
    client = await deployment.connect(host)
    await client.put_catalog("sound", CATALOG)
    await host.store.write(
        [
            Write(
                "catalogs",
                "lost",
                pb.StoredCatalog(version=1, origin_version=1, origin="0" * 64).SerializeToString(),
            )
        ]
    )
    assert [(each.reference.name, each.objects) for each in await client.list_catalogs()] == [
        ("lost", 0),
        ("sound", 16),
    ]


async def test_a_fault_in_the_server_is_not_retried(client, monkeypatch):
    search = await client.create_search(CATALOG, [careful("ana")])
    monkeypatch.setattr(Search, "rank", None)
    with pytest.raises(NarrowsError, match="internal error") as failure:
        await search.rank("ana")
    assert type(failure.value) is NarrowsError
