"""How a service shows pages of its own in the console, without importing it or any web framework.

A service whose `run` yields a `Section`, and which starts before the console, is mounted there. The console
checks the host, the origin, the token, the role and the size of each request, and turns errors into statuses.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from narrows.runtime.caller import Caller, Role


class File(NamedTuple):
    name: str
    data: bytes


@dataclass(frozen=True)
class Visit:
    """One request from somebody who is signed in. No value in it has been checked."""

    caller: Caller
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: Mapping[str, Any]
    files: Sequence[File] = ()
    streams: Sequence[tuple[str, BinaryIO]] = ()
    """In place of `files` on a route that is `streamed`: each name, and its file on the disk."""


@dataclass(frozen=True)
class Content:
    """A reply that is not JSON. A browser may keep one that is `immutable`."""

    data: bytes
    media_type: str
    immutable: bool = False


@dataclass(frozen=True)
class Route:
    """`handle` returns `Content`, or anything made of JSON's types and protobuf messages.

    A POST's body is a JSON object. With `upload_bytes` it is a form instead, of up to that size, which holds
    files and that object as the field "body".
    """

    method: Literal["GET", "POST", "DELETE"]
    path: str
    role: Role
    handle: Callable[[Visit], Awaitable[object]]
    upload_bytes: int = 0
    streamed: bool = False


@dataclass(frozen=True)
class Section:
    """Routes under /api/NAME, files under /static/NAME, and every page under /NAME.

    `static` holds `main.js`, whose default export draws those pages. The menu links to them as `title`, for
    those who have `role`.
    """

    name: str
    title: str
    routes: Sequence[Route]
    static: Path
    role: Role = Role.PLAYER
