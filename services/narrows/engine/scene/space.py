"""A scene: a box that may hold the target."""

from itertools import product
from typing import Any

import numpy as np

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Click, Detections, Evidence, Scan, ScoreMap
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Setup, Space
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.record import Record
from narrows.engine.replies import Reply, read_option_or_marks
from narrows.engine.scale import LEANING
from narrows.engine.scene.geometry import Geometry, as_region


class Scene(Geometry, Space):
    """A box of one to six dimensions, as a space to search. `Geometry` describes the arguments."""

    def belief(self, setup: Setup) -> Belief:
        from narrows.engine.scene.belief import SceneBelief  # It loads Numba, which clients never need.

        return SceneBelief(self, setup)

    def pose(self, player: Player, topic: Topic, question_id: int = 0) -> Question:
        return Question(question_id, player.name, topic, player.response.options)

    def read_reply(self, question: Question, reply: Any) -> Reply:
        return read_option_or_marks(question, reply)

    def cost_seconds(self, player: Player, topic: Topic) -> float:
        return player.cost_seconds + player.tile_seconds * len(as_region(topic).array)

    def can_repeat(self, player: Player) -> bool:
        return player.dependence is None

    def check(self, evidence: Evidence) -> None:
        if isinstance(evidence, Click):
            self.target(evidence.point)
            if evidence.spread is not None:
                self.per_axis("spread", evidence.spread)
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
        said = LEANING.get(answer.value, 0.5)
        if truth is None:
            return Record.of(0, said)
        corners = product(*self.window(np.array(truth), 0.5).tolist())
        sides = {answer.question.contains(point) for point in (truth, *corners)}
        return Record.of(float(sides.pop()), said) if len(sides) == 1 else None
