"""A slip of the hand, or a dropped connection, never records something that was not meant."""

from playwright.sync_api import expect

from narrows import Catalog, Scene
from narrows.formats.images import read_image
from tests.support.browser import TABLET, check_accessibility
from tests.support.console import field_with_dot
from tests.support.deployments import unique
from tests.support.games import CATALOG, OBJECT, careful, play
from tests.support.pages import agree, choose, press
from tests.support.waiting import wait_for

POINTS = Scene([(0, 600), (0, 900)], tolerance=5, image=read_image(field_with_dot(600, 900, 450, 100)))


def hold(analyst, key):
    """Hold a key down, for so long that the page has dealt with each repeat before the next."""
    for _ in range(4):
        analyst.page.keyboard.down(key)
        analyst.asked()
    analyst.page.keyboard.up(key)


def test_a_double_click_or_a_held_key_gives_one_answer(console, join):
    ana = join()
    search = console.client.create_search(CATALOG, [careful(ana.name)], confidence=None)
    first = ana.asked()
    ana.page.get_by_role("button", name="No", exact=True).click()
    assert ana.asked() != first
    ana.page.mouse.down(click_count=2)
    ana.page.mouse.up(click_count=2)
    ana.asked()
    assert len(search.answers) == 1

    ana.page.get_by_role("button", name="No", exact=True).focus()
    hold(ana, "Enter")
    assert len(search.answers) == 2

    # With the page's clock stopped, the second key comes as soon as the next question is on screen.
    ana.page.clock.install(time=0)
    ana.page.clock.pause_at(3600)
    ana.page.keyboard.press("n")
    ana.page.wait_for_selector(".analyst[data-state=shown]")
    ana.page.keyboard.press("n")
    ana.page.clock.resume()
    ana.asked()
    assert len(search.answers) == 3


def test_only_its_button_sends_a_mark(console, join):
    ana = join(device=TABLET)
    search = console.client.create_search(POINTS, [careful(ana.name, max_tiles=1)], confidence=None)
    ana.asked()
    send = ana.page.get_by_role("button", name="It\u2019s here")
    hold(ana, "m")
    expect(send).to_be_enabled()
    ana.press("Escape")

    view = ana.page.locator(".sheet .viewer").bounding_box()
    x, y = view["x"] + view["width"] / 2, view["y"] + view["height"] - 40
    ana.press("+")
    ana.page.touchscreen.tap(x, y)
    expect(send).to_be_enabled()
    assert ana.page.evaluate("([x, y]) => document.elementFromPoint(x, y).tagName", [x, y]) == "CANVAS"
    ana.page.touchscreen.tap(x, y)
    expect(send).to_be_disabled()
    assert not search.brief().looks

    ana.page.touchscreen.tap(x + 60, y - 60)
    send.tap()
    assert len(wait_for(lambda: search.brief().looks)) == 1


def test_a_digit_means_that_number(console, join):
    ana = join()
    legs = Catalog.read(b"name,legs\nsnake,0\nhen,2\ncow,4\nstarfish,5\nant,6\nspider,8\n")
    search = console.client.create_search(legs, [careful(ana.name)], confidence=None)
    for digit in "40":
        ana.asked()
        ana.press(digit)
        assert [answer.value for answer in search.answers] == [digit]
        ana.press("u")
    console.client.delete_search(search.id)
    expect(ana.page.get_by_text("You are all caught up")).to_be_visible()

    lengths = Catalog.read("\n".join(["name,metres", *(f"ship {n},{7 * n}" for n in range(1, 40))]).encode())
    search = console.client.create_search(lengths, [careful(ana.name)], confidence=None)
    ana.asked()
    check_accessibility(ana.page)
    ana.page.keyboard.type("140.5")
    assert not search.answers
    ana.press("Enter")
    assert search.answers[0].value == lengths.columns[0].option_at(140.5)


def test_an_undo_made_offline_outlives_a_reload(console, join):
    ana = join()
    search = console.client.create_search(CATALOG, [careful(ana.name)], confidence=None)
    first = ana.asked()
    ana.page.context.set_offline(True)
    ana.page.keyboard.press("n")
    expect(ana.page.get_by_text("Reconnecting")).to_be_visible()
    ana.page.keyboard.press("u")
    ana.page.goto("about:blank")
    ana.page.context.set_offline(False)
    ana.page.goto(console.url)
    assert (ana.asked(), search.answers) == (first, [])


def test_an_undone_question_stays_until_it_is_answered(console, join):
    ana = join()
    search = console.client.create_search(CATALOG, [careful(ana.name), careful("sensor", 0.001)])
    first = ana.asked()
    ana.press("y")
    play(search, "sensor", OBJECT)
    expect(ana.page.get_by_text("You are all caught up")).to_be_visible()
    assert ana.press("u") == first
    play(search, "sensor", OBJECT)
    assert search.outcome == "found"
    with ana.page.expect_response(lambda reply: "presence" in reply.url and reply.json().get("finished")):
        ana.page.reload()
    assert ana.asked() == first
    ana.press("n")
    assert (search.answers[-1].question.id, search.answers[-1].value) == (first, "no")


