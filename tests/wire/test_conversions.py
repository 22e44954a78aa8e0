"""Every engine value comes back from its message unchanged."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from narrows import (
    Calibration,
    Catalog,
    Classification,
    Click,
    Column,
    Detections,
    Mark,
    Player,
    Record,
    Scene,
    ScoreMap,
    models,
)
from narrows.engine import events
from narrows.engine.estimate import Count, Estimate, Guess, Located, Outcome
from narrows.engine.image import Image
from narrows.engine.marks import Sheet, Tile
from narrows.engine.objects.evidence import Accepted
from narrows.engine.objects.survey.space import Survey
from narrows.engine.question import Question
from narrows.engine.region import Region
from narrows.engine.settings import Settings
from narrows.engine.survey_evidence import AddedImages, SurveyDetections, gather
from narrows.wire import pb
from narrows.wire.events import decode_event, event_fields
from narrows.wire.evidence import decode_evidence, encode_evidence
from narrows.wire.players import decode_player, encode_player
from narrows.wire.questions import decode_estimate, encode_estimate
from narrows.wire.settings import decode_settings, encode_settings
from narrows.wire.spaces import decode_space, encode_space

CEILING = (2e6, 2e6)
names = st.text(st.characters(min_codepoint=33, categories=["L", "N", "P", "S"]), min_size=1, max_size=8)
shares = st.floats(0.01, 0.49)
lengths = st.floats(1e-3, 1e3)
intervals = st.builds(lambda low, side: (low, low + side), st.floats(-1e6, 1e6), lengths)
boxes = st.tuples(intervals, intervals)
points = st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
regions = st.lists(boxes, min_size=1, max_size=3).map(lambda some: Region(np.array(some), CEILING))
ids = st.integers(1, 2**32 - 1)
tiles = st.builds(Tile, names | st.just(""), boxes)
sheets = st.builds(Sheet, st.lists(tiles, min_size=1, max_size=3), st.lists(tiles, max_size=2))
marks = st.lists(st.builds(Mark, points, st.none() | boxes, names), max_size=2).map(tuple)


def maybe(values):
    return st.none() | values


def rasters(dtype):
    """Small ones travel in the message, and large ones beside it. Some are not in C order."""
    shapes = st.sampled_from([(1, 1), (3, 2), (70, 70)])
    grids = arrays(dtype, shapes, elements=st.floats(0.125, 1e6, width=32))
    return grids | grids.map(np.transpose)


players = st.builds(
    Player,
    names,
    st.one_of(
        st.none(),
        st.builds(models.Symmetric, shares),
        st.builds(models.Detector, st.floats(0.5, 1), shares),
        st.builds(models.Human, st.floats(1.1, 3), lengths, shares, lengths),
        st.builds(models.Learned, error=shares, trust=lengths),
        st.just(models.CohenLake()),
        shares.map(lambda error: models.Matrix(((1 - error, error), (error, 1 - error)))),
    ),
    st.booleans(),
    cost_seconds=lengths,
    tile_seconds=st.just(0.0) | lengths,
    max_tiles=st.integers(1, 1024),
    largest=maybe(lengths | st.tuples(lengths, lengths)),
    smallest=maybe(lengths),
    coverage=maybe(boxes),
    clear_area=maybe(lengths),
    min_gain=shares,
    points=st.booleans(),
    max_questions=maybe(st.integers(0, 2**63 - 1)),
    budget_seconds=maybe(lengths),
    record=st.just(Record()) | st.builds(Record, lengths, lengths, lengths, lengths),
)
source = {"look": names, "player": maybe(names)}
scan = source | {
    "area": maybe(boxes),
    "recall": shares,
    "image": names | st.just(""),
    "calibration": maybe(st.builds(Calibration, lengths, shares)),
}
wide_scan = scan | {"area": maybe(st.just(((-2e6, 2e6), (-2e6, 2e6))))}
evidence = st.one_of(
    rasters(np.float32).flatmap(
        lambda grid: st.builds(ScoreMap, st.just(grid), maybe(st.just(grid > 1)), **scan)
    ),
    st.lists(boxes, max_size=3).flatmap(
        lambda some: st.builds(
            Detections,
            st.just(some),
            arrays(float, len(some), elements=shares),
            maybe(st.lists(names, min_size=len(some), max_size=len(some))),
            **wide_scan,
        )
    ),
    st.builds(Accepted, boxes, names, maybe(boxes), **source),
    st.builds(Click, points, maybe(lengths | st.tuples(lengths, lengths)), shares, **source),
    st.dictionaries(names, shares, min_size=1, max_size=2).flatmap(
        lambda said: st.builds(Classification, st.just(said), maybe(st.just(said)), shares, **source)
    ),
)


@st.composite
def catalogs(draw):
    objects = draw(st.lists(names, min_size=1, max_size=4, unique=True))
    columns = [
        Column(text, **details, cost_seconds=draw(shares), players=draw(maybe(st.lists(names, max_size=2))))
        for text in draw(st.lists(names, min_size=1, max_size=3, unique=True))
        for details in [
            draw(
                st.sampled_from(
                    [{}, {"options": ("low", "mid", "high"), "levels": np.eye(3), "edges": (1, 2)}]
                )
            )
        ]
    ]
    cells = draw(arrays(np.uint8, (len(objects), len(columns)), elements=st.sampled_from([0, 1, 2, 255])))
    return Catalog(objects, columns, cells, draw(maybe(arrays(float, len(objects), elements=lengths))))


spaces = (
    catalogs()
    | st.builds(Scene, boxes, maybe(lengths | st.tuples(lengths, lengths)), maybe(rasters(float)))
    | st.builds(Scene, boxes, lengths, image=st.builds(Image.of, st.binary(max_size=4), ids, ids))
    | st.builds(Scene, boxes, target_size=lengths, crs=names)
)


def sent(message):
    return type(message).FromString(message.SerializeToString())


def fetched(uploads):
    return {digest: make() for digest, make in uploads.items()}


@given(players)
def test_a_player(player):
    assert decode_player(sent(encode_player(player))) == player


@given(evidence)
def test_evidence(look):
    message = encode_evidence(look, uploads := {})
    assert decode_evidence(sent(message), fetched(uploads)) == look


@given(spaces)
def test_a_space(space):
    message = encode_space(space, uploads := {})
    assert decode_space(sent(message), fetched(uploads)) == space


@given(
    st.fixed_dictionaries(
        {
            "policy": st.sampled_from([None, "bisection", "joint"]),
            "confidence": maybe(shares),
            "absent": st.sampled_from([None, 0, 0.3]),
            "max_questions": maybe(st.integers(0, 99)),
            "seed": maybe(st.integers(0, 2**63 - 1)),
            "known": maybe(st.just((0.0, 1.0))),
            "description": st.text(max_size=9),
            "picture": maybe(st.builds(Image.of, st.binary(max_size=4), ids, ids)),
            "labels": st.dictionaries(names, st.text(max_size=3), max_size=3),
            "priority": st.integers(-(10**6), 10**6),
            "parent": names,
            "recall": maybe(shares),
            "count_within": maybe(shares),
            "budget_seconds": maybe(lengths),
        }
    )
)
def test_settings(given):
    scene = Scene([(0, 1), (0, 1)])
    settings = Settings.resolve(scene, [Player("ana"), Player("bo")], **given)
    assert decode_settings(sent(encode_settings(settings, encode_space(scene, {}), {})), scene) == settings


options = st.lists(names, min_size=1, max_size=3).map(tuple)


@given(
    st.one_of(
        st.builds(
            events.Asked,
            st.builds(Question, ids, names, regions | sheets, options, names | st.just(""))
            | st.builds(Question, ids, names, st.integers(0, 9999), options, names),
            maybe(st.floats(1, 4e9)),
            st.booleans(),
        ),
        st.builds(events.Answered, ids, names, lengths, maybe(marks)),
        st.builds(events.Skipped, ids, lengths),
        st.builds(events.Expired, ids),
        st.builds(events.Joined, players),
        st.builds(events.Observed, evidence),
        st.builds(events.Retracted, ids, st.none(), st.none()),
        st.builds(events.Retracted, st.none(), names, st.none()),
        st.builds(events.Retracted, st.none(), st.none(), names),
        st.builds(events.Rejected, names | points | tiles),
        st.builds(events.Confirmed, maybe(names | points)),
        st.builds(events.Stopped, st.sampled_from(Outcome)),
    )
)
def test_an_event(event):
    message = pb.Event(**event_fields(event, uploads := {}))
    ceiling = CEILING if message.asked.question.HasField("region") else ()
    decoded = decode_event(sent(message), ceiling, fetched(uploads))
    assert decoded == event
    if message.asked.question.HasField("region"):
        assert decoded.question.settled == event.question.settled


def estimates(targets, credible, median, box, group):
    guesses = st.lists(st.builds(Guess, targets, shares), max_size=2).map(tuple)
    return st.builds(
        Estimate,
        targets,
        shares,
        shares,
        guesses,
        credible,
        lengths,
        median,
        box,
        group,
        maybe(names),
        advice=names,
    )


@given(
    estimates(names, options, st.none(), st.none(), st.just(()) | options)
    | estimates(points, regions, points, maybe(boxes), st.just(()))
)
def test_an_estimate(estimate):
    ceiling = CEILING if estimate.median else ()
    assert decode_estimate(sent(encode_estimate(estimate)), ceiling) == estimate


def test_a_surveys_estimate():
    found, count = Located("a.jpg", ((0.0, 4.0), (1.0, 5.0)), 0.9, 2, True), Count(3.5, 2, 6)
    estimate = Estimate(
        Tile(found.image, found.box),
        0.5,
        0.1,
        targets=(found,),
        doubtful=(found._replace(marked_by=1),),
        count=count,
        counts={"site": {"31": count}},
        seconds_left=0.0,
        swept=0.25,
        unshown=7,
    )
    assert decode_estimate(sent(encode_estimate(estimate)), ()) == estimate


def test_a_survey_and_the_images_that_join_it_travel_beside_the_message():
    scenes = {f"{n}.jpg": Scene([(0, 9), (0, 6)], image=Image.of(bytes([n]), 9, 6)) for n in range(200)}
    scenes["plain"] = Scene([(0, 9), (0, 9)], prior=np.arange(6400.0).reshape(80, 80), target_size=2)
    parts = {"labels": {"1.jpg": {"site": "31"}}, "transforms": {"2.jpg": (1.0, 0.0, 5.0, 0.0, 1.0, 0.0)}}
    message = encode_space(Survey(scenes, seeking="fox", target_size=3, **parts), uploads := {})
    survey = decode_space(sent(message), fetched(uploads))
    assert message.ByteSize() < 200 and len(uploads) == 201
    assert list(survey.scenes.items()) == list(scenes.items())
    assert (survey.seeking, survey.target_size, survey.transforms) == ("fox", 3, parts["transforms"])
    assert survey.labels["1.jpg"] == {"site": "31"}
    added = AddedImages(scenes, **parts)
    message = encode_evidence(added, uploads := {})
    assert decode_evidence(sent(message), fetched(uploads)) == added


@pytest.mark.parametrize("images", [2, 3000])
def test_detections_of_many_images_travel_as_one_look(images):
    box = [(1, 2), (3, 5)]
    looks = [Detections([box] * (n % 3), labels=["fox", "cow"][: n % 3], image=str(n)) for n in range(images)]
    (look,) = gather(looks)
    message = encode_evidence(look, uploads := {})
    decoded = decode_evidence(sent(message), fetched(uploads))
    assert message.ByteSize() < 200 and decoded == look
    assert [(one.image, one.labels, one.boxes.tolist()) for one in decoded] == [
        (one.image, one.labels, one.boxes.tolist()) for one in looks
    ]


def test_an_analyst_and_an_images_tolerance_have_the_librarys_defaults():
    assert decode_player(pb.Player(name="ana", analyst=True, max_tiles=4)) == Player.analyst(
        "ana", max_tiles=4
    )
    scene = pb.Scene(
        bounds={"low": [0, 0], "high": [800, 600]}, image={"digest": "0" * 64, "width": 800, "height": 600}
    )
    assert decode_space(pb.Space(scene=scene), {}).tolerance == (8, 8)


@pytest.mark.parametrize(
    ("value", "messages"),
    [
        (Settings, [pb.Settings]),
        (Player, [pb.Player]),
        (Record, [pb.Record]),
        (Column, [pb.Column]),
        (Image, [pb.Image]),
        (Estimate, [pb.Estimate]),
        (ScoreMap, [pb.Evidence, pb.Scan, pb.ScoreMap]),
        (Detections, [pb.Evidence, pb.Scan, pb.Detections]),
        (SurveyDetections, [pb.Evidence, pb.Scan, pb.SurveyDetections, pb.Detections]),
        (Accepted, [pb.Evidence, pb.Accepted]),
        (Mark, [pb.Mark]),
        (Click, [pb.Evidence, pb.Click]),
        (Classification, [pb.Evidence, pb.Classification]),
    ],
)
def test_no_field_is_left_behind(value, messages):
    carried = {name for message in messages for name in message.DESCRIPTOR.fields_by_name}
    assert {field.name for field in fields(value) if field.init} - carried <= {"credible", "data", "file"}
