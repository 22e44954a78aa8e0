"""Memory for a large score map, and speed for manifests, sensors and many looks, through real services.

Fusion, the selector and the sensor adapter each have a process, on Redis. Memory is each one's peak resident
size, so this needs Linux.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import psutil

import narrows
from narrows import Detections, Player, Scene, ScoreMap, Search, models
from narrows.runtime.processes import PrivateRedis, ServeProcess

SIDE = 8000
TARGET = (5432, 1234)
LIMIT_MB = 1000
RADAR = Player("radar", models.Symmetric(0.1))


def score(view):
    """The detector that the adapter runs: a score for every pixel."""
    return ScoreMap(np.multiply(view.pixels, 1 / 255, dtype=np.float32))


def answer(question, view):
    return question.contains(TARGET)


@contextmanager
def deployment(folder):
    with ExitStack() as stack:
        redis = stack.enter_context(PrivateRedis(Path(tempfile.mkdtemp(dir=folder))))
        store = "--store", redis.url
        selector = stack.enter_context(ServeProcess("selector", *store))
        fusion = stack.enter_context(ServeProcess("fusion", *store, "--selector", selector.address))
        devices = f"--detector=eye={__file__}:score", f"--sensor=radar={__file__}:answer"
        adapter = stack.enter_context(ServeProcess("sensor", *store, "--server", fusion.address, *devices))
        processes = {"fusion": fusion, "selector": selector, "sensor adapter": adapter, "Redis": redis}
        yield stack.enter_context(narrows.connect(fusion.address)), processes


@contextmanager
def timed(title):
    began = time.perf_counter()
    yield
    print(f"  {title:58}{time.perf_counter() - began:7.2f} s", flush=True)


def peak_mb(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def wait(condition):
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("A search did not end.")
        time.sleep(0.02)


def large_map(folder):
    print(f"A search on a score map of {SIDE:,} x {SIDE:,}")
    pixels = np.random.default_rng(0).integers(0, 60, (SIDE, SIDE), np.uint8)
    pixels[TARGET[1] - 20 : TARGET[1] + 20, TARGET[0] - 20 : TARGET[0] + 20] = 255
    with deployment(folder) as (client, processes):
        with timed("upload the image, scan it, and fuse the map"):
            search = client.create_search(Scene.read(pixels, 5), [Player("eye", max_questions=0)])
            wait(lambda: search.brief().looks)
        with timed("answer until it is found"):
            search.add_player(RADAR)
            wait(lambda: search.outcome)
        assert np.allclose(search.estimate.best, TARGET, atol=5)
        with timed("write the report"):
            narrows.report(search)
        peaks = {name: peak_mb(process.child.pid) for name, process in processes.items()}
        children = psutil.Process(processes["sensor adapter"].child.pid).children()
        peaks["the detector's own process"] = max(peak_mb(child.pid) for child in children)
    for name, peak in peaks.items():
        print(f"  peak memory of {name:43}{peak:7.0f} MB (goal: under {LIMIT_MB})")


def many_searches(folder, count):
    random = np.random.default_rng(0)
    for n in range(count):
        PIL.Image.fromarray(random.integers(0, 255, (480, 640, 3), np.uint8)).save(folder / f"{n}.jpg")
        np.savetxt(
            folder / f"{n}.txt", random.uniform([0, 0.1, 0.1, 0.02, 0.02], [0, 0.9, 0.9, 0.1, 0.1], (10, 5))
        )
    (folder / "all.csv").write_text("image\n" + "".join(f"{n}.jpg\n" for n in range(count)))
    with deployment(folder) as (client, processes):

        def command(*words):
            server = f"--server={processes['fusion'].address}"
            line = [sys.executable, "-m", "narrows", "search", *words, server]
            subprocess.run(line, cwd=folder, check=True, capture_output=True)

        print(f"A manifest of {count} photographs of 640 x 480, with 10 detections each")
        for title in ("create", "create again", "export"):
            create = "create", "--manifest=all.csv", "--detections=.", "--player=ana"
            with timed(title):
                command(*(("export", "-o", "out.csv") if title == "export" else create))
        assert len((folder / "out.csv").read_text().splitlines()) == 1 + count

        print("A Python sensor that answers at once, in 100 searches")
        scene, began = Scene([(0, SIDE), (0, SIDE)], 5), time.perf_counter()
        searches = [client.create_search(scene, [RADAR]) for _ in range(100)]
        for search in searches:
            wait(lambda search=search: search.outcome)
        seconds = time.perf_counter() - began
        print(f"  {'answers a second':58}{sum(len(search.answers) for search in searches) / seconds:7.0f}")


def many_looks():
    print("In one process")
    random, scene = np.random.default_rng(0), Scene([(0, SIDE), (0, SIDE)], 20)
    corners = random.uniform(0, SIDE - 40, (5000, 2))
    tile = random.random((1000, 1000), np.float32)
    areas = [((x, x + 1000), (y, y + 1000)) for x in range(0, SIDE, 1000) for y in range(0, SIDE, 1000)]
    for title, looks in {
        "": [Detections.from_corners([(1, 1, 5, 5)]), ScoreMap(tile)],  # Loads the kernels.
        "5,000 detections": [Detections.from_corners(np.c_[corners, corners + 30])],
        "64 score maps of 1,000 x 1,000, one by one": [ScoreMap(tile, area=a, look=str(a)) for a in areas],
    }.items():
        search = Search(scene, [Player("ana")], max_questions=20)
        with timed(f"add {title}") if title else ExitStack():
            for look in looks:
                search.add_evidence(look)
        with timed("  and then ask and tell 20 times") if title else ExitStack():
            while question := search.ask("ana"):
                search.tell(question, question.contains(TARGET))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="a manifest of 5,000 images, not 500")
    parser.add_argument("--only", choices=["looks", "memory", "manifest"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only in (None, "looks"):
            many_looks()
        if options.only in (None, "memory"):
            large_map(Path(folder))
        if options.only in (None, "manifest"):
            many_searches(Path(folder), 5000 if options.full else 500)


if __name__ == "__main__":
    main()
