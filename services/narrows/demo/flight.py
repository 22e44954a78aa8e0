"""The photographs of a survey flight, cut from one aerial photograph, with tents and tarpaulins drawn in.

The detector scores a tent by how orange it is. So it ranks a bright tarpaulin above a faded tent, and misses
the palest tents altogether.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw

from narrows.demo.camp import draw_tent
from narrows.engine.arrays import Floats
from narrows.engine.image import Image
from narrows.formats.images import read_image
from narrows.formats.pictures import encode
from narrows.spaces import Scene, Survey

SEEKING = "tent"
DESCRIPTION = "Square orange tents, however faded, and not the three-cornered tarpaulins"
PHOTOGRAPHS, TENTS, TARPAULINS = 120, 100, 120
TENT_PIXELS = 26

_WIDTH, _HEIGHT = 480, 360
_CELL = 60
"""Each thing lies in a cell of this side, so that no two overlap."""
_SPRITE = 42


class Flight(NamedTuple):
    survey: Survey
    picture: Image
    """Of a tent."""
    tents: dict[str, Floats]
    """Their boxes, by photograph."""


def fly(random: np.random.Generator) -> Flight:
    ground = PIL.Image.open(Path(__file__).with_name("aerial.jpg")).convert("RGB")
    corners = random.integers(0, np.subtract(ground.size, (_WIDTH, _HEIGHT)), (PHOTOGRAPHS, 2)).tolist()
    photographs = [ground.crop((x, y, x + _WIDTH, y + _HEIGHT)) for x, y in corners]
    keys = [f"{number:03}.jpg" for number in range(1, PHOTOGRAPHS + 1)]
    shape = PHOTOGRAPHS, _WIDTH // _CELL, _HEIGHT // _CELL
    cells = np.transpose(np.unravel_index(random.choice(np.prod(shape), TENTS + TARPAULINS, False), shape))
    tents: dict[str, list[Floats]] = {}
    for count, (number, *cell) in enumerate(cells.tolist()):
        corner = np.multiply(cell, _CELL) + random.integers(0, _CELL - _SPRITE, 2)
        sprite = _faded_tent(random) if count < TENTS else _tarpaulin(random)
        sprite = sprite.resize((_SPRITE, _SPRITE), PIL.Image.Resampling.LANCZOS)
        photographs[number].paste(sprite, tuple(corner.tolist()), sprite)
        if count < TENTS:
            box = np.add.outer(corner + _SPRITE / 2, (-TENT_PIXELS / 2, TENT_PIXELS / 2))
            tents.setdefault(keys[number], []).append(box)
    scenes = {key: Scene.read(encode(pixels)) for key, pixels in zip(keys, photographs, strict=True)}
    tent = draw_tent((), 0)
    sought = PIL.Image.alpha_composite(PIL.Image.new("RGBA", tent.size, (128, 150, 112)), tent)
    return Flight(
        Survey(scenes, SEEKING, target_size=TENT_PIXELS),
        read_image(encode(sought.convert("RGB"), "png")),
        {key: np.array(boxes) for key, boxes in tents.items()},
    )


def _faded_tent(random: np.random.Generator) -> PIL.Image.Image:
    tent = draw_tent((), random.uniform(0, 90))
    return PIL.Image.blend(tent, tent.convert("LA").convert("RGBA"), 0.65 * random.beta(1, 2))


def _tarpaulin(random: np.random.Generator) -> PIL.Image.Image:
    sheet = PIL.Image.new("RGBA", (160, 160))
    circle = 80, 80, random.uniform(36, 70)
    PIL.ImageDraw.Draw(sheet).regular_polygon(circle, 3, random.uniform(0, 120), (232, 112, 48))
    return sheet
