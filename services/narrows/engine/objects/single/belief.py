"""The belief about one target that has a size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from propcache import cached_property

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats
from narrows.engine.estimate import CREDIBLE, RUNNERS_UP, Estimate, Guess, Located, Outcome
from narrows.engine.evidence import Detections
from narrows.engine.objects import boxes
from narrows.engine.objects.belief import ObjectBelief, TargetSizes
from narrows.engine.objects.single.posterior import Place, ScenePosterior
from narrows.engine.objects.single.questions import Chooser
from narrows.engine.objects.single.review import SceneReview
from narrows.engine.objects.sites import ACCEPTED, CELL, OPEN
from narrows.engine.protocols import Observation, Ranking, Rejection, Setup, Turn
from narrows.engine.question import Answer, Topic
from narrows.engine.region import Region, as_box
from narrows.engine.scene.geometry import Geometry

_LIKELY, _LEAD = 0.5, 4.0
"""When the team can add nothing, a conclusion needs this probability, and a place this lead on the next."""
_MOST_YESES = 80
"""People who have said yes this often without a result mean different things, and would go on for ever."""
_DISPUTED = 0.1
"""A scene is not cleared while something that was marked in it has this probability."""
_USUAL_ABSENT = 0.15
_MOST_CREDIBLE = 200


class SizedBelief(ObjectBelief[SceneReview, ScenePosterior]):
    """At most one of a scene's sites holds the target."""

    def __init__(self, scene: Geometry, setup: Setup) -> None:
        super().__init__(setup, TargetSizes(), scene.target_size is None)
        self.scene = scene
        self._detections = 0

    def new_review(self) -> SceneReview:
        rejected = [seen.target for seen in self.observations if isinstance(seen, Rejection) and seen.target]
        misleading = np.array(rejected, dtype=np.float64).reshape(-1, 2)
        return SceneReview(self.scene, self.sizes.of(self.scene), self.setup.players, misleading)

    def infer(self) -> ScenePosterior:
        return ScenePosterior(self.review, self.setup.absent)

    @property
    def deciding(self) -> ScenePosterior:
        """The posterior that chooses the questions and ends the search.

        It takes absence to be no likelier beforehand than usual. So a scene is searched as thoroughly, and
        a target that is there is missed as seldom, however rare the user says that targets are.
        """
        return self.posterior if self.setup.absent <= _USUAL_ABSENT else self._at_usual_rate

    @cached_property
    def _at_usual_rate(self) -> ScenePosterior:
        return ScenePosterior(self.review, _USUAL_ABSENT)

    def admit(self, observation: Observation) -> None:
        if isinstance(observation, Detections):
            total = self._detections + len(observation.boxes)
            checks.at_most("boxes (in all the search's looks)", total, limits.SEARCH_DETECTIONS)
        elif isinstance(observation, Answer):
            checks.at_most("boxes", len(observation.question.region.array), limits.MARKS)

    def observe(self, observation: Observation) -> None:
        super().observe(observation)
        vars(self).pop("_at_usual_rate", None)
        if isinstance(observation, Detections):
            self._detections += len(observation.boxes)
        answers = (seen for seen in self.observations if isinstance(seen, Answer))
        if isinstance(observation, Rejection) and any(answer.marks is None for answer in answers):
            self.start_again()

    @property
    def _slack(self) -> float:
        """What may be left unsearched in a cleared scene. It is less for one person, who misses more."""
        return (1 - (self.setup.confidence or 1)) / (4 if self.review.people == 1 else 1)

    @property
    def absent(self) -> float:
        return self.posterior.absent

    def best(self) -> Guess:
        return self._guess(self.posterior.places[0])

    def _guess(self, place: Place) -> Guess:
        point = boxes.centres(place.box).clip(*self.scene.extent.T)
        return Guess(tuple(point.tolist()), min(place.probability, 1.0))

    def verdict(self) -> Outcome | None:
        """A conclusion that has the confidence, or else the likely one once the team can add nothing.

        One person cannot rule out a target that they are unable to see, nor see through a look-alike that
        fools them. The search then ends all the same, and its estimate states the lower probability.
        """
        posterior, confidence = self.deciding, self.setup.confidence
        if confidence is None:
            return None
        if posterior.impossible:
            return Outcome.EXHAUSTED
        best = posterior.places[0]
        if self._wants_second_look(best, 1 - confidence):
            return None
        if self.best().probability >= confidence:
            return Outcome.FOUND
        if posterior.absent >= confidence:
            return Outcome.ABSENT
        if self.review.yeses > _MOST_YESES:
            return Outcome.EXHAUSTED
        if not any(isinstance(seen, Answer) for seen in reversed(self.observations)):
            return None
        unresolved = float(posterior.resolvable.sum())
        rival = max((place.probability for place in posterior.places[1:2]), default=0.0)
        if best.probability >= max(_LIKELY, _LEAD * rival):
            if best.row is None or not self.review.sites.marked[best.row]:
                unresolved += posterior.unfooled - float(posterior.resolvable[best.rows].sum())
            else:
                unresolved += max(
                    0.0, float(self.posterior.resolvable[best.row] - posterior.resolvable[best.row])
                )
            return Outcome.FOUND if unresolved <= 1 - confidence else None
        if unresolved > self._slack:
            return None
        disputed = (
            best.row is not None and self.review.sites.marked[best.row] and best.probability > _DISPUTED
        )
        return Outcome.ABSENT if posterior.absent >= _LIKELY and not disputed else Outcome.EXHAUSTED

    def _wants_second_look(self, best: Place, risk: float) -> bool:
        """One mark that is barely enough is checked, if a teammate can do so or a result was wrong before."""
        review = self.review
        if best.row not in review.sightings or len(review.sightings[best.row].points) > 1:
            return False
        return bool((review.people > 1 or review.rejected) and self.deciding.resolvable[best.row] > risk / 2)

    def entropy_bits(self) -> float:
        """Counted in places of one target size."""
        review, masses = self.review, self.posterior.masses
        places = np.where(review.sites.kind == CELL, boxes.areas(review.sites.box) / review.size**2, 1.0)
        masses, places = np.append(masses, self.absent), np.append(np.maximum(places, 1), 1)
        return float(-(masses * np.log2(np.maximum(masses, 1e-300) / places)).sum())

    def likeliest(self, limit: int) -> list[Guess]:
        return [self._guess(place) for place in self.posterior.places[:limit]]

    def raster(self, shape: Sequence[int] = (), box: ArrayLike | None = None) -> Floats:
        cells, view = self.scene.grid(shape, box)
        outlines, shares = boxes.clipped(self.review.sites.box, self.scene.extent), []
        for axis, edges in enumerate(boxes.edges(view, cells)):
            low, high = outlines[:, axis].T[..., None]
            shares.append(np.diff(((edges - low) / (high - low)).clip(0, 1)))
        result: Floats = (shares[0].T * self.posterior.masses) @ shares[1]
        return result

    def estimate(self) -> Estimate:
        posterior, sites = self.posterior, self.review.sites
        best, *others = posterior.places
        masses, outlines = posterior.masses + 1e-300, boxes.clipped(sites.box, self.scene.extent)
        order = np.argsort(-masses / np.maximum(boxes.areas(outlines), 1e-300), kind="stable")
        credible = outlines[order[: np.searchsorted(masses[order].cumsum(), CREDIBLE * masses.sum()) + 1]]
        if len(credible) > _MOST_CREDIBLE:
            credible = np.stack([credible[..., 0].min(axis=0), credible[..., 1].max(axis=0)], axis=1)[None]
        median = np.quantile(boxes.centres(outlines), 0.5, axis=0, weights=masses, method="inverted_cdf")
        guess, box = self._guess(best), as_box(boxes.clipped(best.box, self.scene.extent))
        targets = self._targets()
        listed = {target.box for target in targets}
        return Estimate(
            guess.target,
            guess.probability,
            posterior.absent,
            tuple(self._guess(place) for place in others[:RUNNERS_UP]),
            self.scene.region(credible),
            self.entropy_bits(),
            median=tuple(median.tolist()),
            box=box,
            targets=targets,
            doubtful=tuple(marked for marked in self._marked() if marked.box not in listed),
        )

    def _marked(self) -> list[Located]:
        """All that somebody marked and that may still be the target, likeliest first."""
        review, masses = self.review, self.posterior.masses
        found = [
            Located("", review.outline(row), float(masses[row]), len(sighting.people))
            for row, sighting in review.sightings.items()
            if self.deciding.masses[row] > _DISPUTED / 2
        ]
        return sorted(found, key=lambda target: -target.probability)

    def _targets(self) -> tuple[Located, ...]:
        """The likely result, and whatever else people marked and would mark again."""
        posterior, review, sites = self.posterior, self.review, self.review.sites
        best, found = posterior.places[0], []
        chances = {
            row: float(posterior.masses[row])
            for row, sighting in review.sightings.items()
            if sites.status[row] == OPEN
            and len(sighting.people) == (sites.lookers[row] >= 0).sum()
            and (self.deciding.masses[row] > 0.1 or posterior.look_alikes[row].sum() > 0.9)
        }
        if best.probability >= _LIKELY:
            if best.row is None:
                found.append(
                    Located("", as_box(boxes.clipped(best.box, self.scene.extent)), best.probability)
                )
            else:
                chances[best.row] = min(best.probability, 1.0)
        for row, chance in chances.items():
            people = len(review.sightings[row].people) if sites.marked[row] else 0
            found.append(
                Located("", review.outline(row), chance, people, bool(sites.status[row] == ACCEPTED))
            )
        return tuple(sorted(found, key=lambda target: -target.probability))

    def rank(self, turn: Turn, per_second: bool) -> Ranking:
        """For a player who points, scores are expected finds and not bits."""
        offers = Chooser(self.deciding, turn, self._slack).offers()
        scores = {offer.sheet: offer.gain / (offer.seconds if per_second else 1) for offer in offers}
        return [
            (sheet, scores[sheet])
            for sheet in sorted(scores, key=lambda sheet: -scores[sheet])
            if sheet not in turn.barred
        ]

    def gain_bits(self, turn: Turn, topic: Topic) -> float:
        """The probability that the tiles hold the target, which is what decides if a question stays open."""
        assert isinstance(topic, Region)
        rows = np.arange(self.review.sites.count)
        return float(self.posterior.masses @ self.review.in_view(rows, topic.array).max(axis=1))
