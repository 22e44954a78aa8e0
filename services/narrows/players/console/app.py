"""The ASGI application: the routes under /api, the files under /static, and one page everywhere else."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from narrows.players.console.endpoints import Endpoints
from narrows.players.console.guard import Guard
from narrows.players.console.site import Site
from narrows.runtime.host import Host
from narrows.runtime.pages import Route, Section

STATIC = Path(__file__).with_name("static")


def application(host: Host, site: Site, routes: Sequence[Route], sections: Sequence[Section]) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # The Windows registry may say otherwise.
    endpoints = Endpoints(host.tokens, host.draining)
    api = [routing.Route(route.path, endpoints.of(route), methods=[route.method]) for route in routes]
    folders = {**{f"/static/{section.name}": section.static for section in sections}, "/static": STATIC}
    app = Starlette(
        routes=[
            routing.Mount("/api", routing.Router(api, redirect_slashes=False)),
            *(routing.Mount(path, StaticFiles(directory=folder)) for path, folder in folders.items()),
            routing.Route("/{path:path}", _page),
        ],
        exception_handlers={HTTPException: _refusal},
    )
    return Guard(app, site)


async def _page(_: Request) -> Response:
    return FileResponse(STATIC / "index.html")


async def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
