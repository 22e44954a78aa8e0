"""A detector's files, as the evidence of one search or of many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Detections, ScoreMap
from narrows.engine.scene.space import Scene
from narrows.formats.detections import DetectionFile
from narrows.formats.images import read_pixels


@dataclass
class LookReader:
    """How the files are to be taken. The fields are those of `read_detections`."""

    classes: Sequence[str] = ()
    min_score: float | None = None
    recall: float = 0.8
    calibration: Calibration | None = None
    player: str = "detector"
    _read: Any = field(default_factory=lambda: lru_cache(4)(DetectionFile.read), repr=False)
    """One file may serve every image."""

    def detections(self, path: Path, scene: Scene, image: str | None, look: str = "") -> Detections:
        file: DetectionFile = self._read(path)
        return file.of(scene, image, self.classes, self.min_score, **self._fields(look))

    def scores(self, path: Path, scene: Scene, look: str = "") -> ScoreMap:
        """From an image file of one band, in which NaN marks what was not looked at."""
        scores = read_pixels(path)
        try:
            blank = np.isnan(scores)
            if blank.all() or scores.dtype.kind == "c":
                raise InvalidInput("scores: it holds no real numbers; give some")
            found = ScoreMap(scores, ~blank if blank.any() else None, **self._fields(look))
            scene.check(found)
        except InvalidInput as error:
            raise InvalidInput(f"{path.name}: {error}") from None
        return found

    def _fields(self, look: str) -> dict[str, Any]:
        return {"look": look, "player": self.player, "recall": self.recall, "calibration": self.calibration}
