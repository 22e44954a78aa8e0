"""A bright-spot detector for radar images, as a player.

pip install scipy
narrows serve --detector radar=examples/detector.py:detect
narrows search create --image port.png --detector radar --player ana
"""

import numpy as np
from scipy import ndimage

from narrows import Detections


def detect(view, contrast=2.5, least_pixels=40):
    """Box each patch that is `contrast` times as bright as its surroundings."""
    pixels = np.atleast_3d(view.pixels).mean(axis=2)
    smooth = ndimage.gaussian_filter(pixels, 2)
    patches, _ = ndimage.label(smooth > contrast * ndimage.uniform_filter(pixels, 81))
    corners, scores = [], []
    for number, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
        patch = smooth[rows, columns][patches[rows, columns] == number]
        if patch.size >= least_pixels:
            corners.append((columns.start, rows.start, columns.stop, rows.stop))
            scores.append(patch.mean() / smooth.max())
    return Detections.from_corners(corners, scores)
