"""From a key press to the next question on screen, on an image of 8,000 x 8,000 pixels and in a survey.

Goal: 200 ms, with the console under 1 GB. Headless Chromium (no GPU) shares the machine with the console,
fusion and a Redis that syncs every answer to disk. The clock runs in the page, from the key's event until the
frame that holds every tile in full detail has been painted. Memory is the console process's peak, over the
upload, the play, a report, and a restart that has to load the image again. No peer does this job.
"""

import argparse
import io
import re
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import PIL.Image

from narrows import Detections, Mark, Player, Scene, Survey
from narrows.engine.survey_evidence import gather
from narrows.formats.findings import holds
from narrows.formats.pictures import encode
from tests.support.browser import chromium, visiting
from tests.support.console import console_deployment

SIDE = 8000
TARGET_PIXELS = 30
PHOTOGRAPHS, PHOTOGRAPH = 90, (2400, 1350)
TARGETS = 10_000
THINKING_MS = 500
"""Quick for a person. The page spends it fetching tiles that the next question may need."""
GOAL_MS, GOAL_MB = 200, 1000
NEXT_FRAME = """() => {
  window.shown = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const view = document.querySelector(".analyst");
    const observer = new MutationObserver(() => {
      if (!["shown", "waiting"].includes(view.dataset.state)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    });
    observer.observe(view, { attributeFilter: ["data-state"] });
  }, { once: true, capture: true }));
}"""


def image(kind, random):
    """The demo's photograph, repeated, with noise so that no two tiles are alike and none packs well."""
    pixels = np.asarray(PIL.Image.open(files("narrows.demo") / "aerial.jpg").convert("RGB"))
    pixels = np.pad(pixels, ((0, SIDE - pixels.shape[0]), (0, SIDE - pixels.shape[1]), (0, 0)), "symmetric")
    pixels ^= random.integers(0, 8, pixels.shape, np.uint8)
    file = io.BytesIO()
    if kind == "16-bit TIFF":
        PIL.Image.fromarray(pixels[..., 1].astype(np.uint16) * 97).save(file, "tiff")
    else:
        PIL.Image.fromarray(pixels).save(file, kind.split()[1], compress_level=1, quality=92)
    return file.getvalue()


def start(console, uploaded, search_id, target, random, detected):
    body = {"search_id": search_id, "analysts": ["ana"]}
    scene = {
        "bounds": {"low": [0, 0], "high": [SIDE, SIDE]},
        "target_size": TARGET_PIXELS,
        "image": uploaded,
    }
    if detected:
        centres = np.vstack([target, random.uniform(50, SIDE - 50, (199, 2))])
        boxes = [
            {"low": list(at - TARGET_PIXELS / 2), "high": list(at + TARGET_PIXELS / 2)} for at in centres
        ]
        body["detections"] = {
            "detections": {"boxes": boxes, "scores": list(random.uniform(0.3, 1, len(boxes)))}
        }
    console.call(
        "POST", "/searches", json=body | {"settings": {"space": {"scene": scene}}}
    ).raise_for_status()


def play(console, page, search_id, target):
    """Yield the milliseconds that each question took to appear, and how many boxes it had.

    The analyst sends empty sheets until one holds the target.
    """
    search = console.client.get_search(search_id)
    page.wait_for_selector(f".analyst[data-state=ready][data-question^='{search_id}/']")
    for _ in range(40):
        if not (pending := search.pending):
            break
        if pending[0].contains(target):
            break
        page.wait_for_timeout(THINKING_MS)
        page.wait_for_selector(".analyst[data-state=ready]")
        page.evaluate(NEXT_FRAME)
        page.keyboard.press("Enter")
        milliseconds = page.evaluate("shown")
        if pending := search.pending:
            yield milliseconds, len(pending[0].boxes)


