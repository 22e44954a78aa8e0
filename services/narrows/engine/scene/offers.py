"""What each region that a player could examine next is expected to tell."""

from typing import TYPE_CHECKING

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.scene import measure
from narrows.engine.scene.novelty import region_areas
from narrows.engine.scene.proposals import NEGLECT
from narrows.engine.scene.region import Region

if TYPE_CHECKING:
    from narrows.engine.policies import Turn
    from narrows.engine.scene.belief import SceneBelief

_ATTEMPTS = 4
_GOOD_ENOUGH = 0.7
"""Of the best score, were nothing barred or stale. Short of that, other boxes are tried."""


class Offers:
    """The regions for one turn, scored in bits, or in bits a second."""

    def __init__(self, turn: "Turn", per_second: bool) -> None:
        self._turn, self._player = turn, turn.player
        belief: SceneBelief = turn.belief
        self._belief = belief
        self._seconds = (turn.player.cost_seconds, turn.player.tile_seconds) if per_second else (1.0, 0.0)
        self._doubt = 0.0 if turn.confidence is None else (1 - turn.confidence) / 10
        """A probability too small to change the outcome."""
        self._proposer = belief.proposer(turn.player)
        self._probabilities, self._honest = belief.weights.trusting(turn.player)
        self._regimes = belief.weights.regimes(turn.player)
        self._parts, self._chances, self._futures = belief.futures(self._probabilities, turn.pending)
        self._beliefs = [self._probabilities]
        if turn.pending:
            self._beliefs = [self._chances @ self._futures, *self._futures[np.argsort(-self._chances)[:2]]]

    def best(self) -> tuple[Region | None, float]:
        """None if every region is barred, or if no answer from this player could change the outcome."""
        best: tuple[Region | None, float] = (None, -np.inf)
        for attempt in range(_ATTEMPTS):
            boxes, starts, scores, ideal, held = self._weigh(attempt)
            if attempt == 0 and self._settled(held):
                break
            for offer in np.argsort(-scores, kind="stable"):
                if scores[offer] <= best[1]:
                    break
                region = self._region(boxes, starts, offer)
                if region not in self._turn.barred and not self._futile(region, held[offer]):
                    best = (region, scores[offer])
            if best[1] >= _GOOD_ENOUGH * ideal:
                break
        return best

    def ranked(self) -> list[tuple[Region, float]]:
        """Those that are not barred, best first."""
        offers: dict[Region, float] = {}
        for attempt in range(_ATTEMPTS):
            boxes, starts, scores, ideal, _ = self._weigh(attempt)
            regions = (self._region(boxes, starts, offer) for offer in range(len(scores)))
            offers |= {
                r: score for r, score in zip(regions, scores, strict=True) if r not in self._turn.barred
            }
            if max(offers.values(), default=-np.inf) >= _GOOD_ENOUGH * ideal:
                break
        return sorted(offers.items(), key=lambda offer: -offer[1])

    def _region(self, boxes: Floats, starts: Ints, offer: int) -> Region:
        return self._belief.space.region(boxes[starts[offer] : starts[offer + 1]].copy())

    def _settled(self, held: Floats) -> bool:
        """Whether the target is all but surely out of view, or in a region that no other one divides."""
        if not self._doubt:
            return False
        doubt, in_view = self._doubt, 1 - self._probabilities[-1]
        if self._player.coverage is not None:
            view = self._proposer.view[None]
            in_view = measure.masses_in(self._belief.partition, self._probabilities[None], view, 0.0)[0, 0]
        return bool(in_view < doubt or _decided(held, doubt))

    def _futile(self, region: Region, held: float) -> bool:
        """Whether the answer is all but certain, and not merely because the region is small."""
        unsure = min(held, 1 - held)
        if unsure >= self._doubt or not self._doubt:
            return False
        share = np.diff(region.array).prod(axis=1).sum() / np.diff(self._proposer.view).prod()
        return bool(unsure < self._doubt * share)

    def _weigh(self, attempt: int) -> tuple[Floats, Ints, Floats, float, Floats]:
        """Regions as runs of boxes; their scores; the best score were all of them new; and their masses."""
        turn, belief = self._turn, self._belief
        skews = np.full(belief.space.dimensions, 0.5)
        if attempt:  # On one axis only, since each new face cuts many of the belief's boxes.
            variant = len(turn.barred) * (_ATTEMPTS + 1) + attempt
            skews[variant % len(skews)] = 0.3 + 0.4 * (variant * 0.618034 % 1)
        boxes, sheets = self._proposer.propose(
            belief, self._parts, self._beliefs, skews, bool(turn.barred), self._worth
        )
        starts = np.arange(len(boxes) + 1)
        if sheets:
            starts = np.append(starts, len(boxes) + np.cumsum([len(sheet) for sheet in sheets]))
            boxes = np.concatenate([boxes, *sheets])
        masses = measure.masses_in(self._parts, self._futures, boxes, NEGLECT)
        if sheets:
            masses = np.add.reduceat(masses, starts[:-1], axis=1)
        scores = self._scores(masses, self._chances, boxes, starts[:-1], starts[1:])
        ideal = scores[scores.argmax()]
        if turn.player.name in belief.seen.people:
            scores *= belief.seen.novelty(turn.player.name, boxes, starts)
        return boxes, starts, scores, ideal, self._chances @ masses

    def _worth(self, boxes: Floats, masses: Floats) -> Floats:
        ends = np.arange(1, len(boxes) + 1)
        return self._scores(masses.cumsum()[None], np.ones(1), boxes, 0 * ends, ends)

    def _scores(self, masses: Floats, chances: Floats, boxes: Floats, begins: Ints, ends: Ints) -> Floats:
        player = self._player
        table = self._belief.channel(player)[None]
        if player.response.uses_distance:  # A typical distance from the edge is a quarter of the box.
            distances = np.diff(boxes[begins]).min(axis=1).repeat(2) / 4
            table = player.response.graded(np.tile([0.0, 1.0], len(begins)), distances)
            table = table.reshape(len(begins), 2, *table.shape[1:])
        blurs = np.zeros(len(begins))
        if player.clear_area:
            areas = np.append(0, region_areas(boxes, np.arange(len(boxes) + 1)).cumsum())
            blurs = np.maximum(0, 1 - player.clear_area / (areas[ends] - areas[begins]))
        question_seconds, tile_seconds = self._seconds
        seconds = question_seconds + tile_seconds * (ends - begins) if tile_seconds else question_seconds
        return _gains_bits(masses, chances, self._regimes @ table, blurs) * (self._honest / seconds)


