"""Settings, addresses, and what reaches the log."""

import json
import logging
import sys

import pytest

from narrows.engine.errors import InvalidInput
from narrows.runtime import certificates
from narrows.runtime.address import Address
from narrows.runtime.endpoint import Endpoint
from narrows.runtime.logs import Formatter
from narrows.runtime.settings import Settings
from narrows.runtime.tokens import new_token
from tests.support.certificates import Authority


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "example.test", "127.0.0.1.example.test"])
def test_listening_beyond_loopback_needs_tls_and_tokens(host, tmp_path):
    listen = Address(host, 1)
    for half_measure in ({}, {"require_tokens": True}):
        with pytest.raises(InvalidInput, match="--tls-cert"):
            Settings("", listen=listen, **half_measure)
    cert, key = Authority(tmp_path).issue("server")
    assert Settings("", listen=listen, tls_cert=cert, tls_key=key).tokens_required
    assert not Settings("", listen=listen, trust_network=True).tokens_required
    assert Settings("", listen=listen, trust_network=True, require_tokens=True).tokens_required


def test_the_default_is_loopback():
    assert Settings("").listen.is_loopback


def test_unusable_tls_files_and_weak_tokens_are_named(tmp_path):
    authority = Authority(tmp_path)
    (cert, key), (_, other_key) = authority.issue("a"), authority.issue("b")
    for settings, cause in [
        ({"tls_cert": cert}, "both or neither"),
        ({"tls_cert": cert, "tls_key": other_key}, "its own"),
        ({"tls_cert": key, "tls_key": cert}, "PEM certificate"),
        ({"tls_client_ca": authority.ca}, "also needs"),
        ({"supervisor_token": "hunter2"}, "16 random"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            Settings("", **settings)


@pytest.mark.parametrize("text", ["127.0.0.1:0", "[::1]:65535", "localhost:80"])
def test_addresses_read_back(text):
    assert str(Address.parse(text)) == text
    assert Address.parse(text).is_loopback


@pytest.mark.parametrize("text", ["", "50051", ":50051", "localhost", "localhost:-1", "localhost:65536"])
def test_bad_addresses(text):
    with pytest.raises(InvalidInput, match="HOST:PORT"):
        Address.parse(text)


@pytest.mark.parametrize(
    ("address", "encrypted"),
    [
        ("localhost:1", False),
        ("https://localhost:1", True),
        ("192.0.2.1:1", True),
        ("http://fusion:1/", False),
    ],
)
def test_a_token_crosses_no_network_in_the_clear_unless_told(address, encrypted):
    _, credentials, _ = Endpoint(address, "token")._route()
    assert (credentials is not None) == encrypted


@pytest.mark.parametrize("as_json", [True, False])
def test_secrets_are_kept_from_logs(as_json):
    token = new_token()
    settings = Settings("redis://:in-url@host", "given", supervisor_token="sixteen-letters!", token=token)
    try:
        raise OSError(f"cannot reach {settings.store} with {token}")
    except OSError:
        fields = {
            "msg": "failed: %s",
            "args": (token,),
            "exc_info": sys.exc_info(),
            "detail": "given",
            "n": 1,
        }
    line = Formatter(as_json=as_json, secrets=["given", None]).format(logging.makeLogRecord(fields))
    assert "cannot reach redis://[secret]@host" in line
    for secret in (token, "in-url", "given", "sixteen"):
        assert secret not in line + repr(settings) + repr(Endpoint("localhost:1", token))
    assert not as_json or json.loads(line)["n"] == 1


def test_a_made_certificate_is_private_and_kept_until_it_nears_expiry(tmp_path, monkeypatch):
    cert, key = certificates.self_signed("192.0.2.1", tmp_path)
    first = certificates.fingerprint(cert)
    assert key.stat().st_mode & 0o077 == 0
    assert certificates.fingerprint(certificates.self_signed("lab.test", tmp_path)[0]) != first
    assert certificates.fingerprint(certificates.self_signed("192.0.2.1", tmp_path)[0]) == first
    monkeypatch.setattr(certificates, "_RENEW_DAYS", certificates.CERTIFICATE_DAYS)
    assert certificates.fingerprint(certificates.self_signed("192.0.2.1", tmp_path)[0]) != first
    assert Settings("", tls_cert=cert, tls_key=key).ssl_context()
