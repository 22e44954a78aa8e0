"""Searching a very large GeoTIFF in the console, and what thousands of photographs cost Redis.

Goals: the first question on screen within 3 s of the search's creation; each service under 600 MB; no more
time for each question with ten times the pixels; and under 20 MB of Redis for 2,000 photographs.

Fusion, the selector, the console, Redis and headless Chromium share the machine. The GeoTIFF has JPEG tiles
and overviews, and is used in place. Each size has a deployment of its own, which has played one small search
before the clock starts. The searches have no detections, so that they pass through every scale.
"""

import argparse
import io
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image
import psutil
import redis

from narrows import Player, Scene
from tests.support.browser import chromium, visiting
from tests.support.imagery import imagery_deployment, large_geotiff

TOLERANCE_PIXELS = 15
QUESTIONS = 20
SHOWN = ":is([data-state=shown], [data-state=ready])"


def peak_mb(process):
    status = Path(f"/proc/{process.child.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def cpu_seconds(processes):
    return sum(sum(psutil.Process(process.child.pid).cpu_times()[:2]) for process in processes)


def on_screen(page, search):
    (question,) = search.pending
    page.wait_for_selector(f".analyst[data-state=ready][data-question^='{search.id}/']")
    return question


def play(page, search, target):
    """Yield the seconds from each key press until the next question is on screen."""
    question = on_screen(page, search)
    for _ in range(QUESTIONS):
        page.wait_for_timeout(500)
        shown, began = page.get_attribute(".analyst", "data-question"), time.perf_counter()
        page.keyboard.press("y" if question.contains(target) else "n")
        page.wait_for_selector(
            f".analyst{SHOWN}:not([data-question='{shown}']), .analyst[data-state=waiting]"
        )
        seconds = time.perf_counter() - began
        if not search.pending:
            return
        yield seconds
        question = on_screen(page, search)


def search_geotiff(browser, side):
    with tempfile.TemporaryDirectory() as name, imagery_deployment(folder := Path(name)) as deployment:
        console, fusion, selector = deployment
        services = {"fusion": fusion, "selector": selector, "console": console.process}
        path = large_geotiff(folder / "root" / "scene.tif", side)
        print(f"{side:,} x {side:,} pixels, {path.stat().st_size / 1e6:,.0f} MB")
        with visiting(browser, console.link(console.invite("ana"))) as page:
            for image in (np.zeros((900, 900), np.uint8), path):
                began = time.perf_counter()
                scene = Scene.read(image, TOLERANCE_PIXELS)
                search = console.client.create_search(scene, [Player("ana")])
                created, cpu = time.perf_counter(), cpu_seconds(services.values())
                page.wait_for_selector(f".analyst{SHOWN}[data-question^='{search.id}/']")
                first, first_cpu = time.perf_counter() - created, cpu_seconds(services.values()) - cpu
                tiles = []
                page.on("request", lambda request, tiles=tiles: "/images/" in request.url and tiles.append(1))
                steps = list(play(page, search, target := np.multiply(scene.ceiling, (0.31, 0.77))))
                cpu = (cpu_seconds(services.values()) - cpu - first_cpu) / len(steps)
                search.confirm(target)
        print(f"  reading it for its digest, and creating the search: {created - began:.1f} s")
        print(
            f"  then the first question: {first:.2f} s (goal 3), with {first_cpu:.2f} s of the services' CPU"
        )
        print(f"  each of {len(steps)} more: median {np.median(steps):.2f} s, with {cpu:.2f} s of CPU")
        print(f"  the page fetched {len(tiles) / len(steps):.1f} tiles for each")
        began = time.perf_counter()
        console.call("GET", f"/searches/{search.id}/report").raise_for_status()
        print(f"  the report: {time.perf_counter() - began:.1f} s")
        peaks = ", ".join(f"{name} {peak_mb(process):.0f}" for name, process in services.items())
        print(f"  peak memory in MB (goal 600): {peaks}")


def add_photographs(count):
    random = np.random.default_rng(0)
    PIL.Image.fromarray(random.integers(0, 255, (480, 640, 3), np.uint8)).save(file := io.BytesIO(), "jpeg")
    with tempfile.TemporaryDirectory() as name, imagery_deployment(folder := Path(name)) as (console, *_):
        with redis.Redis.from_url(console.store) as server:
            before, began = server.info("memory")["used_memory"], time.perf_counter()
            for number in range(count):
                scene = Scene.read(file.getvalue() + b"%d" % number)
                console.client.create_search(scene, [Player("ana")])
            seconds, grown = time.perf_counter() - began, server.info("memory")["used_memory"] - before
        stored = sum(path.stat().st_size for path in (folder / "blobs").glob("*/*"))
    print(
        f"{count:,} photographs, each in a search of its own, in {seconds:.0f} s: the blob store has "
        f"{stored / 1e6:.0f} MB, and Redis grew by {grown / 1e6:.1f} MB (goal 20)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="also ten times the pixels, in a file of 5 GB")
    with chromium() as browser:
        for side in (12_650, 40_000, 126_500)[: 3 if parser.parse_args().full else 2]:
            search_geotiff(browser, side)
    add_photographs(2000)


if __name__ == "__main__":
    main()
