"""Results as annotations, in COCO's and YOLO's formats.

These are used as the truth, and an image with no box says that it holds no target. So a guess is left out,
and so is an image of a search that has neither found a target in it nor come to an end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Outcome
from narrows.engine.scene.space import Scene
from narrows.formats.detections import names, sources
from narrows.formats.detections.classes import ClassNames
from narrows.formats.detections.options import option
from narrows.formats.exports.results import Result
from narrows.formats.tables.text import key

_UNNAMED = "target"


@dataclass(frozen=True, kw_only=True)
class Naming:
    """How classes and images are numbered, so that annotations fit a data set that exists.

    Attributes:
        class_name: The class of a target that was not identified. By default it is what a survey seeks.
        class_names: The data set's classes, as in `read_detections`. By default they are those that were
            found, in alphabetical order.
        first_class: The `category_id` of the first of them in COCO. YOLO always counts from 0.
        image_ids: The data set's ids for the images, as in `read_detections`.
    """

    class_name: str | None = None
    class_names: Sequence[str] | Mapping[int, str] | str | PathLike[str] | None = None
    first_class: int = 1
    image_ids: Mapping[int, str] | Mapping[str, str] | str | PathLike[str] | None = None


@dataclass
class _Image:
    """`boxes` holds each target's class, its probability, and its left, top, width and height in pixels."""

    scene: Scene
    id: str | None
    boxes: list[tuple[str, float, list[float]]] = field(default_factory=list)

    @property
    def size(self) -> list[float]:
        image = self.scene.image
        return [image.width, image.height] if image else list(map(_plain, self.scene.sides.tolist()))


def coco(results: Sequence[Result], naming: Naming) -> dict[str, Any]:
    """A data set. Its annotations have scores, so that they also serve as a list of results."""
    images = _images(results, naming)
    classes, ids = _Classes(images, naming), _image_ids(images, naming)
    first = (
        0
        if isinstance(naming.class_names, Mapping)
        else checks.whole("first_class", naming.first_class, 0, 1)
    )
    boxes = [(ids[name], *box) for name, image in images.items() for box in image.boxes]
    return {
        "info": {"description": "Targets found with narrows"},
        "licenses": [],
        "images": [
            {"id": ids[name], "file_name": name, "width": image.size[0], "height": image.size[1]}
            for name, image in images.items()
        ],
        "categories": [{"id": number + first, "name": name} for number, name in classes.names.items()],
        "annotations": [
            {
                "id": number,
                "image_id": image_id,
                "category_id": classes.number(label) + first,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": 0,
                "score": probability,
            }
            for number, (image_id, label, probability, box) in enumerate(boxes, 1)
        ],
    }


def yolo(results: Sequence[Result], naming: Naming) -> dict[str, str]:
    """Each file's text by its path in a folder of labels, which has the images' own folders."""
    images = _images(results, naming)
    classes = _Classes(images, naming)
    count = max(classes.names, default=-1) + 1
    checks.at_most("class_names (the highest number)", count, 100_000)
    texts = {
        sources.CLASSES: "".join(" ".join(classes.names.get(n, str(n)).split()) + "\n" for n in range(count))
    }
    owners = {sources.CLASSES: "the list of classes"}
    for name, image in images.items():
        path = _label_path(name)
        if owners.setdefault(path.casefold(), name) != name:
            raise InvalidInput(f"{name} and {owners[path.casefold()]} would share {path}; export them apart")
        lines = []
        for label, _, (left, top, width, height) in image.boxes:
            shares = np.divide((left + width / 2, top + height / 2, width, height), image.size * 2)
            lines.append(" ".join([str(classes.number(label)), *(f"{share:.8f}" for share in shares)]) + "\n")
        texts[path] = "".join(lines)
    return texts


def _label_path(image: str) -> str:
    """Inside the folder, whatever the image's name is."""
    path = PureWindowsPath(image.replace("\0", ""))
    parts = [part for part in path.parts[bool(path.anchor) :] if part.strip(". ")] or ["image"]
    return names.SUFFIX.sub("", str(PurePosixPath(*parts)).replace(":", "_")) + ".txt"


def _images(results: Sequence[Result], naming: Naming) -> dict[str, _Image]:
    images: dict[str, _Image] = {}
    for result in results:
        ended, targets = result.finding.outcome in (Outcome.FOUND, Outcome.ABSENT), result.by_image()
        for image_key, scene in result.scenes.items():
            found = [target for target in targets.get(image_key, ()) if target.found]
            if not (found or ended):
                continue
            name = result.name(image_key) or result.finding.id or "image"
            if scene.dimensions != 2 or (scene.crs and not scene.image):
                raise InvalidInput(f"{name}: it is not a search of an image; export it as CSV or GeoJSON")
            image = images.setdefault(name, _Image(scene, result.labels(image_key).get("label:image_id")))
            if image.scene.image != scene.image:
                raise InvalidInput(f"{name}: two images have this name; export their searches apart")
            for target in found:
                edges = (np.array(target.box) - scene.extent[:, :1]) * (image.size / scene.sides)[:, None]
                label = target.object or naming.class_name or result.finding.seeking or _UNNAMED
                probability = (
                    1.0 if result.finding.confirmed or target.probability is None else target.probability
                )
                image.boxes.append(
                    (label, probability, np.r_[edges[:, 0], np.diff(edges)[:, 0]].round(4).tolist())
                )
    return images


class _Classes:
    def __init__(self, images: Mapping[str, _Image], naming: Naming) -> None:
        found = {key(label): label for image in images.values() for label, *_ in image.boxes}
        given = sorted(found.values()) if naming.class_names is None else naming.class_names
        self.names = ClassNames.of(given).names
        self._numbers = {key(name): number for number, name in self.names.items()}

    def number(self, label: str) -> int:
        if key(label.strip()) not in self._numbers:
            fault = checks.unknown("class_names", label, self.names.values())
            raise InvalidInput(
                f"{fault}. A target that was not identified takes {option('class_name', 'NAME')}"
            )
        return self._numbers[key(label.strip())]


def _image_ids(images: Mapping[str, _Image], naming: Naming) -> dict[str, int | str]:
    """Those of a data set, or else of a manifest, or else numbers from 1."""
    ids = {name: image.id or "" for name, image in images.items()}
    if naming.image_ids is not None:
        known = {name: image_id for image_id, name in sources.image_ids(naming.image_ids).items()}
        index = names.Names("image_ids", known)
        for name in images:
            if (match := index.find(name)) is None:
                raise checks.unknown("image_ids", name, known)
            ids[name] = known[match]
        checks.distinct("image_ids", ids.values())
    elif len(set(ids.values()) - {""}) < len(ids):
        return {name: number for number, name in enumerate(images, 1)}
    return {name: int(text) if text.isascii() and text.isdigit() else text for name, text in ids.items()}


def _plain(length: float) -> float:
    return int(length) if length.is_integer() else length
