"""The images of a survey."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.scene.space import Scene

CELL_SIDE = 8.0
"""A survey divides the ground into cells of about this many target sizes."""


class ImageSet(Protocol):
    """Images by their keys: those that a survey starts with, or those that join it."""

    @property
    def scenes(self) -> Mapping[str, Scene]: ...

    @property
    def labels(self) -> Mapping[str, Mapping[str, str]]: ...

    @property
    def transforms(self) -> Mapping[str, tuple[float, ...]]: ...


class Images(NamedTuple):
    scenes: dict[str, Scene]
    labels: dict[str, dict[str, str]]
    transforms: dict[str, tuple[float, ...]]


def check_images(
    scenes: Mapping[str, Scene],
    labels: Mapping[str, Mapping[str, str]] | None,
    transforms: Mapping[str, tuple[float, ...]] | None,
) -> Images:
    """Check what a user gives, and copy it into its one form."""
    if not isinstance(scenes, Mapping) or not scenes:
        raise InvalidInput("scenes: give a mapping from each image's key to its Scene, with at least one")
    checks.at_most("scenes", len(scenes), limits.IMAGES)
    for key, scene in scenes.items():
        checks.text("scenes (a key)", key)
        if not key or not isinstance(scene, Scene) or scene.dimensions != 2:
            raise InvalidInput(
                f"scenes: give a key that is not empty, and a Scene of two dimensions, for {key!r}"
            )
    labels, transforms = labels or {}, transforms or {}
    for field, given in (("labels", labels), ("transforms", transforms)):
        if not isinstance(given, Mapping):
            raise InvalidInput(f"{field}: give a mapping whose keys are those of the images")
        for key in given.keys() - scenes.keys():
            raise checks.unknown(field, key, scenes)
    return Images(
        dict(scenes),
        {key: _labels(key, labels[key]) for key in scenes if labels.get(key)},
        {key: _transform(key, transforms[key]) for key in scenes if key in transforms},
    )


def _labels(key: str, labels: Mapping[str, str]) -> dict[str, str]:
    field = f"labels[{key!r}]"
    if not isinstance(labels, Mapping):
        raise InvalidInput(f"{field}: give a mapping such as {{'site': 'north'}}")
    checks.at_most(field, len(labels), limits.LABELS)
    return dict(
        sorted((checks.name(field, name), checks.text(field, value)) for name, value in labels.items())
    )


def _transform(key: str, transform: tuple[float, ...]) -> tuple[float, ...]:
    field = f"transforms[{key!r}]"
    numbers = checks.finite(field, transform).ravel()
    if len(numbers) not in (6, 9) or not np.linalg.det(numbers[:6].reshape(2, 3)[:, :2]):
        raise InvalidInput(
            f"{field}: give (a, b, c, d, e, f), where the ground is at (ax + by + c, dx + ey + f)"
        )
    return tuple(numbers[:6].tolist())


def check_ground(scenes: Iterable[Scene], target_size: float | None) -> None:
    """Refuse more ground than anybody could sweep, which a target size in the wrong units gives."""
    tiles = 0.0
    for scene in scenes:
        if size := target_size or scene.target_size:
            (left, right), (top, bottom) = scene.bounds
            tiles += (right - left) * (bottom - top) / (CELL_SIDE * size) ** 2
    checks.at_most("scenes (tiles of 8 target sizes; check target_size)", int(tiles), limits.SURVEY_TILES)
