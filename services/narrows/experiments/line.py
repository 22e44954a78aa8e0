"""Probabilistic bisection on [0, 1], as one compiled loop over many trials.

The posterior is piecewise linear. Its pieces are kept in two stacks, one for each side of the median, with
the pieces nearest to the median on top. Each piece stores the moments of itself and all the pieces beneath
it, and each stack has one scale factor. A machine's answer changes only the two scale factors and moves a few
pieces across, so its cost does not grow with the number of answers, and no sums are subtracted. A human's
error depends on the distance from the cut, so their answer changes the mass and gradient of every piece.

Most of a small mean squared error comes from rare trials that go badly wrong. When no targets are given, the
error is therefore estimated by importance sampling. Each trial averages the squared error over its own
posterior, and draws each answer in proportion to its probability times the posterior standard deviation that
it would leave. The rare trials are then met often, with small weights.
"""

from typing import NamedTuple, cast

import numba
import numpy as np

from narrows.engine.arrays import Array, Floats, Function, Ints, kernel
from narrows.engine.models import ResponseModel
from narrows.engine.posterior import LEAST_LIKELIHOOD

_EDGE, _MASS, _GRADIENT, _TOTAL, _FIRST, _SECOND, _CENTRE, _ERROR, _SLOPE = range(9)
"""A piece's inner edge, its mass, and how fast its log density rises outwards; its moments about that edge,
with all beneath it; its centre of mass; and the human's error on it, and how fast that rises."""
_LEFT, _RIGHT = 0, 1
Moments = tuple[float, float, float]

# A distance's leading bits are its place in a table of errors, which has 64 entries for each halving.
_SHIFT = 52 - 6
_FARTHEST = 1023 << 6
_ENTRIES = 64 << 6


