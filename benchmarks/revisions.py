"""How the cost of looks and rejections grows with their number. Figures are CPU seconds.

Each case sends them one by one to a search of an 8,000 x 8,000 scene, and then asks a question and reads the
estimate. A look is a tile of 200 x 200, with five detections or a score map of 20 x 20.
"""

from time import process_time

import numpy as np

from narrows import Detections, Player, Scene, ScoreMap, Search
from narrows.engine.compiler import always_compile

COUNTS = (16, 160, 1600)
SIDE, TILE = 8000, 200


def tiles(count):
    places = np.array([divmod(number, SIDE // TILE) for number in range(count)]) * TILE
    return np.stack([places, places + TILE], axis=2)


def detections(count, random):
    corners = tiles(count)[:, None, :, 0] + random.uniform(10, TILE - 30, (count, 5, 2))
    return Search.add_evidence, [
        Detections.from_corners(np.c_[own, own + 15], random.random(5), area=area)
        for own, area in zip(corners, tiles(count), strict=True)
    ]


def score_maps(count, random):
    return Search.add_evidence, [ScoreMap(random.random((20, 20)), area=area) for area in tiles(count)]


def rejections(count, random):
    return Search.reject, random.uniform(0, SIDE, (count, 2))


def seconds(case, count):
    send, items = case(count, np.random.default_rng(count))
    search = Search(Scene([(0, SIDE)] * 2, 10), [Player("ana")])
    started = process_time()
    for item in items:
        send(search, item)
    assert search.ask("ana") and search.estimate
    return process_time() - started


if __name__ == "__main__":
    always_compile()
    print(f"{'':12}", *(f"{count:>8,}" for count in COUNTS))
    for case in (detections, score_maps, rejections):
        print(
            f"{case.__name__:12}",
            *(f"{min(seconds(case, count) for _ in range(3)):8.3f}" for count in COUNTS),
        )
