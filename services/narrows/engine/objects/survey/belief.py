"""The belief about all the targets in a set of images, and when a survey may stop."""

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats
from narrows.engine.errors import Conflict, InvalidInput
from narrows.engine.estimate import Count, Estimate, Guess, Outcome
from narrows.engine.evidence import Detections, Scan
from narrows.engine.marks import Sheet
from narrows.engine.objects import boxes
from narrows.engine.objects.belief import ObjectBelief, TargetSizes
from narrows.engine.objects.evidence import Accepted
from narrows.engine.objects.survey import summary
from narrows.engine.objects.survey.checkpoint import Checkpoint
from narrows.engine.objects.survey.images import ImageSet, check_ground
from narrows.engine.objects.survey.posterior import SurveyPosterior
from narrows.engine.objects.survey.questions import Chooser
from narrows.engine.objects.survey.rates import Context, Rates
from narrows.engine.objects.survey.review import SurveyReview, is_sought
from narrows.engine.protocols import Belief, Observation, Ranking, Rejection, Setup, Turn
from narrows.engine.question import Answer, Topic
from narrows.engine.region import Tile
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import AddedImages, SurveyDetections

DEFAULT_RECALL = 0.9
_SPACING, _KEPT = 128, 2
"""A checkpoint is made before the first answer and after each 128, and the latest two are kept."""


