"""A supervisor in a real browser."""

import re

from playwright.sync_api import expect

from narrows import Player
from tests.support.browser import TABLET, check_accessibility
from tests.support.console import field_with_dot
from tests.support.deployments import unique
from tests.support.games import CATALOG, OBJECT, SCENE, SPOT, careful, play
from tests.support.pages import choose, press
from tests.support.waiting import wait_for

WARMEST = """() => {
  const canvas = document.querySelector(".map canvas:last-child");
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  let [x, y, n] = [0, 0, 0];
  for (let i = 0; i < pixels.length; i += 4) {
    if (pixels[i] > 200) (x += (i / 4) % canvas.width), (y += Math.floor(i / 4 / canvas.width)), n++;
  }
  return [(x / n - (canvas.width - canvas.height) / 2) / canvas.height, y / n / canvas.height];
}"""


def test_from_an_image_to_a_report(console, visit):
    ana, catalog = unique("ana"), unique("bits")
    console.client.put_catalog(catalog, CATALOG)
    page = visit(console.link())
    page.get_by_role("link", name="New search").click()
    assert "#" not in page.url
    choose(page, "Image", "field.png", b"not an image")
    expect(page.get_by_text("field.png: this is not a PNG")).to_be_visible()
    choose(page, "Image", "field.png", field_with_dot(600, 400, 450, 100))
    choose(page, "Detections", "boxes.csv", b"xmin,ymin,xmax,ymax\n900,900,950,950\n")
    expect(page.get_by_role("alert")).to_contain_text("outside the image")
    choose(page, "Detections", "boxes.txt", b"0 0.75 0.25 0.04 0.06 0.7\n0 0.2 0.8 0.04 0.06 0.9\n")
    expect(page.get_by_text("2 detections")).to_be_visible()
    page.get_by_label("Description").fill("A <b>red</b> dot")
    press(page, "Start the search")
    expect(page.get_by_role("alert")).to_contain_text("at least one analyst")
    check_accessibility(page)
    page.get_by_label("Other analysts").fill(ana)
    press(page, "Start the search")

    dialog = page.get_by_role("dialog")
    analyst = visit(dialog.get_by_role("textbox").input_value())
    check_accessibility(page)
    press(dialog, "Done")
    expect(analyst.locator(".sought p")).to_have_text("A <b>red</b> dot")
    expect(page.locator("h1")).to_have_text("A <b>red</b> dot")
    expect(page.locator(".roster li", has_text=ana)).to_contain_text("Here")
    search = console.client.get_search(page.url.split("/")[-1])
    kinds = [type(event).__name__ for event in search.log]
    assert kinds.index("Observed") < kinds.index("Asked"), "nobody is asked before the detections are in"
    assert len(search.brief().candidates) == 2

    play(search, ana, (450, 100), most=3)
    expect(page.locator(".log .said")).to_have_count(len(search.answers))
    check_accessibility(page)
    view = page.locator(".map .viewer").bounding_box()
    scale = min(view["width"] / 600, view["height"] / 400)
    page.mouse.click(
        view["x"] + view["width"] / 2 + 150 * scale, view["y"] + view["height"] / 2 - 100 * scale
    )
    press(page, "Confirm this place")
    press(dialog, "Confirm")
    expect(page.locator(".answer")).to_have_text(re.compile(r"\(4[45]\d, (99|10\d)\)"))
    expect(page.get_by_text("Found, confirmed")).to_be_visible()

    with page.expect_download() as download:
        press(page, "Download the report")
    assert "A &lt;b&gt;red&lt;/b&gt; dot" in download.value.path().read_text()
    press(page, "Identify this")
    dialog.get_by_role("combobox").select_option(catalog)
    press(dialog, "Start")
    expect(page.get_by_text("Likeliest objects")).to_be_visible()
    expect(analyst.locator("h1")).to_contain_text("Is bit")
    expect(analyst.get_by_label("The object to be identified")).to_be_visible()
    assert [child.search_id for child in console.client.list_searches(parent=search.id)] == [
        page.url.split("/")[-1]
    ]


