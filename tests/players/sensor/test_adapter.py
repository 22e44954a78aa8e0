"""The sensor adapter, as a real process beside a real fusion."""

import io
import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest
import tifffile

from narrows import (
    AddedImages,
    Detections,
    Player,
    Scene,
    ScoreMap,
    Search,
    Survey,
    connect,
    models,
    read_image,
)
from narrows.engine import events
from narrows.engine.simulation import World, play
from narrows.players.sensor.tiling import Tiling
from narrows.runtime.processes import ServeProcess
from narrows.wire.v1 import sensor_pb2, sensor_pb2_grpc
from tests.support.games import CATALOG, OBJECT
from tests.support.waiting import is_alive, wait_for

DEVICES = Path(__file__).with_name("devices.py")
SCENE, TARGET = Scene([(0, 400), (0, 300)], tolerance=5), (123, 45)
PIXELS = np.zeros((300, 400), np.uint16)
PIXELS[45, 123] = 40_000


def radar(name="radar"):
    return Player(name, models.Symmetric(0.1))


def eye(name="eye"):
    return Player(name, max_questions=0)


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """Fill the cache of compiled kernels, so that no wait below has to allow for compiling."""
    search = Search(Scene.read(PIXELS), [radar()])
    search.add_evidence(ScoreMap(PIXELS))
    search.add_evidence(Detections.from_corners([(0, 0, 9, 9)]))
    assert play(search, World(search.space, TARGET)).estimate


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = [
        f"--store=sqlite:///{tmp_path_factory.mktemp('server')}/narrows.sqlite",
        f"--sensor=radar={DEVICES}:answer",
        f"--sensor=hasty={DEVICES}:answer,deadline=1.5,concurrency=2",
        f"--sensor=slow={DEVICES}:slowly,seconds=0.01,concurrency=3",
        f"--sensor=finger={DEVICES}:point",
        f"--detector=spotter={DEVICES}:box_bright_pixels,concurrency=2",
        "--sensor=pretend=simulated,error=0.02",
        f"--detector=eye={DEVICES}:detect",
        f"--detector=tiled={DEVICES}:detect,tile_pixels=128",
    ]
    with ServeProcess("fusion", "sensor", *options) as process:
        yield process
        print(process.output[-5000:])


@pytest.fixture
def client(server):
    with connect(server.address) as client:
        yield client
        for summary in list(client.list_searches()):
            client.delete_search(summary.search_id)


def found(search):
    return wait_for(lambda: search.outcome) == "found" and np.allclose(search.estimate.best, TARGET, atol=5)


def lines(log):
    return log.read_text().split() if log.exists() else []


def test_many_searches_are_served_by_a_bounded_number_of_processes(client, tmp_path):
    log = tmp_path / "log"
    searches = [client.create_search(SCENE, [radar("slow")], labels={"log": str(log)}) for _ in range(12)]
    assert all(map(found, searches))
    assert 1 < len(set(lines(log))) <= 3
    assert all(answer.seconds >= 0.009 for answer in searches[0].answers)


@pytest.mark.parametrize("does", ["raise", "crash", "word", "number", "blank", "list"])
def test_a_broken_sensor_gives_no_answer_and_takes_up_again_when_mended(client, does, tmp_path):
    labels = {"does": does, "mended": str(tmp_path / "mended")}
    search = client.create_search(SCENE, [radar()], labels=labels)
    wait_for(lambda: any(isinstance(event, events.Expired) for event in search.log))
    assert search.answers == []
    (tmp_path / "mended").touch()
    assert found(search)


def test_a_question_that_always_fails_is_skipped_and_the_cause_is_logged(client, server):
    search = client.create_search(SCENE, [radar()], labels={"does": "raise"})
    wait_for(lambda: search.progress().contributions[0].skips)
    assert search.answers == []
    assert "the lens cap is on" in server.output
    assert 'narrows_sensor_failures_total{cause="error",sensor="radar"}' in server.page("/metrics")[1]


def test_a_sensor_that_hangs_is_killed_and_holds_up_no_other_search(client, tmp_path):
    log = tmp_path / "log"
    stuck = client.create_search(
        SCENE, [radar("hasty")], labels={"does": "hang", "log": str(log)}, priority=9
    )
    assert found(client.create_search(SCENE, [radar("hasty")]))
    wait_for(lambda: lines(log) and not psutil.pid_exists(int(lines(log)[0])))
    assert stuck.answers == []


def test_none_means_that_it_cannot_tell(client):
    search = client.create_search(SCENE, [radar()], labels={"does": "shrug"})
    assert wait_for(lambda: search.outcome) == "exhausted"
    assert search.answers == []


def test_a_simulated_sensor_plays_scenes_and_catalogs_from_the_known_truth(client, server):
    player = Player("pretend", models.Symmetric(0.02))
    assert found(client.create_search(SCENE, [player], known=TARGET, confidence=0.999, seed=1))
    search = client.create_search(CATALOG, [player], known=OBJECT, seed=1)
    wait_for(lambda: search.outcome)
    assert search.estimate.best == OBJECT
    clueless = client.create_search(SCENE, [player])
    wait_for(lambda: "needs the truth" in server.output)
    assert clueless.answers == []


