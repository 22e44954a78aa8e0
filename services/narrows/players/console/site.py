"""Where people reach the console, and so which names it answers to."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from narrows.engine.errors import InvalidInput
from narrows.runtime.address import Address
from narrows.runtime.settings import Settings


def host_of(authority: str) -> str:
    """The name in HOST or HOST:PORT, in lower case. Empty if it is neither."""
    try:
        parts = urlsplit(f"//{authority}")
        parts.port  # noqa: B018  # Raises unless it is a number.
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == authority and "@" not in authority else ""


@dataclass(frozen=True)
class Site:
    url: str
    hosts: frozenset[str]
    is_local: bool
    """Whether only this machine can reach it."""

    @classmethod
    def of(cls, settings: Settings, bound: tuple[Any, ...], url: str | None) -> Self:
        address = Address(*bound[:2])
        is_local = address.is_loopback and not url
        if url:
            scheme, _, authority = url.strip().rstrip("/").partition("://")
            if scheme not in ("http", "https") or not host_of(authority):
                raise InvalidInput(
                    f"--console-url: write it as https://narrows.example.org, with no path, not {url!r}"
                )
        else:
            scheme, own = "https" if settings.tls_cert else "http", address.host
            if address.is_everywhere:
                own = "localhost"
            authority = str(address._replace(host=own if is_local else settings.public_host or own))
        names = "localhost", "127.0.0.1", "::1", host_of(authority), (settings.public_host or "").lower()
        return cls(f"{scheme}://{authority}", frozenset(names) - {""}, is_local)

    def sign_in_link(self, token: str) -> str:
        """A browser sends no fragment, so the token stays out of every proxy's log."""
        return f"{self.url}/sign-in#{token}"