def test_the_heat_map_follows_the_belief_and_the_log_retracts(console, visit):
    ana = unique("ana")
    search = console.client.create_search(SCENE, [careful(ana)])
    page = visit(f"{console.url}/sign-in?to=/search/{search.id}#{console.token}")
    page.get_by_label("Marks").uncheck()
    play(search, ana, SPOT)
    expect(page.locator(".heading .badge")).to_have_text("Found")
    wait_for(lambda: all(abs(100 * at - x) < 3 for at, x in zip(page.evaluate(WARMEST), SPOT, strict=True)))
    answers = search.answers
    expect(page.locator(".roster")).to_contain_text(f"{len(answers)} answers")
    expect(page.locator(".chart")).to_contain_text(f"{len(answers)} answers")

    expect(page.locator(".log .said")).to_have_count(len(answers))  # The rest can be ahead of the log.
    page.locator(".log").get_by_role("button").first.click()
    press(page.get_by_role("dialog"), "Retract")
    expect(page.locator(".log .struck")).to_have_count(1)
    assert search.answers == answers[:-1]
    press(page, f"Retract {ana}")
    press(page.get_by_role("dialog"), "Retract")
    expect(page.locator(".log .struck")).to_have_count(len(answers))
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator("h1")).to_have_text("Searches")
    page.goto(f"{console.url}/search/{search.id}")
    expect(page.locator("h1")).to_have_text("It is not here")


def test_a_click_counts_though_the_search_moves_on_beneath_it(console, visit):
    ana = unique("ana")
    search = console.client.create_search(SCENE, [careful(ana)])
    page = visit(f"{console.url}/sign-in?to=/search/{search.id}#{console.token}")
    page.get_by_role("button", name=f"Retract {ana}").hover()
    page.mouse.down()
    with page.expect_response("**/progress"):
        play(search, ana, SPOT, most=1)
    page.wait_for_event("request", lambda request: "/log?" in request.url)  # The page has dealt with it.
    page.mouse.up()
    expect(page.get_by_role("dialog")).to_contain_text(f"Retract {ana}?")
    expect(page.locator(".roster")).to_contain_text("1 answer")


def test_a_result_is_rejected_and_confirmed_and_the_record_shows_it(console, visit):
    ana = unique("ana")
    search = console.client.create_search(CATALOG, [Player(ana)])
    play(search, ana, OBJECT)
    page = visit(f"{console.url}/sign-in?to=/search/{search.id}#{console.token}", TABLET)
    expect(page.locator(".ranking li").first).to_contain_text(OBJECT)
    expect(page.get_by_text(f"rests on the answers of {ana} alone")).to_be_visible()
    check_accessibility(page)
    press(page, "Reject")
    press(page.get_by_role("dialog"), "Reject")
    expect(page.locator(".ranking li").first).not_to_contain_text(OBJECT)
    press(page, "Another…")
    page.get_by_label("Object", exact=True).fill("objet 11")
    press(page.get_by_role("dialog"), "Confirm")
    expect(page.get_by_role("alert")).to_contain_text("has no “objet 11”")
    page.get_by_label("Object", exact=True).fill(OBJECT)
    press(page.get_by_role("dialog"), "Confirm")
    expect(page.get_by_text("Found, confirmed")).to_be_visible()
    page.get_by_role("link", name="Players").click()
    cells = page.get_by_role("row", name=ana).get_by_role("cell")
    expect(cells).to_contain_text([ana, "1", str(len(search.answers)), "0%", "0%"])
    check_accessibility(page)