def test_a_request_that_hangs_is_sent_again(console, join):
    ana, held = join(), []
    ana.page.clock.install()
    ana.page.route("**/answer", lambda route: route.continue_() if held else held.append(route))
    search = console.client.create_search(CATALOG, [careful(ana.name)], confidence=None)
    ana.page.reload()
    first = ana.asked()
    with ana.page.expect_request("**/answer"):
        ana.page.keyboard.press("y")
    ana.page.clock.fast_forward(11_000)
    assert (ana.asked() != first, len(search.answers), len(held)) == (True, 1, 1)


def test_a_supervisor_is_asked_first_and_can_cancel_or_take_back(console, supervise):
    search = console.client.create_search(CATALOG, [careful("sensor")])
    page = supervise(f"/search/{search.id}")
    dialog = page.get_by_role("dialog")
    press(page, "Reject")
    page.context.set_offline(True)
    press(dialog, "Reject")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    press(dialog, "Cancel")
    page.context.set_offline(False)
    expect(page.get_by_text("Reconnecting")).to_be_hidden()  # Nothing is being retried any more.
    assert len(search.log) == 1

    page.get_by_role("button", name="Confirm").dblclick()
    expect(dialog).to_contain_text("has not settled on this")
    press(dialog, "Cancel")
    assert len(search.log) == 1

    agree(page, "Absent", "Confirm")
    expect(page.locator(".answer")).to_have_text("Not in the catalog")
    agree(page, "Take back")
    expect(page.locator(".answer")).to_have_text("Not identified yet")
    best = search.estimate.best
    agree(page, "Reject")
    assert search.estimate.best != best
    agree(page, f"Retract: Rejected {best}", "Retract")
    expect(page.locator(".log .struck")).to_have_count(2)
    assert (search.outcome, search.estimate.best) == (None, best)


def test_an_analyst_cannot_undo_after_a_confirmation(console, join):
    ana = join()
    search = console.client.create_search(CATALOG, [careful(ana.name)], max_questions=1)
    ana.asked()
    assert ana.press("y") is None
    search.confirm(OBJECT)
    ana.page.keyboard.press("u")
    expect(ana.page.get_by_text("its answers can no longer change")).to_be_visible()
    assert (ana.shown(), len(search.answers)) == (None, 1)


def test_the_table_that_is_saved_is_the_one_on_screen(console, supervise, tmp_path):
    name = unique("birds")
    path, page = tmp_path / f"{name}.csv", supervise("/catalogs/upload")
    picker = page.get_by_label("Table", exact=True)
    path.write_text("name,flies?,swims?\nhen,no,no\nduck,yes,yes\n")
    picker.set_input_files(path)
    expect(page.get_by_text("2 objects")).to_be_visible()
    assert picker.input_value() == "", "a browser tells of the same file again only if the input is empty"
    path.write_text("name,flies?,swims?\nhen,no,no\nduck,yes,yes\nowl,yes,nope!\n")
    picker.set_input_files(path)
    expect(page.get_by_text("3 objects")).to_be_visible()

    page.get_by_text("Reading options").click()
    with page.expect_response("**/tables"):
        page.get_by_label("Words for no").fill("nope!")
        page.keyboard.press("Enter")
    expect(page.get_by_label("How to read swims?")).to_have_value("yes/no")
    assert name not in [catalog.reference.name for catalog in console.client.list_catalogs()]
    press(page, "Save the catalog")
    expect(page.locator("h1")).to_have_text("Catalogs")
    assert console.client.get_catalog(name).objects == ("hen", "duck", "owl")


def test_replacing_a_catalog_says_truly_what_becomes_of_its_learning(console, supervise):
    name, table = unique("birds"), b"name,flies?,swims?\nhen,no,no\nduck,yes,yes\n"
    page = supervise("/catalogs/upload")

    def save(data):
        page.goto(f"{console.url}/catalogs/upload")
        choose(page, "Table", f"{name}.csv", data)
        press(page, "Save the catalog")

    page.get_by_label("Table", exact=True).wait_for(state="attached")
    save(table)
    expect(page.locator("h1")).to_have_text("Catalogs")
    search = console.client.create_search(name, [careful("x")])
    search.tell(search.ask("x"), "yes")
    search.confirm("duck")
    for data, said, shown in (
        (table, "keeps what", "1 search"),
        (table + b"owl,yes,no\n", "is lost", "0 searches"),
    ):
        save(data)
        expect(page.get_by_role("dialog")).to_contain_text(said)
        press(page, "Replace")
        expect(page.get_by_role("row", name=name)).to_contain_text(f"From {shown}")
