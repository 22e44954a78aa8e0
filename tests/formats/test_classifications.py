"""A classifier's output, as classifiers write it."""

import random
from contextlib import suppress

import pytest

from narrows import InvalidInput, read_classification
from tests.formats.test_detection_formats import damaged

FILES = [
    '{"car_ferry": 0.6, "TUG": 0.3}',
    '[{"label": "car ferry", "score": 0.6}, {"label": "tug", "score": 0.3}]',
    '[{"name": "car-ferry", "class": 4, "confidence": 0.6}, {"name": "tug", "class": 1, "confidence": 0.3}]',
    "0.60 car ferry\r\n0.30 tug\r\n",
    "[0.6, 0.3]",
    "Species;Probability\ncar ferry;0,6\ntug;30%",
    "file,class,conf\nbay.png,tug,0.9\ncrop.png,car ferry,0.6\ncrop.png,tug,0.3",
]


def read(content):
    return read_classification(
        content, ["Car ferry", "Tug"], image="crop.png", class_names=["car ferry", "tug"]
    )


@pytest.mark.parametrize("text", FILES)
def test_every_form_gives_the_same_probabilities(text):
    assert read(text.encode()).probabilities == {"Car ferry": 0.6, "Tug": 0.3}


def test_probabilities_that_were_rounded_up_still_count():
    found = read(b"0.34 tug\n0.34 yacht\n0.17 barge\n0.17 dhow").probabilities
    assert found["Tug"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"tug": 4.2, "car ferry": -1}', "not logits"),
        ('{"tug": 0.9, "car ferry": 0.8}', "sum to 1.7"),
        ("label,score\ntug,0.2\nTug,0.3", "'Tug' appears 2 times"),
        ("file,class,conf\nbay.png,tug,0.9", "'crop.png' is not known"),
        ('[{"name": "tug", "confidence": 0.9, "box": {}}]', "a detector's output"),
    ],
)
def test_what_is_no_classification_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(text.encode())


def test_damaged_files_raise_only_invalid_input(rounds=60):
    chance = random.Random(1)
    for text in FILES * rounds:
        with suppress(InvalidInput):
            assert sum(read(damaged(text.encode(), chance)).probabilities.values()) <= 1.01
