"""One printable HTML page about a search. It holds its own pictures, and has no script."""

import base64
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

import jinja2

from narrows.engine.errors import NarrowsError
from narrows.engine.region import Tile
from narrows.formats import geo
from narrows.formats.findings import Finding, own_labels
from narrows.formats.pictures import Picture
from narrows.formats.report import figures
from narrows.formats.report.summary import Summary, counted, name_of, percent
from narrows.formats.report.survey import ASSUMPTIONS, SurveySummary, duration

_GALLERY = 48
_REJECTIONS_NAMED = 20
_LOOKS = {
    "Accepted": "correction",
    "ScoreMap": "score map",
    "Detections": "scan",
    "Click": "click",
    "Classification": "classification",
}


def render(finding: Finding, identity: Finding | None = None, picture: Picture | None = None) -> str:
    """The report of a search, and of the one that identifies what it located.

    `picture` saves decoding the scene's image again.
    """
    if finding.scenes:
        return _render_survey(finding)
    scene = finding.scene
    picture = picture or (Picture(scene.image) if scene and scene.image else None)
    searches = [finding, identity] if identity else [finding]
    return _render(
        "search.html",
        finding,
        where=Summary.of(finding) if scene else None,
        place=_place(finding, picture) if scene else None,
        what=Summary.of(identity or finding) if identity or not scene else None,
        parts=[part for search in searches for part in _parts(search)],
        cautions=[caution for search in searches for caution in Summary.of(search).cautions],
        corrections=[correction for search in searches for correction in _corrections(search)],
    )


def _render_survey(finding: Finding) -> str:
    targets = finding.estimate.targets
    seconds: dict[str, list[float]] = defaultdict(list)
    for answer in finding.answers:
        seconds[answer.player].append(answer.seconds)
    opened = {tile.image for answer in finding.answers for tile in answer.question.tiles}
    return _render(
        "survey.html",
        finding,
        summary=SurveySummary.of(finding),
        assumptions=ASSUMPTIONS,
        unopened=len(finding.scenes.keys() - opened),
        corrections=_corrections(finding),
        players=[(name, len(times), duration(sum(times))) for name, times in seconds.items()],
        targets=[
            (name_of(Tile(target.image, target.box), ()), percent(target.probability), crop)
            for target, crop in zip(targets, figures.gallery(finding, targets[:_GALLERY]), strict=False)
        ],
    )


def _render(name: str, finding: Finding, **values: Any) -> str:
    shown = finding.picture and Picture(finding.picture, "picture").crop(size=400)
    written = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    page = _templates().get_template(name)
    return page.render(
        finding=finding, labels=own_labels(finding.labels), shown=shown, written=written, **values
    )


@cache
def _templates() -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"inline": _inline}
    return pages


def _inline(data: bytes) -> str:
    return f"data:image/{'png' if data[1:4] == b'PNG' else 'jpeg'};base64,{base64.b64encode(data).decode()}"


def _place(finding: Finding, picture: Picture | None) -> dict[str, Any]:
    """Where the result is on the earth, its size, and the pictures of it and of the runners-up."""
    scene, point = finding.scene, finding.point
    assert scene
    others = [other.target for other in Summary.of(finding).others if isinstance(other.target, tuple)]
    earth = None
    with suppress(NarrowsError):  # Most images are no maps.
        if point:
            longitude, latitude = geo.to_earth(scene, [point])[0]
            angles = (latitude, "NS"), (longitude, "EW")
            earth = ", ".join(f"{abs(angle):.6f}° {sides[int(angle < 0)]}" for angle, sides in angles)
    box = point and finding.detection_at(point)
    return {
        "earth": earth,
        "size": box and " \u00d7 ".join(f"{high - low:.4g}" for low, high in box),
        "tolerance": ", ".join(f"{length:.3g}" for length in dict.fromkeys(scene.tolerance)),
        "overview": figures.overview(finding, picture, others) if scene.dimensions == 2 else None,
        "crop": picture and point and figures.close_up(finding, picture, point, 480),
        "other_crops": picture and [figures.close_up(finding, picture, other, 200) for other in others],
    }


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
                "gave": ", ".join(_counted(given)),
                "seconds": part and part.seconds,
                "gain_bits": part and part.gain_bits,
            }
        )
    return parts


def _counted(things: Mapping[str, int]) -> list[str]:
    return [counted(n, thing) for thing, n in things.items() if n]


def _corrections(finding: Finding) -> list[str]:
    """What was ruled out, and what no longer counts."""
    tolerance = finding.scene.tolerance if finding.scene else ()
    retracted = finding.retracted
    given = Counter("look" if each.look else "answer" for each in retracted if each.look or each.question_id)
    rejected = ["absent" if target is None else name_of(target, tolerance) for target in finding.rejected]
    lists = {
        "Rejected": rejected if len(rejected) <= _REJECTIONS_NAMED else [counted(len(rejected), "target")],
        "Retracted": _counted(given)
        + [f"everything from {each.player}" for each in retracted if each.player],
    }
    return [f"{title}: {', '.join(items)}." for title, items in lists.items() if items]