def test_a_table_becomes_a_catalog_and_a_search(console, visit):
    name, ana = unique("animals"), unique("ana")
    table = (
        "Zoo;;;\n\nTier;Fliegt?;Beine;Größe\nMöwe;yes;2;0,4\nKuh;no;4;2,5\nOchse;no;4;2,5\nFloh;;6;0,002\n"
    )
    page = visit(f"{console.url}/sign-in?to=/catalogs/upload#{console.token}")
    choose(page, "Table", f"{name}.csv", b"\0\1\2\xff" * 50)
    expect(page.get_by_role("alert")).to_contain_text(f"{name}.csv")
    choose(page, "Table", f"{name}.csv", table.encode("cp1252"))
    expect(page.get_by_text("4 objects, 3 questions")).to_be_visible()
    expect(page.get_by_text("Kuh, Ochse", exact=True)).to_be_attached()
    expect(page.get_by_label("How to read Fliegt?")).to_have_value("yes/no")
    expect(page.get_by_label("How to read Größe")).to_have_value("number")
    check_accessibility(page)
    page.get_by_label("How to read Beine").select_option("ignore")
    press(page, "Save the catalog")
    page.get_by_role("link", name=f"Search {name}").wait_for()
    check_accessibility(page)
    assert console.client.get_catalog(name).questions == ("Fliegt?", "Größe")
    with page.expect_download() as download:
        press(page, f"Download {name}")
    assert "Möwe" in download.value.path().read_text()
    digest = console.call("POST", "/tables", files={"file": ("t.csv", table.encode())}).json()["digest"]
    assert console.call("POST", "/catalogs", json={"name": name, "digest": digest}).status_code == 409

    page.get_by_role("link", name=f"Search {name}").click()
    page.get_by_label("Other analysts").fill(ana)
    press(page, "Start the search")
    expect(page.locator(".ranking")).to_contain_text("Möwe")


def test_signing_in_and_out(console, visit):
    ana = unique("ana")
    page = visit(console.link("nrw_unknown"))
    expect(page.get_by_role("alert")).to_contain_text("not recognised")
    check_accessibility(page)
    page.get_by_label("Link or token").fill(console.link(console.invite(ana)))
    page.keyboard.press("Enter")
    expect(page.get_by_text("You are all caught up")).to_be_visible()

    other = page.context.new_page()  # A second tab can be somebody else.
    other.goto(console.link())
    expect(other.locator("h1")).to_have_text("Searches")
    page.goto(f"{console.url}/searches")
    expect(page.locator("h1")).to_have_text("This page is for supervisors")
    page.goto(console.url)
    other.get_by_role("link", name="Players").click()
    press(other, f"Revoke for {ana}")
    press(other.get_by_role("dialog"), "Revoke")
    expect(page.locator("h1")).to_have_text("Sign in to narrows")
    press(other, "Sign out")
    other.reload()
    expect(other.locator("h1")).to_have_text("Sign in to narrows")


def test_a_slow_start_is_explained(console, visit):
    page, held = visit(console.link()), []
    page.get_by_role("link", name="New search").click()
    choose(page, "Image", "field.png", field_with_dot(600, 400, 450, 100))
    page.get_by_label("Other analysts").fill(unique("ana"))
    page.route("**/api/searches", lambda route: held.append(route))
    press(page, "Start the search")
    expect(page.get_by_text("Still working")).to_be_visible()
    held[0].continue_()
    expect(page).to_have_url(re.compile("/search/"))
    expect(page.get_by_text("Still working")).to_be_hidden()


def test_a_higher_priority_is_asked_first(console, join, supervise):
    ana = join()
    console.client.create_search(CATALOG, [careful(ana.name)], description="Routine", priority=1)
    ana.asked()
    urgent = console.client.create_search(CATALOG, [careful(ana.name)], description="Urgent")
    page = supervise(f"/search/{urgent.id}")
    press(page, "Priority 0")
    page.get_by_role("spinbutton").fill("5")
    press(page, "Change")
    expect(page.get_by_role("button", name="Priority 5")).to_be_visible()
    ana.press("y")
    expect(ana.page.locator(".sought p")).to_have_text("Urgent")
