"""The report, and the crop that links where to what."""

import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import PIL.Image
import pytest

import narrows
from narrows import Classification, Detections, InvalidInput, Player, Scene, Search, models
from narrows.engine.simulation import World, play
from narrows.formats.images import read_pixels
from tests.support.games import CATALOG, OBJECT

ANA = Player("ana", models.Symmetric(0.05))
PIXELS = np.zeros((300, 500, 3), np.uint8)
PIXELS[40:60, 400:440], PIXELS[200:220, 50:90] = (255, 0, 0), (0, 0, 255)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.words = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)

    def colour(self, number):
        """At the middle of one of its pictures."""
        picture = PIL.Image.open(io.BytesIO(base64.b64decode(self.links[number].split(",")[1])))
        return picture.getpixel((picture.width // 2, picture.height // 2))


def scanned(player=ANA, **settings):
    search = Search(Scene.read(PIXELS), [player], **settings)
    search.add_evidence(Detections.from_corners([(400, 40, 440, 60), (50, 200, 90, 220)], player="yolo"))
    return search


def located(player=ANA, **settings):
    search = scanned(player, **settings)
    return play(search, World(search.space, (420, 50)), models.Symmetric(0.001))


def test_a_report_holds_the_place_the_class_the_runners_up_and_the_players(tmp_path):
    where = located(description="The red one", labels={"site": "north"}, priority=3)
    what = narrows.identify(where, CATALOG, [Player("ben", models.Symmetric(0.05))])
    assert (what.settings.labels, what.settings.priority) == ({"site": "north"}, 3)
    crop = read_pixels(what.settings.picture)
    assert crop[len(crop) // 2, crop.shape[1] // 2].tolist() == [255, 0, 0]
    assert crop[0, 0].tolist() == [0, 0, 0]
    what.add_evidence(Classification({OBJECT: 0.3}, player="resnet"))
    play(what, World(CATALOG, OBJECT), models.Symmetric(0.001))

    html = narrows.report(where, tmp_path / "report.html", identity=what)
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    sure = f"{int(where.estimate.probability * 1000) / 10}%"
    assert f"Where (420, 50) Found · probability {sure}" in page.text
    assert f"What {OBJECT} Found" in page.text
    for words in ("The red one", "site: north", "(70, 210)", what.estimate.runners_up[0].target, "ana alone"):
        assert words in page.text
    for words in (
        f"ana Where {len(where.answers)} answers",
        "yolo Where 1 scan",
        "resnet What 1 classification",
    ):
        assert words in page.text
    assert page.colour(1) == pytest.approx((255, 0, 0), abs=5)
    assert page.colour(2) == pytest.approx((0, 0, 255), abs=5)
    assert all(link.startswith("data:image/") for link in page.links)
    assert not re.search(r"url\(|@import|<script|<link", html)
    x, y, width, height = re.search(
        r'"result">\s*<rect class="halo" x="(.*?)" y="(.*?)" \w+="(.*?)" \w+="(.*?)"', html
    ).groups()
    assert np.array([x, y, width, height], float) == pytest.approx(np.array([400, 40, 40, 20]) * 1400 / 500)


def test_users_text_stays_text():
    markup = '</title><script>alert("{{ 7 * 7 }}")</script>'
    search = located(Player(markup, models.Symmetric(0.05)), description=markup, labels={markup: markup})
    page = Page(narrows.report(search))
    assert "script" not in page.tags
    assert page.text.count(markup) >= 5


def test_what_was_confirmed_is_reported_over_the_best_guess():
    search = located()
    search.confirm((60, 205))
    page = Page(narrows.report(search))
    assert "Where (60, 205) Found, confirmed box 40" in page.text
    assert "not the search's own best guess" in page.text
    assert page.colour(1) == pytest.approx((0, 0, 255), abs=5)
    assert page.colour(2) == pytest.approx((255, 0, 0), abs=5)
    search.confirm(absent=True)
    assert "Where Not in the scene Not there, confirmed" in Page(narrows.report(search)).text


@pytest.mark.parametrize("space", [CATALOG, Scene([(0, 1)]), Scene([(0, 9e6), (-5, 5)]), Scene([(0, 1)] * 4)])
def test_any_search_has_a_report_before_it_ends(space):
    assert "Still searching" in Page(narrows.report(Search(space, [ANA]))).text


def test_only_a_located_target_can_be_identified():
    absent = scanned()
    absent.confirm(absent=True)
    for search, cause in (
        (scanned(), "nothing yet"),
        (absent, "absent"),
        (Search(CATALOG, [ANA]), "no image"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            narrows.identify(search, CATALOG, [ANA])
