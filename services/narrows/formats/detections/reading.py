"""The function that reads a detector's output for a scene or a survey."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any, overload

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Detections
from narrows.engine.objects.survey.space import Survey
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import SurveyDetections
from narrows.formats import surveys
from narrows.formats.detections.file import DetectionFile
from narrows.formats.detections.listing import identifier
from narrows.formats.detections.options import Options
from narrows.formats.tables.files import Source


@overload
def read_detections(
    source: Source, scene: Scene, *, image: str | PathLike[str] | int | None = None, **keywords: Any
) -> Detections: ...
@overload
def read_detections(source: Source, scene: Survey, **keywords: Any) -> SurveyDetections: ...
def read_detections(
    source: Source, scene: Scene | Survey, *, image: str | PathLike[str] | int | None = None, **keywords: Any
) -> Detections | SurveyDetections:
    """The boxes that a detector found in a scene, or in all of a survey's images, as one look.

    Args:
        source: A file, by its path or its bytes, or a folder with a file for each image.
        image: A scene's name or id, where the source holds the boxes of several images. By default it is
            the path that the scene was read from.
        keywords: Those of `Options`, such as `classes` and `min_score`, and the fields of `Detections`, such
            as `look`, `player`, `recall` and `calibration`.
    """
    file = DetectionFile.read(source, Options.take(keywords))
    if isinstance(scene, Survey):
        if image is not None:
            raise InvalidInput("image: a survey's images are found by their keys; leave it out")
        return surveys.detections_of(file, scene, getattr(scene, "entries", ()), **keywords)
    path = getattr(scene, "path", None) if image is None else image
    if isinstance(path, PathLike):
        return file.of(scene, fspath(path), Path(), **keywords)
    return file.of(scene, identifier(path), **keywords)
