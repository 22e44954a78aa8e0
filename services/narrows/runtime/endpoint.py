"""How to reach a service, and prove who is calling."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from narrows.engine.errors import InvalidInput
from narrows.runtime.address import Address

MESSAGE_BYTES = 16 << 20
KEEPALIVE_MS = 10_000
_CHANNEL_OPTIONS = (
    # The server's limit protects the server. A reply is as large as what was asked for.
    ("grpc.max_receive_message_length", -1),
    # By default gRPC backs off for up to two minutes, long after a restarted service is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Without pings, a call waits for ever on a host that has vanished.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),  # `grpc.keepalive_timeout_ms` has no effect.
    ("grpc.http2.max_pings_without_data", 0),
    # A name with several addresses, such as a headless Kubernetes service, is spread over all of them.
    ("grpc.lb_policy_name", "round_robin"),
    # Clients retry for themselves, and gRPC's own machinery costs time on every call.
    ("grpc.enable_retries", 0),
)
File = str | PathLike[str]


@dataclass(frozen=True)
class Endpoint:
    """A service's address, with the token and the PEM files to call it with.

    Anything beyond loopback is called over TLS, so that a token never crosses a network in the clear unless
    the address starts with `http://`, as inside a service mesh. On loopback, `ca` or `https://` asks for TLS.
    `cert` and `key` are the caller's own, for mutual TLS. `proxy` says whether to go through the HTTP proxy
    that the environment names. Services do not, since Docker gives every container its host's.
    """

    address: str
    token: str | None = field(default=None, repr=False)
    ca: File | None = None
    cert: File | None = None
    key: File | None = None
    proxy: bool = True
    name: str | None = None
    """The name that the server's certificate must have, if that is not the address's host."""

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """What to pass as `metadata=` with every call."""
        token = (self.token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput("token: it holds characters that no token has; copy it again")
        return (("authorization", f"Bearer {token}"),) if token else ()

    def channel(self) -> grpc.Channel:
        target, credentials, options = self._route()
        if credentials is None:
            return grpc.insecure_channel(target, options)
        return grpc.secure_channel(target, credentials, options)

    def aio_channel(self, *, pings: bool = True) -> grpc.aio.Channel:
        target, credentials, options = self._route()
        options = [option for option in options if pings or option[0] != "grpc.keepalive_time_ms"]
        if credentials is None:
            return grpc.aio.insecure_channel(target, options)
        return grpc.aio.secure_channel(target, credentials, options)

    def _route(self) -> tuple[str, grpc.ChannelCredentials | None, list[tuple[str, Any]]]:
        scheme, _, target = self.address.strip().rstrip("/").rpartition("://")
        if scheme not in ("", "http", "https"):
            raise InvalidInput(f"server: write HOST:PORT, with http:// or https:// if any, not {scheme}://")
        local = target.startswith("unix:") or Address.parse(target, "server").is_loopback
        options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(self.proxy and not local))]
        if scheme == "http" or (local and not (scheme or self.ca or self.cert)):
            return target, None, options
        if (self.cert is None) != (self.key is None):
            raise InvalidInput("cert and key: give both or neither")
        options += [("grpc.ssl_target_name_override", self.name)] if self.name else []
        files = read_pem(self.ca, "ca"), read_pem(self.key, "key"), read_pem(self.cert, "cert")
        return target, grpc.ssl_channel_credentials(*files), options


def read_pem(path: File | None, name: str) -> bytes | None:
    if path is None:
        return None
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InvalidInput(
            f"{name}: cannot read the file: {error.strerror}; give a PEM file's path"
        ) from None
    if b"-----BEGIN" not in data:
        raise InvalidInput(f"{name}: {path} is not a PEM file")
    return data
