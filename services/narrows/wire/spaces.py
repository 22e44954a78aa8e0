"""The three kinds of space, and the blob that holds a catalog."""

import hashlib
from weakref import WeakKeyDictionary

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Bytes
from narrows.engine.catalog.space import FIVE_LEVELS, Catalog, Column
from narrows.engine.errors import InvalidInput
from narrows.engine.objects.survey.space import Survey
from narrows.engine.protocols import Space
from narrows.engine.scale import YES_NO
from narrows.engine.scene.space import Scene
from narrows.wire import pb
from narrows.wire.blobs import (
    Downloads,
    Uploads,
    read_message,
)
from narrows.wire.scenes import decode_image_list, decode_scene, encode_image_list, encode_scene

_DIGESTS: WeakKeyDictionary[Catalog, str] = WeakKeyDictionary()


def encode_space(space: Space, uploads: Uploads) -> pb.Space:
    if isinstance(space, Scene):
        return pb.Space(scene=encode_scene(space, uploads))
    if isinstance(space, Survey):
        survey = describe_survey(space, len(space.scenes))
        survey.images.CopyFrom(encode_image_list(space, uploads))
        return pb.Space(survey=survey)
    if not isinstance(space, Catalog):
        raise InvalidInput(f"space: a server cannot hold a {type(space).__name__}; search it with `Search`")
    if space not in _DIGESTS:
        _DIGESTS[space] = hashlib.sha256(catalog_blob(space)).hexdigest()
    uploads[_DIGESTS[space]] = lambda: catalog_blob(space)
    return pb.Space(catalog=pb.CatalogReference(digest=_DIGESTS[space]))


def resolve_defaults(message: pb.Space, space: Space, uploads: Uploads) -> None:
    """Write the defaults that a space has chosen into its message, so that a log does not depend on them."""
    if isinstance(space, Scene):
        message.scene.tolerance[:] = space.tolerance
    elif isinstance(space, Survey):
        message.CopyFrom(encode_space(space, uploads))


def decode_space(message: pb.Space, downloads: Downloads) -> Space:
    if message.catalog.digest:
        return read_catalog_blob(downloads[message.catalog.digest])
    if message.HasField("survey"):
        survey = message.survey
        size = survey.target_size if survey.HasField("target_size") else None
        images = decode_image_list(survey.images, downloads)
        return Survey(**images._asdict(), seeking=survey.seeking, target_size=size)
    if not message.HasField("scene"):
        raise InvalidInput("space: give a scene, a survey, or a catalog's name or digest")
    return decode_scene(message.scene, downloads)


def describe_survey(survey: Survey, image_count: int) -> pb.Survey:
    """A survey without its images."""
    return pb.Survey(seeking=survey.seeking, target_size=survey.target_size, image_count=image_count)


def catalog_blob(catalog: Catalog) -> bytes:
    uniform = (catalog.prior == 1 / len(catalog.objects)).all()
    message = pb.Catalog(
        objects=catalog.objects,
        columns=map(_encode_column, catalog.columns),
        cells=catalog.cells.T.tobytes(),
        prior=() if uniform else catalog.prior.tolist(),
    )
    return message.SerializeToString()


def read_catalog_blob(data: bytes | Bytes) -> Catalog:
    message = read_message(pb.Catalog, data, "catalog")
    checks.at_most("objects", len(message.objects), limits.OBJECTS)
    checks.at_most("columns", len(message.columns), limits.COLUMNS)
    objects, columns, prior = (
        message.objects[:],
        [_decode_column(c) for c in message.columns],
        message.prior[:],
    )
    cells = np.frombuffer(message.cells, np.uint8)
    del message  # It holds a copy of the cells.
    if cells.size != len(objects) * len(columns):
        raise InvalidInput(
            f"cells: give one byte for each of {len(objects)} objects in {len(columns)} columns"
        )
    return Catalog(objects, columns, cells.reshape(len(columns), len(objects)).T, prior or None)


def _encode_column(column: Column) -> pb.Column:
    usual = column.graded and np.array_equal(column.levels, FIVE_LEVELS)
    return pb.Column(
        text=column.text,
        options=() if column.graded else column.options,
        levels=() if usual else column.levels.ravel().tolist(),
        edges=column.edges,
        cost_seconds=column.cost_seconds,
        restricted=column.players is not None,
        players=column.players,
    )


def _decode_column(message: pb.Column) -> Column:
    options = tuple(message.options) or YES_NO
    if len(message.levels) % len(options):
        raise InvalidInput(
            f"column {message.text!r} levels: give {len(options)} probabilities for each level"
        )
    return Column(
        message.text,
        options,
        np.reshape(message.levels[:], (-1, len(options))),
        tuple(message.edges),
        message.cost_seconds,
        tuple(message.players) if message.restricted or message.players else None,
    )
