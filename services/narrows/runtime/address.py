"""HOST:PORT, and whether it is this machine alone."""

from ipaddress import ip_address
from typing import NamedTuple

from narrows.engine.errors import InvalidInput

DEFAULT_PORT = 50051


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, field: str = "address") -> "Address":
        host, _, port = text.strip().rpartition(":")
        if not (host.strip("[]") and port.isdecimal() and int(port) < 65536):
            raise InvalidInput(f"{field}: write HOST:PORT, such as 127.0.0.1:{DEFAULT_PORT}, not {text!r}")
        return cls(host.strip("[]"), int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    @property
    def is_everywhere(self) -> bool:
        return self.host in ("0.0.0.0", "::")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
