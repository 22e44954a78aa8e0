"""A search, an estimate or a survey as one PNG picture, for a notebook."""

import io
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from narrows.engine.errors import NarrowsError
from narrows.engine.estimate import Estimate
from narrows.engine.objects.survey.space import Survey
from narrows.engine.region import Box
from narrows.engine.scene.space import Scene
from narrows.formats.findings import Finding
from narrows.formats.pictures import Picture, encode, in_pixels
from narrows.formats.report import figures
from narrows.formats.report.summary import Summary, name_of, percent

_WIDTH, _LINE, _MARGIN = 720, 26, 8
_COLUMNS, _MOST_TILES = 6, 18
_MOST_BARS = 8
_INK, _BLANK, _BAR = "#1c2430", "#eef1f5", "#2f6fde"
_OUTLINES = {"result": ("#00d26a", 3), "other": ("#ffd400", 2), "detection": ("#38bdf8", 1)}

_Panel = PIL.Image.Image


def of_search(finding: Finding) -> bytes:
    """A scene under its belief, a survey's targets, or a catalog's likeliest objects."""
    estimate, scene = finding.estimate, finding.scene
    if finding.scenes:
        listed = sorted(estimate.targets, key=lambda target: -target.probability)[:_MOST_TILES]
        tiles = [_tile(finding.scenes[t.image], t.box, percent(t.probability)) for t in listed]
        return _stack([_text(f"{finding.outcome or 'open'}: {_count(estimate)}"), _sheet(tiles)])
    summary = Summary.of(finding)
    shown = [summary.result, *summary.others, *filter(None, [summary.absent])]
    panels = [_text(f"{summary.verdict}: {summary.headline}")]
    if scene and scene.dimensions == 2:
        others = [other.target for other in summary.others if isinstance(other.target, tuple)]
        panels.append(_drawn(figures.overview(finding, _picture(scene), others)))
    return _stack([*panels, _bars([(each.name, each.probability or 0, each.percent) for each in shown])])


def of_estimate(estimate: Estimate) -> bytes:
    """Its guesses as bars or, in a survey, the images with the most targets."""
    if estimate.count:
        most = Counter(target.image for target in estimate.targets).most_common(_MOST_BARS)
        bars = [(image, count / most[0][1], str(count)) for image, count in most]
        return _stack([_text(_count(estimate)), _bars(bars)])
    guesses = [(estimate.best, estimate.probability), *estimate.runners_up]
    # An estimate does not know its scene's tolerance, so each coordinate gets about four figures.
    named = [
        (name_of(target, [] if isinstance(target, str) else [abs(x) / 500 or 1 for x in target]), chance)
        for target, chance in guesses
    ]
    return _stack([_bars([(name, p, percent(p)) for name, p in (*named, ("Absent", estimate.absent))])])


def of_survey(survey: Survey) -> bytes:
    """Images from all along it."""
    scenes, seeking = survey.scenes, survey.seeking
    keys = islice(scenes, 0, None, -(-len(scenes) // _MOST_TILES))
    title = f"{len(scenes):,} image{'s' * (len(scenes) > 1)}" + (f", seeking {seeking}" if seeking else "")
    return _stack([_text(title), _sheet([_tile(scenes[key], None, key) for key in keys])])


def _count(estimate: Estimate) -> str:
    assert estimate.count
    expected, low, high = estimate.count
    return (
        f"{len(estimate.targets):,} listed, of about {expected:,.0f} (95% interval {low:,.0f} to {high:,.0f})"
    )


def _picture(scene: Scene) -> Picture | None:
    """An image whose file has gone is drawn blank, so that the rest is still shown."""
    try:
        return Picture(scene.image) if scene.image else None
    except NarrowsError:
        return None


def _panel(width: int, height: int, colour: str = "white") -> tuple[_Panel, ImageDraw.ImageDraw]:
    panel = PIL.Image.new("RGB", (width, height), colour)
    pen = ImageDraw.Draw(panel)
    pen.font = ImageFont.load_default(14)
    return panel, pen


def _write(pen: ImageDraw.ImageDraw, x: float, y: float, text: str, room: float) -> None:
    """One line about the height `y`. If it is too long it keeps its end, where names usually differ."""
    text = shown = " ".join(text.split())[-200:]
    while text and pen.textlength(shown) > room:
        text = text[1:]
        shown = "..." + text
    pen.text((x, y), shown, _INK, anchor="lm")


def _text(text: str) -> _Panel:
    panel, pen = _panel(_WIDTH, _LINE + _MARGIN)
    _write(pen, _MARGIN, panel.height / 2, text, _WIDTH - 2 * _MARGIN)
    return panel


def _bars(bars: Sequence[tuple[str, float, str]]) -> _Panel:
    """Each is a name, a length from 0 to 1, and the figure to write after it."""
    panel, pen = _panel(_WIDTH, _LINE * len(bars) + _MARGIN)
    start, length = _WIDTH * 0.33, _WIDTH * 0.56
    for row, (name, share, figure) in enumerate(bars):
        middle, end = _LINE * (row + 0.5) + _MARGIN / 2, start + length * max(share, 0)
        _write(pen, _MARGIN, middle, name, start - 2 * _MARGIN)
        pen.rectangle((start, middle - 8, end, middle + 8), _BAR)
        _write(pen, end + _MARGIN, middle, figure, _WIDTH)
    return panel


def _drawn(figure: figures.Figure) -> _Panel:
    scale = _WIDTH / max(figure.width, figure.height)
    size = max(1, round(figure.width * scale)), max(1, round(figure.height * scale))
    panel = PIL.Image.open(io.BytesIO(figure.data)).resize(size)
    pen = ImageDraw.Draw(panel)
    for kind, _, x, y, width, height in figure.marks:
        colour, thickness = _OUTLINES[kind]
        pen.rectangle([edge * scale for edge in (x, y, x + width, y + height)], None, colour, thickness)
    return panel


def _tile(scene: Scene, box: Box | None, caption: str) -> _Panel:
    """A whole image, or a target with its surroundings."""
    side = _WIDTH // _COLUMNS
    panel, pen = _panel(side, side + _LINE - _MARGIN)
    pen.rectangle((2, 2, side - 3, side - 3), _BLANK)
    if picture := _picture(scene):
        frame = picture.around(in_pixels(scene, box)) if box else picture.whole
        view = picture.view(frame, side - 4).convert("RGB")
        if box:
            edges = (in_pixels(scene, box) - np.array(frame)[:, :1]) * (view.width / np.ptp(frame[0]))
            ImageDraw.Draw(view).rectangle(edges.T.ravel().tolist(), None, _OUTLINES["result"][0], 2)
        panel.paste(view, ((side - view.width) // 2, (side - view.height) // 2))
    _write(pen, 2, side + _MARGIN, caption, side - 6)
    return panel


def _sheet(tiles: Sequence[_Panel]) -> _Panel:
    width, height = tiles[0].size if tiles else (1, 1)
    panel, _ = _panel(_WIDTH, height * max(1, -(-len(tiles) // _COLUMNS)))
    for number, tile in enumerate(tiles):
        panel.paste(tile, (width * (number % _COLUMNS), height * (number // _COLUMNS)))
    return panel


def _stack(panels: Sequence[_Panel]) -> bytes:
    whole, top = _panel(_WIDTH, sum(panel.height for panel in panels))[0], 0
    for panel in panels:
        whole.paste(panel, ((_WIDTH - panel.width) // 2, top))
        top += panel.height
    return encode(whole, "png")
