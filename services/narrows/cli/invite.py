"""`narrows serve --invite`: everything that a small team on other machines needs, from one option."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from narrows.cli.output import print_table
from narrows.engine.errors import InvalidInput
from narrows.runtime.address import DEFAULT_PORT, Address
from narrows.runtime.caller import Role
from narrows.runtime.host import Host

LINK_DAYS = 30
SUPERVISOR = "supervisor"


def prepare_for_team(given: Mapping[str, Any], services: Sequence[str]) -> dict[str, Any]:
    """Return the settings that inviting people changes. Whatever the operator chose stands."""
    from narrows.runtime import certificates

    names = [name.strip() for text in given["invite"] for name in text.split(",") if name.strip()]
    if not names:
        raise InvalidInput("--invite: name the analysts, as in --invite ana,ben")
    if services and "console" not in services:
        raise InvalidInput("--invite: analysts join through the console, so add it to the services")
    listen: Address = given["listen"] or Address("0.0.0.0", DEFAULT_PORT)
    reachable = certificates.own_addresses() if listen.is_everywhere else [listen.host]
    public_host = given["public_host"] or next(iter(reachable), None)
    if public_host is None:
        raise InvalidInput("--invite: this machine is on no network; connect it, or give --public-host")
    changes = {"invite": tuple(dict.fromkeys(names)), "listen": listen, "public_host": public_host}
    if not (given["tls_cert"] or given["tls_key"]):
        folder = Path(click.get_app_dir("narrows")) / "certificates"
        changes["tls_cert"], changes["tls_key"] = certificates.self_signed(public_host, folder)
    return changes


async def print_links(host: Host) -> None:
    """Links go to standard output and never to the log. Those of earlier runs work until they expire."""
    from narrows.runtime import certificates

    settings = host.settings
    if host.sign_in_link is None or settings.tls_cert is None:
        raise InvalidInput("--invite: analysts join through the console, which is not running")
    rows = []
    for name, role in [*((name, Role.PLAYER) for name in settings.invite), (SUPERVISOR, Role.SUPERVISOR)]:
        token, _ = await host.tokens.create(name, role, ttl_seconds=LINK_DAYS * 86_400)
        rows.append((name, host.sign_in_link(token)))
    click.echo(
        f"\nSend each person their link. It lasts {LINK_DAYS} days, or until `narrows token revoke NAME`.\n"
    )
    print_table(["name", "link"], rows)
    click.echo(
        "\nIf a browser warns of the certificate, check that its SHA-256 fingerprint is\n"
        f"  {certificates.fingerprint(settings.tls_cert)}\n"
        "\nFor the command line, as the supervisor:\n"
        f"  export NARROWS_SERVER={host.address._replace(host=settings.public_host or host.address.host)}\n"
        f"  export NARROWS_CA='{settings.tls_cert}'\n"
        f"  export NARROWS_TOKEN={token}\n"
    )
