"""What a competent team does today without narrows, played by the same simulated analysts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count, cycle

import numpy as np

from narrows.engine.arrays import Floats, Ints
from narrows.engine.evidence import Detections, Evidence
from narrows.engine.marks import Mark, Sheet, Tile
from narrows.engine.policies.sheets_and_sweep import SheetsAndSweep, around
from narrows.engine.scene.space import Scene
from narrows.engine.simulation.analyst import SimulatedAnalyst
from narrows.engine.simulation.ground_truth import of_class

_COUNTED_SCORE = 0.5
"""DISCount takes the detector's count to be its boxes that score at least this."""
_COUNT_FLOOR = 0.04
"""DISCount adds this to every count, so that an image without a box can be drawn."""
_FEWEST_DRAWS = 30
"""DISCount's interval rests on a normal approximation, which needs this many draws."""


@dataclass
class Review:
    """What a baseline listed, and the analysts' seconds so far at the moment when it listed each."""

    listed: list[Tile] = field(default_factory=list)
    listed_seconds: list[float] = field(default_factory=list)
    seconds: float = 0.0
    questions: int = 0

    def show(self, sheet: Sheet, analyst: SimulatedAnalyst) -> tuple[Mark, ...]:
        self.questions += 1
        marks = analyst.marks(sheet, self.questions)
        self.seconds += analyst.seconds(sheet, len(marks))
        return marks

    def screen(self, image: str, scene: Scene, analyst: SimulatedAnalyst) -> int:
        """Show a whole image, list every mark, and give their number."""
        marks = self.show(Sheet((Tile(image, scene.bounds),), ()), analyst)
        self.listed += [around(mark, analyst.truth.size, scene) for mark in marks]
        self.listed_seconds += [self.seconds] * len(marks)
        return len(marks)


def sheets_and_sweep(
    policy: SheetsAndSweep,
    scenes: Mapping[str, Scene],
    looks: Iterable[Evidence],
    analysts: Sequence[SimulatedAnalyst],
    *,
    find_all: bool = False,
    seed: int = 0,
) -> Review:
    """Follow the policy's procedure to its own end, with no belief. The analysts take turns."""
    review, turns = Review(), cycle(analysts)
    steps = policy.procedure(scenes, looks, analysts[0].truth.size, find_all, seed)
    try:
        sheet = next(steps)
        while True:
            sheet = steps.send(review.show(sheet, next(turns)))
    except StopIteration as end:
        review.listed = end.value
    review.listed_seconds = [review.seconds] * len(review.listed)
    return review


def ranked_images(
    scenes: Mapping[str, Scene],
    looks: Iterable[Evidence],
    analyst: SimulatedAnalyst,
    *,
    seeking: str = "",
    recall: float = 0.9,
    confidence: float = 0.95,
    seed: int = 0,
) -> Review:
    """Show whole images by their top score, until `recall_is_reached`. Ties come in random order."""
    scores = _scores(scenes, looks, seeking)
    keys = list(scenes)
    shuffled = [keys[index] for index in np.random.default_rng(seed).permutation(len(keys))]
    log_factorials = np.append(0, np.log(np.arange(1, len(keys) + 1)).cumsum())
    review, relevant = Review(), []
    for place, image in enumerate(sorted(shuffled, key=lambda key: -max(scores[key], default=-np.inf))):
        if review.screen(image, scenes[image], analyst):
            relevant.append(place)
        elif recall_is_reached(relevant, place + 1, log_factorials, recall, 1 - confidence):
            break
    return review


def recall_is_reached(
    relevant: Sequence[int], screened: int, log_factorials: Floats, recall: float, level: float
) -> bool:
    """The stopping test of Callaghan and Mueller-Hansen (2020), at a significance level.

    If recall were under its goal, at least m = floor(r / recall) + 1 - r relevant images would be left, where
    r have been found. Treat the last n images, of which k were relevant, as a random sample of those and of
    all that are left. The test rejects when, for some n, a hypergeometric draw would rarely give k or fewer.

    Args:
        relevant: The places, in the order of screening, of the images that held a target.
        screened: How many images have been screened.
        log_factorials: log(i!) for each i from 0 to the number of images.
    """
    left = len(log_factorials) - 1 - screened
    missing = int(len(relevant) / recall + 1) - len(relevant)
    if missing > left:
        return True

    def log_choose(total: int, chosen: Ints | int) -> Floats:
        result: Floats = log_factorials[total] - log_factorials[chosen] - log_factorials[total - chosen]
        return result

    # For each k the longest sample is the most telling. One that holds its mean or more cannot reject.
    sizes = screened - 1 - np.array([*relevant[::-1], -1])
    for hits in np.flatnonzero(np.arange(len(sizes)) * left < missing * sizes).tolist():
        size, holding = int(sizes[hits]), hits + missing
        drawn = np.arange(max(0, holding - left), hits + 1, dtype=np.int64)
        ways = log_choose(size, drawn) + log_choose(left, holding - drawn)
        if np.exp(ways - log_choose(size + left, holding)).sum() < level:
            return True
    return False


def discount(
    scenes: Mapping[str, Scene],
    looks: Iterable[Evidence],
    analyst: SimulatedAnalyst,
    *,
    seeking: str = "",
    count_within: float = 0.1,
    seed: int = 0,
) -> tuple[float, Review]:
    """Estimate the count by DISCount (Perez, Maji and Sheldon 2024), until its 95% interval is this narrow.

    Images are drawn with replacement, with probability q in proportion to the detector's count. The estimate
    is the mean of f / q, where f is the analyst's count. An image that is drawn again costs no more time.
    """
    keys, scores = list(scenes), _scores(scenes, looks, seeking)
    weights = [sum(score >= _COUNTED_SCORE for score in scores[key]) + _COUNT_FLOOR for key in keys]
    totals, random = np.array(list(accumulate(weights))), np.random.default_rng(seed)
    review = Review()
    counted: dict[int, int] = {}
    total = squares = 0.0
    for draws in count(1):
        index = int(totals.searchsorted(random.random() * totals[-1]))
        if index not in counted:
            counted[index] = review.screen(keys[index], scenes[keys[index]], analyst)
        if len(counted) == len(keys):
            break
        ratio = counted[index] * float(totals[-1]) / weights[index]
        total, squares = total + ratio, squares + ratio**2
        mean = total / draws
        error = (max(0, squares / draws - mean**2) / draws) ** 0.5
        if draws >= _FEWEST_DRAWS and 1.96 * error < count_within * mean:
            return mean, review
    return sum(counted.values()), review


def _scores(scenes: Iterable[str], looks: Iterable[Evidence], seeking: str) -> dict[str, list[float]]:
    """By image, the scores of the boxes that have the sought label."""
    scores: dict[str, list[float]] = {image: [] for image in scenes}
    for look in looks:
        if isinstance(look, Detections):
            scores[look.image] += look.scores[of_class(look, seeking)].tolist()
    return scores
