"""A detector of orange patches. It cannot tell one tent from another, or from anything else orange."""

from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageFilter

from narrows.engine.evidence import Detections

_REACH = 17
"""Half the side of a box, in pixels."""
_LEAST = 0.2
"""The share of a patch that must be orange."""


def detect(view: Any) -> Detections:
    red, green, blue = view.pixels.astype(np.int16).transpose(2, 0, 1)
    orange = PIL.Image.fromarray((red - green > 50) & (red - blue > 90)).convert("L")
    shares = np.asarray(orange.filter(PIL.ImageFilter.GaussianBlur(_REACH / 2))) / 255
    corners, scores = [], []
    while (share := shares.max()) > _LEAST:
        y, x = divmod(int(shares.argmax()), shares.shape[1])
        corners.append((x - _REACH, y - _REACH, x + _REACH + 1, y + _REACH + 1))
        scores.append(min(1.0, 1.25 * share))
        shares[max(0, y - 2 * _REACH) : y + 2 * _REACH, max(0, x - 2 * _REACH) : x + 2 * _REACH] = 0
    return Detections.from_corners(corners, scores, recall=0.95)
