"""The ways in which YOLO's lines can be poses: a box, keypoints, and perhaps a score and a track's id.

A keypoint has two numbers, or three with its confidence. Nothing marks where the keypoints end, so a box's
score can pass for a keypoint's confidence, and a confidence and a score together for another keypoint.
"""

import math
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats

LARGEST_SHARE = 1.5
_UNLIKELY = math.log(100)
"""A coincidence is taken to have one chance in a hundred, and a reading must be that much likelier to win."""
_COCO_KEYPOINTS = 17


class Tail(NamedTuple):
    """Which numbers follow a line's geometry."""

    score: bool
    track: bool


TAILS = [Tail(score, track) for track in (False, True) for score in (False, True)]


class Pose(NamedTuple):
    """A way to read the lines as poses.

    Attributes:
        fit: How many keypoints it puts in their boxes, less ten for each that it puts outside.
        spread: The largest share of a box's side that its keypoints span.
        log_likelihood: Of the numbers, if keypoints are uniform over their box and the rest from 0 to 1.
    """

    tail: Tail
    fit: int
    spread: float
    log_likelihood: float


def readings(values: Floats, strict: bool = True) -> list[Pose]:
    """The ways to read [line, number], likeliest first. If `strict`, keypoints must lie in their box."""
    centres, sizes = values[:, None, :2], values[:, None, 2:4]
    if strict and ((sizes <= 0) | (np.abs(centres - 0.5) + sizes / 2 > 0.52)).any():
        return []
    found = []
    for width in (3, 2):
        for tail in TAILS:
            count = values.shape[1] - 4 - sum(tail)
            if count < width or count % width or (tail.track and not _are_whole(values[:, -1])):
                continue
            keypoints = values[:, 4 : 4 + count].reshape(len(values), -1, width)
            if np.abs(keypoints[..., :2]).max() > LARGEST_SHARE or keypoints.max() > 2:
                continue
            if tail.score and values[:, 4 + count].max() > 1:
                continue
            placed = keypoints[..., :2].any(axis=2)  # Unlabelled keypoints are zeros.
            offsets = (keypoints[..., :2] - centres) / sizes.clip(1e-9)
            reach = np.abs(offsets).max(axis=2)
            inside = placed & (reach <= 0.55)
            counted = inside | (placed & (keypoints[..., 2:] >= 0.5).all(axis=2))
            far = (counted & (reach > 0.75)).sum()
            if strict and ((placed.any() and not counted.any()) or far > 0.1 * counted.sum()):
                continue
            offsets[~counted] = np.nan
            spans = np.fmax.reduce(offsets, axis=1) - np.fmin.reduce(offsets, axis=1)
            # Labels have whole numbers for visibility, which a detector's score hardly ever is.
            luck = int(width == 3 and _are_whole(keypoints[..., 2])) - far
            luck -= 2 * (tail.score and _are_whole(values[:, 4 + count]))
            luck += 2 * (keypoints.shape[1:] == (_COCO_KEYPOINTS, 3)) * len(values)
            log_density = -np.log(sizes.clip(1e-9, 1).prod(axis=2))
            found.append(
                Pose(
                    tail,
                    int(inside.sum() - 10 * (counted & ~inside).sum()),
                    float(np.nan_to_num(spans).max()),
                    float((log_density * (placed & (reach <= 0.75))).sum() + _UNLIKELY * luck),
                )
            )
    return sorted(found, key=lambda pose: -pose.log_likelihood)


def likely_tails(values: Floats) -> list[Tail]:
    """What follows the keypoints in the likeliest reading, and in each that is nearly as likely."""
    found = readings(values, strict=False)
    return [pose.tail for pose in found if pose.log_likelihood > found[0].log_likelihood - _UNLIKELY]


def _are_whole(values: Floats) -> bool:
    return bool(((values >= 0) & (values % 1 == 0)).all())
