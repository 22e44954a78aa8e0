"""Analysts point at a target that has a size, and a supervisor corrects the result."""

import pytest
from playwright.sync_api import expect

from narrows import Detections, Mark, Player, Scene
from narrows.formats.images import read_image
from tests.support.browser import TABLET, check_accessibility
from tests.support.console import field_with_dot
from tests.support.pages import agree, drag, press, question_of

# The scene's units are two pixels wide, and start at 1,000.
IMAGE = read_image(field_with_dot(900, 600, 700, 150))
SCENE = Scene([(1000, 1450), (0, 300)], image=IMAGE, target_size=12)
SPOT = (1350, 75)
BOXES = [(1344, 69, 1356, 81), (1100, 200, 1112, 212), (1200, 40, 1212, 52)]


def started(console, *names, **settings):
    """The analysts join last, so that they are not asked before the detections are in."""
    search = console.client.create_search(SCENE, [Player("detector", max_questions=0)], **settings)
    search.add_evidence(Detections.from_corners(BOXES, [0.7, 0.8, 0.6], player="detector"))
    for name in names:
        search.add_player(Player.analyst(name))
    return search


def test_a_sheet_is_answered_by_key_by_tap_and_with_a_box(console, join):
    ana = join(device=TABLET)
    search = started(console, ana.name, confidence=None)
    first = ana.asked()
    check_accessibility(ana.page)
    (dot,) = [dot for dot in ana.dots() if dot["inside"]]

    for key in (str(dot["tile"] + 1), "n", "y"):
        ana.press(key)
    assert not search.answers, "with a mark in place, only Enter sends"
    ana.press("Enter")
    assert search.answers[0].marks == (Mark(SPOT),)

    assert ana.press("u") == first
    ana.page.touchscreen.tap(dot["x"], dot["y"])  # The mark came back with the question, so this removes it.
    ana.page.get_by_role("button", name="None here").tap()
    ana.asked()
    assert (search.answers[0].value, search.answers[0].marks) == ("no", ())

    assert ana.press("u") == first
    press(ana.page, "Draw a box")
    drag(ana.page, dot["x"], dot["y"], 30)
    press(ana.page, "Send 1 mark")
    ana.asked()
    (mark,) = search.answers[0].marks
    assert mark.point == pytest.approx(SPOT, abs=0.5) and all(low < high for low, high in mark.box)


def test_a_rejected_place_is_crossed_out(console, join):
    ana = join()
    search = console.client.create_search(SCENE, [Player.analyst(ana.name, max_tiles=1)], confidence=None)
    search.reject(SPOT)
    for _ in range(40):
        if question_of(search, ana.asked()).settled:
            break
        ana.press("Enter")
    expect(ana.page.get_by_text("Pass over what is crossed out")).to_be_visible()
    assert [dot["crossed"] for dot in ana.dots()] == [True]


def test_an_analyst_finds_the_target_and_a_supervisor_corrects_its_box(console, join, supervise):
    ana = join()
    search = started(console, ana.name)
    ana.asked()
    while ana.mark_every_dot():
        pass
    assert (search.outcome, search.estimate.best) == ("found", pytest.approx(SPOT, abs=1))

    page = supervise(f"/search/{search.id}")
    expect(page.locator(".log .said").last).to_have_text("1 mark")
    press(page, "Correct the box")
    view = page.locator(".map .viewer").bounding_box()
    scale = min(view["width"] / 450, view["height"] / 300)
    x, y = view["x"] + view["width"] / 2 + 125 * scale, view["y"] + view["height"] / 2 - 75 * scale
    drag(page, x, y, 10 * scale)
    press(page.get_by_role("dialog"), "Use it")
    expect(page.get_by_text("Corrected a box")).to_be_visible()
    assert sum(search.estimate.box, ()) == pytest.approx((1340, 1360, 65, 85), abs=1)
    agree(page, "Retract: Corrected a box", "Retract")
    assert sum(search.estimate.box, ()) == pytest.approx((1344, 1356, 69, 81), abs=1)


def test_a_scene_with_several_targets_goes_on_as_a_survey(console, supervise):
    search = started(console, "one", "two")
    search.reject((1206, 46))
    for name in ("one", "two"):
        search.tell(search.ask(name), [Mark(SPOT), Mark((1106, 206))])
    page = supervise(f"/search/{search.id}")
    expect(page.get_by_text("Analysts have marked 2 targets")).to_be_visible()
    agree(page, "Find them all", "Start the survey")
    expect(page.locator(".answer")).to_have_text("2 found")
    expect(page.get_by_label("Where the targets are")).to_be_visible()
    survey = console.client.get_search(page.url.split("/")[-1])
    assert (len(survey.answers), len(survey.describe().rejected)) == (2, 1)
