"""`narrows serve`: assembles the services into a process."""

import asyncio
import gc
import json
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from narrows.cli.invite import prepare_for_team, print_links
from narrows.cli.options import FILE, setting, store_options, variable
from narrows.runtime import logs
from narrows.runtime.address import DEFAULT_PORT, Address
from narrows.runtime.host import Host, Service
from narrows.runtime.server import hosting
from narrows.runtime.settings import Settings

# Each package has a `SERVICE` in its module `service`. They start in this order.
PACKAGES = {
    "blobs": "narrows.blob_server",
    "selector": "narrows.selector",
    "fusion": "narrows.fusion",
    "experiments": "narrows.experiments",
    "study": "narrows.study",
    "sensor": "narrows.players.sensor",
    "console": "narrows.players.console",
}
SERVICES: dict[str, Service] = {
    name: import_module(f"{package}.service").SERVICE for name, package in PACKAGES.items()
}


def serving(
    settings: Settings, names: Sequence[str] = (), **options: Any
) -> AbstractAsyncContextManager[Host]:
    """Run the named services, or all, in this event loop. An option that is left out has its default."""
    chosen = {name: service for name, service in SERVICES.items() if name in names or not names}
    own = [option for service in chosen.values() for option in service.options]
    missing = click.Command(None, params=[option for option in own if option.name not in options])
    return hosting(settings, chosen, missing.make_context(None, []).params | options)


def _address(_: click.Context, option: click.Parameter, text: str | None) -> Address | None:
    return None if text is None else Address.parse(text, option.opts[0])


def _service_tokens(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, list[str]]:
    with suppress(ValueError):
        tokens = json.loads(text or "{}")
        if isinstance(tokens, dict) and all(isinstance(players, list) for players in tokens.values()):
            return {token: list(map(str, players)) for token, players in tokens.items()}
    raise click.BadParameter('write it as {"TOKEN": ["PLAYER"]}')


