"""What callers are shown of a search: its brief, its belief and its progress."""

from collections.abc import Iterable

from narrows.engine import limits
from narrows.engine.evidence import Detections
from narrows.engine.scene.space import Scene
from narrows.engine.scoring import Contribution, Progress
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.wire import pb
from narrows.wire.blobs import encode_image, inline_array
from narrows.wire.geometry import decode_box, encode_box, encode_boxes
from narrows.wire.questions import encode_guess, encode_outcome


def encode_brief(state: State) -> pb.Brief:
    """The fields of a brief that the engine knows."""
    settings, space = state.settings, state.settings.space
    scene = None
    if isinstance(space, Scene):
        image = encode_image(space.image, {})
        scene = pb.Scene(bounds=encode_box(space.bounds), tolerance=space.tolerance, image=image)
    return pb.Brief(
        description=settings.description,
        picture=encode_image(settings.picture, {}),
        scene=scene,
        candidates=_candidates(state),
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
