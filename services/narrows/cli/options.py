"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from narrows.runtime.address import DEFAULT_PORT

Command = Callable[..., Any]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DEFAULT_SERVER = f"127.0.0.1:{DEFAULT_PORT}"
DEFAULT_STORE = "sqlite:///narrows.sqlite"

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def setting(flag: str, help: str, **details: Any) -> Callable[[Command], Command]:
    """An option that can also be given as a variable: `--some-name` as NARROWS_SOME_NAME."""
    return click.option(
        flag, help=help, envvar=variable(flag), show_envvar=True, show_default=True, **details
    )


def variable(flag: str) -> str:
    return "NARROWS_" + flag.removeprefix("--").replace("-", "_").upper()


def stack(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


store_options = stack(
    setting(
        "--store", "sqlite:///PATH, redis://HOST:PORT or rediss://.", metavar="URL", default=DEFAULT_STORE
    ),
    setting("--store-password", "Redis's password, if it is not in the URL."),
)


def _server_options(default: str | None) -> Callable[[Command], Command]:
    options = stack(
        setting("--server", "Where narrows is served.", metavar="HOST:PORT", default=default),
        setting("--token", "Your access token. Other users of this machine can see the option's value."),
        setting("--ca", "The certificate that the server's is checked against.", type=FILE),
        setting("--cert", "Your certificate, for mutual TLS.", type=FILE),
        setting("--key", "Your certificate's key.", type=FILE),
    )

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_endpoint(*args: Any, server: str | None, **given: Any) -> Any:
            credentials = {name: given.pop(name) for name in ("token", "ca", "cert", "key")}
            if server is None:
                return command(*args, server=None, **given)
            from narrows.runtime.endpoint import Endpoint  # Local work never pays for importing gRPC.

            return command(*args, server=Endpoint(server, **credentials), **given)

        return options(with_endpoint)

    return decorate


# Each gives the command one argument, `server`: an `Endpoint`, or None if it is optional and was not given.
server_options = _server_options(DEFAULT_SERVER)
optional_server_options = _server_options(None)
