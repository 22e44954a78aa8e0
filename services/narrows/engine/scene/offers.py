"""What each region that a player could examine next is expected to tell."""

import numpy as np

from narrows.engine.arrays import Floats, Ints, kernel
from narrows.engine.protocols import Turn
from narrows.engine.region import Region
from narrows.engine.scene import measure, partition
from narrows.engine.scene.boxes import BoxPosterior
from narrows.engine.scene.novelty import region_areas
from narrows.engine.scene.proposals import NEGLECT, Proposer

_GOOD_ENOUGH = 0.7
"""Other boxes are tried unless one scores this share of what the best would, if it had never been asked."""


class Offers:
    """The regions for one turn, scored in bits, or in bits a second."""

    def __init__(self, posterior: BoxPosterior, proposer: Proposer, turn: Turn, per_second: bool) -> None:
        self._posterior, self._proposer, self._turn, self._player = posterior, proposer, turn, turn.player
        self._seconds = (turn.player.cost_seconds, turn.player.tile_seconds) if per_second else (1.0, 0.0)
        self._attempts = max(4, 1 + posterior.scene.dimensions)
        """Each attempt after the first moves the cuts on one axis, and every axis must get its turn."""
        self._negligible = posterior.setup.slack / 10
        """A probability too small to change the outcome."""
        self._probabilities, self._on_target = posterior.trusting(turn.player)
        self._regimes = posterior.regimes(turn.player)
        self._parts, self._chances, self._futures = posterior.futures(self._probabilities, turn.pending)
        self._beliefs = [self._probabilities]
        if turn.pending:
            self._beliefs = [self._chances @ self._futures, *self._futures[np.argsort(-self._chances)[:2]]]

    def best(self) -> tuple[Region | None, float]:
        """None if every region is barred, or if no answer from this player could change the outcome."""
        best: tuple[Region | None, float] = (None, -np.inf)
        for attempt in range(self._attempts):
            boxes, starts, scores, ideal, held = self._weigh(attempt)
            if attempt == 0 and self._cannot_help(held):
                break
            for offer in np.argsort(-scores, kind="stable"):
                if scores[offer] <= best[1]:
                    break
                region = self._region(boxes, starts, offer)
                if region not in self._turn.barred and not self._foregone(region, held[offer]):
                    best = (region, scores[offer])
            if best[1] >= _GOOD_ENOUGH * ideal:
                break
        return best

    def ranked(self) -> list[tuple[Region, float]]:
        """Those that are not barred, best first."""
        offers: dict[Region, float] = {}
        for attempt in range(self._attempts):
            boxes, starts, scores, ideal, _ = self._weigh(attempt)
            regions = (self._region(boxes, starts, offer) for offer in range(len(scores)))
            offers |= {
                r: score for r, score in zip(regions, scores, strict=True) if r not in self._turn.barred
            }
            if max(offers.values(), default=-np.inf) >= _GOOD_ENOUGH * ideal:
                break
        return sorted(offers.items(), key=lambda offer: -offer[1])

    def _region(self, boxes: Floats, starts: Ints, offer: int) -> Region:
        return self._posterior.scene.region(boxes[starts[offer] : starts[offer + 1]].copy())

    def _cannot_help(self, held: Floats) -> bool:
        """Whether the player is all but surely after the wrong thing, or the target out of their view.

        The same holds if the target is all but surely in a region that no other region divides.
        """
        if not self._negligible:
            return False
        negligible, in_view = self._negligible, 1 - self._probabilities[-1]
        if self._player.coverage is not None:
            view = self._proposer.view[None]
            in_view = measure.masses_in(self._posterior.partition, self._probabilities[None], view, 0.0)[0, 0]
        return bool(min(in_view, self._on_target) < negligible or _decided(held, negligible))

    def _foregone(self, region: Region, held: float) -> bool:
        """Whether the answer is all but certain, and not merely because the region is small."""
        unsure = min(held, 1 - held)
        if unsure >= self._negligible or not self._negligible:
            return False
        share = np.diff(region.array).prod(axis=1).sum() / np.diff(self._proposer.view).prod()
        return bool(unsure < self._negligible * share)

    def _weigh(self, attempt: int) -> tuple[Floats, Ints, Floats, float, Floats]:
        """Regions as runs of boxes; their scores; the best score were all of them new; and their masses."""
        turn, posterior = self._turn, self._posterior
        skews = np.full(posterior.scene.dimensions, 0.5)
        if attempt:  # On one axis only, since each new face cuts many of the belief's boxes.
            variant = len(turn.barred) * (self._attempts + 1) + attempt
            skews[variant % len(skews)] = 0.3 + 0.4 * (variant * 0.618034 % 1)
        boxes, sheets = self._proposer.propose(
            posterior, self._parts, self._beliefs, skews, bool(turn.barred), self._prefix_scores
        )
        starts = np.arange(len(boxes) + 1)
        if sheets:
            starts = np.append(starts, len(boxes) + np.cumsum([len(sheet) for sheet in sheets]))
            boxes = np.concatenate([boxes, *sheets])
        masses = measure.masses_in(self._parts, self._futures, boxes, NEGLECT)
        if sheets:
            masses = np.add.reduceat(masses, starts[:-1], axis=1)
        areas = region_areas(boxes, starts) if self._player.clear_area else None
        if areas is not None and sheets:
            areas[-len(sheets) :] = [partition.volume(sheet) for sheet in sheets]
        scores = self._scores(masses, self._chances, boxes, starts[:-1], starts[1:], areas)
        ideal = scores[scores.argmax()]
        if turn.player.dependence:
            scores *= posterior.asked.novelty(turn.player, boxes, starts)
        return boxes, starts, scores, ideal, self._chances @ masses

    def _prefix_scores(self, boxes: Floats, masses: Floats) -> Floats:
        """Roughly what it is worth to show the first one of these boxes, the first two, and so on."""
        ends = np.arange(1, len(boxes) + 1)
        areas = np.diff(boxes).prod(axis=1).cumsum()
        return self._scores(masses.cumsum()[None], np.ones(1), boxes, 0 * ends, ends, areas)

    def _scores(
        self, masses: Floats, chances: Floats, boxes: Floats, begins: Ints, ends: Ints, areas: Floats | None
    ) -> Floats:
        player = self._player
        table = self._posterior.channel(player)[None]
        if player.response.uses_distance:  # A typical distance from the edge is a quarter of the box.
            distances = np.diff(boxes[begins]).min(axis=1).repeat(2) / 4
            table = player.response.graded(np.tile([0.0, 1.0], len(begins)), distances)
            table = table.reshape(len(begins), 2, *table.shape[1:])
        guessing = np.zeros(len(begins))
        if player.clear_area and areas is not None:
            guessing = np.maximum(0, 1 - player.clear_area / areas)
        question_seconds, tile_seconds = self._seconds
        seconds = question_seconds + tile_seconds * (ends - begins) if tile_seconds else question_seconds
        return _gains_bits(masses, chances, self._regimes @ table, guessing) * (self._on_target / seconds)


