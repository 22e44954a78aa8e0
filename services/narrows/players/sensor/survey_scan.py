"""Runs a detector on each image of a survey that it has not scanned yet."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from hashlib import sha256

from narrows.client import AsyncClient
from narrows.client.imagery import add_once
from narrows.engine.errors import Conflict, InvalidInput
from narrows.engine.evidence import Evidence
from narrows.engine.survey_evidence import gather
from narrows.players.sensor.base import ATTEMPTS, SEND_SECONDS, Fault, Look, Sensor, Unreachable
from narrows.wire import pb
from narrows.wire.blobs import Uploads, evidence_blobs
from narrows.wire.evidence import decode_evidence, encode_evidence
from narrows.wire.scenes import decode_scene

log = logging.getLogger(__name__)

_WAITING_BYTES = 64 << 20
"""Score maps are sent as soon as this many bytes of them are waiting."""


class SurveyScan:
    """The detector sees each image as a scene of its own. Its boxes on many images are sent as one look.

    Fusion knows which images have been scanned, so a scan that was cut short resumes.
    """

    def __init__(
        self,
        client: AsyncClient,
        sensor: Sensor,
        brief: pb.Brief,
        look_at: Callable[[pb.Brief], AsyncIterator[Look]],
    ) -> None:
        self._client, self._sensor, self._brief, self._look_at = client, sensor, brief, look_at
        self._waiting: list[Evidence] = []
        self._waiting_bytes = 0
        del brief.looks[:]

    async def run(self) -> None:
        """Scan until no image is left, or the survey has ended."""
        spec, due = self._sensor.spec, time.monotonic() + SEND_SECONDS
        request = pb.ListImagesRequest(search_id=self._brief.search_id, unscanned_by=spec.name)
        async for page in self._client.transport.pages(request):
            for start in range(0, len(page.images), spec.concurrency):
                await asyncio.gather(*map(self._scan, page.images[start : start + spec.concurrency]))
                if time.monotonic() > due or self._waiting_bytes > _WAITING_BYTES:
                    await self._send()
                    due = time.monotonic() + SEND_SECONDS
                    if await self._client.search_of(self._brief).outcome():
                        return
        await self._send()

    async def _scan(self, image: pb.SurveyImage) -> None:
        """An image on which the detector keeps failing counts as not looked at, and the others go on."""
        failures = 0
        while failures < ATTEMPTS:
            try:
                looks = await self._looks(image)
            except (Fault, TimeoutError, InvalidInput) as error:
                self._sensor.failed(self._brief.search_id, error)
                failures += not isinstance(error, Unreachable)
                await self._sensor.recover()
            else:
                self._waiting += looks
                return
        details = {"sensor": self._sensor.spec.name, "search_id": self._brief.search_id, "image": image.key}
        log.error("the scan of an image was given up", extra=details)

    async def _looks(self, image: pb.SurveyImage) -> list[Evidence]:
        """Each look is checked here, since fusion would refuse many images' boxes for one image's fault."""
        shown = pb.Brief()
        shown.CopyFrom(self._brief)
        shown.scene.CopyFrom(image.scene)
        shown.labels.update({**image.labels, "image": image.key})
        scene, looks = decode_scene(image.scene, {}), []
        async for message, uploads in self._look_at(shown):
            if (kind := message.WhichOneof("kind")) not in ("detections", "score_map"):
                raise InvalidInput("evidence: a survey takes Detections or a ScoreMap; return those")
            getattr(message, kind).scan.image = image.key
            message.look = f"{message.look}/{sha256(image.key.encode()).hexdigest()[:16]}"
            blobs = {
                digest: uploads[digest]() if digest in uploads else await self._client.get_blob(digest)
                for digest in evidence_blobs(message)
            }
            self._waiting_bytes += sum(map(len, blobs.values()))
            scene.check(look := await asyncio.to_thread(decode_evidence, message, blobs))
            looks.append(look)
        return looks

    async def _send(self) -> None:
        looks, self._waiting, self._waiting_bytes = self._waiting, [], 0
        for look in await asyncio.to_thread(gather, looks):
            uploads: Uploads = {}
            message = await asyncio.to_thread(encode_evidence, look, uploads)
            with suppress(Conflict):  # Another replica sent it, or the player was retracted.
                await add_once(self._client, self._brief.search_id, message, uploads, self._brief.search_uid)
