"""Each kind of evidence."""

from hashlib import sha256
from typing import Any

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Classification, Click, Detections, Evidence, Scan, ScoreMap
from narrows.engine.objects.evidence import Accepted
from narrows.engine.survey_evidence import AddedImages, SurveyDetections
from narrows.wire import pb
from narrows.wire.blobs import Downloads, Uploads, decode_array, encode_array, read_message
from narrows.wire.geometry import (
    decode_box,
    decode_boxes,
    decode_lengths,
    encode_box,
    encode_boxes,
    encode_lengths,
)
from narrows.wire.players import given
from narrows.wire.scenes import decode_image_list, encode_image_list

_INLINE_DETECTIONS_BYTES = 64 << 10


def encode_evidence(evidence: Evidence, uploads: Uploads) -> pb.Evidence:
    kind: dict[str, Any]
    match evidence:
        case ScoreMap():
            scores, looked = encode_array(evidence.scores, uploads), encode_array(evidence.looked, uploads)
            kind = {"score_map": pb.ScoreMap(scan=_encode_scan(evidence), scores=scores, looked=looked)}
        case Detections():
            boxes, values = encode_boxes(evidence.boxes), evidence.scores.tolist()
            kind = {
                "detections": pb.Detections(
                    scan=_encode_scan(evidence), boxes=boxes, scores=values, labels=evidence.labels
                )
            }
        case SurveyDetections():
            kind = {"survey_detections": _encode_survey_detections(evidence, uploads)}
        case AddedImages():
            kind = {"added_images": encode_image_list(evidence, uploads)}
        case Accepted():
            box, listed = encode_box(evidence.box), encode_box(evidence.replaces)
            kind = {"accepted": pb.Accepted(box=box, image=evidence.image, replaces=listed)}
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
            raise InvalidInput("evidence: give one of its kinds, such as Detections, a ScoreMap or a Click")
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
            return Detections(
                boxes, np.array(seen.scores[:]), seen.labels[:], **_decode_scan(seen.scan), **source
            )
        case "survey_detections":
            return _decode_survey_detections(message.survey_detections, downloads, source)
        case "added_images":
            return AddedImages(*decode_image_list(message.added_images, downloads), **source)
        case "accepted":
            accepted = message.accepted
            listed = decode_box(accepted.replaces, "replaces") if accepted.HasField("replaces") else None
            return Accepted(decode_box(accepted.box, "box"), accepted.image, listed, **source)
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
    raise InvalidInput("evidence: give one of its kinds, such as detections, a score_map or a click")


def _encode_survey_detections(seen: SurveyDetections, uploads: Uploads) -> pb.SurveyDetections:
    classes = {label: index for index, label in enumerate(dict.fromkeys(seen.labels))}
    calibration = pb.Calibration(**vars(seen.calibration)) if seen.calibration else None
    message = pb.SurveyDetections(
        scan=pb.Scan(recall=seen.recall, calibration=calibration),
        images=seen.images,
        counts=seen.counts.tolist(),
        corners=seen.boxes.transpose(0, 2, 1).ravel().tolist(),
        scores=seen.scores.tolist(),
        labels=map(classes.__getitem__, seen.labels),
        classes=classes,
    )
    if len(data := message.SerializeToString()) <= _INLINE_DETECTIONS_BYTES:
        return message
    uploads[digest := sha256(data).hexdigest()] = lambda: data
    return pb.SurveyDetections(blob=digest)


def _decode_survey_detections(
    message: pb.SurveyDetections, downloads: Downloads, source: dict[str, Any]
) -> SurveyDetections:
    if message.blob:
        message = read_message(pb.SurveyDetections, downloads[message.blob], "survey_detections")
    scan, classes, labels = _decode_scan(message.scan), message.classes[:], message.labels[:]
    if scan.keys() & {"area", "image"}:
        raise InvalidInput("scan: these detections are of whole images; leave out the area and the image")
    if len(message.corners) % 4:
        raise InvalidInput("corners: give left, top, right and bottom for each box")
    if labels and max(labels) >= len(classes):
        raise InvalidInput(f"labels: {max(labels)} is no index into the {len(classes)} classes; count from 0")
    return SurveyDetections(
        tuple(message.images[:]),
        np.array(message.counts[:]),
        np.reshape(message.corners[:], (-1, 2, 2)).transpose(0, 2, 1),
        np.array(message.scores[:]),
        tuple(map(classes.__getitem__, labels)),
        **scan,
        **source,
    )


def _encode_scan(scan: Scan) -> pb.Scan:
    calibration = pb.Calibration(**vars(scan.calibration)) if scan.calibration else None
    return pb.Scan(area=encode_box(scan.area), recall=scan.recall, calibration=calibration, image=scan.image)


def _decode_scan(message: pb.Scan) -> dict[str, Any]:
    fields = given(message, "recall")
    if message.image:
        fields["image"] = message.image
    if message.HasField("area"):
        fields["area"] = decode_box(message.area, "area")
    if message.HasField("calibration"):
        fields["calibration"] = Calibration(message.calibration.slope, message.calibration.intercept)
    return fields
