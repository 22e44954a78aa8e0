"""A scene: a box that may hold the target."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Click, Detections, Evidence, Scan, ScoreMap
from narrows.engine.marks import Mark
from narrows.engine.objects.evidence import Accepted
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Setup, Space
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.record import Record
from narrows.engine.replies import Reply, read_option_or_marks
from narrows.engine.scale import LEANING
from narrows.engine.scene.geometry import Geometry, as_region


class Scene(Geometry, Space):
    """A box of one to six dimensions, as a space to search. `Geometry` describes the arguments."""

    @property
    def scenes(self) -> dict[str, "Scene"]:
        """Itself under the key that its tiles have, so that it can be read as a survey's images are."""
        return {"": self}

    def belief(self, setup: Setup) -> Belief:
        """A target has a size if the scene says so, or if anybody in a plane can point at it."""
        pointing = self.dimensions == 2 and any(player.points for player in setup.players.values())
        if setup.generic_policy and (self.target_size is not None or pointing):
            from narrows.engine.objects.single.belief import SizedBelief

            return SizedBelief(self, setup)
        from narrows.engine.scene.belief import SceneBelief  # It loads Numba, which clients never need.

        return SceneBelief(self, setup)

    def pose(self, player: Player, topic: Topic, question_id: int = 0) -> Question:
        header = "Mark the target if you see it." if player.points else ""
        return Question(question_id, player.name, topic, player.response.options, header)

    def read_reply(self, question: Question, reply: Any) -> Reply:
        return read_option_or_marks(question, reply)

    def cost_seconds(self, player: Player, topic: Topic) -> float:
        return player.cost_seconds + player.tile_seconds * len(as_region(topic).array)

    def can_repeat(self, player: Player) -> bool:
        """A second look can find a target with a size that the first one missed."""
        return (
            player.dependence is None
            or self.target_size is not None
            or (player.points and self.dimensions == 2)
        )

    def check(self, evidence: Evidence) -> None:
        if isinstance(evidence, Click):
            self.target(evidence.point)
            if evidence.spread is not None:
                self.per_axis("spread", evidence.spread)
            return
        if isinstance(evidence, Accepted):
            self.topic(evidence.box, "box")
            return
        if not isinstance(evidence, Scan):
            kind = type(evidence).__name__
            raise InvalidInput(f"evidence: a scene takes a ScoreMap, Detections or a Click, not {kind}")
        if evidence.area is not None:
            self.topic(evidence.area, "area")
        if isinstance(evidence, ScoreMap):
            self.check_raster("scores", evidence.scores, np.array(evidence.area or self.bounds))
        elif isinstance(evidence, Detections) and len(evidence.boxes):
            self.topic(evidence.boxes)
            centres = evidence.boxes.mean(axis=2)
            for centre in centres[[*centres.argmin(axis=0), *centres.argmax(axis=0)]]:
                self.target(centre, "boxes (a centre)")

    def check_player(self, player: Player) -> None:
        if player.coverage is not None:
            self.topic(player.coverage, "coverage")
        largest = self.per_axis("largest", player.largest or self.sides)
        if player.smallest and (self.per_axis("smallest", player.smallest) > largest).any():
            raise InvalidInput("smallest: it is past the player's largest, or the scene; lower it")

    @property
    def nbytes(self) -> int:
        return 2000 + (0 if self.prior is None else 3 * self.prior.nbytes)

    def score(self, answer: Answer, truth: Target | None) -> Record | None:
        """An answer is not scored if the region's edge runs too near the truth to say which side that is."""
        if answer.marks:
            return self._score_marks(answer, answer.marks, truth)
        said = LEANING.get(answer.value, 0.5)
        if truth is None:
            return Record.of(0, said)
        corners = product(*self.window(np.array(truth), 0.5).tolist())
        sides = {answer.question.contains(point) for point in (truth, *corners)}
        return Record.of(float(sides.pop()), said) if len(sides) == 1 else None

    def _score_marks(self, answer: Answer, marks: Sequence[Mark], truth: Target | None) -> Record:
        """A mark on something else is a false alarm, and also a miss if the target was in view."""
        if truth is None:
            return Record(false_alarms=1)
        place, reach = np.array(truth), self.target_size or 3 * np.array(self.tolerance)
        right = [
            bool(
                (np.abs(mark.point - place) <= reach).all()
                if mark.box is None
                else self.region(np.array([mark.box])).contains(place)
            )
            for mark in marks
        ]
        return Record(
            float(any(right)),
            float(not any(right) and answer.question.contains(place)),
            float(not all(right)),
        )
