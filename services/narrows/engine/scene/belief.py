"""The belief over a scene in which the target is a point."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from narrows.engine import checks, information, limits
from narrows.engine.arrays import Floats
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Estimate, Guess
from narrows.engine.evidence import Click, Detections, Evidence, ScoreMap
from narrows.engine.objects.evidence import Accepted
from narrows.engine.player import Player
from narrows.engine.posterior import Suspicion
from narrows.engine.protocols import Belief, Observation, Ranking, Rejection, Setup, Turn
from narrows.engine.question import Answer, Target, Topic
from narrows.engine.region import Point, Region
from narrows.engine.scene import distance, likelihood, measure, partition, score_maps, summary
from narrows.engine.scene.boxes import BoxPosterior
from narrows.engine.scene.geometry import Geometry, as_region
from narrows.engine.scene.offers import Offers
from narrows.engine.scene.proposals import Proposer

_HALF_STARTS = [step * 0.618034 % 0.5 for step in range(32)]
"""Where a half may begin, as a share of the probability. Steps of the golden ratio keep them well apart."""


class SceneBelief(Belief):
    """Keeps a `BoxPosterior` up to date with the observations, and answers a search's queries from it.

    Observations are applied when the posterior is next read. Answers and rejections update it in place.
    Looks are weighed against one another to form the prior, so it is then rebuilt, once for any number of
    new looks.
    """

    def __init__(self, scene: Geometry, setup: Setup) -> None:
        self.space, self.setup = scene, setup
        self._looks: list[Evidence] = []
        self._updates: list[Answer | Rejection] = []
        self._posterior: BoxPosterior | None = None
        self._applied = 0
        """How many of the updates the posterior holds."""
        self._detections = 0
        self._proposers: dict[str, Proposer] = {}

    def observe(self, observation: Observation) -> None:
        if isinstance(observation, Evidence):
            self._looks.append(observation)
            self._detections += len(observation.boxes) if isinstance(observation, Detections) else 0
            self._posterior = None
        else:
            self._updates.append(observation)

    def admit(self, observation: Observation) -> None:
        if isinstance(observation, Detections):
            total = self._detections + len(observation.boxes)
            checks.at_most("boxes (in all the search's looks)", total, limits.SEARCH_DETECTIONS)
        elif isinstance(observation, Accepted):
            raise InvalidInput("evidence: this scene's target is a point, with no box; use confirm(point)")
        elif isinstance(observation, Answer) and len(region := observation.question.region.array) > 8:
            # A region of a few boxes cannot add many pieces, so it is not worth checking.
            posterior = self.posterior
            if not partition.fits(posterior.partition, region, posterior.not_worth_cutting()):
                raise InvalidInput(
                    f"boxes: with the earlier questions they would cut the scene into more than "
                    f"{limits.PARTITION_BOXES:,} pieces; ask about fewer or more compact boxes"
                )

    @property
    def posterior(self) -> BoxPosterior:
        if self._posterior is None:
            self._posterior, self._applied = self._from_looks(), 0
        while self._applied < len(self._updates):
            self._applied += self._apply_next(self._posterior)
        return self._posterior

    def _apply_next(self, posterior: BoxPosterior) -> int:
        """Apply the next answer or rejections, and return how many that was.

        Once there are many rejections, those that follow one another are applied in one pass. The first few
        are applied singly, so that a replay rounds just as the search did.
        """
        if isinstance(update := self._updates[self._applied], Answer):
            likelihood.apply_answer(posterior, update)
            return 1
        targets: list[Target | None] = []
        for update in self._updates[self._applied :]:
            if isinstance(update, Answer) or (targets and len(posterior.rejected) < 16):
                break
            targets.append(update.target)
        likelihood.apply_rejections(posterior, targets)
        return len(targets)

    def _from_looks(self) -> BoxPosterior:
        players = list(self.setup.players.values())
        maps = [look for look in self._looks if isinstance(look, ScoreMap)]
        fresh = {player.name for player in players if player.fresh}
        posterior = BoxPosterior(self.space, self.setup, *score_maps.fused(self.space, maps, fresh))
        posterior.suspicions = _suspicions(self.space, players)
        if detections := [look for look in self._looks if isinstance(look, Detections)]:
            likelihood.apply_detections(posterior, detections)
        # Somebody who clicks again has changed their mind, so only their latest click counts.
        latest = {look.player or look.look: look for look in self._looks if isinstance(look, Click)}
        for click in latest.values():
            likelihood.apply_clicks(posterior, [click])
        return posterior

    # What it believes.

    @property
    def absent(self) -> float:
        return self.posterior.probabilities.item(-1)

    def is_sure(self, confidence: float) -> bool:
        return (
            summary.best_place(self.posterior, self.posterior.distribution, confidence).probability
            >= confidence
        )

    def best(self) -> Guess:
        return summary.guesses(self.posterior, 1)[0][0]

    def entropy_bits(self) -> float:
        return summary.entropy_bits(self.posterior)

    def estimate(self) -> Estimate:
        return summary.estimate(self.posterior)

    def mass(self, boxes: Floats) -> float:
        """The probability that the target is in a union of boxes."""
        return self.posterior.mass(boxes)

    def quantile(self, axis: int, share: float) -> float:
        """The coordinate below which the target lies with this probability, if it is present."""
        return self.posterior.quantile(axis, share)

    def median(self) -> Point:
        return summary.median(self.posterior)

    def raster(self, shape: Sequence[int] = (), box: ArrayLike | None = None) -> Floats:
        shape, frame = self.space.grid(shape, box)
        cells, posterior = np.array(shape, dtype=np.int64), self.posterior
        return measure.grid_masses(posterior.partition, posterior.probabilities, frame, cells).reshape(shape)

    @property
    def nbytes(self) -> int:
        if (posterior := self._posterior) is None:
            return 0
        # Without score maps the field is the scene's own, which its searches share.
        own_field = posterior.partition.field is not score_maps.prior_field(self.space)
        return (
            posterior.nbytes
            + posterior.partition.boxes.nbytes
            + own_field * posterior.partition.field.sums.nbytes
        )

    # What questions would tell.

    def rank(self, turn: Turn, per_second: bool) -> Ranking:
        return list(self._offers(turn, per_second).ranked())

    def choose(self, turn: Turn, per_second: bool) -> Region | None:
        region, score = self._offers(turn, per_second).best()
        return region if score >= turn.player.min_gain else None

    def _offers(self, turn: Turn, per_second: bool) -> Offers:
        name = turn.player.name
        if name not in self._proposers:
            self._proposers[name] = Proposer(self.posterior, turn.player)
        return Offers(self.posterior, self._proposers[name], turn, per_second)

    def gain_bits(self, turn: Turn, topic: Topic) -> float:
        """The mutual information of the answer and the target, averaged over the pending answers."""
        posterior, player, region = self.posterior, turn.player, as_region(topic).array
        parts, chances, beliefs = posterior.futures(posterior.probabilities, turn.pending, most=512)
        finer, inside = partition.cut(parts, region)
        table = posterior.channel(player)[np.append(inside > 0.5, False).astype(np.int64)]
        if player.response.uses_distance:
            edge = distance.Edge(self.space.extent, region)
            table[:-1] = distance.average(edge.sample(player.response, finer.partition.boxes, inside))
        return float(chances @ information.gain_bits(finer.carry(beliefs), posterior.regimes(player) @ table))

    @property
    def can_halve(self) -> bool:
        return not len(self.posterior.points)  # A candidate cannot be divided.

    def bisect(self, turn: Turn) -> Region | None:
        """A region that holds half of each part that the pending questions cut the belief into.

        Successive halves that begin at the same place soon differ only by a sliver, and a person would just
        repeat their answer. So for a player whose errors go together, each half begins somewhere new.
        """
        posterior = self.posterior
        if not self.can_halve:
            return self.choose(turn, per_second=False)
        parts, probabilities, groups = posterior.parts(posterior.probabilities, turn.pending)
        first = len(turn.answers) % len(_HALF_STARTS) if turn.player.dependence else 0
        for start in _HALF_STARTS[first:] + _HALF_STARTS[:first]:
            boxes = measure.halves(parts, probabilities, groups, posterior.tolerance, start)
            region = self.space.region(boxes)
            if len(boxes) and not (turn.barred and region in turn.barred):
                return region
        return None

    def random_topics(self, turn: Turn) -> Ranking:
        """Everything below a cut that falls anywhere along any axis."""
        scene, random = self.space, turn.random()
        box, axis = scene.extent.copy(), random.integers(scene.dimensions)
        box[axis, 1] -= random.random() * scene.sides[axis]
        return [(scene.region(box[None]), 1.0)]


def _suspicions(scene: Geometry, players: Sequence[Player]) -> dict[str, Suspicion]:
    """Who may be fooled or blind. Only those are suspected whom another person's view can contradict."""
    people = [
        (player, ties) for player in players if (ties := player.dependence) and player.max_questions != 0
    ]
    if len(people) < 2:
        return {}
    views = np.array([player.coverage or scene.bounds for player, _ in people])
    meeting = (views[:, None, :, 0] < views[None, :, :, 1]).all(axis=2)
    return {
        player.name: Suspicion(ties.fooled, ties.blind)
        for (player, ties), met in zip(people, (meeting & meeting.T).sum(axis=1), strict=True)
        if met > 1
    }
