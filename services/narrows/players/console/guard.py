"""What stands before every request: it turns other sites away, and tells the browser what to trust."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from narrows.players.console.site import Site, host_of

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # No script can turn text into markup.
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        authority = headers.get("host", "")
        # A page can point its own name at this machine, and then the browser takes it for the same site.
        if host_of(authority) not in (*self._site.hosts, scope["server"][0].removeprefix("::ffff:")):
            message = "host: the console does not go by this name; give the name to it with --console-url"
            return JSONResponse({"error": message}, 421)
        own = f"http://{authority}", f"https://{authority}", self._site.url
        if scope["path"].startswith("/api/") and (
            headers.get("origin", own[0]) not in own
            or headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        ):
            return JSONResponse({"error": "origin: other sites cannot call the console; open it itself"}, 403)
        return None
