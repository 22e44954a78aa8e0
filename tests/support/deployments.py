"""Deployments that a whole session of tests shares. A test that uses one keeps to names of its own."""

import secrets
from contextlib import ExitStack, contextmanager

from narrows.runtime.processes import PrivateRedis, ServeProcess


@contextmanager
def embedded(folder, *arguments):
    """One process on SQLite."""
    with ServeProcess(
        "selector", "fusion", "--store", f"sqlite:///{folder}/narrows.sqlite", *arguments
    ) as process:
        yield process


@contextmanager
def split(folder):
    """Fusion, with its selector in another process, on Redis."""
    with ExitStack() as stack:
        redis = stack.enter_context(PrivateRedis(folder))
        selector = stack.enter_context(ServeProcess("selector", "--store", redis.url))
        yield stack.enter_context(
            ServeProcess("fusion", "--store", redis.url, "--selector", selector.address)
        )


def unique(name):
    return f"{name}-{secrets.token_hex(4)}"