@kernel
def _decided(held: Floats, negligible: float) -> bool:
    sure, divided = False, False
    for mass in held:
        sure |= mass > 1 - negligible
        divided |= negligible < mass < 1 - negligible
    return sure and not divided


@kernel
def _gains_bits(masses: Floats, chances: Floats, channels: Floats, guessing: Floats) -> Floats:
    """The information in each region's answer, averaged over [future, region] masses.

    Args:
        channels: [region, (outside, inside), answer], or one for all.
        guessing: The chance, for each region, that the answer is a guess.
    """
    gains = np.zeros(masses.shape[1])
    for answer in range(channels.shape[2]):
        outside = inside = noise_out = noise_in = 0.0
        for region in range(len(gains)):
            if region == 0 or len(channels) > 1 or guessing[region] != guessing[region - 1]:
                channel = min(region, len(channels) - 1)
                outside, inside = channels[channel, 0, answer], channels[channel, 1, answer]
                shift = guessing[region] * (inside - outside) / 2
                outside, inside = max(outside + shift, 1e-300), max(inside - shift, 1e-300)
                noise_out, noise_in = outside * np.log2(outside), inside * np.log2(inside)
            for future in range(len(chances)):
                held = min(masses[future, region], 1.0)
                said = held * inside + (1 - held) * outside
                gain = held * noise_in + (1 - held) * noise_out - said * np.log2(said)
                gains[region] += chances[future] * gain
    return np.maximum(gains, 0.0)
