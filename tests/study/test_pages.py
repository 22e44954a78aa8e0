"""The study in the console, in a real browser."""

import json
import re
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from narrows.runtime.processes import free_port
from tests.support.browser import TABLET, check_accessibility, chromium, visiting

SUPERVISOR = "the-supervisors-own-token"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_have_text(re.compile(text))
    check_accessibility(page)


def press(page, name):
    page.get_by_role("button", name=name).click()


def guess(page):
    heading(page, "Which object")
    expect(page.locator(".study-choices button")).to_have_count(20)
    expect(page.locator(".study-choices button").last).to_be_in_viewport(ratio=1)
    page.locator(".study-choices button").first.click()
    expect(page.locator(".notice")).to_contain_text("t was")


def test_a_participant_is_invited_and_plays_to_the_end(browser, serve, sqlite_url):
    arguments = [
        "study",
        "generate",
        "pilot",
        "--games",
        "1",
        "--depths",
        "2",
        "--seed",
        "1",
        "--store",
        sqlite_url,
    ]
    subprocess.run([sys.executable, "-m", "narrows", *arguments], check=True)
    console = f"127.0.0.1:{free_port()}"
    serve("--console-listen", console, "--supervisor-token", SUPERVISOR)

    with visiting(browser, f"http://{console}/sign-in?to=/study#{SUPERVISOR}") as desk:
        desk.get_by_role("link", name="pilot").click()
        heading(desk, "Study: pilot")
        desk.get_by_label("name or code").fill("<b>ana</b>")
        press(desk, "Make a link")
        link = desk.get_by_label("Link for <b>ana</b>").input_value()

        with visiting(browser, link, TABLET) as page:
            heading(page, "Twenty questions")
            expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(0)
            page.goto(f"http://{console}")  # Their start is the study, and not an analyst's questions.
            expect(page.get_by_text("a vehicle, a vessel or an aircraft")).to_be_visible()
            press(page, "Start the practice game")
            heading(page, "Which question")
            press(page, "Guess now")
            guess(page)
            press(page, "Start the real games")

            heading(page, "Which question")
            chosen = page.locator(".study-choices button").nth(2).inner_text()
            page.locator(".study-choices button").nth(2).dblclick(delay=150)
            expect(page.get_by_text("now earns $0.45")).to_be_visible()
            offered = page.locator(".study-choices button").all_inner_texts()
            page.reload()
            expect(page.locator(".study-choices button")).to_have_text(offered)
            expect(page.locator(".study-told li")).to_contain_text([chosen])
            press(page, "Guess now")
            guess(page)
            press(page, "Next game")

            heading(page, "Rank these")
            expect(page.locator(".study-told li")).to_have_count(2)
            expect(page.get_by_role("button", name="Ask my favourite")).to_be_disabled()
            options = page.locator(".study-choices button").all_inner_texts()
            for place in (0, 0, 5, 4, 3, 2, 1, 0):  # The second click takes the first back.
                page.locator(".study-choices button").nth(place).click()
            press(page, "Ask my favourite")
            guess(page)
            heading(page, "Thank you")

            bearer = {"authorization": f"Bearer {link.partition('#')[2]}"}
            for private in ("export", "participants"):
                assert (
                    page.request.get(
                        f"http://{console}/api/study/studies/pilot/{private}", headers=bearer
                    ).status
                    == 403
                )

        desk.get_by_role("link", name="Players").click()
        press(desk, "Invite analysts")
        desk.get_by_label("Names").fill("ben")
        press(desk, "Make links")
        with visiting(browser, desk.get_by_label("ben", exact=True).input_value()) as page:
            expect(page.get_by_text("You are all caught up")).to_be_visible()
            expect(page.get_by_role("link", name="Study")).to_have_count(0)

        desk.go_back()
        expect(desk.get_by_role("row").last).to_contain_text("<b>ana</b>2 of 2")
        with desk.expect_download() as download:
            press(desk, "Download the data")
        with zipfile.ZipFile(download.value.path()) as files:
            (complete,), (one_shot,) = (
                json.loads(files.read(f"{kind}_games.json")) for kind in ("full", "oneshot")
            )

    assert [step["chosen"] for step in complete["steps"]] == [chosen]
    assert [one_shot["options"][place] for place in one_shot["rankings_best_first"][0]] == options[::-1]
