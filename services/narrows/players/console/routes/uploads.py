"""What a new search is made from: a survey's list of images, and a detector's files.

Whatever is large waits as a blob, which lapses unless a search comes to use it.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from narrows.client import AsyncClient, blobs, imagery
from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Detections
from narrows.engine.objects.survey.images import Images
from narrows.engine.objects.survey.space import Survey
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import SurveyDetections
from narrows.formats import geo
from narrows.formats.detections.reading import read_detections
from narrows.formats.tables import Upload
from narrows.players.console import limits
from narrows.players.console.messages import options, parse
from narrows.runtime.caller import Role
from narrows.runtime.pages import File, Route, Visit
from narrows.wire import pb
from narrows.wire.blobs import Uploads, space_blob
from narrows.wire.evidence import encode_evidence
from narrows.wire.scenes import decode_survey_images, encode_image_list
from narrows.wire.spaces import decode_space

_CLASSES = 200
_CLASS_NAMES = re.compile(r"classes\.txt|.+\.(names|ya?ml)", re.IGNORECASE)
_OPTIONS: dict[str, Any] = {  # Only values: some of these would otherwise take a path on the server.
    **dict.fromkeys(("image", "format", "units", "angles", "missing", "header"), str),
    **dict.fromkeys(("classes", "class_names"), list),
    "min_score": int | float,
    "first_class": int,
    "ignore_folders": bool,
    "columns": dict,
}


class SearchInputs:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def routes(self) -> list[Route]:
        return [
            Route("POST", "/image-lists", Role.SUPERVISOR, self.list_images),
            Route("POST", "/detections", Role.SUPERVISOR, self.read_detections, limits.DETECTION_BYTES),
        ]

    async def list_images(self, visit: Visit) -> object:
        """Store a list of uploaded images, with the places of those that are maps."""
        given = parse(pb.ImageList, {"images": visit.body.get("images")})
        scenes = decode_survey_images(given.images).scenes
        maps = {
            key: await imagery.readable(self._client, scenes[key])
            for key in scenes
            if ".tif" in key[-5:].lower()
        }
        transforms = await asyncio.to_thread(geo.ground_transforms, maps)
        uploads: Uploads = {}
        listed = encode_image_list(Images(scenes, {}, transforms), uploads)
        await self._client.put_blob(uploads[listed.blob]())
        return listed

    async def read_detections(self, visit: Visit) -> object:
        """The evidence that some files give about a `space`, and how many boxes each class has."""
        message = parse(pb.Space, visit.body.get("space"))
        if message.WhichOneof("kind") not in ("scene", "survey"):
            raise InvalidInput("space: detections need a scene or a survey; choose the images first")
        chosen = options(visit.body.get("options", {}), _OPTIONS)
        downloads = await blobs.get_blobs(self._client.transport, [space_blob(message)])
        space = await asyncio.to_thread(decode_space, message, downloads)
        # Boxes that are given on a map need the images' own georeferences.
        if message.HasField("scene"):
            assert isinstance(space, Scene)
            space = await imagery.readable(self._client, space)
        else:
            assert isinstance(space, Survey)
            space.scenes = {
                key: await imagery.readable(self._client, scene) for key, scene in space.scenes.items()
            }
        found = await asyncio.to_thread(_read, visit.files, space, chosen)
        uploads: Uploads = {}
        evidence = encode_evidence(found, uploads)
        for content in uploads.values():
            await self._client.put_blob(content())
        classes = Counter(filter(None, found.labels)).most_common(_CLASSES)
        return {"evidence": evidence, "boxes": len(found.boxes), "classes": classes}


def _read(
    files: Sequence[File], space: Scene | Survey, chosen: dict[str, Any]
) -> Detections | SurveyDetections:
    """Several files are read as a folder. One of them may name the classes."""
    if len(files) == 1:
        return read_detections(Upload(*files[0]), space, **chosen)
    checks.distinct("files", [file.name for file in files])
    with TemporaryDirectory() as temporary:
        folder = Path(temporary, "Detections")
        for name, data in files:
            _write(folder, name, data)
        for names in (path for path in sorted(folder.iterdir()) if _CLASS_NAMES.fullmatch(path.name)):
            chosen = {"class_names": names.rename(Path(temporary, names.name)), **chosen}
        return read_detections(folder, space, **chosen)


def _write(folder: Path, name: str, data: bytes) -> None:
    place = (folder / PurePosixPath(name.replace("\0", ""))).resolve()
    try:
        place.relative_to(folder.resolve())
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(data)
    except (OSError, ValueError):
        raise InvalidInput(f"{name[:200]}: this name cannot be used for a file; rename it") from None
