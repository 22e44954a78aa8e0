"""The pictures that a notebook shows."""

from io import BytesIO

import numpy as np
import PIL.Image

from narrows import Accepted, Catalog, Classification, Detections, Player, Scene, Search, Survey

PIXELS = np.zeros((300, 360, 3), np.uint8)
PIXELS[100:140, 200:260, 0] = 255
SCENE = Scene.read(PIXELS)
RED, GREEN, BLUE = (255, 0, 0), (0, 210, 106), (47, 111, 222)


def where(shown, colour):
    """The rows and columns of the picture's pixels that have a colour."""
    pixels = np.asarray(PIL.Image.open(BytesIO(shown._repr_png_())), dtype=int)
    return np.nonzero(np.abs(pixels - colour).max(axis=2) < 12)


def test_a_search_outlines_its_target_on_the_image():
    search = Search(SCENE, [Player("ana")])
    search.add_evidence(Detections.from_corners([(195, 95, 265, 145), (10, 10, 50, 50)], [0.9, 0.2]))
    (red_rows, red_columns), (rows, columns) = where(search, RED), where(search, GREEN)
    assert 0 < red_rows.min() - rows.min() < 15 and 0 < columns.max() - red_columns.max() < 15


def test_an_estimate_draws_its_probabilities_to_scale():
    search = Search(Catalog.from_values(["barge", "tug"], ["Long?"], [[1], [-1]]), [Player("ana")], absent=0)
    search.add_evidence(Classification({"barge": 0.75, "tug": 0.25}, mistaken=0))
    for shown in (search, search.estimate):
        lengths = np.unique(np.unique(where(shown, BLUE)[0], return_counts=True)[1])
        assert round(lengths[-1] / lengths[-2], 1) == 3


def test_a_survey_shows_its_images_and_its_search_the_targets():
    survey = Survey({"a": SCENE, "b": SCENE, "no pixels": Scene([(0, 360), (0, 300)])}, target_size=50)
    assert set(where(survey, RED)[1] // 120) == {0, 1}
    search = Search(survey, [Player.analyst("ana")])
    assert not len(where(search, GREEN)[0])
    search.add_evidence(Accepted(((200, 260), (100, 140)), image="b"))
    assert set(where(search, RED)[1] // 120) == set(where(search, GREEN)[1] // 120) == {0}
    assert len(where(search.estimate, BLUE)[0])
