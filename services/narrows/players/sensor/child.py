"""The process in which a user's function runs, so that a hang or a crash costs one call."""

import asyncio
import inspect
import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Evidence, ScoreMap
from narrows.engine.image import Image
from narrows.engine.marks import Mark
from narrows.formats.images import open_raster
from narrows.formats.raster import Raster
from narrows.formats.remote_file import RemoteFile
from narrows.players.sensor.pipes import HEADER, Kind
from narrows.players.sensor.view import View
from narrows.wire import pb
from narrows.wire.blobs import Uploads, decode_image
from narrows.wire.evidence import encode_evidence
from narrows.wire.marks import reply_fields
from narrows.wire.questions import decode_question
from narrows.wire.scenes import decode_scene
from narrows.wire.v1.sensor_pb2 import AnswerRequest, AnswerResponse, ScanResponse


class Child:
    def __init__(self) -> None:
        # The function may print or read as it likes, so the frames get descriptors of their own.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._frames: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
        self._fetching = threading.Lock()
        self._runner = asyncio.Runner()
        self._latest: tuple[bytes, View] | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        """In a thread, so that a function that hangs does not outlive the adapter."""
        while len(header := self._input.read(HEADER.size)) == HEADER.size:
            kind, length = HEADER.unpack(header)
            self._frames.put((kind, self._input.read(length)))
        os._exit(0)

    def _send(self, kind: Kind, data: bytes = b"") -> None:
        self._output.writelines((HEADER.pack(kind, len(data)), data))
        self._output.flush()

    def serve(self, source: str, scans: bool, parameters: dict[str, Any]) -> None:
        try:
            function = load(source, scans, parameters)
        except Exception as error:
            self._send(Kind.FAILURE, _explain(error))
            os._exit(1)
        self._send(Kind.REPLY)
        while True:
            kind, data = self._frames.get()
            try:
                reply = self._scan(function, data) if kind == Kind.SCAN else self._answer(function, data)
            except Exception as error:
                self._send(Kind.FAILURE, _explain(error))
            else:
                self._send(Kind.REPLY, reply.SerializeToString())

    def _answer(self, function: Callable[..., Any], data: bytes) -> AnswerResponse:
        request = AnswerRequest.FromString(data)
        key = request.brief.SerializeToString(deterministic=True)
        if not self._latest or self._latest[0] != key:
            self._latest = key, self._view(request.brief)
        question = decode_question(request.question, tuple(request.brief.scene.bounds.high))
        view = self._latest[1]
        view.images = {
            image.key: replace(view, scene=decode_scene(image.scene, {}), images={})
            for image in request.images
        }
        reply = self._finish(function(question, view))
        if reply is None:
            return AnswerResponse(skip=True)
        if isinstance(reply, np.bool_ | str | Real | Mark | list | tuple):
            return AnswerResponse(**reply_fields(reply))
        remedy = "return True, False, an option, a list of marks or None"
        raise InvalidInput(f"it returned a {type(reply).__name__}; {remedy}")

    def _scan(self, function: Callable[..., Any], data: bytes) -> ScanResponse:
        found = self._finish(function(view := self._view(pb.Brief.FromString(data))))
        response = ScanResponse()
        for look in [] if found is None else found if isinstance(found, Iterable) else [found]:
            if not isinstance(look, Evidence):
                remedy = "return Detections.from_corners(rows, scores), a ScoreMap or a Classification"
                raise InvalidInput(f"it returned a {type(found).__name__}; {remedy}")
            uploads: Uploads = {}
            seen = view.without_nodata(look) if isinstance(look, ScoreMap) else look
            response.evidence.append(encode_evidence(seen, uploads))
            for blob in uploads.values():
                self._send(Kind.BLOB, blob())
        return response

    def _finish(self, result: Any) -> Any:
        return self._runner.run(result) if inspect.iscoroutine(result) else result

    def _view(self, brief: pb.Brief) -> View:
        scene = decode_scene(brief.scene, {}) if brief.HasField("scene") else None
        picture = decode_image(brief.picture, "picture")
        return View(
            brief.search_id,
            brief.description,
            dict(brief.labels),
            scene,
            picture,
            self._open,
            brief.survey.seeking,
        )

    def _open(self, image: Image) -> Raster:
        def fetch(offset: int, length: int) -> tuple[bytes, int]:
            wanted = pb.GetBlobRequest(digest=image.digest, offset=offset, length=length)
            with self._fetching:  # The function may read from several threads.
                self._send(Kind.FETCH, wanted.SerializeToString())
                reply = pb.GetBlobResponse.FromString(self._frames.get()[1])
            return reply.chunk, reply.size

        return open_raster(replace(image, file=RemoteFile(fetch)))


def load(source: str, scans: bool, parameters: dict[str, Any]) -> Callable[..., Any]:
    """The function that `module:function` or `path/to/file.py:function` names, with its parameters."""
    module, _, name = source.rpartition(":")
    if not (module and name):
        raise InvalidInput(f"write {source!r} as module:function, FILE.py:function or grpc://HOST:PORT")
    folder, module = (Path(module).parent, Path(module).stem) if module.endswith(".py") else (Path(), module)
    sys.path.insert(0, str(folder.resolve()))
    try:
        found = import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InvalidInput(f"there is no {source.rpartition(':')[0]}; check its name and folder") from None
    if not callable(function := getattr(found, name, None)):
        raise InvalidInput(f"{found.__file__} has no function {name!r}; check its name")
    arguments = ["view"] if scans else ["question", "view"]
    try:
        inspect.signature(function).bind(*arguments, **parameters)
    except TypeError as error:
        raise InvalidInput(
            f"{error}; it is called as {name}({', '.join([*arguments, *parameters])})"
        ) from None
    return partial(function, **parameters)


def _explain(error: Exception) -> bytes:
    text = (
        str(error)
        if isinstance(error, InvalidInput)
        else "".join(traceback.format_exception(error, limit=-3))
    )
    return text.strip()[-4000:].encode(errors="replace")


if __name__ == "__main__":
    Child().serve(*json.loads(sys.argv[1]))
