"""From an image and a detector's boxes to "it is here, it is this", and a report.

    python examples/locate_then_identify.py            # in this process
    python examples/locate_then_identify.py HOST:PORT  # the same, through `narrows serve`

The harbour is drawn here, and the analyst is simulated. Put your own image and people in their place.
"""

import sys

import numpy as np

import narrows
from narrows import Catalog, Classification, Detections, Player, Scene, Search, models
from narrows.engine.simulation import Actor, World

random = np.random.default_rng(0)
boats = np.array([(60, 50, 120, 66), (400, 90, 470, 110), (250, 300, 266, 350), (500, 380, 550, 394)])
pixels = random.rayleigh(900, (450, 600)).astype(np.uint16)
for left, top, right, bottom in boats:
    pixels[top:bottom, left:right] += 6000


def consult(search, truth):
    """Let a simulated analyst, who is wrong one time in twenty, answer until the search ends."""
    analyst = Actor(World(search.space, truth), models.Symmetric(0.05))
    while question := search.ask("ana"):
        search.tell(question, analyst.answer(question))


start = narrows.connect(sys.argv[1]).create_search if sys.argv[1:] else Search
where = start(Scene.read(pixels), [Player("ana")], description="The vessel that left at dawn")
where.add_evidence(Detections.from_corners(boats, [0.9, 0.7, 0.8, 0.6], player="detector"))
consult(where, truth=(435, 100))
print(f"Where: {where.estimate.box}, {where.estimate.probability:.0%} sure")

what = narrows.identify(where, Catalog.builtin(), [Player("ana")])  # Its picture is the crop.
what.add_evidence(Classification({"tugboat": 0.5, "ferry": 0.3}, player="classifier"))
consult(what, truth="ferry")
print(f"What: {what.estimate.best}, {what.estimate.probability:.0%} sure")

narrows.report(where, "report.html", identity=what)