@click.command("serve")
@click.argument("names", nargs=-1, type=click.Choice(list(SERVICES)), metavar="[SERVICE]...")
@store_options
@setting(
    "--allow-volatile-store", "Accept a Redis whose settings can lose acknowledged answers.", is_flag=True
)
@setting(
    "--blobs",
    "The blob store, for images and other large files: a folder that every replica shares, or "
    "s3://BUCKET/PREFIX. By default a folder beside the SQLite file; Redis has none, and holds them itself.",
    metavar="FOLDER|URL",
)
@setting(
    "--blob-server", "In place of --blobs: where `narrows serve blobs` shares a folder.", metavar="HOST:PORT"
)
@setting("--blob-server-name", "The name in its certificate, if that is not HOST.", metavar="NAME")
@setting(
    "--image-root",
    "Use the images under this folder or s3:// prefix in place, and do not copy them. Repeat it for more.",
    metavar="FOLDER|URL",
    multiple=True,
)
@setting("--s3-endpoint", "The server that holds s3:// URLs.", metavar="URL", default=Settings.s3_endpoint)
@setting("--s3-region", "Its region.", default=Settings.s3_region)
@setting("--s3-access-key", "The id of the key for it. No other source of credentials is consulted.")
@setting("--s3-secret-key", "That key's secret.")
@setting("--s3-ca", "The certificate that its certificate is checked against, if it is private.", type=FILE)
@setting(
    "--listen",
    f"Where gRPC listens. By default 127.0.0.1:{DEFAULT_PORT}, or every address with --invite.",
    metavar="HOST:PORT",
    callback=_address,
)
@setting(
    "--metrics-listen",
    "Where /metrics, /livez and /readyz are served, in plain HTTP and without a token.",
    metavar="HOST:PORT",
    callback=_address,
)
@setting(
    "--invite",
    "Let analysts join from other machines: make a certificate, and print a link for each.",
    metavar="NAME[,NAME...]",
    multiple=True,
)
@setting("--public-host", "The name or address by which other machines reach this one.", metavar="HOST")
@setting("--tls-cert", "The server's certificate chain. With it, every call needs a token.", type=FILE)
@setting("--tls-key", "The certificate's key.", type=FILE)
@setting("--tls-client-ca", "Mutual TLS: accept only gRPC callers whose certificates this signed.", type=FILE)
@setting("--require-tokens", "Require tokens on loopback or a trusted network too.", is_flag=True)
@setting(
    "--supervisor-token", "A token of your own making with the supervisor role. Implies --require-tokens."
)
@setting(
    "--service-tokens",
    'Tokens of your own making for sensors, each with its players: {"TOKEN": ["radar"]}. Implies '
    "--require-tokens.",
    metavar="JSON",
    callback=_service_tokens,
)
@setting(
    "--trust-network",
    "Listen beyond loopback without TLS or tokens, as a service mesh encrypts and authorises every call.",
    is_flag=True,
)
@setting("--server", "Where fusion is, if it does not run in this process.", metavar="HOST:PORT")
@setting(
    "--token", "The token for calling other services. By default the process makes its own in the store."
)
@setting("--ca", "The certificate that other services' certificates are checked against.", type=FILE)
@setting(
    "--register",
    "Accept this policy or response model of your own in requests. Give it to every replica, and keep giving "
    "it while searches use it.",
    metavar="MODULE:CLASS",
    multiple=True,
)
@setting(
    "--max-calls",
    "Refuse gRPC calls while this many are open.",
    type=click.IntRange(1),
    default=Settings.max_calls,
)
@setting(
    "--drain-seconds",
    "On SIGTERM, go on serving this long while unready, so that load balancers notice.",
    type=click.FloatRange(0, 3600),
    default=Settings.drain_seconds,
)
@setting("--log-level", "How much to log.", type=click.Choice(["debug", "info", "warning"]), default="info")
@setting(
    "--log-format", "By default text on a terminal, and JSON elsewhere.", type=click.Choice(["text", "json"])
)
def command(
    names: Sequence[str], register: Sequence[str], log_level: str, log_format: str | None, **options: Any
) -> None:
    """Run all the services, or the named ones, until interrupted."""
    given = {field.name: options.pop(field.name) for field in fields(Settings)}
    as_json = log_format == "json" if log_format else not sys.stderr.isatty()
    secrets = [given[name] for name in ("store_password", "s3_secret_key", "supervisor_token", "token")]
    logs.configure(log_level, as_json=as_json, secrets=[*secrets, *given["service_tokens"]])
    for name in register:
        _register(name)
    if given["invite"]:
        given |= prepare_for_team(given, names)
    if set(names) == {"sensor"} and not given["listen"]:
        given["listen"] = Address("127.0.0.1", 0)  # Nothing calls it, and fusion may have the usual port.
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run
    run(_serve(settings, names, options))


def _register(name: str) -> None:
    """Only the operator makes a server import code. A request can do no more than name what is registered."""
    from narrows.engine.models.base import MODELS, ResponseModel
    from narrows.engine.policies.base import POLICIES
    from narrows.engine.registry import cannot_load

    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise cannot_load("--register", name, error) from error
    (MODELS if isinstance(found, type) and issubclass(found, ResponseModel) else POLICIES).load(name)


async def _serve(settings: Settings, names: Sequence[str], options: dict[str, Any]) -> None:
    _cancel_on_signal()
    with suppress(asyncio.CancelledError):
        async with serving(settings, names, **options) as host:
            if settings.invite:
                await print_links(host)
            # What was imported lives for ever, and a batch makes thousands of short-lived objects.
            gc.freeze()
            gc.set_threshold(20_000)
            await host.stopped


def _cancel_on_signal() -> None:
    """The first signal drains. After it, only a second Ctrl-C cuts that short."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, lambda *_: None)
        if not loop.is_closed():
            loop.call_soon_threadsafe(task.cancel)

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)


for _service in SERVICES.values():
    for _option in _service.options:
        _option.envvar, _option.show_envvar = _option.envvar or variable(_option.opts[0]), True
        command.params.append(_option)