def test_a_detector_scans_in_pixels_whatever_the_scenes_units(client):
    image = read_image(PIXELS)
    search = client.create_search(Scene([(1000, 1800), (0, 150)], image=image), [eye()])
    assert wait_for(lambda: search.estimate.box) == ((1236, 1256), (20, 25))
    assert search.brief().looks == ["eye"]
    assert search.answers == []


def test_a_detector_may_give_a_score_map_for_each_tile(client):
    search = client.create_search(Scene.read(PIXELS), [eye()], labels={"does": "tiles"})
    wait_for(lambda: search.brief().looks == ["eye/1", "eye"])
    assert np.allclose(search.estimate.best, TARGET, atol=4.6)


def test_a_function_can_read_a_window_and_an_overview(client):
    search = client.create_search(Scene.read(PIXELS), [eye()], labels={"does": "window"})
    wait_for(lambda: search.brief().looks == ["eye"])


def with_margin(pixels):
    """A TIFF whose right half is nodata, with a value above every other."""
    pixels = pixels.copy()
    pixels[:, 200:] = 65535
    tifffile.imwrite(file := io.BytesIO(), pixels, extratags=[(42113, "s", 0, "65535")])
    return read_image(file.getvalue())


@pytest.mark.parametrize("name", ["eye", "tiled"])
def test_a_score_map_does_not_cover_nodata(client, name):
    scene = Scene(SCENE.bounds, 5, image=with_margin(PIXELS))
    search = client.create_search(scene, [eye(name)], labels={"does": "map"})
    wait_for(lambda: name in search.brief().looks)
    assert np.allclose(search.estimate.best, TARGET, atol=5)


def test_a_scan_in_tiles_joins_a_target_that_they_cut_and_outlasts_a_failure(serve, tmp_path):
    pixels = np.zeros((300, 400), np.uint16)
    pixels[100:120, 118:138] = 40_000
    detector = f"--detector=eye={DEVICES}:blobs,tile_pixels=128,overlap_pixels=32,log={tmp_path / 'log'}"
    with connect(serve("fusion", "sensor", detector).address) as client:
        search = client.create_search(Scene([(1000, 1800), (0, 150)], image=with_margin(pixels)), [eye()])
        wait_for(lambda: "eye" in search.brief().looks)
        assert search.estimate.box == ((1236, 1276), (50, 60))
        assert len(search.brief().looks) == 9  # Of twelve tiles, three hold no data.
    assert set((tmp_path / "log").read_text().splitlines()) == {"128 128"}


@pytest.mark.parametrize("size", [(1, 1), (128, 129), (1000, 225), (224, 5000)])
def test_every_box_no_larger_than_the_overlap_lies_whole_in_a_tile(size):
    windows = np.array(Tiling(128, 32).windows(*size))
    for axis, length in enumerate(size):
        low, high = windows[:, axis], windows[:, axis + 2]
        assert set(high - low) == {min(128, length)}
        assert all(((low <= x) & (min(x + 32, length) <= high)).any() for x in range(length))


def test_a_classifier_scans_a_catalog_searchs_picture(client):
    picture = read_image(np.full((8, 8), 230, np.uint8))
    search = client.create_search(CATALOG, [eye()], picture=picture, labels={"class": OBJECT})
    wait_for(lambda: search.brief().looks)
    assert search.estimate.best == OBJECT


@pytest.mark.parametrize("does", ["raise", "array", "stray"])
def test_a_broken_detector_is_given_up_and_leaves_the_scene_not_looked_at(client, server, does):
    search = client.create_search(Scene.read(PIXELS), [eye()], labels={"does": does}, absent=0.1)
    wait_for(lambda: any("given up" in line and search.id in line for line in server.output.splitlines()))
    assert not search.brief().looks
    assert search.estimate.absent == pytest.approx(0.1)


def test_restarts_of_either_side_lose_no_search_and_repeat_no_look(serve, tmp_path):
    log, fusion = tmp_path / "log", serve("fusion")
    options = (
        f"--server={fusion.address}",
        f"--detector=eye={DEVICES}:detect",
        f"--sensor=radar={DEVICES}:answer",
    )
    adapter = serve("sensor", *options)
    with connect(fusion.address) as client:
        kept = client.create_search(Scene.read(PIXELS), [eye()], labels={"log": str(log)})
        retracted = client.create_search(Scene.read(PIXELS), [eye()])
        wait_for(lambda: kept.brief().looks and retracted.brief().looks)
        retracted.retract_look("eye")
        stuck = client.create_search(SCENE, [radar()], labels={"does": "hang", "log": str(tmp_path / "hung")})
        orphan = psutil.Process(int(wait_for(lambda: lines(tmp_path / "hung"))[0]))
        adapter.kill()
        wait_for(lambda: not is_alive(orphan))
        client.delete_search(stuck.id)
        adapter.start()
        fusion.kill()
        fusion.start()
        later = client.create_search(Scene.read(PIXELS), [eye()])
        assert found(client.create_search(SCENE, [radar()]))
        wait_for(lambda: later.brief().looks)
        assert len(lines(log)) == 1
        assert not retracted.brief().looks
    assert adapter.stop() == 0


