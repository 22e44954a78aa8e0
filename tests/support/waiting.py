"""Waiting for a condition, however slow the machine is."""

import asyncio
import inspect
import time

import psutil

PATIENCE_SECONDS = 60


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


async def eventually(condition):
    """The same in an event loop, where the condition may be a coroutine function."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)


def is_alive(process):
    """Of a `psutil.Process`, which may end at any moment."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
