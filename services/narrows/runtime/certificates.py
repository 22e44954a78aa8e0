"""Reading a certificate, and making one for a small team's server, which has no authority to ask."""

import hashlib
import socket
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from narrows.engine.errors import InvalidInput

CERTIFICATE_DAYS = 365
_RENEW_DAYS = 30


def fingerprint(cert: Path) -> str:
    """SHA-256, as a browser shows it."""
    return x509.load_pem_x509_certificate(cert.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def expiry(cert: Path) -> datetime:
    return x509.load_pem_x509_certificate(cert.read_bytes()).not_valid_after_utc


def own_addresses() -> list[str]:
    """This machine's IPv4 addresses beyond loopback, read from its interfaces without contacting anyone.

    Containers' bridges go last, since other machines seldom reach them.
    """
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        (name.startswith(("docker", "br-", "virbr", "cni", "podman")), ip_address(entry.address))
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET
    ]
    found.sort(key=lambda pair: (pair[0], pair[1].is_link_local))
    return [str(address) for _, address in found if not address.is_loopback]


def self_signed(host: str, folder: Path) -> tuple[Path, Path]:
    """Return a certificate for a host and loopback, and its key. Both are kept, so browsers ask once."""
    folder = folder / hashlib.sha256(host.encode()).hexdigest()[:12]
    cert_file, key_file = folder / "cert.pem", folder / "key.pem"
    now = datetime.now(UTC)
    if cert_file.exists() and key_file.exists() and expiry(cert_file) > now + timedelta(days=_RENEW_DAYS):
        return cert_file, key_file

    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"narrows on {host}"[:64])])
    names = [_name(name) for name in dict.fromkeys([host, "localhost", "127.0.0.1", "::1"])]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # Laptops' clocks differ.
        .not_valid_after(now + timedelta(days=CERTIFICATE_DAYS))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        # Whoever trusts this certificate trusts nothing else that its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    folder.mkdir(parents=True, exist_ok=True)
    cert_file.unlink(missing_ok=True)
    key_file.touch(mode=0o600)
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    cert_file.write_bytes(certificate.public_bytes(pem))
    return cert_file, key_file


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        if not host.isascii() or any(letter in host for letter in ":/ "):
            raise InvalidInput(f"--public-host: give a host's name or address alone, not {host!r}") from None
        return x509.DNSName(host)
