"""A survey: a set of images that holds any number of targets."""

from collections.abc import Mapping
from typing import Any

from narrows.engine import checks, limits
from narrows.engine.display import Displayed
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Evidence, Scan
from narrows.engine.marks import Sheet
from narrows.engine.objects.evidence import Accepted
from narrows.engine.objects.survey.images import check_ground, check_images
from narrows.engine.player import Player
from narrows.engine.protocols import Belief, Setup, Space
from narrows.engine.question import Question, Topic
from narrows.engine.region import Region, Tile, as_box
from narrows.engine.replies import Reply, read_option_or_marks
from narrows.engine.scale import YES_NO
from narrows.engine.scene.geometry import as_region
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import AddedImages, SurveyDetections


class Survey(Displayed, Space):
    """Images in which to find, or to count, all the targets.

    Args:
        scenes: Each image by its key. Give them in the order in which they were taken, since a target in one
            image makes its neighbours worth a look.
        seeking: The class that is sought. A detection with another label is a weaker candidate.
        labels: For each image, labels such as its site. The estimate has a count for each label's values.
        transforms: For images that may overlap, (a, b, c, d, e, f), which puts the pixel (x, y) at
            (ax + by + c, dx + ey + f) on the ground. A target in two of them then counts once.
        target_size: The typical length of a target in every image. By default it is each scene's own, or
            else that of the detections.
    """

    def __init__(
        self,
        scenes: Mapping[str, Scene],
        seeking: str = "",
        labels: Mapping[str, Mapping[str, str]] | None = None,
        transforms: Mapping[str, tuple[float, ...]] | None = None,
        target_size: float | None = None,
    ) -> None:
        self.scenes, self.labels, self.transforms = check_images(scenes, labels, transforms)
        self.seeking = checks.text("seeking", seeking, limits.NAME_CHARACTERS)
        self.target_size = None if target_size is None else checks.positive("target_size", target_size)
        check_ground(self.scenes.values(), self.target_size)

    def belief(self, setup: Setup) -> Belief:
        from narrows.engine.objects.survey.belief import SurveyBelief  # Clients never need it.

        return SurveyBelief(self, self.seeking, self.target_size, setup)

    def topic(self, about: Any, /) -> Sheet:
        """A sheet of tiles, each given as (an image's key, a box)."""
        if isinstance(about, Sheet):
            return about
        tiles = about.tiles if isinstance(about, Region) else [about] if isinstance(about, Tile) else about
        if not isinstance(tiles, list | tuple) or not tiles:
            raise InvalidInput("tiles: give a list of (an image's key, a box), with at least one")
        checks.at_most("tiles", len(tiles), limits.MARKS)
        return Sheet(self.target(tile, "tiles") for tile in tiles)

    def target(self, given: Any, /, field: str = "target") -> Tile:
        """One of `estimate.targets`, or (an image's key, a box)."""
        if not isinstance(given, tuple | list) or len(given) < 2 or not isinstance(given[0], str):
            raise InvalidInput(f"{field}: give (an image's key, a box), or one of the estimate's targets")
        boxes = checks.boxes(field, given[1])
        if boxes.shape != (1, 2, 2):
            raise InvalidInput(f"{field}: give one box, as ((left, right), (top, bottom))")
        return Tile(given[0], as_box(boxes[0]))

    def pose(self, player: Player, topic: Topic, question_id: int = 0) -> Question:
        header = f"Mark every {self.seeking or 'target'} that you see."
        return Question(question_id, player.name, topic, YES_NO, header)

    def read_reply(self, question: Question, reply: Any) -> Reply:
        value, marks = read_option_or_marks(question, reply)
        if marks is None and value != YES_NO[0]:
            raise InvalidInput("answer: a survey needs to know where; give a list of marks, or [] for none")
        return Reply(value, marks or ())

    def cost_seconds(self, player: Player, topic: Topic) -> float:
        return player.cost_seconds + player.tile_seconds * len(as_region(topic).array)

    def can_repeat(self, player: Player) -> bool:
        return True

    @property
    def is_open_ended(self) -> bool:
        return True

    @property
    def has_one_target(self) -> bool:
        return False

    def check(self, evidence: Evidence) -> None:
        """The belief checks the rest, since it knows the images that were added."""
        if not isinstance(evidence, Scan | SurveyDetections | AddedImages | Accepted):
            kind = type(evidence).__name__
            raise InvalidInput(
                f"evidence: a survey takes Detections, a ScoreMap, AddedImages or Accepted, not {kind}"
            )

    def check_player(self, player: Player) -> None:
        next(iter(self.scenes.values())).check_player(player)

    @property
    def nbytes(self) -> int:
        return 1000 * len(self.scenes)

    def _fields(self) -> tuple[object, ...]:
        return list(self.scenes.items()), self.seeking, self.labels, self.transforms, self.target_size

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Survey) and self._fields() == other._fields())

    def __hash__(self) -> int:
        return hash((len(self.scenes), next(iter(self.scenes)), self.seeking))

    def __repr__(self) -> str:
        return f"Survey({len(self.scenes):,} images, seeking={self.seeking!r})"
