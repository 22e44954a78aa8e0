"""Analysts in a real browser, who go by what is on their screens."""

import re
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from narrows import Catalog, Player, Scene, models
from narrows.demo import camp
from narrows.formats.images import read_image
from narrows.runtime.processes import Process
from tests.support.browser import TABLET, check_accessibility
from tests.support.console import field_with_dot
from tests.support.games import CATALOG, OBJECT, careful, truthful
from tests.support.pages import FIND_DOT, question_of
from tests.support.waiting import wait_for

# Units that are not pixels, and not square, so that any slip between the two shows.
IMAGE = read_image(field_with_dot(2100, 1300, 1470, 390))
SCENE = Scene([(100, 200), (-50, 0)], tolerance=0.6, image=IMAGE)
SPOT = (170, -35)


def play_out(search, analysts, judge):
    """Both have a question on screen at all times, and they answer by turns."""
    for turn in range(200):
        if search.outcome:
            break
        analyst = analysts[turn % len(analysts)]
        if number := analyst.shown():
            analyst.press("y" if judge(analyst, question_of(search, number)) else "n")
    for analyst in analysts:
        expect(analyst.page.get_by_text("You are all caught up")).to_be_visible()


def test_two_analysts_find_the_target_through_undo_a_click_a_reload_and_a_restart(console, join):
    ana, ben = join(), join()
    expect(ana.page.get_by_text("You are all caught up")).to_be_visible()
    check_accessibility(ana.page)
    players = [careful(analyst.name, 0.1, max_tiles=4) for analyst in (ana, ben)]
    search = console.client.create_search(
        SCENE, players, description="A red dot", picture=IMAGE, confidence=0.99
    )
    first = ana.asked()
    assert ben.asked() != first
    check_accessibility(ana.page)
    judged = []

    def judge(analyst, question):
        dots = analyst.page.evaluate(FIND_DOT)
        if any(dot["inside"] for dot in dots) or (dots and all(dot["outside"] for dot in dots)):
            judged.append(any(dot["inside"] for dot in dots))
            assert judged[-1] == question.contains(SPOT), "the region is drawn in the wrong place"
        return question.contains(SPOT)

    # A wrong answer is undone, even across a reload, and the same question comes back.
    right = "yn" if question_of(search, first).contains(SPOT) else "ny"
    second = ana.press(right[1])
    ana.page.reload()
    assert (ana.asked(), len(search.answers)) == (second, 1)
    assert (ana.press("u"), search.answers) == (first, [])
    ana.press(right[0])

    # An answer given while the console is dead outlives its tab's reload, and counts once.
    number = ben.asked()
    console.process.kill()
    try:
        ben.page.keyboard.press("y" if question_of(search, number).contains(SPOT) else "n")
        expect(ben.page.get_by_text("Reconnecting")).to_be_visible()
        ben.page.goto("about:blank")
    finally:
        console.process.start()
    assert len(search.answers) == 1
    ben.page.goto(console.url)
    assert ben.asked() != number
    assert [answer.question.id for answer in search.answers] == [first, number]

    for _ in range(3):
        for analyst in (ana, ben):
            analyst.press("y" if judge(analyst, question_of(search, analyst.asked())) else "n")

    # Ana zooms out until she sees the dot, and points at it.
    ana.asked()
    ana.page.keyboard.press("o")
    while not (dots := ana.page.evaluate(FIND_DOT)):
        ana.page.keyboard.press("-")
        ana.page.evaluate("new Promise(requestAnimationFrame)")
    ana.page.mouse.click(dots[0]["x"], dots[0]["y"])
    assert not search.brief().looks, "one click only marks the place"
    ana.press("Enter")
    (click,) = [event.evidence for event in search.log if type(event).__name__ == "Observed"]
    assert (click.player, click.point) == (ana.name, pytest.approx(SPOT, abs=0.4))
    assert min(click.spread) > 0 and click.mistaken > 0

    play_out(search, [ben, ana], judge)
    assert search.outcome == "found"
    assert search.estimate.best == pytest.approx(SPOT, abs=0.6)
    assert True in judged
    assert {answer.player for answer in search.answers} == {ana.name, ben.name}


def test_two_analysts_identify_an_object_through_undo_a_reload_and_a_restart(console, join):
    ana, ben = join(), join()
    players = [Player(analyst.name, models.CohenLake()) for analyst in (ana, ben)]
    search = console.client.create_search(CATALOG, players, picture=IMAGE, absent=0)
    first = ana.asked()
    expect(ana.page.locator("h1")).to_have_text(question_of(search, first).text)
    assert ana.page.evaluate(FIND_DOT), "the picture is shown"
    check_accessibility(ana.page)
    for key, value in zip("2345", ["probably not", "unsure", "probably", "yes"], strict=True):
        ana.press(key)
        assert [(answer.question.id, answer.value) for answer in search.answers] == [(first, value)]
        assert ana.press("Backspace") == first
    assert ana.press("s") != first
    assert search.answers == []
    number = ben.asked()
    ben.page.reload()
    assert ben.asked() == number
    assert console.process.stop() == 0
    console.process.start()
    play_out(search, [ana, ben], lambda _, question: truthful(question, OBJECT))
    assert (search.outcome, search.estimate.best) == ("found", OBJECT)

    # Undoing the last answer reopens a finished search.
    last = ana if search.answers[-1].player == ana.name else ben
    assert last.press("u")
    assert search.outcome is None


