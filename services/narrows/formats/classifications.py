"""A classifier's output for one image, from the files that classifiers write."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Classification
from narrows.formats.detections import fields, names
from narrows.formats.detections.classes import ClassNames, plain
from narrows.formats.detections.listing import class_of, identifier, number, reading
from narrows.formats.detections.options import Options
from narrows.formats.detections.parsing import WORKBOOKS, load_json
from narrows.formats.records import Records
from narrows.formats.tables import files
from narrows.formats.text import decode

_REMEDY = 'give {"ferry": 0.6, "tug": 0.3}, or a table with columns label and score'
_ULTRALYTICS_LINE = re.compile(r"([01]\.\d+)[ \t]+(\S.*)")

_Result = tuple[str, str, float]
"""An image's name or "", a class and its probability."""


def read_classification(
    source: files.Source,
    objects: Iterable[str] = (),
    *,
    image: str | None = None,
    class_names: Any = None,
    columns: Mapping[str, str] | None = None,
    **look: Any,
) -> Classification:
    """What a classifier said of one image.

    Args:
        source: JSON that maps classes to probabilities or lists labels with their scores, Ultralytics' text
            or JSON, or a table with a row for each class; by its path or its bytes.
        objects: The catalog's. A class takes the spelling of the one that it matches but for case,
            underscores and hyphens.
        image: The image's name, where the source holds the results of several.
        class_names: As in `read_detections`, where the classes are numbers.
        columns: As in `read_detections`.
        look: The fields of `Classification`, such as `look`, `player` and `mistaken`.
    """
    file = next(files.load(files.Upload("classification", source) if isinstance(source, bytes) else source))
    results = _of_image(file.name, _read(file, Options(columns=columns or {})), image)
    numbered = (
        {} if class_names is None else {str(n): name for n, name in ClassNames.of(class_names).names.items()}
    )
    known = set(objects)
    spellings = {plain(name): name for name in sorted(known)}
    labels = [numbered.get(label, label) for _, label, _ in results]
    labels = [label if label in known else spellings.get(plain(label), label) for label in labels]
    values = [value for *_, value in results]
    try:
        checks.distinct("classes", labels)
        if not all(0 <= value <= 1 for value in values):
            raise InvalidInput(
                "its scores are not all from 0 to 1; give probabilities, not logits or percentages"
            )
        if 1 < sum(values) <= 1 + 0.005 * len(values):  # Ultralytics rounds each to two decimals.
            values = [value / sum(values) for value in values]
        return Classification(dict(zip(labels, values, strict=True)), **look)
    except InvalidInput as error:
        raise InvalidInput(f"{file.name}: {error}") from None


def _read(file: files.Upload, options: Options) -> list[_Result]:
    if not file.data.startswith(WORKBOOKS):
        text = decode(file.name, file.data).strip()
        if text.startswith(("[", "{")):
            return _read_json(file.name, load_json(file.name, text), options)
        lines = [_ULTRALYTICS_LINE.fullmatch(line.strip()) for line in text.splitlines() if line.strip()]
        if lines and all(lines):
            return [("", line[2], float(line[1])) for line in lines if line]
    return _read_table(file, options)


def _read_json(name: str, content: Any, options: Options) -> list[_Result]:
    with reading(name, "a classification", _REMEDY):
        if isinstance(content, dict):
            return [("", label, number(value)) for label, value in content.items()]
        if not any(isinstance(item, dict) for item in content):  # The probabilities, in the classes' order.
            return [("", str(at), number(value)) for at, value in enumerate(content)]
        results = []
        for item in content:
            if {"box", "bbox"} & item.keys():
                raise InvalidInput("it holds boxes, and so is a detector's output; give a classifier's")
            image, score = fields.find("image", item, options), fields.find("score", item, options)
            labels = class_of(*(item[label] for label in fields.labels(item, options) or ["label"]))
            results.append(
                (identifier(item[image]) if image else "", labels[0], number(item[score or "score"]))
            )
        return results


def _read_table(file: files.Upload, options: Options) -> list[_Result]:
    def is_header(found: list[str]) -> bool:
        named = tuple(found)
        return bool(options.columns) or all(
            any(fields.candidates(part, named)) for part in ("label", "score")
        )

    table = Records.read(file, is_header, _REMEDY)
    with reading(file.name, "a classification", _REMEDY):
        place = {header: at for at, header in enumerate(table.headers)}
        image, score = (
            fields.find("image", place, options),
            place[fields.find("score", place, options) or "score"],
        )
        labels = [place[header] for header in fields.labels(place, options) or ["label"]]
    return [
        (
            row[1][place[image]] if image else "",
            (*class_of(*(row[1][at] for at in labels)), "")[0],
            table.number(row, score, ("", "%")),
        )
        for row in table.rows
    ]


def _of_image(name: str, results: list[_Result], image: str | None) -> list[_Result]:
    listed = list(dict.fromkeys(result[0] for result in results))
    if listed in ([], [""]) or (len(listed) == 1 and not image):
        return results
    if not image:
        raise InvalidInput(f"{name}: it holds the results of {len(listed):,} images; name one as `image`")
    if (found := names.Names(name, listed).find(image)) is None:
        raise checks.unknown(f"{name}: image", image, listed)
    return [result for result in results if result[0] == found]
