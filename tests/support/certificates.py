"""A private certificate authority, as an operator would have."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, folder, name="authority"):
        self._folder = folder
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.ca, _ = self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None))

    def issue(self, name, address="127.0.0.1"):
        """Return the paths of a certificate, for a server or a client, and of its key."""
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        return self._sign(name, ec.generate_private_key(ec.SECP256R1()), names)

    def _sign(self, name, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={text}") for text in (self._name, name))
        serial = x509.random_serial_number()
        certificate = (
            x509.CertificateBuilder(issuer, subject, key.public_key(), serial, now - day, now + day)
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        cert_file, key_file = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        cert_file.write_bytes(certificate.public_bytes(PEM))
        key_file.write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return cert_file, key_file
