"""What a supervisor can say about a target that has a size."""

from dataclasses import dataclass

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Evidence
from narrows.engine.region import Box, as_box


@dataclass(frozen=True, eq=False)
class Accepted(Evidence):
    """A supervisor vouches that there is a target with this box. Retracting the look takes that back.

    Attributes:
        image: In a survey, the key of the image.
        replaces: To correct a box, the one that was listed. By default the new box is matched by its place.
    """

    box: Box
    image: str = ""
    replaces: Box | None = None

    def __post_init__(self) -> None:
        checks.text("image", self.image)
        for field in ("box",) if self.replaces is None else ("box", "replaces"):
            boxes = checks.boxes(field, getattr(self, field))
            if boxes.shape != (1, 2, 2):
                raise InvalidInput(f"{field}: give one box, as ((left, right), (top, bottom))")
            checks.settle(self, **{field: as_box(boxes[0])})
        self._identify()
