"""Lines that look like YOLO's boxes, but whose numbers are in another order.

Some tools write the score first, or a box's edges in place of its centre and size. YOLO's order stands unless
the numbers speak against it: its boxes run over the image's edge where those of another order do not, or the
lines are sorted by their first number, as detectors sort them by score.
"""

import math
from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Floats

_ROUNDING = 0.01
"""How far a box may seem to run over the edge, in shares, when its numbers have only two decimals."""
_ENOUGH_LINES = 3
_SHUFFLES = 24
"""Lines count as sorted on purpose if they could have come in this many orders, as four lines can."""


def other_order(files: Sequence[Sequence[Sequence[float]]]) -> str | None:
    """A header that suits these files of shares better than YOLO's. Each line is without its class."""
    lines = [line for file in files for line in file]
    scored = min(map(len, lines)) > 4
    values = np.array([line[: 4 + scored] for line in lines])
    overhang = _overhang(values[:, :4])
    if scored:
        rival = _overhang(values[:, 1:]).sum()
        ranked = _is_ranked(files, 0) and not _is_ranked(files, 4) and not _is_ranked(files, 4, rising=True)
        if rival < overhang.sum() or (rival == overhang.sum() and ranked):
            return "class score cx cy width height"
    # Any box near the top left corner could pass for edges, so one or two that are cut there prove nothing.
    impossible = (overhang > values[:, 2:4] / 4).any()
    if overhang.any() and (impossible or len(values) >= _ENOUGH_LINES):
        if _are_edges(values[:, :4]):
            return "class left top right bottom" + " score" * scored
        if scored and _are_edges(values[:, 1:]):
            return "class score left top right bottom"
    return None


def _overhang(boxes: Floats) -> Floats:
    """[box, axis], from centres and sizes."""
    return (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 - 0.5 - _ROUNDING).clip(0)


def _are_edges(boxes: Floats) -> bool:
    return bool((boxes[:, :2] < boxes[:, 2:]).all() and np.abs(boxes - 0.5).max() <= 0.5 + _ROUNDING)


def _is_ranked(files: Sequence[Sequence[Sequence[float]]], column: int, rising: bool = False) -> bool:
    """Whether a column is sorted in every file, and the files are long enough for that to be no accident."""
    columns = [[line[column] for line in file] for file in files]
    shuffles = math.prod(math.factorial(min(len(set(values)), 4)) for values in columns)
    return shuffles >= _SHUFFLES and all(values == sorted(values, reverse=not rising) for values in columns)
