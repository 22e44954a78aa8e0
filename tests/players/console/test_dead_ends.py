"""Nobody is left with no way on, or with no word of why."""

import re

from playwright.sync_api import expect

from narrows import Player, Scene
from narrows.formats.images import read_image
from tests.support.browser import PHONE, check_accessibility
from tests.support.console import field_with_dot
from tests.support.deployments import unique
from tests.support.games import CATALOG, OBJECT, careful
from tests.support.pages import agree, choose, press

IMAGE = field_with_dot(600, 400, 20, 20)
SCENE = Scene([(0, 600), (0, 400)], tolerance=5, image=read_image(IMAGE))
OFF_SCREEN = """() => [...document.querySelectorAll("a, button, input, select")].filter((control) => {
  const { left, right } = control.getBoundingClientRect();
  return left < 0 || right > document.documentElement.clientWidth;
}).map((control) => control.outerHTML)"""


def test_a_table_can_be_corrected_column_by_column(console, supervise):
    name, page = unique("birds"), supervise("/catalogs/upload")
    choose(
        page, "Table", f"{name}.csv", b"name,flies?,swims?,colour\nhen,,,red\nduck,x,x,green\nowl,x,,grey\n"
    )
    page.get_by_text("Reading options").wait_for()
    page.locator("details").first.evaluate("details => details.open = true")
    page.get_by_label("A blank among ticks means").select_option("no")
    expect(page.get_by_role("row", name="flies?")).to_contain_text("no, yes\u2013")

    colour = page.get_by_label("How to read colour")
    colour.select_option("number")
    expect(page.get_by_role("alert")).to_contain_text("colour")
    colour.select_option("ignore")
    expect(page.get_by_text("3 objects, 2 questions")).to_be_visible()
    colour.select_option("category")
    expect(page.get_by_text("3 objects, 3 questions")).to_be_visible()
    colour.select_option("ignore")

    choose(page, "Table", "Größe Vögel.csv", b"name,colour,big?\nhen,red,no\nswan,white,yes\n")
    expect(page.get_by_text("2 objects, 2 questions")).to_be_visible()
    expect(page.get_by_label("Name", exact=False).first).to_have_value("Grosse-Vogel")


def test_the_list_is_searched_counted_and_paged(console, supervise):
    batch = unique("Portland, shift=night")
    searches = [
        console.client.create_search(
            CATALOG, [careful("x")], labels={"site": batch}, description=f"Number {n}."
        )
        for n in range(53)
    ]
    searches[7].confirm(OBJECT)
    searches[8].confirm(absent=True)
    page = supervise(f"/search/{searches[0].id}")
    rows = page.locator("tbody tr")
    page.get_by_role("link", name=f"site={batch}").click()
    expect(page.locator(".pager")).to_contain_text("53 searches, page 1")
    expect(rows).to_have_count(50)
    press(page, "Older")
    expect(rows).to_have_count(3)
    check_accessibility(page)
    rows.first.get_by_role("link").first.click()
    page.go_back()
    expect(rows).to_have_count(3)

    page.get_by_label("Finished").check()
    expect(page.locator(".pager")).to_have_text("2 searches")
    for text in ("NUMBER 7.", searches[7].id[3:-2]):
        with page.expect_response(re.compile("text=")):
            page.get_by_label("Description or id").fill(text)
        expect(rows).to_have_text(re.compile(f"^Number 7.*Found, confirmed{OBJECT}"))
    page.get_by_label("Absent").check()
    expect(page.get_by_text("No search matches")).to_be_visible()


def test_every_control_is_on_a_phones_screen(console, join, supervise):
    ana = join(device=PHONE)
    console.client.put_catalog(unique("bits"), CATALOG)
    search = console.client.create_search(SCENE, [careful(ana.name)], description="A red dot")
    ana.asked()
    assert ana.page.evaluate(OFF_SCREEN) == []
    slider = ana.page.get_by_label("Contrast")
    slider.press("ArrowRight")
    expect(slider).to_have_value("0.125")

    page = supervise(f"/search/{search.id}", PHONE)
    legend, view = (page.locator(part).bounding_box() for part in (".legend", ".map .viewer"))
    assert legend["y"] + legend["height"] <= view["y"]
    assert page.evaluate(OFF_SCREEN) == []
    for name in ("Searches", "Catalogs", "Players"):
        page.get_by_role("navigation").get_by_role("link", name=name).tap()
        expect(page.locator("tbody tr").first).to_be_visible()
        assert page.evaluate(OFF_SCREEN) == []


def test_people_are_told_plainly_why_nothing_happens(console, join, supervise):
    ana, ben = join(), unique("ben")
    search = console.client.create_search(CATALOG, [careful(ana.name)], confidence=None)
    first = ana.asked()
    search.tell(search.ask(ana.name), "yes")
    assert ana.press("n") != first
    expect(ana.page.locator(".toast.error")).to_have_text(
        "That question already has your answer, perhaps from another tab."
    )

    page = supervise(f"/search/{search.id}")
    agree(page, f"Retract {ana.name}", "Retract")
    expect(ana.page.get_by_text("You are all caught up")).to_be_visible()
    expect(page.get_by_text("Nobody can answer this search")).to_be_visible()
    search.add_player(Player(ben))
    expect(page.get_by_text(f"These have no sign-in link: {ben}")).to_be_visible()
    press(page, "Make links")
    expect(page.get_by_role("dialog")).to_contain_text(f"Send {ben} this link")


def test_links_and_sign_outs_do_what_they_say(console, join, supervise):
    ana = join()
    ana.shown()
    ana.page.goto(console.link("nrw_mistyped"))
    expect(ana.page.locator(".toast.error")).to_contain_text("not recognised")
    expect(ana.page.locator(".who")).to_have_text(ana.name)

    page = supervise("/players")
    press(page, f"New link for {ana.name}")
    press(page.get_by_role("dialog"), "Replace")
    link = page.get_by_role("dialog").get_by_role("textbox").input_value()
    expect(ana.page.get_by_role("alert")).to_contain_text("expired or was revoked")

    other = ana.page.context.new_page()
    for tab in (ana.page, other):
        tab.goto(link)
        expect(tab.locator(".who")).to_have_text(ana.name)
    press(other, "Sign out")
    expect(ana.page.locator("h1")).to_have_text("Sign in to narrows")
    ana.page.reload()
    expect(ana.page.locator("h1")).to_have_text("Sign in to narrows")


def test_the_new_search_form_shows_what_is_wrong(console, supervise):
    console.invite(ana := unique("ana"))
    page = supervise("/new")
    press(page, "Start the search")
    expect(page.get_by_role("alert")).to_contain_text("Choose an image")
    choose(page, "Image", "field.png", IMAGE)
    expect(page.get_by_role("alert")).to_have_count(0)

    page.get_by_label("Other analysts").fill(ana.title())
    press(page, "Start the search")
    expect(page.get_by_role("alert")).to_contain_text("differ only in capitals")

    page.get_by_text("More settings").click()
    page.get_by_label("Most questions").fill("0")
    page.get_by_text("More settings").click()
    press(page, "Start the search")
    expect(page.get_by_label("Most questions")).to_be_focused()
