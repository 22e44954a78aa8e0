"""How people see targets, overlook them and take time over them.

Every thing in an image has a *salience*: the probability that a person takes it for a target. Whether one
person does so is decided once, and holds at all their looks. That is why misses go together, and why a
look-alike fools the same person twice. A person who takes a thing for a target still misses it at a given
look, with a probability that grows with the tile's area. Anyone may also make a stray mark.

Areas are measured in squared target sizes throughout.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.player import Player

SALIENCE = np.array([0.1, 0.5, 0.99])
"""The three levels: faint, doubtful and plain. Background has a salience of zero."""

HARD_SHARES = np.array([0.005, 0.02, 0.045, 0.08, 0.125, 0.18])
HARD_PRIOR = np.array([0.1, 0.17, 0.25, 0.23, 0.16, 0.09])
"""The share of a survey's targets that are hard to see is one of these."""
HARD_AMONG_BOXES = HARD_SHARES / (1 + HARD_SHARES / 0.04)
"""What people overlook is mostly too small or faint for a detector too, so it is rarer among its boxes."""
FAINT_ON_GROUND = 0.025
"""This further share of a survey's targets without a box is faint. Few are ever seen."""
HARD_IN_A_SCENE = 0.052

FOOLING_RATES = np.array([1e-5, 0.002, 0.011, 0.011, 0.035])
FOOLING_PRIOR = np.array([0.25, 0.3, 0.27, 0.1, 0.08])
OTHER_CLASS_FOOLING = np.array([1, 0.05, 0.05, 1, 0.05])
"""In each of those regimes, how often a box of another class fools people, as a share of that rate."""
FALSE_BOX_LEVELS = FOOLING_RATES[:, None] * np.array([5.0, 0.5, 0.25])
"""[rate, level]: the share of false boxes at each level. One person is fooled by that rate of them."""

GROUND_LOOK_ALIKES = np.outer([0.2, 0.6, 1, 1, 2], [0.1, 0.008, 0.006])
"""[rate, level]: where there is no box, the look-alikes for each real target."""

CARE_PRIOR = np.array([0.3, 0.58, 0.12])
"""A team is careful, typical or careless. The next three arrays have an entry for each."""
_SLIP = np.array([0.003, 0.04, 0.12])
_HIDING_AREA = np.array([20000.0, 2200.0, 1000.0])
FALSE_YES = np.array([0.005, 0.03, 0.15])
"""How often a person says yes in words when they see nothing."""

STRAY = 0.01
"""The expected number of stray marks in one answer."""

LARGEST_SIDE = 16.0
"""No tile is longer than this many target sizes, so that a target stays legible on a screen."""

OVERLAP = 0.5
"""Ground that is swept again has a margin of this many target sizes, in case an edge cut a target."""

_SCAN_SECONDS = 1 / 64
_MARK_SECONDS = 0.5
_TYPICAL_QUESTION = np.array([1.0, 3.0, 100.0, 1.0])
_LONGEST_PAUSE = 4.0
_RECORD_TRUST, _RECORD_MEMORY, _USUAL_MISS = 20.0, 100.0, 0.1


class Lapses(NamedTuple):
    """How an analyst departs from the rest of their team.

    Attributes:
        attention: Their chance of marking a target, as a share of the others'.
        on_boxes: Their extra false marks for each candidate, and `on_ground` for each unit of area.
    """

    attention: float = 1.0
    on_boxes: float = 0.0
    on_ground: float = 0.0


