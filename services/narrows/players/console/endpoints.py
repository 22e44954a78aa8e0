"""From a `Route` to HTTP: the token, the role and the body on the way in, and errors on the way out."""

import asyncio
import json
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message

from narrows.engine import errors
from narrows.players.console import limits
from narrows.players.console.messages import to_json
from narrows.runtime.caller import Caller, Role
from narrows.runtime.pages import Content, File, Route, Visit
from narrows.runtime.tokens import Tokens

log = logging.getLogger(__name__)

_STATUSES: dict[type, int] = {
    errors.InvalidInput: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
    errors.NarrowsError: 500,
}
_ERROR_CHARACTERS = 2000


class Endpoints:
    def __init__(self, tokens: Tokens, draining: asyncio.Event) -> None:
        self._tokens = tokens
        self._draining = draining
        self._open: Counter[str] = Counter()
        # Uploads arrive side by side, on disk, and are read into memory one at a time.
        self._upload = asyncio.Lock()

    def of(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                caller = await self._identify(request)
                caller.require(route.role)
                with self._counted(caller):
                    return _response(await self._handle(route, request, caller))
            except errors.NarrowsError as error:
                status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
                return _response({"error": str(error)[:_ERROR_CHARACTERS]}, status)
            except ClientDisconnect:
                return Response(status_code=400)
            except HTTPException:
                raise
            except Exception:
                log.exception("a request failed", extra={"route": route.path})
                return _response({"error": "internal error; see the server's log"}, 500)

        return endpoint

    async def _identify(self, request: Request) -> Caller:
        """A token travels in a header and never in a cookie, so no other site can make a browser send it."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise errors.Unauthenticated("token: the console needs one; open your sign-in link")
        caller = await self._tokens.identify(token.strip())
        if caller.role is Role.SERVICE:
            raise errors.Forbidden("token: this one is for a program; use a player's or a supervisor's")
        return caller

    @contextmanager
    def _counted(self, caller: Caller) -> Iterator[None]:
        if self._open[caller.name] >= limits.OPEN_REQUESTS:
            raise errors.Overloaded(f"requests: you have {limits.OPEN_REQUESTS} open; close some tabs")
        self._open[caller.name] += 1
        try:
            yield
        finally:
            self._open -= Counter([caller.name])

    async def _handle(self, route: Route, request: Request, caller: Caller) -> object:
        request = _limited(request, route.upload_bytes or limits.BODY_BYTES)

        def handle(body: dict[str, Any], *files: File) -> Awaitable[object]:
            return route.handle(Visit(caller, request.path_params, request.query_params, body, files))

        if not route.upload_bytes:
            body = _object(await request.body())
            return await (
                self._while_wanted(handle(body), request) if route.method == "GET" else handle(body)
            )
        async with request.form(max_files=limits.UPLOAD_FILES, max_fields=1) as form, self._upload:
            parts = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
            if not parts:
                raise errors.InvalidInput("file: none arrived; choose one")
            field = form.get("body")
            body = _object(field if isinstance(field, str) else "")
            if route.streamed:
                streams = [(part.filename or "file", part.file) for part in parts]
                return await route.handle(
                    Visit(caller, request.path_params, request.query_params, body, (), streams)
                )
            return await handle(body, *[File(part.filename or "file", await part.read()) for part in parts])

    async def _while_wanted(self, work: Awaitable[object], request: Request) -> object:
        """A long poll ends with its tab, which must not take a question with it, and with the process."""
        done = asyncio.ensure_future(work)
        ends = asyncio.ensure_future(_disconnected(request)), asyncio.ensure_future(self._draining.wait())
        try:
            await asyncio.wait([done, *ends], return_when=asyncio.FIRST_COMPLETED)
            if done.done():
                return done.result()
            raise errors.Unavailable("the console is restarting; try again")
        finally:
            for task in (done, *ends):
                task.cancel()


async def _disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _limited(request: Request, most: int) -> Request:
    too_large = HTTPException(413, f"body: it is past the limit; send at most {most >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    size, arriving = 0, True

    async def receive() -> Message:
        nonlocal size, arriving
        try:
            async with asyncio.timeout(limits.BODY_SECONDS if arriving else None):
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(408, "body: it stopped arriving; send it again") from None
        size, arriving = size + len(message.get("body", b"")), message.get("more_body", False)
        if size > most:
            raise too_large
        return message

    return Request(request.scope, receive)


def _object(text: bytes | str) -> dict[str, Any]:
    try:
        body = json.loads(text or "{}")
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()  # JSON can spell half a character.
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise errors.InvalidInput("body: this is not a JSON object; send one")
    return body


def _response(result: object, status: int = 200) -> Response:
    if not isinstance(result, Content):
        result = Content(to_json(result), "application/json")
    keep = "private, max-age=86400, immutable" if result.immutable else "no-store"
    return Response(result.data, status, {"cache-control": keep, "vary": "authorization"}, result.media_type)
