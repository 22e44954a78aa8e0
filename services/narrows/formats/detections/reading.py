"""The function that reads a detector's output for a scene."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any

from narrows.engine.evidence import Detections
from narrows.engine.scene.space import Scene
from narrows.formats.detections.file import DetectionFile
from narrows.formats.detections.listing import identifier
from narrows.formats.detections.options import Options
from narrows.formats.tables import files


def read_detections(
    source: files.Source, scene: Scene, *, image: str | PathLike[str] | int | None = None, **keywords: Any
) -> Detections:
    """The boxes that a detector found in a scene's image.

    Args:
        source: A file, by its path or its bytes, or a folder with a file for each image.
        image: The image's name or id, where the source holds the boxes of several. By default it is the
            path that the scene was read from.
        keywords: Those of `Options`, such as `classes` and `min_score`, and the fields of `Detections`, such
            as `look`, `player`, `recall` and `calibration`.
    """
    options = Options.take(keywords)
    path = getattr(scene, "path", None) if image is None else image
    name = fspath(path) if isinstance(path, PathLike) else identifier(path)
    root = Path() if isinstance(path, PathLike) else None
    return DetectionFile.read(source, options).of(scene, name, root, **keywords)