class Analyst:
    """What a search has learnt about one player: how long they take, and how often they miss.

    Seconds are a linear function of a question's tiles, area and marks. It is fitted by ridge regression
    towards the player's stated costs.

    Attributes:
        number: Their place in the team.
        points: Whether they answer with marks. Their latest answer that showed it decides.
        attention: Their chance of marking a target, as a share of what is usual, by their record.
        stray: The expected number of stray marks in one of their answers.
    """

    def __init__(self, player: Player, number: int) -> None:
        self.player, self.number, self.points = player, number, player.points
        record = player.record
        worth = min(1.0, _RECORD_MEMORY / max(record.hits + record.misses, 1.0))
        hits = worth * record.hits + _RECORD_TRUST * (1 - _USUAL_MISS)
        hit_rate = hits / (worth * (record.hits + record.misses) + _RECORD_TRUST)
        self.attention = min(1.0, round(hit_rate / (1 - _USUAL_MISS), 1))
        alarms = record.false_alarms / (record.false_alarms + record.correct_rejections + _RECORD_TRUST)
        self.stray = max(STRAY, round(alarms, 2))
        scanning = _SCAN_SECONDS if player.points else 0.0
        self._stated = np.array([player.cost_seconds, player.tile_seconds, scanning, _MARK_SECONDS])
        self._costs: Floats | None = self._stated
        self._precision = np.diag(_TYPICAL_QUESTION**2)
        self._moments = self._precision @ self._stated

    @property
    def costs(self) -> Floats:
        """The seconds for a question, for a tile, for a unit of area and for a mark."""
        if self._costs is None:
            self._costs = np.maximum(np.linalg.solve(self._precision, self._moments), self._stated / 10)
        return self._costs

    def tile_seconds(self, areas: Floats) -> Floats:
        result: Floats = self.costs[1] + self.costs[2] * areas + 1e-6
        return result

    def time(self, tiles: int, area: float, marks: int, seconds: float) -> None:
        """Learn from how long an answer took."""
        if seconds == self.player.cost_seconds + self.player.tile_seconds * tiles:
            return  # Nobody timed it, so the log holds the stated cost.
        amounts = np.array([1.0, tiles, area, marks])
        seconds = min(seconds, _LONGEST_PAUSE * float(amounts @ self._stated))
        self._precision = self._precision + np.outer(amounts, amounts)
        self._moments = self._moments + amounts * seconds
        self._costs = None

    def detection(self, areas: Floats, size: float) -> Floats:
        """[tile, care]: the chance of marking, at one look, a thing that they take for a target.

        Areas are rounded to powers of two, so that sites with similar looks have the same likelihood.
        """
        rounded = np.exp2(np.round(np.log2(np.maximum(areas, 16.0))))
        chance: Floats = self.attention * (1 - _SLIP) / (1 + rounded[:, None] / _HIDING_AREA)
        if self.player.clear_area:
            chance *= np.minimum(1, self.player.clear_area / size**2 / areas)[:, None]
        return chance


def target_levels(hard: Floats | float, faint: float = 0.0) -> Floats:
    """[..., level]: how targets are spread over the levels of salience, if this share of them is hard."""
    return np.stack([hard / 2 + faint, hard / 2, 1 - hard - faint], axis=-1)


def level_likelihoods(log_ratios: Floats) -> Floats:
    """[site, care, level]: the likelihood of the looks at a site, as a multiple of that for background.

    It is the product over people of (s r + 1 - s), where s is the level's salience and r that person's ratio.

    Args:
        log_ratios: [site, person, care]. The log of how much likelier that person's answers are if they take
            the thing for a target than if they do not.
    """
    result = np.ones((len(log_ratios), len(CARE_PRIOR), len(SALIENCE)))
    for person in range(log_ratios.shape[1]):
        ratios = np.exp(np.minimum(log_ratios[:, person], 60.0), dtype=np.float64)
        result = np.minimum(result * (1 + SALIENCE * (ratios[..., None] - 1)), 1e200)
    return result


def perceives(log_ratios: Floats) -> Floats:
    """[..., level]: the probability that a person takes a thing for a target, given their looks at it."""
    weights = SALIENCE * np.exp(np.minimum(log_ratios, 60.0), dtype=np.float64)[..., None]
    result: Floats = weights / (weights + 1 - SALIENCE)
    return result
