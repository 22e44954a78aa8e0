"""Orange tents, drawn at random places on an aerial photograph. One has a white cross on its roof."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageDraw

from narrows.engine.image import Image
from narrows.engine.region import Point
from narrows.formats.images import read_image
from narrows.formats.pictures import encode
from narrows.spaces import Scene

DESCRIPTION = "The orange tent with a white cross on its roof"
CREDIT = "National Ecological Observatory Network"
TENTS = 8

TENT_PIXELS = 22
_SPRITE = 160
"""Tents are drawn large, and then scaled down to smooth their edges."""
_WHITE = (250, 248, 240)
_CROSS = ((72, 48, 88, 112), (48, 72, 112, 88))
_DECOYS = (
    ((72, 44, 88, 116),),
    ((64, 64, 96, 96),),
    ((54, 50, 66, 110), (94, 50, 106, 110)),
    ((50, 50, 72, 72), (88, 88, 110, 110)),
)


class Camp(NamedTuple):
    scene: Scene
    picture: Image
    """Of the tent that is sought."""
    target: Point


def pitch(random: np.random.Generator) -> Camp:
    ground = PIL.Image.open(Path(__file__).with_name("aerial.jpg")).convert("RGB")
    places: list[np.ndarray] = []
    while len(places) < TENTS:
        place = random.integers(2 * TENT_PIXELS, np.subtract(ground.size, 2 * TENT_PIXELS))
        if all(np.abs(place - other).max() > 4 * TENT_PIXELS for other in places):
            places.append(place)
    for number, (x, y) in enumerate(places):
        tent = draw_tent(_DECOYS[number % len(_DECOYS)] if number else _CROSS, random.uniform(0, 360))
        tent = tent.resize((2 * TENT_PIXELS * 4 // 5,) * 2, PIL.Image.Resampling.LANCZOS)
        ground.paste(tent, (int(x) - tent.width // 2, int(y) - tent.height // 2), tent)
    sought = PIL.Image.alpha_composite(
        PIL.Image.new("RGBA", (_SPRITE,) * 2, (128, 150, 112)), draw_tent(_CROSS, 0)
    )
    target = float(places[0][0]), float(places[0][1])
    return Camp(Scene.read(encode(ground)), read_image(encode(sought.convert("RGB"), "png")), target)


def draw_tent(marks: tuple[tuple[int, int, int, int], ...], degrees: float) -> PIL.Image.Image:
    roof = PIL.Image.new("RGBA", (_SPRITE, _SPRITE))
    draw = PIL.ImageDraw.Draw(roof)
    draw.rounded_rectangle((30, 30, 130, 130), 14, (236, 120, 52), (168, 76, 34), 5)
    for mark in marks:
        draw.rectangle(mark, _WHITE)
    roof = roof.rotate(degrees, PIL.Image.Resampling.BICUBIC)
    shadow = PIL.Image.new("RGBA", roof.size)
    shadow.paste((44, 66, 104, 170), (-10, -10), roof)  # The sun is in the south-east.
    return PIL.Image.alpha_composite(shadow, roof)
