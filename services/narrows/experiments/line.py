"""Probabilistic bisection on [0, 1], compiled over whole trials.

The belief is pieces of constant density, in two stacks that meet at the median. Each piece also holds the
moments of all that lies behind it, and each stack has one scale. So a machine's answer takes a few steps
however many came before, and nothing cancels. A human's answer reweighs each piece at its midpoint.

With no targets, the trials estimate the mean squared error by importance sampling. Each averages over its own
posterior, and draws each answer in proportion to its probability times the posterior spread that it leaves.
So the rare runs of bad luck that make up most of a small error are met often, with a small weight.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.models import ResponseModel
from narrows.engine.weights import LEAST_LIKELIHOOD

_EDGE, _MASS, _TOTAL, _FIRST, _SECOND, _ERROR = range(6)
"""A piece's inner edge and mass; its moments about that edge, with all behind it; and a scratch value."""
_LEFT, _RIGHT = 0, 1
Moments = tuple[float, float, float]

# A distance's leading bits are its place in a table of errors, which has 128 entries for each halving.
_SHIFT = 52 - 7
_FARTHEST = 1023 << 7
_ENTRIES = 64 << 7


class Errors(NamedTuple):
    """The machine's error rate, and the human's by distance. With no human, that table is empty."""

    machine: float
    human: Floats

    @classmethod
    def of(cls, machine: ResponseModel, human: ResponseModel | None = None) -> "Errors":
        rate = max(float(machine.errors().mean()), LEAST_LIKELIHOOD)
        if human is None:
            return cls(rate, np.empty(0))
        distances = ((_FARTHEST - np.arange(_ENTRIES) << _SHIFT) + (1 << _SHIFT - 1)).view(np.float64)
        return cls(rate, np.maximum(human.graded(np.ones(_ENTRIES), distances)[:, 0, 0], LEAST_LIKELIHOOD))