def test_an_adapter_that_starts_before_the_store_waits_for_its_own_token(serve, start_redis):
    redis, token = start_redis(), "the-supervisors-own-token"
    fusion = serve("fusion", "--store", redis.url, "--supervisor-token", token)
    options = f"--store={redis.url}", f"--server={fusion.address}", f"--sensor=radar={DEVICES}:answer"
    redis.kill()
    adapter = ServeProcess("sensor", "--require-tokens", *options)
    adapter.start(wait=False)
    try:
        wait_for(lambda: '"serving"' in adapter.output)
        redis.start()
        with connect(fusion.address, token=token) as client:
            fusion.wait_until_ready()
            assert found(client.create_search(SCENE, [radar()]))
    finally:
        assert adapter.stop() == 0


class Flaky(sensor_pb2_grpc.SensorServiceServicer):
    """Hangs, fails and says nothing, once each, and is then sound."""

    def __init__(self):
        self.calls = itertools.count(1)

    def Answer(self, request, context):
        call = next(self.calls)
        if call == 1:
            context.add_callback((ended := threading.Event()).set)
            ended.wait(30)
        if call == 2:
            context.abort(grpc.StatusCode.INTERNAL, "overheated")
        boxes = request.question.region.boxes
        inside = any(
            np.less_equal(box.low, TARGET).all() and np.less(TARGET, box.high).all() for box in boxes
        )
        return sensor_pb2.AnswerResponse(answer=None if call <= 3 else "yes" if inside else "no")


def test_a_grpc_sensor_that_hangs_fails_or_says_nothing_is_never_taken_to_say_no(serve):
    device = grpc.server(ThreadPoolExecutor(4))
    sensor_pb2_grpc.add_SensorServiceServicer_to_server(Flaky(), device)
    port = device.add_insecure_port("127.0.0.1:0")
    device.start()
    try:
        server = serve("fusion", "sensor", f"--sensor=radar=grpc://127.0.0.1:{port},deadline=1")
        with connect(server.address) as client:
            search = client.create_search(SCENE, [radar()])
            assert found(search)
            assert all((a.value == "yes") == a.question.contains(TARGET) for a in search.answers)
        assert all(cause in server.output for cause in ("no reply within 1 s", "overheated", "not an option"))
    finally:
        device.stop(None)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--sensor=radar", "NAME=SOURCE"),
        ("--sensor=radar=nowhere.py:answer", "there is no nowhere.py"),
        (f"--sensor=radar={DEVICES}:anwser", "no function 'anwser'"),
        (f"--detector=eye={DEVICES}:answer", "it is called as answer(view)"),
        (f"--sensor=radar={DEVICES}:answer,concurency=2", "concurency"),
        ("--detector=eye=simulated", "give it as --sensor"),
    ],
)
def test_a_sensor_that_can_never_work_is_refused_at_the_start(option, cause, tmp_path):
    command = [sys.executable, "-m", "narrows", "serve", "fusion", "sensor", "--listen=127.0.0.1:0", option]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    assert cause in result.stderr


def test_a_sensor_points_in_a_scene_and_in_a_survey(client):
    finger = Player("finger", points=True)
    scene = client.create_search(Scene.read(PIXELS, target_size=20), [finger])
    images = {"a": Scene.read(PIXELS * 0), "b": Scene.read(PIXELS)}
    survey = client.create_search(Survey(images, target_size=20), [finger])
    wait_for(lambda: scene.outcome and survey.outcome)
    for search, key in ((scene, ""), (survey, "b")):
        (target,) = search.estimate.targets
        assert target.image == key and np.mean(target.box, axis=1) == pytest.approx(TARGET, abs=1)


def test_a_detector_scans_each_image_of_a_survey_once_and_then_those_that_are_added(client):
    def scanned():
        looks = [event.evidence for event in search.log if isinstance(event, events.Observed)]
        return [[(one.image, one.labels) for one in look] for look in looks if look.player == "spotter"]

    images = {"a": Scene.read(PIXELS), "torn": Scene.read(PIXELS), "b": Scene.read(PIXELS * 0)}
    survey = Survey(images, seeking="lamp", target_size=10)
    search = client.create_search(survey, [eye("spotter"), Player.analyst("ana")])
    wait_for(scanned)
    search.retract_look(*search.brief().looks)
    search.add_evidence(AddedImages({"c": Scene.read(PIXELS)}))
    wait_for(lambda: len(scanned()) == 2)
    assert [sorted(look) for look in scanned()] == [[("a", ("lamp",)), ("b", ())], [("c", ("lamp",))]]
