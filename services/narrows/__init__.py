"""Find a hidden target by asking unreliable sensors and people the most useful questions.

Each public name is imported on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from narrows.engine.display import Displayed

if TYPE_CHECKING:
    from narrows.client import connect as connect
    from narrows.client import connect_async as connect_async
    from narrows.engine import models as models
    from narrows.engine import policies as policies
    from narrows.engine.any_search import AnySearch as AnySearch
    from narrows.engine.catalog.space import Column as Column
    from narrows.engine.errors import Conflict as Conflict
    from narrows.engine.errors import Forbidden as Forbidden
    from narrows.engine.errors import InvalidInput as InvalidInput
    from narrows.engine.errors import NarrowsError as NarrowsError
    from narrows.engine.errors import NotFound as NotFound
    from narrows.engine.errors import Overloaded as Overloaded
    from narrows.engine.errors import Unauthenticated as Unauthenticated
    from narrows.engine.errors import Unavailable as Unavailable
    from narrows.engine.evidence import Calibration as Calibration
    from narrows.engine.evidence import Classification as Classification
    from narrows.engine.evidence import Click as Click
    from narrows.engine.evidence import Detections as Detections
    from narrows.engine.evidence import ScoreMap as ScoreMap
    from narrows.engine.marks import Mark as Mark
    from narrows.engine.objects.evidence import Accepted as Accepted
    from narrows.engine.player import Player as Player
    from narrows.engine.record import Record as Record
    from narrows.engine.region import Region as Region
    from narrows.engine.search import Search as Search
    from narrows.engine.survey_evidence import AddedImages as AddedImages
    from narrows.formats.classifications import read_classification as read_classification
    from narrows.formats.detections.reading import read_detections as read_detections
    from narrows.formats.images import read_image as read_image
    from narrows.imagery import export as export
    from narrows.imagery import geojson as geojson
    from narrows.imagery import identify as identify
    from narrows.imagery import report as report
    from narrows.spaces import Catalog as Catalog
    from narrows.spaces import Scene as Scene
    from narrows.spaces import Survey as Survey

_HOMES = {
    "AnySearch": "engine.any_search",
    "Accepted": "engine.objects.evidence",
    "AddedImages": "engine.survey_evidence",
    "Calibration": "engine.evidence",
    "Catalog": "spaces",
    "Classification": "engine.evidence",
    "Click": "engine.evidence",
    "Column": "engine.catalog.space",
    "Conflict": "engine.errors",
    "Detections": "engine.evidence",
    "Forbidden": "engine.errors",
    "InvalidInput": "engine.errors",
    "Mark": "engine.marks",
    "NarrowsError": "engine.errors",
    "NotFound": "engine.errors",
    "Overloaded": "engine.errors",
    "Player": "engine.player",
    "Record": "engine.record",
    "Region": "engine.region",
    "Scene": "spaces",
    "ScoreMap": "engine.evidence",
    "Search": "engine.search",
    "Survey": "spaces",
    "Unauthenticated": "engine.errors",
    "Unavailable": "engine.errors",
    "connect": "client",
    "connect_async": "client",
    "export": "imagery",
    "geojson": "imagery",
    "identify": "imagery",
    "read_classification": "formats.classifications",
    "read_detections": "formats.detections.reading",
    "read_image": "formats.images",
    "report": "imagery",
}
_MODULES = ("models", "policies")
__all__ = [*_HOMES, *_MODULES]


Displayed._draw = lambda shown: import_module("narrows.imagery").picture(shown)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"narrows.engine.{name}")
    if name in _HOMES:
        return getattr(import_module(f"narrows.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'narrows' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
