"""What each part of the default catalog model is worth: the same games, with one part taken out at a time."""

import argparse
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import catalog_cases as catalogs
from benchmarks.tally import ended, mean, right, share
from narrows import Catalog, Player, models
from narrows.engine.catalog import belief, layout, responses
from narrows.engine.models import learned

NEVER = 1e-30


def with_model(**parameters):
    player = partial(Player, model=models.Learned(**parameters))
    return patch.multiple(catalogs, ANA=player("ana"), Player=player)


def with_families(*weights):
    return patch.object(learned, "_CATALOG_FAMILIES", weights)


PARTS = {
    "Nothing": ExitStack,
    "Inferring the error rate": lambda: with_model(error=0.1, trust=1e4),
    "Symmetric regimes": lambda: with_families(NEVER, 0.85, 0.15),
    "Biased regimes": lambda: with_families(0.85, NEVER, 0.15),
    "Hedging regimes": lambda: with_families(0.3, 0.7, NEVER),
    "Ambiguity": lambda: patch.object(layout, "ambiguity", lambda column, shares: 0.0),
    "Neighbours": lambda: patch.object(belief, "neighbour_weights", lambda p: np.full(len(p), 1 / len(p))),
    "`echo` and `shared`": lambda: with_model(echo=0, shared=0),
}


def figures(data, count):
    played, intel = catalogs.real_people(data), catalogs.intel218(data)
    people = [one.game for one in played]
    mushrooms = Catalog.read(data / "mushrooms" / "mushrooms173.csv")
    return {
        "Leuven right": right(people),
        "found": ended(people, "found"),
        "after 20": share(one.right_after_20 for one in played),
        "Table 1 answers": mean(game.answers for game in catalogs.listed(intel, models.CohenLake(), count)),
        "missing found": ended(catalogs.missing(intel, models.CohenLake(), count), "found"),
        "noisy right": right(catalogs.listed(Catalog.builtin(), models.Symmetric(0.2), 2 * count)),
        "careful found": ended(catalogs.listed(Catalog.builtin(), models.Symmetric(0.03), count), "found"),
        "mushrooms found": ended(catalogs.listed(mushrooms, models.Detector(0.7, 0.02), count), "found"),
        "Bluebirds right": right([game for order in catalogs.bluebirds(data, count // 50) for game in order]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="500 simulated searches a case, not 100")
    count = 500 if parser.parse_args().full else 100
    if not (data := os.environ.get("NARROWS_TEST_DATA")):
        print("skipped, since NARROWS_TEST_DATA is not set")
        return
    for name, without in PARTS.items():
        # These caches hold tables that were made with the part in place.
        layout._LAYOUTS.clear()
        responses._RESPONSES.clear()
        with without():
            found = figures(Path(data), count)
        print(
            f"{name}:", "; ".join(f"{key} {one.value:{one.form}}" for key, one in found.items()), flush=True
        )


if __name__ == "__main__":
    main()