def survey(console, browser, random):
    """Sheets of crops from photographs that the console has not decoded yet."""
    pixels = np.asarray(
        PIL.Image.open(files("narrows.demo") / "aerial.jpg").convert("RGB").resize(PHOTOGRAPH)
    )
    scenes, looks = {}, []
    for number in range(PHOTOGRAPHS):
        key, corner = f"{number}.jpg", random.uniform(0, 1100, 2)
        scenes[key] = Scene.read(encode(PIL.Image.fromarray(np.roll(pixels, number, axis=1))))
        looks.append(Detections.from_corners([(*corner, *corner + 150)], [random.uniform(0.3, 1)], image=key))
    search = console.client.create_search(
        Survey(scenes, target_size=150), [Player("detector", max_questions=0)]
    )
    search.add_evidence(*gather(looks))
    search.add_player(Player.analyst("ben"))
    with visiting(browser, console.link(console.invite("ben"))) as page:
        page.wait_for_selector(".analyst[data-state=ready]")
        steps = []
        for _ in range(PHOTOGRAPHS // 9 - 1):
            page.evaluate(NEXT_FRAME)
            page.keyboard.press("Enter")
            steps.append((page.evaluate("shown"), len(search.pending[0].tiles)))
            page.wait_for_selector(".analyst[data-state=ready]")
    describe(f"A survey of {PHOTOGRAPH[0]} x {PHOTOGRAPH[1]} JPEGs", steps)


def large_survey(console, browser, random):
    """From an accepted target until the supervisor's page shows it, with the bytes that the page is sent."""
    keys = [f"{number}.jpg" for number in range(TARGETS // 5)]
    corners = {key: np.add([(160 * n, 0) for n in range(5)], random.uniform(20, 100, 2)) for key in keys}
    scenes = {key: Scene([(0, 800), (0, 200)], target_size=40) for key in keys}
    search = console.client.create_search(Survey(scenes), [Player.analyst("cy")], recall=0.999, seed=0)
    looks = (
        Detections.from_corners(np.hstack([at, at + 40]), [0.9] * 5, image=k) for k, at in corners.items()
    )
    search.add_evidence(*gather(looks))
    while len(search.estimate.targets) < TARGETS:
        question = search.ask("cy")
        places = {
            (t.image, tuple(at)) for t in question.tiles for at in corners[t.image] + 20 if holds(t.box, at)
        }
        search.tell(question, [Mark(at, image=key) for key, at in sorted(places)])
    with visiting(browser, f"{console.url}/sign-in?to=/search/{search.id}#{console.token}") as page:
        times, sizes = [], []
        button = page.get_by_role("button", name="Accept:").first
        for number in range(9):
            button.wait_for()
            page.wait_for_timeout(2 * THINKING_MS)
            page.evaluate("performance.clearResourceTimings()")
            began = time.perf_counter()
            button.click()
            page.wait_for_function(f"() => document.querySelectorAll('.gallery .badge').length > {number}")
            times.append(1000 * (time.perf_counter() - began))
            sizes.append(
                sum(page.evaluate("performance.getEntriesByType('resource').map((e) => e.encodedBodySize)"))
            )
    print(
        f"A survey of {TARGETS:,} targets: an accepted one shows in {np.median(times):.0f} ms, "
        f"and the page is sent {np.median(sizes) / 1000:.0f} kB (medians)"
    )


def describe(title, steps):
    if not steps:
        return print(f"{title}: the first sheet held the target")
    times, boxes = np.transpose(steps)
    print(
        f"{title}, {len(times)} questions of {boxes.mean():.1f} boxes: median {np.median(times):.0f} ms, "
        f"p95 {np.percentile(times, 95):.0f}, worst {times.max():.0f} (goal {GOAL_MS})"
    )


def peak_mb(console):
    status = Path(f"/proc/{console.process.child.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="more searches, and three formats")
    full = parser.parse_args().full
    random = np.random.default_rng(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        console_deployment(Path(folder)) as console,
        chromium() as browser,
    ):
        for kind in ("RGB PNG", "RGB JPEG", "16-bit TIFF")[: 3 if full else 1]:
            data, began = image(kind, random), time.perf_counter()
            uploaded = console.call("POST", "/images", files={"file": ("scene", data)}).json()
            print(f"{kind}, {len(data) / 1e6:.0f} MB: ready in {time.perf_counter() - began:.1f} s")
            with visiting(browser, console.link(console.invite("ana"))) as page:
                for detected in (False, True):
                    steps = []
                    for number in range(3 if full else 1):
                        search_id, target = (
                            f"{kind[-3:]}-{detected}-{number}",
                            random.uniform(50, SIDE - 50, 2),
                        )
                        start(console, uploaded, search_id, target, random, detected)
                        steps += play(console, page, search_id, target)
                        console.client.get_search(search_id).confirm(target)
                    describe(f"  {200 * detected:3} detections", steps)
            console.call("GET", f"/searches/{search_id}/report").raise_for_status()
            peak = peak_mb(console)
            console.process.stop()
            console.process.start()
            began = time.perf_counter()
            console.call("GET", f"/images/{uploaded['digest']}").raise_for_status()
            print(f"  after a restart, the image is ready again in {time.perf_counter() - began:.1f} s")
            print(f"  the console's peak memory: {max(peak, peak_mb(console)):.0f} MB (goal {GOAL_MB})")
        survey(console, browser, random)
        large_survey(console, browser, random)


if __name__ == "__main__":
    main()