@kernel
def _decided(held: Floats, doubt: float) -> bool:
    sure, divided = False, False
    for mass in held:
        sure |= mass > 1 - doubt
        divided |= doubt < mass < 1 - doubt
    return sure and not divided


@kernel
def _gains_bits(masses: Floats, chances: Floats, channels: Floats, blurs: Floats) -> Floats:
    """The information in each region's answer, averaged over [future, region] masses.

    Args:
        channels: [region, (outside, inside), answer], or one for all.
        blurs: The chance, for each region, that the answer is a guess.
    """
    gains = np.zeros(masses.shape[1])
    for answer in range(channels.shape[2]):
        outside = inside = noise_out = noise_in = 0.0
        for region in range(len(gains)):
            if region == 0 or len(channels) > 1 or blurs[region] != blurs[region - 1]:
                channel = min(region, len(channels) - 1)
                outside, inside = channels[channel, 0, answer], channels[channel, 1, answer]
                blur = blurs[region] * (inside - outside) / 2
                outside, inside = max(outside + blur, 1e-300), max(inside - blur, 1e-300)
                noise_out, noise_in = outside * np.log2(outside), inside * np.log2(inside)
            for future in range(len(chances)):
                held = min(masses[future, region], 1.0)
                said = held * inside + (1 - held) * outside
                gain = held * noise_in + (1 - held) * noise_out - said * np.log2(said)
                gains[region] += chances[future] * gain
    return np.maximum(gains, 0.0)
