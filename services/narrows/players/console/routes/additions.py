"""Adding images, with their detections, to a survey that is running."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from narrows.client import AsyncClient, blobs, imagery
from narrows.engine import checks
from narrows.engine.errors import Conflict, InvalidInput
from narrows.engine.evidence import Evidence
from narrows.engine.objects.survey.images import Images
from narrows.engine.scene.space import Scene
from narrows.engine.survey_evidence import AddedImages, SurveyDetections, gather
from narrows.formats import geo
from narrows.players.console.messages import parse
from narrows.runtime.caller import Role
from narrows.runtime.pages import Route, Visit
from narrows.wire import pb
from narrows.wire.blobs import Uploads, evidence_blobs
from narrows.wire.evidence import decode_evidence, encode_evidence
from narrows.wire.scenes import decode_image_list, decode_survey_images

_PAGE = 10_000


class Additions:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def routes(self) -> list[Route]:
        return [Route("POST", "/searches/{id}/add-images", Role.SUPERVISOR, self.add)]

    async def add(self, visit: Visit) -> object:
        """Add the images that are new, and the boxes of those that this detector has not reported on.

        So a folder that has grown can be chosen again, and a request that was cut short can be repeated.
        """
        body, search_id = visit.body, visit.path["id"]
        name = checks.name("request_id", body.get("request_id"))
        listed = parse(pb.ImageList, body.get("images"))
        downloads = await blobs.get_blobs(self._client.transport, [listed.blob])
        chosen = (await asyncio.to_thread(decode_image_list, listed, downloads)).scenes
        known = await self._images(pb.ListImagesRequest(search_id=search_id))
        for key in sorted(chosen.keys() & known.scenes.keys()):
            if chosen[key].image != known.scenes[key].image:
                raise Conflict(f"{key}: the survey has another image of this name; give these a folder name")
        new = {key: scene for key, scene in chosen.items() if key not in known.scenes}
        looks: list[Evidence] = [await self._beside(known, new)] if new else []
        if body.get("detections"):
            detector = checks.name("detector", body.get("detector"))
            found = await self._detections(parse(pb.Evidence, body["detections"], player=detector))
            bare = await self._images(pb.ListImagesRequest(search_id=search_id, unscanned_by=detector))
            looks += gather(look for look in found if look.image in new or look.image in bare.scenes)
        for look in looks:
            uploads: Uploads = {}
            evidence = encode_evidence(replace(look, look=f"{type(look).__name__}-{name}"), uploads)
            uid = checks.text("search_uid", body.get("search_uid", ""))
            await imagery.add_once(self._client, search_id, evidence, uploads, uid)
        boxes = sum(len(look.boxes) for look in looks if isinstance(look, SurveyDetections))
        return {"images": len(new), "boxes": boxes}

    async def _images(self, request: pb.ListImagesRequest) -> Images:
        request.page_size = _PAGE
        listed = [image async for page in self._client.transport.pages(request) for image in page.images]
        return await asyncio.to_thread(decode_survey_images, listed)

    async def _detections(self, message: pb.Evidence) -> SurveyDetections:
        if not message.HasField("survey_detections"):
            raise InvalidInput("detections: they are not for a survey; choose the file again")
        downloads = await blobs.get_blobs(self._client.transport, evidence_blobs(message))
        found = await asyncio.to_thread(decode_evidence, message, downloads)
        assert isinstance(found, SurveyDetections)
        return found

    async def _beside(self, known: Images, new: Mapping[str, Scene]) -> AddedImages:
        """New images take the target size of the survey's first, and new maps join its maps' ground."""
        size = next(iter(known.scenes.values())).target_size
        scenes = {key: Scene(one.bounds, image=one.image, target_size=size) for key, one in new.items()}
        maps = {key: scene for key, scene in scenes.items() if ".tif" in key[-5:].lower()}
        placed = dict(list(known.transforms.items())[:1]) if maps else {}
        maps = {key: known.scenes[key] for key in placed} | maps
        maps = {key: await imagery.readable(self._client, scene) for key, scene in maps.items()}
        return AddedImages(scenes, transforms=await asyncio.to_thread(geo.ground_transforms, maps, placed))
