"""Which role may make each call, and what each call makes of bad fields."""

import asyncio
import math
from contextlib import suppress

import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from narrows import (
    Accepted,
    AddedImages,
    Calibration,
    Click,
    Detections,
    InvalidInput,
    Player,
    Search,
    Survey,
    connect,
)
from narrows.client.transport import finish
from narrows.engine.errors import Forbidden
from narrows.runtime.caller import Role
from narrows.runtime.tokens import Tokens
from narrows.store.urls import open_store
from narrows.wire import pb
from narrows.wire.methods import METHODS
from tests.support import deployments
from tests.support.games import CATALOG, SCENE, SPOT, careful, play

OURS = [method for method in METHODS.values() if "Experiment" not in method.containing_service.name]
PLAYER, SERVICE, SUPERVISOR = Role
DIGEST = "0" * 64
POSITION = {"position": {"search_id": "s"}}
# The least role that may send each request, and fields that get it as far as the check.
LEAST = {
    "Ask": (PLAYER, {"player": "ana"}),
    "Tell": (PLAYER, {"question": {"id": 1}, "skip": True}),
    "NextQuestions": (PLAYER, {"player": "ana"}),
    "ReleaseQuestion": (PLAYER, {"question_id": 1}),
    "PoseQuestion": (PLAYER, {"question": {"id": 1}}),
    "AddEvidence": (PLAYER, {"evidence": {"player": "ana"}}),
    "Retract": (PLAYER, {"question": {"id": 1}}),
    "GetBrief": (PLAYER, {}),
    "FollowSearches": (PLAYER, {"player": "ana"}),
    "GetPlayer": (PLAYER, {"name": "ana"}),
    **dict.fromkeys(
        [
            *("CreateSearch", "GetSearch", "ListSearches", "GetEstimate", "GetBelief", "GetProgress"),
            *("ListAnswers", "RankQuestions", "WatchSearch", "PutBlob", "LinkBlob", "FindMissingBlobs"),
            *("GetCatalog", "ListCatalogs", "ListPlayers", "ListImages"),
        ],
        (SERVICE, {}),
    ),
    **dict.fromkeys(["Choose", "Rank", "DesignRound"], (SERVICE, POSITION)),
    "ChooseMany": (SERVICE, {}),
    **dict.fromkeys(
        ["DeleteSearch", "Reject", "Confirm", "SetPriority"], (SUPERVISOR, {"search_id": "elsewhere"})
    ),
    **dict.fromkeys(
        ["AddPlayer", "ImportSearch", "PutCatalog", "DeleteCatalog", "AddObject", "DeletePlayer"],
        (SUPERVISOR, {}),
    ),
}
# Play checks each call that it carries, and a blob's digest is its own key.
CHECKED_ELSEWHERE = {"Play", "GetBlob"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")

    async def make_tokens():
        store = await open_store(f"sqlite:///{folder}/narrows.sqlite")
        grants = {
            PLAYER: ("ana", PLAYER),
            "stranger": ("zed", PLAYER),
            SERVICE: ("backend", SERVICE, ["ana"]),
            "other service": ("other", SERVICE, ["zed"]),
            SUPERVISOR: ("boss", SUPERVISOR),
        }
        tokens = {key: (await Tokens(store).create(*grant))[0] for key, grant in grants.items()}
        await store.close()
        return tokens

    tokens = asyncio.run(make_tokens())
    with deployments.embedded(folder, "--require-tokens") as process:
        process.clients = {
            key: connect(process.address, token=token, retry_seconds=0) for key, token in tokens.items()
        }
        process.clients[SUPERVISOR].create_search(SCENE, [careful("ana"), careful("bo")], id="s").ask("ana")
        yield process
        for client in process.clients.values():
            client.close()


def send(client, request):
    """The first response to one request, whatever the shape of its RPC."""
    method, transport = METHODS[type(request).__name__], client._core.transport
    if not (method.client_streaming or method.server_streaming):
        return client.call(request)

    async def first():
        if not method.server_streaming:
            return await transport.upload([request])
        if method.client_streaming:
            stub = transport._stub(type(request))
            transport._stubs[list] = lambda requests, **details: stub(iter(requests), **details)
        responses = transport.stream([request] if method.client_streaming else request)
        response = await anext(responses, None)
        await responses.aclose()
        return response

    return finish(first())


def refused(client, name):
    kind = GetMessageClass(METHODS[f"{name}Request"].input_type)
    fields = {"search_id": "s"} if "search_id" in kind.DESCRIPTOR.fields_by_name else {}
    try:
        send(client, kind(**fields | LEAST[name][1]))
    except Forbidden:
        return True
    except InvalidInput:
        pass
    return False


def test_every_rpc_is_listed():
    assert {method.name for method in OURS} == LEAST.keys() | CHECKED_ELSEWHERE


@pytest.mark.parametrize("name", LEAST)
def test_a_call_needs_its_role(server, name):
    least = LEAST[name][0]
    assert [refused(server.clients[role], name) for role in Role] == [role < least for role in Role]
    if least is PLAYER:
        assert refused(server.clients["stranger"], name)
        assert refused(server.clients["other service"], name) == (name not in ("GetBrief", "GetPlayer"))


def test_a_stream_checks_each_call(server):
    calls = [
        pb.Call(tag=1, get_estimate={"search_id": "s"}),
        pb.Call(tag=2, ask={"search_id": "s", "player": "bo"}),
        pb.Call(tag=3, create_search={}),
    ]
    for call in calls:
        (result,) = send(server.clients[PLAYER], pb.PlayRequest(calls=[call])).results
        assert (result.tag, result.failure.code) == (call.tag, 7)


def test_a_player_plays_and_undoes_only_as_itself(server):
    owner = server.clients[SERVICE].create_search(SCENE, [careful("ana"), careful("bo")], known=SPOT)
    server.clients[SUPERVISOR].get_search(owner.id).add_evidence(Click(SPOT, look="bo's", player="bo"))
    search = server.clients[PLAYER].get_search(owner.id)
    search.add_evidence(Click((5, 5), look="ana's", player="ana"))
    search.retract_look("ana's")
    search.retract(play(search, "ana", SPOT, 1)[0])
    for act in (
        lambda: search.retract_look("bo's"),
        lambda: search.retract("ana"),
        lambda: search.add_evidence(Click(SPOT, look="nobody's")),
        lambda: search.estimate,
        lambda: search.settings,
    ):
        with pytest.raises(Forbidden):
            act()


@pytest.mark.parametrize("role", [PLAYER, SERVICE, "on behalf"])
def test_after_a_confirmation_only_a_supervisor_changes_what_counts(server, role):
    boss = server.clients[SUPERVISOR]
    boss.delete_player("ana")
    name = deployments.unique("bits")
    boss.put_catalog(name, CATALOG)
    search = boss.create_search(name, [careful("ana"), careful("bo")], confidence=None)
    wrong, undone = play(search, "ana", "object 0", 2)
    search.retract(undone)
    search.tell(search.question("bo", 0), "yes")
    search.skip(search.ask("ana"))
    late = search.ask("ana")
    search.confirm("object 15")
    learnt = boss.get_player("ana"), boss.get_catalog(name)

    def attempt(kind, **fields):
        if role == "on behalf":
            return boss.call(kind(search_id=search.id, on_behalf_of="ana", **fields))
        return server.clients[role].call(kind(search_id=search.id, **fields))

    unasked = min({*range(12)} - {question.topic for question in search.state.questions})
    for kind, fields in (
        (pb.RetractRequest, {"question": {"id": wrong.id}}),
        (pb.TellRequest, {"question": {"id": undone.id}, "answer": "yes"}),
        (pb.TellRequest, {"question": {"player": "ana", "column": unasked}, "answer": "yes"}),
    ):
        with pytest.raises(Forbidden, match="confirmed"):
            attempt(kind, **fields)
    assert attempt(pb.TellRequest, question={"id": late.id}, answer="yes").turn.outcome
    assert (boss.get_player("ana"), boss.get_catalog(name)) == learnt
    search.retract(wrong)
    assert boss.get_player("ana") != learnt[0]


@pytest.mark.parametrize(
    ("field", "look"),
    [
        (
            "calibration",
            Detections([[(28, 34), (74, 80)]], [0.9], calibration=Calibration(1, 30), player="ana"),
        ),
        ("recall", Detections([[(28, 34), (74, 80)]], [0.9], recall=0.9999, player="ana")),
        ("mistaken", Click(SPOT, mistaken=1e-9, player="ana")),
    ],
)
def test_a_player_cannot_vouch_for_their_own_evidence(server, field, look):
    search = server.clients[SERVICE].create_search(SCENE, [Player("ana"), Player("bo")])
    with pytest.raises(Forbidden, match=field):
        server.clients[PLAYER].get_search(search.id).add_evidence(look)
    assert len(search.log) == 1
    search.add_evidence(look)


@pytest.mark.parametrize(
    ("look", "refused", "allowed"),
    [
        (Accepted([(1, 9), (1, 9)], "a", player="ana"), (PLAYER, SERVICE), SUPERVISOR),
        (AddedImages({"b": SCENE}, player="ana"), (PLAYER,), SERVICE),
    ],
    ids=["accepted", "added images"],
)
def test_a_player_cannot_change_a_surveys_list_or_its_images(server, look, refused, allowed):
    search = server.clients[SERVICE].create_search(
        Survey({"a": SCENE}, target_size=9), [Player.analyst("ana")]
    )
    for role in refused:
        with pytest.raises(Forbidden):
            server.clients[role].get_search(search.id).add_evidence(look)
    assert not search.brief().looks
    server.clients[allowed].get_search(search.id).add_evidence(look)
    assert search.brief().looks == [look.look]


@pytest.mark.parametrize(
    "message",
    [
        pb.AskRequest(search_id="s", player="zed"),
        pb.TellRequest(search_id="s", question={"id": 1}, skip=True),
        pb.TellRequest(
            search_id="s",
            question={"player": "zed", "region": {"boxes": [{"low": [0, 0], "high": [1, 1]}]}},
            skip=True,
        ),
        pb.ReleaseQuestionRequest(search_id="s", question_id=1),
    ],
    ids=lambda message: type(message).__name__,
)
def test_an_outsider_is_not_told_who_plays(server, message):
    with pytest.raises(Forbidden) as refusal:
        server.clients["stranger"].call(message)
    assert "ana" not in str(refusal.value)


def test_a_player_is_not_shown_labels(server):
    owner = server.clients[SERVICE].create_search(
        SCENE, [careful("ana")], labels={"truth": "north"}, priority=9
    )
    player = server.clients[PLAYER]
    (assignment,) = player.next_questions("ana")
    assert assignment.brief.search_id == owner.id and not assignment.brief.labels
    assert not player.get_search(owner.id).brief().labels
    assert dict(owner.brief().labels) == {"truth": "north"}


BOX = {"low": [0, 0], "high": [1, 1]}


def create(scene=None, **fields):
    space = {"scene": {"bounds": BOX} | (scene or {})}
    return pb.CreateSearchRequest(settings={"space": space, "players": [{"name": "ana"}]} | fields)


def look(**kind):
    return pb.AddEvidenceRequest(search_id="s", evidence={"look": "x", **kind})


def model(name, parameters):
    return create(players=[{"name": "ana", "model": {"name": name, "parameters_json": parameters}}])


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ("space", pb.CreateSearchRequest()),
        ("NaN", create({"bounds": {"low": [0], "high": [math.nan]}})),
        ("empty", create({"bounds": {"low": [1], "high": [1]}})),
        ("inverted", create({"bounds": {"low": [2], "high": [1]}})),
        ("bounds", create({"bounds": {"low": [0, 0], "high": [1]}})),
        ("bounds", create({"bounds": {"low": [0] * 7, "high": [1] * 7}})),
        ("prior", create({"prior": {"shape": [2**31, 2**31], "values": [1]}})),
        ("digest", create({"prior": {"shape": [1, 1], "blob": "../../secret", "element_type": 1}})),
        ("blob", create({"image": {"digest": DIGEST, "width": 1, "height": 1}})),
        ("players", create(players=[{"name": str(number)} for number in range(1001)])),
        ("name", create(players=[{"name": "x" * 257}])),
        ("labels", create(labels={str(number): "" for number in range(65)})),
        ("description", create(description="x" * 10_001)),
        ("policy", create(policy={"name": "this:Policy"})),
        ("model", model("os:system", "{}")),
        ("parameters_json", model("symmetric", "[" * 100_000)),
        ("error", model("symmetric", '{"error": NaN}')),
        ("search_id", pb.GetSearchRequest(search_id="x" * 129)),
        ("request_id", pb.RejectRequest(search_id="s", request_id="x" * 129)),
        ("answer", pb.TellRequest(search_id="s", question={"id": 1})),
        ("question", pb.TellRequest(search_id="s", answer="yes")),
        ("wait_seconds", pb.AskRequest(search_id="s", player="ana", wait_seconds=301)),
        ("expiry_seconds", pb.AskRequest(search_id="s", player="ana", expiry_seconds=math.nan)),
        ("limit", pb.NextQuestionsRequest(player="ana", limit=257)),
        ("except_search_ids", pb.NextQuestionsRequest(player="ana", except_search_ids=["s"] * 1025)),
        ("page_size", pb.ListSearchesRequest(page_size=1001)),
        ("page_token", pb.ListSearchesRequest(page_token="nonsense")),
        ("shape", pb.GetBeliefRequest(search_id="s", shape=[1024, 1024])),
        ("boxes", look(detections={"boxes": [BOX] * 5001})),
        ("boxes", look(detections={"boxes": [BOX, {"low": [0], "high": [1]}]})),
        ("scores", look(score_map={"scores": {"shape": [2, 2], "values": [1, 2, 3]}})),
        ("digests", pb.FindMissingBlobsRequest(digests=[DIGEST] * 1025)),
        ("cells", pb.PutCatalogRequest(name="c", catalog={"objects": ["a"], "columns": [{"text": "q"}]})),
        ("calls", pb.PlayRequest(calls=[{}] * 1025)),
        ("request", create(description="x" * (17 << 20))),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_bad_field_is_named_and_changes_nothing(server, named, message):
    client = server.clients[SUPERVISOR]
    before = list(client.list_searches()), client.list_catalogs()
    with pytest.raises(InvalidInput, match=named):
        send(client, message)
    assert (list(client.list_searches()), client.list_catalogs()) == before


WORDS = st.sampled_from(
    ["", "ana", "bo", "yes", "object 3", "symmetric", "information", "{}", "\0", "é", "a.b"]
)
SCALARS = {
    FieldDescriptor.CPPTYPE_DOUBLE: st.sampled_from([0, 0.5, 1, 50, -1, 1e-300, 1e308, math.inf, math.nan]),
    FieldDescriptor.CPPTYPE_BOOL: st.booleans(),
    FieldDescriptor.CPPTYPE_UINT64: st.sampled_from([0, 1, 2, 2**64 - 1]),
    FieldDescriptor.CPPTYPE_UINT32: st.sampled_from([0, 1, 2, 3, 2**32 - 1]),
    FieldDescriptor.CPPTYPE_INT32: st.sampled_from([0, -1, 2**31 - 1]),
    FieldDescriptor.CPPTYPE_ENUM: st.sampled_from([0, 1, 2, 77]),
}


def fields_of(descriptor):
    """Any values for a message's fields. Requests name a real search, so that they get further."""
    required, optional = {}, {}
    for field in descriptor.fields:
        if field.message_type and field.message_type.GetOptions().map_entry:
            value = field.message_type.fields_by_name["value"]
            one = fields_of(value.message_type) if value.message_type else SCALARS.get(value.cpp_type, WORDS)
            optional[field.name] = st.dictionaries(WORDS, one, max_size=2)
        elif field.name == "search_id" and descriptor.name != "CreateSearchRequest":
            required[field.name] = st.sampled_from(["fuzzed-scene", "fuzzed-catalog", "fuzzed-survey"])
        elif field.name not in ("wait_seconds", "request_id"):
            one = fields_of(field.message_type) if field.message_type else SCALARS.get(field.cpp_type, WORDS)
            one = st.binary(max_size=4) if field.type == FieldDescriptor.TYPE_BYTES else one
            optional[field.name] = st.lists(one, max_size=2) if field.is_repeated else one
    return st.fixed_dictionaries(required, optional=optional)


UNARY = [m for m in OURS if not (m.client_streaming or m.server_streaming or m.name == "DeleteSearch")]


@pytest.mark.parametrize("method", UNARY, ids=lambda method: method.name)
def test_any_request_succeeds_or_is_refused_as_bad_input(server, method):
    client = server.clients[SUPERVISOR]
    searches = []
    survey = Survey({"ana": SCENE, "bo": SCENE}, target_size=10)
    for name, space in (("fuzzed-scene", SCENE), ("fuzzed-catalog", CATALOG), ("fuzzed-survey", survey)):
        client.delete_search(name)
        searches.append(client.create_search(space, [Player("ana"), careful("bo")], id=name))
        searches[-1].ask("ana")

    @settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(fields_of(method.input_type))
    def check(fields):
        with suppress(InvalidInput, Forbidden):
            client.call(GetMessageClass(method.input_type)(**fields))

    check()
    for search in searches:
        assert search.estimate.probability == pytest.approx(Search.replay(search.log).estimate.probability)
