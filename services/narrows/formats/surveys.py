"""A survey's images from a folder or a manifest, and a detector's output for all of them at once."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from narrows.engine.errors import InvalidInput, NotFound
from narrows.engine.evidence import Evidence
from narrows.engine.objects.survey.space import Survey
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import SurveyDetections
from narrows.formats import geo
from narrows.formats.detections.classes import plain
from narrows.formats.detections.file import DetectionFile, check_classes
from narrows.formats.detections.options import option
from narrows.formats.looks import LookReader, Share, remarks
from narrows.formats.manifest import IMAGE_SUFFIXES, Entry, list_images, read_manifest

_THREADS = 4
_FAULTS_SHOWN = 10


def read_entries(source: Path, **defaults: Any) -> list[Entry]:
    """The images in a folder and below it, in a manifest, or one image. `defaults` go to each `Entry`."""
    if source.suffix.lower() in IMAGE_SUFFIXES and source.is_file():
        return [Entry(**defaults, image=source, name=source.name, root=source.parent, place=source.name)]
    entries = list_images(source, **defaults) if source.is_dir() else read_manifest(source, **defaults)
    places: dict[Path, str] = {}
    for entry in entries:
        if places.setdefault(entry.image, entry.place) != entry.place:
            raise InvalidInput(f"{entry.place}: it repeats the image of {places[entry.image]}; remove one")
    return entries


def survey_arguments(entries: Sequence[Entry]) -> dict[str, Any]:
    """The `scenes`, `labels` and `transforms` of a `Survey`, or of `AddedImages`. No pixel is decoded."""
    with ThreadPoolExecutor(_THREADS) as threads:
        opened = list(threads.map(_open, entries))
    if faults := [fault for fault in opened if isinstance(fault, str)]:
        shown = "".join(f"\n  {fault}" for fault in faults[:_FAULTS_SHOWN])
        raise InvalidInput(faults[0] if len(faults) == 1 else f"{len(faults):,} images are refused:{shown}")
    scenes = {
        entry.name: scene for entry, scene in zip(entries, opened, strict=True) if isinstance(scene, Scene)
    }
    labels = {entry.name: {k: v for k, v in entry.labels.items() if k != "image"} for entry in entries}
    maps = {
        entry.name: scenes[entry.name] for entry in entries if entry.image.suffix.lower().startswith(".tif")
    }
    return {
        "scenes": scenes,
        "labels": {name: own for name, own in labels.items() if own},
        "transforms": geo.ground_transforms(maps),
    }


def _open(entry: Entry) -> Scene | str:
    try:
        return entry.scene()
    except InvalidInput as fault:
        return f"{entry.place}: {fault}"


def read_evidence(
    survey: Survey, entries: Sequence[Entry], reader: LookReader
) -> tuple[list[Evidence], list[str]]:
    """The looks in the files that the entries name, and what a user should know of how they were matched."""
    shares = reader.share_out(entries, lambda entry: survey.scenes[entry.name])
    looks: list[Evidence] = []
    by_key = {}
    for entry, share in zip(entries, shares, strict=True):
        if isinstance(share, InvalidInput):
            raise InvalidInput(f"{entry.place}: {share}")
        if share:
            by_key[entry.name] = share
        if entry.scores:
            looks.append(
                replace(reader.scores(entry.scores, survey.scenes[entry.name]), image=entry.name, look="")
            )
    if by_key:
        looks.insert(0, _pack(survey, by_key, **reader.fields()))
    return looks, list(remarks(entries, shares))


def detections_of(
    file: DetectionFile, survey: Survey, entries: Iterable[Entry], **fields: Any
) -> SurveyDetections:
    """One file's boxes on all of a survey's images. `entries` are those that it was read from, if any."""
    entries = list(entries)
    ids = {entry.name: entry.image_id for entry in entries if entry.image_id}
    pages = file.match(survey.scenes, entries[0].root if entries else None, ids)
    check_classes([file.source], file.options)
    file.check_on_the_map(pages, survey.scenes.__getitem__)
    return _pack(survey, {name: Share(file, page) for name, page in pages.items()}, **fields)


def _pack(survey: Survey, shares: Mapping[str, Share], **fields: Any) -> SurveyDetections:
    source = next(iter(shares.values())).file.name
    seen = {name: file.select(page, survey.scenes[name]) for name, (file, page) in shares.items() if page}
    if not seen:
        raise NotFound(f"{source}: the detector looked at none of the images; run it on them")
    boxes, scores, labels = zip(*seen.values(), strict=True)
    names = _spelt_as_sought(source, [label for some in labels for label in some], survey.seeking)
    counts = np.array(list(map(len, boxes)))
    return SurveyDetections(
        tuple(seen), counts, np.concatenate(boxes), np.concatenate(scores), names, **fields
    )


def _spelt_as_sought(source: str, labels: list[str], seeking: str) -> tuple[str, ...]:
    """A label that differs from what is sought only in case or spacing would count as another class."""
    known = set(labels) - {""}
    if len(known) > 1 and seeking and not seeking.isdecimal() and all(map(str.isdecimal, known)):
        raise InvalidInput(
            f"{source}: its classes are numbers, so none is known to be {seeking!r}; give "
            f"{option('class_names', 'FILE')}, or seek a class by its number"
        )
    alike = {label for label in known if seeking and plain(label) == plain(seeking)}
    return tuple(seeking if label in alike else label for label in labels) if known else ()
