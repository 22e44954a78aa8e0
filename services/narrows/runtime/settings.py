"""The settings that every service shares, and the rule for listening beyond loopback."""

import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from narrows.engine.errors import InvalidInput
from narrows.runtime.address import DEFAULT_PORT, Address
from narrows.runtime.endpoint import Endpoint
from narrows.store.files.settings import BlobSettings

TOKEN_CHARACTERS = 16


@dataclass(frozen=True)
class Settings(BlobSettings):
    """Each field is the option of `narrows serve` with the same name, which describes it."""

    store: str = field(repr=False)
    store_password: str | None = field(default=None, repr=False)
    allow_volatile_store: bool = False
    blob_server: str | None = None
    blob_server_name: str | None = None
    listen: Address = Address("127.0.0.1", DEFAULT_PORT)  # noqa: RUF009
    metrics_listen: Address | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    require_tokens: bool = False
    supervisor_token: str | None = field(default=None, repr=False)
    service_tokens: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    trust_network: bool = False
    invite: tuple[str, ...] = ()
    public_host: str | None = None
    server: str | None = None
    token: str | None = field(default=None, repr=False)
    ca: Path | None = None
    max_calls: int = 10_000
    drain_seconds: float = 0.0

    def __post_init__(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InvalidInput("--tls-cert and --tls-key: give both or neither")
        if self.tls_client_ca and not self.tls_cert:
            raise InvalidInput("--tls-client-ca: mutual TLS also needs --tls-cert and --tls-key")
        if self.supervisor_token and len(self.supervisor_token.strip()) < TOKEN_CHARACTERS:
            raise InvalidInput(f"--supervisor-token: use at least {TOKEN_CHARACTERS} random characters")
        if any(len(token.strip()) < TOKEN_CHARACTERS for token in self.service_tokens):
            raise InvalidInput(f"--service-tokens: give each at least {TOKEN_CHARACTERS} random characters")
        if self.blob_server and self.blobs:
            raise InvalidInput("--blobs and --blob-server: give only one of them")
        if self.blob_server and self.tokens_required and not (self.token or self.supervisor_token):
            raise InvalidInput("--blob-server: it is called with a supervisor's token; give --token")
        self.ssl_context()
        self.check_listener(self.listen, "--listen")

    @property
    def tokens_required(self) -> bool:
        if self.require_tokens or self.supervisor_token or self.service_tokens or self.invite:
            return True
        # Beyond loopback there is TLS unless the network is trusted, so this covers every such listener.
        return self.tls_cert is not None and not self.trust_network

    def endpoint(self, address: str, token: str | None) -> Endpoint:
        """How this process calls another service."""
        cert, key = (self.tls_cert, self.tls_key) if self.tls_client_ca else (None, None)
        return Endpoint(address, token, self.ca or self.tls_client_ca, cert, key, proxy=False)

    def check_listener(self, address: Address, option: str) -> None:
        """Refuse to serve other hosts in the clear. A service calls this for a port of its own."""
        if not (address.is_loopback or self.tls_cert or self.trust_network):
            raise InvalidInput(
                f"{option}: {address} reaches beyond this machine, which needs TLS and tokens. Give "
                "--tls-cert and --tls-key, or --invite NAME to have a certificate made, or --trust-network "
                "if a service mesh encrypts and authorises every call"
            )

    def ssl_context(self) -> ssl.SSLContext | None:
        """The server's certificate as Python's servers take it, or None without TLS."""
        if self.tls_cert is None:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except OSError as error:
            raise InvalidInput(
                f"--tls-cert and --tls-key: give a PEM certificate and its own unencrypted key ({error})"
            ) from None
        return context
