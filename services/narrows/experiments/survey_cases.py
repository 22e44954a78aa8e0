"""What a simulated survey plays: a user's own images, detections and truth, or generated ones."""

import dataclasses
import json
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Detections, Evidence
from narrows.engine.objects.survey.space import Survey
from narrows.engine.simulation.ground_truth import GroundTruth, of_class
from narrows.engine.simulation.scenes import SceneRecipe
from narrows.engine.survey_evidence import SurveyDetections, gather
from narrows.experiments import keys
from narrows.experiments.inputs import Inputs
from narrows.formats.detections.options import Options
from narrows.wire import pb
from narrows.wire.blobs import ImageUpload, Uploads, read_message
from narrows.wire.evidence import decode_evidence, encode_evidence
from narrows.wire.spaces import decode_space, encode_space

_FILES = ("images", "truth", "detections")
_READING = ("options", "truth_options")
_GENERATED = {"images": 100, "targets_per_image": 0.5, "false_boxes_per_image": 3.0, "detector_recall": 0.9}
_RECIPE = {"target_size": 40.0, "width": 640.0, "height": 480.0}


class Case(NamedTuple):
    survey: Survey
    looks: list[Evidence]
    """The detector's output, as a survey takes it."""
    by_image: list[Detections]
    """The same, as the baselines take it."""
    truth: GroundTruth


class Replay:
    """A user's files. They are read once, and a server or a worker gets them without any pixels."""

    def __init__(self, table: keys.Table, inputs: Inputs) -> None:
        keys.table("survey", table, [*_FILES, *_READING, "seeking", "target_size"])
        if "truth" not in table:
            raise InvalidInput("survey.truth: it is missing; give a file of the true boxes")
        name = f"survey-{sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()[:8]}.binpb"
        if inputs.folder and name not in inputs.files:
            inputs.files |= _pack(name, *_read(table, inputs))
        created, *observed = read_message(pb.Entry, inputs.given("survey", name), "survey").events
        survey = decode_space(created.created.space, inputs.files)
        true, *looks = (decode_evidence(event.observed, inputs.files) for event in observed)
        assert isinstance(survey, Survey) and isinstance(true, SurveyDetections)
        targets = {one.image: one.boxes[of_class(one, survey.seeking)] for one in true if len(one.boxes)}
        if not any(map(len, targets.values())):
            raise InvalidInput(
                f"survey.truth: it has no box of {survey.seeking or 'any class'!r}; check `seeking`"
            )
        lengths = np.ptp(np.concatenate(list(targets.values())), axis=2).max(axis=1)
        size = (
            survey.target_size or next(iter(survey.scenes.values())).target_size or float(np.median(lengths))
        )
        by_image = [one for look in looks if isinstance(look, SurveyDetections) for one in look]
        self._case = Case(
            survey, looks, by_image, GroundTruth.with_looks(targets, size, by_image, 0, survey.seeking)
        )
        self.images = len(survey.scenes)

    def case(self, seed: int) -> Case:
        return self._case._replace(truth=dataclasses.replace(self._case.truth, seed=seed))


class Generated:
    """Images without pixels, whose numbers of targets and of false boxes are Poisson."""

    def __init__(self, table: keys.Table) -> None:
        given: Any = _GENERATED | _RECIPE | keys.table("survey", table, [*_GENERATED, *_RECIPE])
        with keys.within("survey"):
            self.images = checks.whole("images", given["images"], 1, limits.IMAGES)
            self._means = [
                checks.number(name, given[name], 0, 50)
                for name in ("targets_per_image", "false_boxes_per_image")
            ]
            recall = checks.number("detector_recall", given["detector_recall"], 0, 1)
            self._recipe = SceneRecipe(recall=recall, **{name: given[name] for name in _RECIPE})
            self._recipe.generate(0)

    def case(self, seed: int) -> Case:
        random = np.random.default_rng(seed)
        scenes, by_image, targets = {}, [], {}
        for number, (real, false) in enumerate(random.poisson(self._means, (self.images, 2)).tolist()):
            recipe, key = dataclasses.replace(self._recipe, targets=real, others=false), str(number)
            scenes[key], (look,), truth = recipe.generate(int(random.integers(2**53)))
            assert isinstance(look, Detections)
            by_image.append(Detections(look.boxes, look.scores, image=key))
            targets[key] = truth.targets[""]
        truth = GroundTruth.with_looks(targets, self._recipe.target_size, by_image, seed)
        return Case(Survey(scenes), gather(by_image), by_image, truth)


def _read(table: keys.Table, inputs: Inputs) -> tuple[Survey, list[Evidence]]:
    """The survey, and its true boxes followed by the detector's."""
    from narrows.formats.detections.reading import read_detections
    from narrows.spaces import Survey as ReadableSurvey

    paths = {
        name: inputs.path(f"survey.{name}", checks.text(f"survey.{name}", table[name]))
        for name in _FILES
        if name in table
    }
    options, truth_options = (_options(f"survey.{name}", table.get(name, {}), inputs) for name in _READING)
    survey = ReadableSurvey.read(
        paths["images"], target_size=table.get("target_size"), seeking=table.get("seeking", "")
    )
    true = read_detections(paths["truth"], survey, **{"missing": "nothing-seen"} | truth_options)
    if "detections" in paths:
        return survey, [true, read_detections(paths["detections"], survey, **options)]
    return survey, [true, *survey.read_evidence(**options)]


def _options(field: str, given: Any, inputs: Inputs) -> keys.Table:
    options = keys.table(field, given, [part.name for part in dataclasses.fields(Options)])
    files = (name for name in ("class_names", "image_ids") if isinstance(options.get(name), str))
    return options | {name: inputs.path(f"{field}.{name}", options[name]) for name in files}


def _pack(name: str, survey: Survey, looks: list[Evidence]) -> dict[str, bytes]:
    """Files that hold a survey and some looks as a log's entry, and the blobs that they need."""
    uploads: Uploads = {}
    entry = pb.Entry(events=[pb.Event(created=pb.Settings(space=encode_space(survey, uploads)))])
    entry.events.extend(pb.Event(observed=encode_evidence(look, uploads)) for look in looks)
    blobs = {digest: make() for digest, make in uploads.items() if not isinstance(make, ImageUpload)}
    return {name: entry.SerializeToString(), **blobs}
