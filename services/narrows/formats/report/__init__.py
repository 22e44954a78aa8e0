"""One printable HTML page about a search. It holds its own pictures, and has no script."""

import base64
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

import jinja2

from narrows.engine.errors import NarrowsError
from narrows.engine.estimate import Guess, Outcome
from narrows.engine.question import Target
from narrows.engine.scene.space import Scene
from narrows.formats import geo
from narrows.formats.findings import Finding
from narrows.formats.pictures import Picture
from narrows.formats.report import figures

_WORTH_SHOWING = 1e-4
_VERDICTS = {
    None: "Still searching",
    Outcome.FOUND: "Found",
    Outcome.ABSENT: "Not there",
    Outcome.BUDGET: "Unsettled: the budget ran out",
    Outcome.EXHAUSTED: "Unsettled: nobody can add more",
}
_LOOKS = {"ScoreMap": "score map", "Detections": "scan", "Click": "click", "Classification": "classification"}


def render(finding: Finding, identity: Finding | None = None, picture: Picture | None = None) -> str:
    """The report of a search, and of the one that identifies what it located.

    `picture` saves decoding the scene's image again.
    """
    scene = finding.scene
    picture = picture or (Picture(scene.image) if scene and scene.image else None)
    searches = [finding, identity] if identity else [finding]
    return _template().render(
        finding=finding,
        where=_where(finding, picture) if scene else None,
        what=_what(identity or finding) if identity or not scene else None,
        shown=finding.picture and Picture(finding.picture, "picture").crop(size=400),
        parts=[part for search in searches for part in _parts(search)],
        cautions=[caution for search in searches for caution in _cautions(search)],
        written=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )


@cache
def _template() -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": _percent, "inline": _inline}
    return pages.get_template("report.html")


def _percent(probability: float) -> str:
    """Rounded down, so that it never claims more than is known."""
    tenths = min(int(probability * 1000 + 1e-9), 999)
    return f"{tenths / 10:.1f}%" if tenths else "<0.1%"


def _inline(data: bytes) -> str:
    return f"data:image/{'png' if data[1:4] == b'PNG' else 'jpeg'};base64,{base64.b64encode(data).decode()}"


def _standing(finding: Finding) -> dict[str, Any]:
    return {
        "verdict": _VERDICTS[finding.outcome] + (", confirmed" if finding.confirmed else ""),
        "settled": finding.outcome in (Outcome.FOUND, Outcome.ABSENT),
        "probability": finding.probability,
        "absent": finding.estimate.absent if finding.target is not None else None,
    }


def _others(finding: Finding) -> list[Guess]:
    """The guesses besides the result, which begin with the search's own best if that is not the result."""
    estimate = finding.estimate
    guesses = list(estimate.runners_up)
    if finding.target is None or finding.probability is None:
        guesses = [Guess(estimate.best, estimate.probability), *guesses]
    rivals = [guess for guess in guesses if guess.target != finding.target][: len(estimate.runners_up)]
    return rivals[:2] + [guess for guess in rivals[2:] if guess.probability >= _WORTH_SHOWING]


def _where(finding: Finding, picture: Picture | None) -> dict[str, Any]:
    scene, point = finding.scene, finding.point
    assert scene
    others = _others(finding)
    earth = None
    with suppress(NarrowsError):  # Most images are no maps.
        if point:
            longitude, latitude = geo.to_earth(scene, [point])[0]
            angles = (latitude, "NS"), (longitude, "EW")
            earth = ", ".join(f"{abs(angle):.6f}° {sides[int(angle < 0)]}" for angle, sides in angles)
    box = point and finding.detection_at(point)
    return _standing(finding) | {
        "place": point and _place(scene, point),
        "earth": earth,
        "size": box and " \u00d7 ".join(f"{high - low:.4g}" for low, high in box),
        "tolerance": ", ".join(f"{length:.3g}" for length in dict.fromkeys(scene.tolerance)),
        "overview": figures.overview(finding, picture, others) if scene.dimensions == 2 else None,
        "crop": picture and point and figures.close_up(finding, picture, point, 480),
        "others": [
            {
                "place": _place(scene, guess.target),
                "probability": guess.probability,
                "crop": picture and figures.close_up(finding, picture, guess.target, 200),
            }
            for guess in others
        ],
    }


def _place(scene: Scene, point: Target) -> str:
    """To a tenth of the tolerance, or to whole units if that is finer."""
    decimals = (max(0, -int(f"{length / 2:e}".split("e")[1])) for length in scene.tolerance)
    return ", ".join(f"{value:.{count}f}" for value, count in zip(point, decimals, strict=True))


def _what(finding: Finding) -> dict[str, Any]:
    return _standing(finding) | {"name": finding.target, "others": _others(finding)}


def _parts(finding: Finding) -> list[dict[str, Any]]:
    parts = []
    anonymous = [None] if any(player is None for player, _ in finding.looks) else []
    for player in [*finding.contributions, *anonymous]:
        part = None if player is None else finding.contributions[player]
        given = Counter(_LOOKS[kind] for giver, kind in finding.looks if giver == player)
        given.update({"answer": part.answers, "skip": part.skips} if part else {})
        parts.append(
            {
                "player": player,
                "search": "Where" if finding.scene else "What",
                "gave": ", ".join(f"{n:,} {thing}{'s' * (n > 1)}" for thing, n in given.items() if n),
                "seconds": part and part.seconds,
                "gain_bits": part and part.gain_bits,
            }
        )
    return parts


def _cautions(finding: Finding) -> list[str]:
    estimate, cautions = finding.estimate, []
    if finding.confirmed:
        overruled = finding.probability is None
        return ["What was confirmed is not the search's own best guess."] if overruled else []
    if estimate.rests_on:
        cautions.append(
            f"The {'place' if finding.scene else 'class'} rests on the answers of {estimate.rests_on} alone. "
            "A mistake that they made every time would not show in its probability."
        )
    if estimate.group:
        cautions.append(f"No question in the catalog tells these apart: {', '.join(estimate.group[:20])}.")
    return cautions