@kernel
def squared_errors(luck: Floats, targets: Floats, assumed: Errors, actual: Errors, pieces: int) -> Floats:
    """[trial, round]: what averages to the median's mean squared error. The machine answers, then any human.

    Args:
        luck: [trial, (machine, human), round] uniform numbers.
        targets: One for each trial, about which players answer with the `actual` errors; or none.
        pieces: How many the line starts in, rounded down to an even number.
    """
    trials, _, rounds = luck.shape
    players = 2 if len(assumed.human) else 1
    results, pieces = np.empty((trials, rounds)), pieces // 2 * 2
    stacks = np.zeros((2, 6, pieces + players * rounds + 2))
    stacks[_RIGHT, _EDGE, 0] = 1.0
    tops, scales, wrong = np.empty(2, dtype=np.int64), np.empty(2), np.empty((2, 2))
    for trial in range(trials):
        for side in range(2):
            tops[side], scales[side] = pieces // 2, 1.0
            for i in range(1, pieces // 2 + 1):
                _put(stacks, side, i, abs(side - i / pieces), 1 / pieces)
        cut, weight = 0.5, 1.0
        for step in range(rounds):
            for player in range(players):
                chance = luck[trial, player, step]
                if player:
                    _foresee(stacks, tops, scales, cut, assumed.human, wrong)
                else:
                    for side in range(2):
                        wrong[side, 0] = assumed.machine / 2
                        wrong[side, 1] = assumed.machine * scales[side] * stacks[side, _SECOND, tops[side]]
                if len(targets):
                    error = _look_up(actual.human, targets[trial] - cut) if player else actual.machine
                    said = int((targets[trial] >= cut) != (chance < error))
                else:
                    said, ratio = _draw(stacks, tops, scales, wrong, chance)
                    weight *= ratio
                if player:
                    _reweigh(stacks, tops, scales, said, True)
                else:
                    scales[said] *= 1 - assumed.machine
                    scales[1 - said] *= assumed.machine
                    if min(scales[0], scales[1]) < 1e-30 or max(scales[0], scales[1]) > 1e30:
                        _reweigh(stacks, tops, scales, said, False)
                cut = _bisect(stacks, tops, scales)
            if len(targets):
                results[trial, step] = (targets[trial] - cut) ** 2
            else:
                results[trial, step] = weight * _spread(stacks, tops, scales)
    return results


@kernel
def _look_up(errors: Floats, offset: float) -> float:
    place = _FARTHEST - (np.float64(abs(offset)).view(np.int64) >> _SHIFT)
    return float(errors[np.uint64(min(place, _ENTRIES - 1))])


@kernel
def _grown(moments: Moments, width: float, mass: float) -> Moments:
    """Moments about an edge, after a piece is laid in front of it."""
    total, first, second = moments
    gained = width * (2 * first + width * (total + mass * (1 / 3)))
    return total + mass, first + width * (total + mass / 2), second + gained


@kernel
def _put(stacks: Floats, side: int, i: int, edge: float, mass: float) -> None:
    behind = stacks[side, _TOTAL, i - 1], stacks[side, _FIRST, i - 1], stacks[side, _SECOND, i - 1]
    total, first, second = _grown(behind, abs(edge - stacks[side, _EDGE, i - 1]), mass)
    stacks[side, _EDGE, i], stacks[side, _MASS, i] = edge, mass
    stacks[side, _TOTAL, i], stacks[side, _FIRST, i], stacks[side, _SECOND, i] = total, first, second


@kernel
def _spread(stacks: Floats, tops: Ints, scales: Floats) -> float:
    """The expected squared distance from the cut."""
    return float(scales[0] * stacks[0, _SECOND, tops[0]] + scales[1] * stacks[1, _SECOND, tops[1]])


@kernel
def _foresee(stacks: Floats, tops: Ints, scales: Floats, cut: float, errors: Floats, wrong: Floats) -> None:
    """Note the human's error on each piece, and sum each side's mass and spread that they would get wrong."""
    for side in range(2):
        mass = spread = 0.0
        for i in range(tops[side]):
            offset = (stacks[side, _EDGE, i + 1] + stacks[side, _EDGE, i]) / 2 - cut
            error = stacks[side, _ERROR, i + 1] = _look_up(errors, offset)
            mass += error * stacks[side, _MASS, i + 1]
            spread += error * stacks[side, _MASS, i + 1] * offset * offset
        wrong[side, 0], wrong[side, 1] = scales[side] * mass, scales[side] * spread


@kernel
def _draw(stacks: Floats, tops: Ints, scales: Floats, wrong: Floats, chance: float) -> tuple[int, float]:
    """An answer, and its probability over the probability with which it was drawn."""
    left = 0.5 - wrong[_LEFT, 0] + wrong[_RIGHT, 0]
    spread = scales[_LEFT] * stacks[_LEFT, _SECOND, tops[_LEFT]] - wrong[_LEFT, 1] + wrong[_RIGHT, 1]
    share = (max(spread, 0.0) + 1e-300) / (_spread(stacks, tops, scales) + 2e-300)
    for_left, for_right = np.sqrt(left * share), np.sqrt((1 - left) * max(1 - share, 1e-16))
    drawn = for_left / (for_left + for_right)
    return (_LEFT, left / drawn) if chance < drawn else (_RIGHT, (1 - left) / (1 - drawn))


@kernel
def _reweigh(stacks: Floats, tops: Ints, scales: Floats, said: int, heard: bool) -> None:
    """Multiply the scales into the masses, with the likelihood of a human's answer if one is heard."""
    for side in range(2):
        base, slope = (1.0, 0.0) if not heard else (1.0, -1.0) if side == said else (0.0, 1.0)
        base, slope = base * scales[side], slope * scales[side]
        moments = 0.0, 0.0, 0.0
        for i in range(tops[side]):
            mass = max(stacks[side, _MASS, i + 1] * (base + slope * stacks[side, _ERROR, i + 1]), 1e-200)
            moments = _grown(moments, abs(stacks[side, _EDGE, i + 1] - stacks[side, _EDGE, i]), mass)
            stacks[side, _MASS, i + 1], stacks[side, _TOTAL, i + 1] = mass, moments[0]
            stacks[side, _FIRST, i + 1], stacks[side, _SECOND, i + 1] = moments[1:]
        scales[side] = 1.0


@kernel
def _bisect(stacks: Floats, tops: Ints, scales: Floats) -> float:
    """Move pieces across until each stack holds a half, and return the median."""
    left, right = scales[0] * stacks[0, _TOTAL, tops[0]], scales[1] * stacks[1, _TOTAL, tops[1]]
    heavy = int(right > left)
    light = 1 - heavy
    excess, exchange = abs(left - right) / (2 * scales[heavy]), scales[heavy] / scales[light]
    top, other = tops[heavy], tops[light] + 1
    while top > 1 and stacks[heavy, _MASS, top] <= excess:
        excess -= stacks[heavy, _MASS, top]
        _put(stacks, light, other, stacks[heavy, _EDGE, top - 1], stacks[heavy, _MASS, top] * exchange)
        top, other = top - 1, other + 1
    edge, mass = stacks[heavy, _EDGE, top], stacks[heavy, _MASS, top]
    cut = edge + (stacks[heavy, _EDGE, top - 1] - edge) * (excess / mass)
    _put(stacks, heavy, top, cut, mass - excess)
    _put(stacks, light, other, cut, excess * exchange)
    tops[heavy], tops[light] = top, other
    scales[0], scales[1] = scales[0] / (left + right), scales[1] / (left + right)
    return float(cut)
