"""What callers are shown of a search: its brief, its images, its belief and its progress."""

from collections import ChainMap
from collections.abc import Iterable
from itertools import islice
from typing import Any

from narrows.engine import checks, events, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Detections, Scan
from narrows.engine.marks import Sheet
from narrows.engine.objects.survey.images import Images, ImageSet
from narrows.engine.objects.survey.space import Survey
from narrows.engine.question import Question
from narrows.engine.scene.space import Scene
from narrows.engine.scoring import Contribution, Progress
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.engine.survey_evidence import AddedImages, SurveyDetections
from narrows.wire import pb
from narrows.wire.blobs import encode_image, inline_array
from narrows.wire.geometry import decode_box, encode_boxes
from narrows.wire.questions import encode_guess, encode_outcome
from narrows.wire.scenes import encode_scene, encode_survey_image
from narrows.wire.spaces import describe_survey

_PAGE_IMAGES, _MOST_PAGE_IMAGES = 1000, 10_000


def encode_brief(state: State) -> pb.Brief:
    """The fields of a brief that the engine knows."""
    settings, space = state.settings, state.settings.space
    scene = survey = None
    if isinstance(space, Scene):
        scene = encode_scene(space, {}, with_prior=False)
    elif isinstance(space, Survey):
        survey = describe_survey(space, sum(len(part.scenes) for part in _image_sets(state)))
    return pb.Brief(
        description=settings.description,
        picture=encode_image(settings.picture, {}),
        scene=scene,
        survey=survey,
        candidates=_candidates(state) if scene else (),
        looks=state.evidence,
        outcome=encode_outcome(state.outcome),
        labels=settings.labels,
    )


def _candidates(state: State) -> Iterable[pb.Box]:
    room = limits.DETECTIONS
    for evidence in state.evidence.values():
        if isinstance(evidence, Detections) and room > 0:
            yield from encode_boxes(evidence.boxes[:room])
            room -= len(evidence.boxes)


def _image_sets(state: State) -> list[ImageSet]:
    survey = state.settings.space
    if not isinstance(survey, Survey):
        raise InvalidInput("search_id: this search is not a survey; give the id of one")
    return [survey, *(look for look in state.evidence.values() if isinstance(look, AddedImages))]


def _all_images(state: State) -> Images:
    """A survey's images with those that were added. Nothing is copied."""
    parts = _image_sets(state)
    chained: list[Any] = [ChainMap(*(getattr(part, name) for part in parts)) for name in Images._fields]
    return Images(*chained)


def images_shown(state: State, question: Question) -> list[pb.SurveyImage]:
    """What a player needs in order to see a survey's question. Labels might bias them, and are left out."""
    if not (isinstance(question.topic, Sheet) and question.tiles[0].image):
        return []
    scenes = _all_images(state).scenes
    keys = dict.fromkeys(tile.image for tile in question.tiles if tile.image in scenes)
    return [pb.SurveyImage(key=key, scene=encode_scene(scenes[key], {}, with_prior=False)) for key in keys]


def list_images(search: Search, request: pb.ListImagesRequest) -> pb.ListImagesResponse:
    """The page token is a position in the survey, or among the keys that were asked for."""
    if not (
        request.page_token.isascii()
        and (request.page_token or "0").isdigit()
        and len(request.page_token) < 12
    ):
        raise InvalidInput("page_token: give the one that came with the page before")
    start, size = int(request.page_token or 0), min(request.page_size or _PAGE_IMAGES, _MOST_PAGE_IMAGES)
    state, scanned = search.state, _scanned_by(search.log, request.unscanned_by)
    images = _all_images(state)
    everything = (key for part in _image_sets(state) for key in part.scenes)
    response = pb.ListImagesResponse()
    for position, key in enumerate(islice(request.keys or everything, start, None), start):
        if len(response.images) == size:
            response.next_page_token = str(position)
            break
        if key not in images.scenes:
            raise checks.unknown("keys", key, images.scenes)
        if key not in scanned:
            response.images.append(encode_survey_image(images, key, {}))
    return response


def _scanned_by(log: Iterable[events.Event], player: str) -> set[str]:
    """A scan that was retracted still counts here, so that the detector does not send it again."""
    keys: set[str] = set()
    for look in (event.evidence for event in log if isinstance(event, events.Observed)):
        if look.player == player and isinstance(look, Scan | SurveyDetections):
            keys.update([look.image] if isinstance(look, Scan) else look.images)
    return keys


def encode_belief(search: Search, request: pb.GetBeliefRequest) -> pb.GetBeliefResponse:
    response = pb.GetBeliefResponse(absent=search.belief.absent)
    if isinstance(search.space, Scene):
        box = decode_box(request.box, "box") if request.HasField("box") else None
        response.raster.CopyFrom(inline_array(search.heat_map(request.shape, box)))
    if request.limit or not response.HasField("raster"):
        response.objects.extend(map(encode_guess, search.likeliest(request.limit or 100)))
    return response


def encode_progress(progress: Progress, revision: int) -> pb.GetProgressResponse:
    parts = (pb.Contribution(**part._asdict()) for part in progress.contributions)
    return pb.GetProgressResponse(entropy_bits=progress.entropy_bits, contributions=parts, revision=revision)


def decode_progress(message: pb.GetProgressResponse) -> Progress:
    parts = [
        Contribution(*(getattr(part, name) for name in Contribution._fields))
        for part in message.contributions
    ]
    return Progress(message.entropy_bits[:], parts)
