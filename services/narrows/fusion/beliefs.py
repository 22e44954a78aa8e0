"""What is shown of a belief. Each function may take a while, so it is run in a thread."""

import math
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.scene.space import Scene
from narrows.engine.search import Search
from narrows.fusion import limits
from narrows.wire import pb
from narrows.wire.blobs import inline_array
from narrows.wire.geometry import decode_box


def picture(search: Search, request: pb.GetBeliefRequest) -> pb.GetBeliefResponse:
    belief: Any = search.belief
    space, response = search.space, pb.GetBeliefResponse(absent=belief.absent)
    if isinstance(space, Scene):
        shape = tuple(request.shape) or (round(4096 ** (1 / space.dimensions)),) * space.dimensions
        if len(shape) != space.dimensions or not all(shape):
            raise InvalidInput(f"shape: give a number of cells for each of the {space.dimensions} axes")
        checks.at_most("shape (cells)", math.prod(shape), limits.RASTER_CELLS)
        box = space.topic(decode_box(request.box, "box"), "box").array[0] if request.HasField("box") else None
        response.raster.CopyFrom(inline_array(belief.raster(shape, box)))
    else:
        checks.at_most("limit", request.limit, limits.RANKED_OBJECTS)
        for name, probability in belief.likeliest(request.limit or 100):
            response.objects.add(target=pb.Target(object=name), probability=probability)
    return response


def progress(search: Search) -> pb.GetProgressResponse:
    history, parts = search.progress()
    contributions = (pb.Contribution(**part._asdict()) for part in parts)
    return pb.GetProgressResponse(entropy_bits=history, contributions=contributions)
