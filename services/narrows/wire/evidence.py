"""Score maps, detections, clicks and classifications."""

from typing import Any

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Classification, Click, Detections, Evidence, Scan, ScoreMap
from narrows.wire import pb
from narrows.wire.blobs import Downloads, Uploads, decode_array, encode_array
from narrows.wire.geometry import (
    decode_box,
    decode_boxes,
    decode_lengths,
    encode_box,
    encode_boxes,
    encode_lengths,
)
from narrows.wire.players import given


def encode_evidence(evidence: Evidence, uploads: Uploads) -> pb.Evidence:
    kind: dict[str, Any]
    match evidence:
        case ScoreMap():
            scores, looked = encode_array(evidence.scores, uploads), encode_array(evidence.looked, uploads)
            kind = {"score_map": pb.ScoreMap(scan=_encode_scan(evidence), scores=scores, looked=looked)}
        case Detections():
            boxes, values = encode_boxes(evidence.boxes), evidence.scores.tolist()
            kind = {"detections": pb.Detections(scan=_encode_scan(evidence), boxes=boxes, scores=values)}
        case Click():
            point, spread = pb.Point(coordinates=evidence.point), encode_lengths(evidence.spread)
            kind = {"click": pb.Click(point=point, spread=spread, mistaken=evidence.mistaken)}
        case Classification():
            classification = pb.Classification(
                probabilities=evidence.probabilities,
                training_prior=evidence.training_prior,
                mistaken=evidence.mistaken,
            )
            kind = {"classification": classification}
        case _:
            raise InvalidInput("evidence: give a ScoreMap, Detections, a Click or a Classification")
    return pb.Evidence(look=evidence.look, player=evidence.player, **kind)


def decode_evidence(message: pb.Evidence, downloads: Downloads) -> Evidence:
    source: dict[str, Any] = {"look": message.look, "player": None}
    if message.player:
        source["player"] = checks.name("player", message.player)
    match message.WhichOneof("kind"):
        case "score_map":
            grid = message.score_map
            looked = decode_array(grid.looked, downloads, "looked") if grid.HasField("looked") else None
            scores = decode_array(grid.scores, downloads, "scores")
            return ScoreMap(scores, looked, **_decode_scan(grid.scan), **source)
        case "detections":
            seen = message.detections
            checks.at_most("boxes", len(seen.boxes), limits.DETECTIONS)
            boxes = decode_boxes(seen.boxes, "boxes")
            return Detections(boxes, np.array(seen.scores[:]), **_decode_scan(seen.scan), **source)
        case "click":
            click = message.click
            point, spread = tuple(click.point.coordinates), decode_lengths(click.spread)
            return Click(point, spread, **given(click, "mistaken"), **source)
        case "classification":
            classes = message.classification
            # A map comes out in any order, and a sum must not depend on that.
            probabilities = dict(sorted(classes.probabilities.items()))
            prior = dict(sorted(classes.training_prior.items())) or None
            return Classification(probabilities, prior, **given(classes, "mistaken"), **source)
    raise InvalidInput("evidence: give a score_map, detections, a click or a classification")


def _encode_scan(scan: Scan) -> pb.Scan:
    calibration = pb.Calibration(**vars(scan.calibration)) if scan.calibration else None
    return pb.Scan(area=encode_box(scan.area), recall=scan.recall, calibration=calibration)


def _decode_scan(message: pb.Scan) -> dict[str, Any]:
    fields = given(message, "recall")
    if message.HasField("area"):
        fields["area"] = decode_box(message.area, "area")
    if message.HasField("calibration"):
        fields["calibration"] = Calibration(message.calibration.slope, message.calibration.intercept)
    return fields