def test_an_answer_whose_reply_is_lost_counts_once_with_its_time(console, join):
    ana = join()
    ana.page.clock.install()
    # Chromium takes up a route some time after it is set, but always by the next load.
    sent = []
    ana.page.route("**/answer", lambda route: (sent.append(route.fetch().status), route.abort()), times=2)
    search = console.client.create_search(CATALOG, [careful(ana.name)])
    ana.page.reload()
    ana.asked()
    ana.page.clock.fast_forward(20_000)
    ana.page.reload()
    ana.asked()
    ana.page.clock.fast_forward(30 * 60_000)  # She has walked away.
    ana.press("y")
    assert sent == [200, 200]
    (answer,) = search.answers
    assert 80 <= answer.seconds < 200


def test_a_contact_sheet_and_a_click_by_keyboard_alone(console, join):
    ana = join()
    search = console.client.create_search(
        SCENE, [careful(ana.name, largest=(12, 8), max_tiles=6)], confidence=None
    )
    boxes = question_of(search, first := ana.asked()).boxes
    assert len(boxes) > 1
    expect(ana.page.locator(".sheet .viewer")).to_have_count(len(boxes))
    check_accessibility(ana.page)
    for key in ("f", "Tab", "m", "Enter"):
        ana.press(key)
    (click,) = [event.evidence for event in search.log if type(event).__name__ == "Observed"]
    assert all(low < x < high for x, (low, high) in zip(click.point, boxes[1], strict=True))
    assert (ana.press("u"), search.brief().looks) == (first, [])
    ana.press("o")
    expect(ana.page.locator(".sheet .viewer")).to_have_count(1)
    ana.press("c")
    assert "contrast(1.18" in ana.page.locator(".sheet .image").evaluate("e => getComputedStyle(e).filter")
    ana.press("?")
    check_accessibility(ana.page)
    assert (ana.press("y"), search.answers) == (first, []), "keys do nothing behind a dialog"


def test_a_tablet_shows_texts_as_text_and_takes_taps(console, join):
    markup = "<img src=x onerror=alert(1)>"
    catalog = Catalog.read(f"name,{markup}?\na,<b>one</b>\nb,<i>two</i>\nc,three".encode())
    ana = join(device=TABLET)
    search = console.client.create_search(catalog, [careful(ana.name)], description=markup)
    ana.asked()
    expect(ana.page.locator("h1")).to_have_text(f"{markup}?")
    expect(ana.page.locator(".sought p")).to_have_text(markup)
    check_accessibility(ana.page)
    ana.page.get_by_role("button", name="<i>two</i>").tap()
    assert wait_for(lambda: search.answers)[0].value == "<i>two</i>"
    assert ana.page.locator("main img, main b, main i").count() == 0


def test_an_image_that_cannot_be_shown_takes_no_answer(console, join):
    ana = join()
    broken = type(IMAGE).of(np.arange(9).tobytes(), 9, 9)
    search = console.client.create_search(Scene([(0, 9), (0, 9)], image=broken), [careful(ana.name)])
    first = ana.asked()
    expect(ana.page.get_by_text("The image cannot be shown")).to_be_visible()
    assert (ana.press("n"), search.answers) == (first, [])
    console.client.delete_search(search.id)
    expect(ana.page.get_by_text("You are all caught up")).to_be_visible()


class Demo(Process):
    def is_ready(self):
        return "Watch" in self.output


def test_the_demo_seats_you_as_its_analyst(visit, tmp_path):
    target, report = camp.pitch(np.random.default_rng(2)).target, tmp_path / "report.html"
    with Demo([sys.executable, "-m", "narrows", "demo", "--play", "--seed", "2", "--report", report]) as demo:
        page = visit(re.search(r"Play +(\S+)", demo.output)[1])
        settled = ".analyst:is([data-state=ready], [data-state=waiting])"
        for _ in range(20):
            if page.wait_for_selector(settled).get_attribute("data-state") == "waiting":
                break
            labels = [viewer.get_attribute("aria-label") for viewer in page.locator(".sheet .viewer").all()]
            boxes = np.array([re.findall(r"([\d.]+) to ([\d.]+)", label) for label in labels], float)
            for tile in np.flatnonzero(((boxes[..., 0] <= target) & (target < boxes[..., 1])).all(1))[:1]:
                page.keyboard.press(str(tile + 1))
            page.keyboard.press("Enter")
        assert demo.child.wait(60) == 0
        lines = {line.split()[0]: line.split() for line in demo.output.splitlines() if line.strip()}
    assert lines["Estimate"][1] == lines["Truth"][1]
    assert report.exists()
