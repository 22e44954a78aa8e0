"""Scenes, alone and as the images of a survey."""

from collections.abc import Iterable
from copy import copy
from hashlib import sha256

from narrows.engine.errors import InvalidInput
from narrows.engine.objects.survey.images import Images, ImageSet
from narrows.engine.scene.space import Scene
from narrows.wire import pb
from narrows.wire.blobs import (
    Downloads,
    Uploads,
    decode_array,
    decode_image,
    encode_array,
    encode_image,
    inline_array,
    read_message,
)
from narrows.wire.geometry import decode_box, decode_lengths, encode_box


def encode_scene(scene: Scene, uploads: Uploads, *, with_prior: bool = True) -> pb.Scene:
    return pb.Scene(
        bounds=encode_box(scene.bounds),
        tolerance=scene.tolerance,
        prior=encode_array(scene.prior, uploads, scene.prior_digest) if with_prior else None,
        image=encode_image(scene.image, uploads),
        target_size=scene.target_size,
        crs=scene.crs,
    )


def decode_scene(scene: pb.Scene, downloads: Downloads) -> Scene:
    return Scene(
        decode_box(scene.bounds, "bounds"),
        decode_lengths(scene.tolerance),
        decode_array(scene.prior, downloads, "prior") if scene.HasField("prior") else None,
        decode_image(scene.image, "image"),
        target_size=scene.target_size if scene.HasField("target_size") else None,
        crs=scene.crs,
    )


def encode_survey_image(images: ImageSet, key: str, uploads: Uploads) -> pb.SurveyImage:
    """One image, without its prior."""
    scene = encode_scene(images.scenes[key], uploads, with_prior=False)
    return pb.SurveyImage(
        key=key, scene=scene, labels=images.labels.get(key), transform=images.transforms.get(key)
    )


def encode_image_list(images: ImageSet, uploads: Uploads) -> pb.ImageList:
    """The list always travels as a blob, so that no message grows with the number of images."""
    whole = pb.ImageList()
    for key, scene in images.scenes.items():
        whole.images.append(encode_survey_image(images, key, uploads))
        if scene.prior is not None:
            whole.images[-1].scene.prior.CopyFrom(inline_array(scene.prior))
    data = whole.SerializeToString(deterministic=True)
    uploads[digest := sha256(data).hexdigest()] = lambda: data
    return pb.ImageList(blob=digest)


def decode_image_list(message: pb.ImageList, downloads: Downloads) -> Images:
    if message.blob and message.images:
        raise InvalidInput("images: give the list or the digest of its blob, not both")
    whole = read_message(pb.ImageList, downloads[message.blob], "images") if message.blob else message
    return decode_survey_images(whole.images)


def decode_survey_images(messages: Iterable[pb.SurveyImage]) -> Images:
    """Most images differ only in their files, so each shape of scene is checked once and then copied."""
    scenes: dict[str, Scene] = {}
    labels, transforms = {}, {}
    shapes: dict[bytes, Scene] = {}
    shape = pb.Scene()
    for message in messages:
        if (key := message.key) in scenes:
            raise InvalidInput(f"images: {key!r} appears twice; give each its own key")
        if message.scene.prior.blob:
            raise InvalidInput(f"prior: in a survey, give the values of that of {key!r}, and not a blob")
        shape.CopyFrom(message.scene)
        shape.image.ClearField("digest")
        if (shared := shape.SerializeToString()) not in shapes:
            shapes[shared] = decode_scene(message.scene, {})
        scenes[key] = copy(shapes[shared])
        scenes[key].image = decode_image(message.scene.image, "image")
        if message.labels:
            labels[key] = dict(sorted(message.labels.items()))
        if message.transform:
            transforms[key] = tuple(message.transform)
    return Images(scenes, labels, transforms)
