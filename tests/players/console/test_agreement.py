"""A search's page, the list and the report say the same."""

from playwright.sync_api import expect

from narrows import Detections, Scene
from narrows.formats.images import read_image
from tests.support.console import field_with_dot
from tests.support.deployments import unique
from tests.support.games import CATALOG, OBJECT, careful, play
from tests.support.pages import agree, press, report_of

SCENE = Scene([(0, 600), (0, 400)], tolerance=5, image=read_image(field_with_dot(600, 400, 482, 100)))


def identify(page, button, catalog, analyst):
    """Return the new search's id, back on the page of the one that it identifies."""
    press(page, button)
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox").select_option(catalog)
    dialog.get_by_label(analyst).check()
    press(dialog, "Start")
    expect(page.get_by_text("Likeliest objects")).to_be_visible()
    expect(page.locator(".details")).not_to_contain_text("located=")
    search_id = page.url.split("/")[-1]
    page.get_by_role("link", name="Where it was found").click()
    return search_id


def test_an_identification_follows_the_place_that_it_is_about(console, join, supervise):
    ana, catalogs = join(), [unique("bits"), unique("bits")]
    for name in catalogs:
        console.client.put_catalog(name, CATALOG)
    search = console.client.create_search(SCENE, [careful("sensor")])
    search.confirm((100, 300))
    page = supervise(f"/search/{search.id}")
    for button, catalog in zip(("Identify this", "Identify again"), catalogs, strict=True):
        child = console.client.get_search(identify(page, button, catalog, ana.name))
    assert ana.asked()
    report = report_of(page)
    assert "What Not identified yet Still searching" in report and "located" not in report
    child.confirm(OBJECT)
    expect(page.get_by_text(f"Identified: {OBJECT}")).to_be_visible()
    report = report_of(page)
    assert f"What {OBJECT} Found, confirmed" in report and f"Classes {OBJECT}" in report

    agree(page, "Reject")
    search.confirm((482, 100))
    expect(page.get_by_text("Abandoned")).to_have_count(2)
    expect(page.locator(".verdict")).not_to_contain_text(OBJECT)
    assert OBJECT not in report_of(page)
    expect(ana.page.get_by_text("You are all caught up")).to_be_visible()

    agree(page, "Take back")
    agree(page, "Retract: Rejected (100, 300)", "Retract")
    search.confirm((100, 300))
    expect(page.get_by_text(f"Identified: {OBJECT}")).to_be_visible()
    ana.page.reload()
    assert ana.asked()


def test_places_and_percentages_are_the_same_everywhere(console, supervise):
    search = console.client.create_search(SCENE, [careful("sensor")])
    search.add_evidence(Detections.from_corners([(480, 96, 485, 105), (50, 50, 58, 58)], [0.9, 0.5]))
    search.reject((54, 54))
    search.retract(play(search, "sensor", (482.5, 100.5), most=1)[0])
    play(search, "sensor", (482.5, 100.5))
    page = supervise(f"/search/{search.id}")
    place, sure, absent = (
        page.locator(part).inner_text() for part in (".answer", ".sureness strong", ".sureness small")
    )
    report = report_of(page)
    assert place == "(482, 100)"
    assert f"Where {place} Found · probability {sure}" in report and absent in report
    assert "Rejected: (54, 54)" in report and "Retracted: 1 answer" in report
    page.goto(f"{console.url}/searches?text={search.id}")
    expect(page.locator("tbody tr")).to_contain_text(f"{place} {sure}")


def test_an_object_that_is_added_is_named_everywhere(console, supervise):
    console.client.put_catalog(catalog := unique("bits"), CATALOG)
    search = console.client.create_search(catalog, [careful("sensor")])
    play(search, "sensor", OBJECT, most=2)
    page = supervise(f"/search/{search.id}")
    dialog = page.get_by_role("dialog")

    def name(text, button, missing=True):
        press(page, "Another…")
        dialog.get_by_label("Object", exact=True).fill(text)
        dialog.get_by_label("The catalog lacks it").set_checked(missing)
        said = dialog.inner_text(), dialog.locator("option").evaluate_all("all => all.map(o => o.value)")
        press(dialog, button)
        expect(page.locator(".answer")).to_contain_text(text, ignore_case=True)
        return said

    name("ostrich", "Confirm")
    assert "What ostrich (new to the catalog)" in report_of(page)
    assert console.client.get_catalog(catalog).objects[-1] == "ostrich"
    page.goto(f"{console.url}/searches?text={search.id}")
    expect(page.locator("tbody tr")).to_contain_text("ostrich (new to the catalog)")
    page.go_back()

    assert f"added “ostrich” to {catalog}. It is taken out again" in name("emu", "Replace ostrich")[0]
    assert name(OBJECT.upper(), "Replace emu", missing=False)[1] == [OBJECT]
    assert search.describe().summary.status.result.target.object == OBJECT
