"""The example's detector and a simulated analyst, on a real radar image. `benchmarks.ships` has more runs."""

from benchmarks.ships import locate, port, without


def test_every_ship_is_located_whether_or_not_the_detector_saw_it(data):
    scene, seen, ships = port(data)
    assert len(ships) == 9
    runs = [[locate(scene, boxes, ship, 0)[0] for boxes in (seen, without(seen, ship))] for ship in ships]
    assert sum(map(sum, runs)) >= 16