def _step(function: Function) -> Function:
    """Mark a function as part of the kernel, so that it is always inlined there.

    A part that is compiled on its own has its sums ordered in one way by the process that compiles it, and in
    another by those that load the kernel from disk. Results would then depend on which worker ran a chunk.
    """
    options = {"forceinline": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    return cast(Function, numba.njit(**options)(function))


class Errors(NamedTuple):
    """The machine's error rate, and the human's as [distance, (error, slope)]; empty with no human."""

    machine: float
    human: Floats

    @classmethod
    def of(cls, machine: ResponseModel, human: ResponseModel | None = None) -> "Errors":
        rate = max(float(machine.errors().mean()), LEAST_LIKELIHOOD)
        if human is None:
            return cls(rate, np.empty((0, 2)))
        distances = ((_FARTHEST - np.arange(_ENTRIES) << _SHIFT) + (1 << _SHIFT - 1)).view(np.float64)
        errors = np.maximum(human.graded(np.ones(_ENTRIES), distances)[:, 0, 0], LEAST_LIKELIHOOD)
        return cls(rate, np.stack([errors, np.gradient(errors) / np.gradient(distances)], axis=1))


@kernel
def squared_errors(uniforms: Floats, targets: Floats, assumed: Errors, actual: Errors, pieces: int) -> Floats:
    """The median's squared error as [trial, round]. In a round the machine answers, and then any human.

    Args:
        uniforms: [trial, (machine, human), round] uniform numbers.
        targets: One for each trial, about which players answer with the `actual` errors; or none.
        pieces: How many the line starts in, rounded down to an even number.
    """
    trials, _, rounds = uniforms.shape
    players = 2 if len(assumed.human) else 1
    results, pieces = np.empty((trials, rounds)), pieces // 2 * 2
    stacks = np.zeros((2, 9, pieces + players * rounds + 2))
    stacks[_RIGHT, _EDGE, 0] = 1.0
    places = np.empty(stacks.shape[2], dtype=np.uint64)
    tops, scales, wrong = np.empty(2, dtype=np.int64), np.empty(2), np.empty((2, 2))
    for trial in range(trials):
        for side in range(2):
            tops[side], scales[side] = pieces // 2, 1.0
            for i in range(1, pieces // 2 + 1):
                _put(stacks, side, i, abs(side - i / pieces), 1 / pieces, 0.0)
        cut, weight = 0.5, 1.0
        for step in range(rounds):
            for player in range(players):
                chance = uniforms[trial, player, step]
                if player:
                    _human_errors(stacks, tops, scales, cut, assumed.human, places, wrong)
                else:
                    for side in range(2):
                        wrong[side, 0] = assumed.machine / 2
                        wrong[side, 1] = assumed.machine * scales[side] * stacks[side, _SECOND, tops[side]]
                if len(targets):
                    error = actual.human[_place(targets[trial] - cut), 0] if player else actual.machine
                    said = int((targets[trial] >= cut) != (chance < error))
                else:
                    said, ratio = _draw(stacks, tops, scales, wrong, chance)
                    weight *= ratio
                if player:
                    _reweight(stacks, tops, scales, said, True)
                else:
                    scales[said] *= 1 - assumed.machine
                    scales[1 - said] *= assumed.machine
                    if min(scales[0], scales[1]) < 1e-30 or max(scales[0], scales[1]) > 1e30:
                        _reweight(stacks, tops, scales, said, False)
                cut = _bisect(stacks, tops, scales)
            if len(targets):
                results[trial, step] = (targets[trial] - cut) ** 2
            else:
                results[trial, step] = weight * _spread(stacks, tops, scales)
    return results


@_step
def _place(offset: float) -> np.uint64:
    bits = np.int64(np.float64(abs(offset)).view(np.int64))
    return np.uint64(np.minimum(_FARTHEST - (bits >> _SHIFT), _ENTRIES - 1))


@_step
def _centre_shift(gradient: float, width: float) -> float:
    """How far outwards of its midpoint a piece's mass is centred, in widths."""
    return min(max(gradient * width * (1 / 12), -1 / 6), 1 / 6)


@_step
def _moments(stacks: Floats, side: int, i: int, behind: Moments) -> Moments:
    """Work out a piece's centre and moments, from the moments of the pieces beneath it."""
    edge, mass = stacks[side, _EDGE, i], stacks[side, _MASS, i]
    span = stacks[side, _EDGE, i - 1] - edge
    (total, first, second), width = behind, abs(span)
    shift = _centre_shift(stacks[side, _GRADIENT, i], width)
    gained = width * (2 * first + width * (total + mass * (1 / 3 + shift)))
    moments = total + mass, first + width * (total + mass * (1 / 2 + shift)), second + gained
    stacks[side, _TOTAL, i], stacks[side, _FIRST, i], stacks[side, _SECOND, i] = moments
    stacks[side, _CENTRE, i] = edge + span * (1 / 2 + shift)
    return moments


@_step
def _put(stacks: Floats, side: int, i: int, edge: float, mass: float, gradient: float) -> None:
    stacks[side, _EDGE, i], stacks[side, _MASS, i], stacks[side, _GRADIENT, i] = edge, mass, gradient
    behind = stacks[side, _TOTAL, i - 1], stacks[side, _FIRST, i - 1], stacks[side, _SECOND, i - 1]
    _moments(stacks, side, i, behind)


@_step
def _spread(stacks: Floats, tops: Ints, scales: Floats) -> float:
    """The expected squared distance from the cut."""
    return float(scales[0] * stacks[0, _SECOND, tops[0]] + scales[1] * stacks[1, _SECOND, tops[1]])


@_step
def _human_errors(
    stacks: Floats, tops: Ints, scales: Floats, cut: float, table: Floats, places: Array, wrong: Floats
) -> None:
    """Note the human's error on each piece, and sum each side's mass and spread that they would get wrong."""
    for side in range(2):  # In two loops, since the one without the table can then be vectorised.
        count, mass, spread = tops[side], 0.0, 0.0
        for i in range(count):
            places[i] = _place(stacks[side, _CENTRE, i + 1] - cut)
        for i in range(count):
            error, offset = table[places[i], 0], stacks[side, _CENTRE, i + 1] - cut
            stacks[side, _ERROR, i + 1], stacks[side, _SLOPE, i + 1] = error, table[places[i], 1]
            lost = error * stacks[side, _MASS, i + 1]
            mass, spread = mass + lost, spread + lost * offset * offset
        wrong[side, 0], wrong[side, 1] = scales[side] * mass, scales[side] * spread


@_step
def _draw(stacks: Floats, tops: Ints, scales: Floats, wrong: Floats, chance: float) -> tuple[int, float]:
    """An answer, and its probability over the probability with which it was drawn."""
    left = 0.5 - wrong[_LEFT, 0] + wrong[_RIGHT, 0]
    spread = scales[_LEFT] * stacks[_LEFT, _SECOND, tops[_LEFT]] - wrong[_LEFT, 1] + wrong[_RIGHT, 1]
    share = (max(spread, 0.0) + 1e-300) / (_spread(stacks, tops, scales) + 2e-300)
    for_left, for_right = np.sqrt(left * share), np.sqrt((1 - left) * max(1 - share, 1e-16))
    drawn = for_left / (for_left + for_right)
    return (_LEFT, left / drawn) if chance < drawn else (_RIGHT, (1 - left) / (1 - drawn))


@_step
def _reweight(stacks: Floats, tops: Ints, scales: Floats, said: int, by_human: bool) -> None:
    """Multiply the scales into the masses, with the likelihood of a human's answer if `by_human`."""
    for side in range(2):
        base, slope = (1.0, 0.0) if not by_human else (1.0, -1.0) if side == said else (0.0, 1.0)
        base, slope = base * scales[side], slope * scales[side]
        count, moments = tops[side], (0.0, 0.0, 0.0)
        for i in range(count):
            likelihood = base + slope * stacks[side, _ERROR, i + 1]
            stacks[side, _GRADIENT, i + 1] += slope * stacks[side, _SLOPE, i + 1] / likelihood
            stacks[side, _MASS, i + 1] = max(stacks[side, _MASS, i + 1] * likelihood, 1e-200)
        for i in range(count):
            moments = _moments(stacks, side, i + 1, moments)
        scales[side] = 1.0


@_step
def _bisect(stacks: Floats, tops: Ints, scales: Floats) -> float:
    """Move pieces across until each stack holds a half, and return the median."""
    left, right = scales[0] * stacks[0, _TOTAL, tops[0]], scales[1] * stacks[1, _TOTAL, tops[1]]
    heavy = int(right > left)
    light = 1 - heavy
    excess, exchange = abs(left - right) / (2 * scales[heavy]), scales[heavy] / scales[light]
    top, other = tops[heavy], tops[light] + 1
    while top > 1 and stacks[heavy, _MASS, top] <= excess:
        excess -= stacks[heavy, _MASS, top]
        mass, gradient = stacks[heavy, _MASS, top], stacks[heavy, _GRADIENT, top]
        _put(stacks, light, other, stacks[heavy, _EDGE, top - 1], mass * exchange, -gradient)
        top, other = top - 1, other + 1
    edge, mass, gradient = stacks[heavy, _EDGE, top], stacks[heavy, _MASS, top], stacks[heavy, _GRADIENT, top]
    span, share = stacks[heavy, _EDGE, top - 1] - edge, excess / mass
    cut = edge + span * share * (1 + 6 * _centre_shift(gradient, abs(span)) * (1 - share))
    _put(stacks, heavy, top, cut, mass - excess, gradient)
    _put(stacks, light, other, cut, excess * exchange, -gradient)
    tops[heavy], tops[light] = top, other
    scales[0], scales[1] = scales[0] / (left + right), scales[1] / (left + right)
    return float(cut)