class SurveyBelief(ObjectBelief[SurveyReview, SurveyPosterior]):
    """Any number of the sites hold targets, at rates that are learnt from the answers.

    Attributes:
        scenes: Every image so far, with those that were added.
        counting: Whether the goal is a count and not a list.
    """

    def __init__(self, images: ImageSet, seeking: str, target_size: float | None, setup: Setup) -> None:
        unsized = target_size is None and any(scene.target_size is None for scene in images.scenes.values())
        super().__init__(setup, TargetSizes(target_size), unsized)
        self._images, self.seeking, self._target_size = images, seeking, target_size
        self.scenes = dict(images.scenes)
        self.recall = setup.recall or DEFAULT_RECALL
        self.counting = setup.count_within is not None and setup.recall is None
        self._rates = Rates()
        self._detections = 0
        self._answered: list[int] = []
        """The place of each answer among the observations."""
        self._checkpoints: tuple[Checkpoint, ...] = ()

    def new_review(self) -> SurveyReview:
        return SurveyReview(self._images, self.seeking, self.sizes, self.setup.players)

    def start_again(self) -> None:
        super().start_again()
        self._rates = Rates()

    def inherit(self, previous: Belief) -> None:
        if isinstance(previous, SurveyBelief):
            self._checkpoints = previous._checkpoints

    def catch_up(self) -> None:
        """Start from the latest checkpoint that still holds, and make new ones on the way."""
        players, seen, kept = self.setup.players, self.observations, self._checkpoints
        if self._review is None:
            kept = tuple(checkpoint for checkpoint in kept if checkpoint.fits(seen, players, self.sizes))
            if kept:
                self._review, self._taken = kept[-1].review.copy(players), len(kept[-1].observations)
        for place in self._answered[::_SPACING][-_KEPT:]:
            if place >= self._taken and not (kept and len(kept[-1].observations) == place):
                self.take_until(place)
                assert self._review
                kept = (*kept, Checkpoint(self._review.copy(players), seen[:place], self.sizes))[-_KEPT:]
        self._checkpoints = kept
        super().catch_up()

    @property
    def nbytes(self) -> int:
        return (1 + len(self._checkpoints)) * super().nbytes + 5000 * len(self.observations)

    def sought_boxes(self, observation: Observation) -> tuple[Floats, Floats]:
        if not isinstance(observation, Detections | SurveyDetections):
            return super().sought_boxes(observation)
        sought = is_sought(observation.labels, len(observation.scores), self.seeking)
        return observation.boxes[sought], observation.scores[sought]

    def infer(self) -> SurveyPosterior:
        review = self.review
        review.reweigh()
        return SurveyPosterior(
            review.groups.summary(),
            self._rates,
            Context(review.stated_miss, review.surroundings.dispersion),
            self.recall,
            review.people,
        )

    # Observations.

    def observe(self, observation: Observation) -> None:
        if isinstance(observation, AddedImages):
            self.scenes |= observation.scenes
        elif isinstance(observation, Detections | SurveyDetections):
            self._detections += len(observation.scores)
        for part in self._known_parts(observation):
            if isinstance(part, Answer):
                self._answered.append(len(self.observations))
            super().observe(part)

    def _known_parts(self, observation: Observation) -> list[Observation]:
        """Leave out what concerns images that were added and then retracted."""
        known = self.scenes
        if isinstance(observation, SurveyDetections) and not known.keys() >= set(observation.images):
            return [look for look in observation if look.image in known]
        if isinstance(observation, Answer):
            tiles = [tile for tile in observation.question.tiles if tile.image in known]
            if tiles and len(tiles) < len(observation.question.tiles):
                question = observation.question._replace(topic=Sheet(tiles, observation.question.settled))
                marks = tuple(mark for mark in observation.marks or () if mark.image in known)
                return [observation._replace(question=question, marks=marks)]
            return [observation] if tiles else []
        about = observation.target if isinstance(observation, Rejection) else observation
        return [] if isinstance(about, Scan | Accepted | Tile) and about.image not in known else [observation]

    def admit(self, observation: Observation) -> None:
        if isinstance(observation, AddedImages):
            for key in observation.scenes.keys() & self.scenes.keys():
                raise Conflict(f"scenes: the survey has an image {key!r} already; give this one another key")
            checks.at_most("scenes", len(self.scenes) + len(observation.scenes), limits.IMAGES)
            check_ground([*self.scenes.values(), *observation.scenes.values()], self._target_size)
        elif isinstance(observation, SurveyDetections):
            extents = np.repeat(
                [self._scene(key).extent for key in observation.images], observation.counts, axis=0
            )
            for place in np.flatnonzero(~boxes.hold(extents, boxes.centres(observation.boxes)))[:1].tolist():
                key = observation.images[int(np.searchsorted(observation.counts.cumsum(), place, "right"))]
                raise InvalidInput(
                    f"boxes: one is outside the image {key!r}; keep within {self.scenes[key].bounds}"
                )
        elif isinstance(observation, Scan):
            self._scene(observation.image).check(observation)
        elif isinstance(observation, Accepted):
            self._scene(observation.image).topic(observation.box, "box")
        elif isinstance(observation, Answer):
            for tile in observation.question.tiles:
                self._scene(tile.image).topic(tile.box, "tiles")
        elif isinstance(observation, Rejection) and isinstance(observation.target, Tile):
            self._scene(observation.target.image).topic(observation.target.box, "target")
        if isinstance(observation, Detections | SurveyDetections):
            total = self._detections + len(observation.scores)
            checks.at_most("boxes (in all the survey's looks)", total, limits.SURVEY_DETECTIONS)

    def _scene(self, key: str) -> Scene:
        if not key:
            raise InvalidInput("image: in a survey, say which image it is, as image='a.jpg'")
        if key not in self.scenes:
            raise checks.unknown("image", key, self.scenes)
        return self.scenes[key]

    # Conclusions.

    def verdict(self) -> Outcome | None:
        confidence, share = self.setup.confidence, self.setup.count_within
        if confidence is None or not self._answered:
            return None
        posterior = self.posterior
        reached = not self.counting and posterior.probability >= confidence
        if reached or (share is not None and posterior.within(share) >= confidence):
            if posterior.count.low > 0 or posterior.listed.any():
                return Outcome.FOUND
            return Outcome.ABSENT if self.review.may_be_absent else None
        return Outcome.EXHAUSTED if self._is_out_of_reach(1 - confidence) else None

    def _is_out_of_reach(self, risk: float) -> bool:
        """Whether finding all that this team could still find would hardly bring the goal nearer."""
        posterior = self.posterior
        reachable = posterior.total(posterior.reach)
        if self.counting:
            unseen = posterior.total(posterior.listed & (posterior.groups.lookers == 0))
            return bool((reachable + unseen).mean() < 0.01 * posterior.count.expected + 0.05)
        if reachable.mean() >= max(0.25, (1 - self.recall) / 4 * posterior.found.mean()):
            return False
        least = float(
            posterior.shortfall(
                posterior.found + reachable, np.maximum(posterior.missed - reachable, 0)
            ).mean()
        )
        gain = 1 - posterior.probability - least
        return gain < (risk if least > risk else risk / 20)

    @property
    def absent(self) -> float:
        return self.posterior.absent

    def best(self) -> Guess:
        """A survey has no one best target. This gives how near it is to its goal, without making the list."""
        return Guess("", self.posterior.probability)

    def entropy_bits(self) -> float:
        return summary.entropy_bits(self.posterior)

    def estimate(self) -> Estimate:
        share = self.setup.count_within if self.counting else None
        return summary.estimate(self.review, self.posterior, self.setup.confidence, share)

    def counts(self, by: str = "image") -> dict[str, Count]:
        """The number of targets in each image, or for each value of one of the images' labels."""
        return summary.counts(self.review, self.posterior, by)

    # Questions.

    def rank(self, turn: Turn, per_second: bool) -> Ranking:
        """Scores are not bits, but expected finds or, when counting, the expected fall in the variance."""
        return self._rank(turn, per_second, only_best=False)

    def _rank(self, turn: Turn, per_second: bool, only_best: bool) -> Ranking:
        if not turn.player.points and turn.player.dependence is None:
            return []  # A sensor cannot point. It helps a survey by scanning.
        offers = Chooser(self.review, self.posterior, turn, self.counting).offers(only_best)
        scores = [(sheet, float(gain / seconds if per_second else gain)) for sheet, gain, seconds in offers]
        return sorted(scores, key=lambda offer: -offer[1])

    def choose(self, turn: Turn, per_second: bool) -> Topic | None:
        ranking = self._rank(turn, per_second, only_best=per_second)
        return ranking[0][0] if ranking and ranking[0][1] >= turn.player.min_gain else None

    def still_worth(self, turn: Turn, topic: Topic) -> bool:
        """A sheet is a fair sample whatever has arrived since, so it stays open."""
        return True
