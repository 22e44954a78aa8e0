"""The sensor adapter's options, and its assembly."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

import click

from narrows.engine.errors import InvalidInput
from narrows.runtime.host import Host, Service

if TYPE_CHECKING:
    from narrows.players.sensor.base import Sensor
    from narrows.players.sensor.spec import Spec

_FORM = "NAME=SOURCE[,KEY=VALUE...]"


@asynccontextmanager
async def run(host: Host, sensor: Sequence[str] = (), detector: Sequence[str] = ()) -> AsyncIterator[None]:
    if not (sensor or detector):
        if list(host.services) == ["sensor"]:
            raise InvalidInput("--sensor or --detector: give at least one, such as radar=radar.py:answer")
        yield
        return
    from narrows.engine import checks
    from narrows.players.sensor.spec import Spec

    specs = [Spec.parse(text, scans=False) for text in sensor] + [
        Spec.parse(text, scans=True) for text in detector
    ]
    checks.distinct("sensors", (spec.option for spec in specs))
    await host.endpoint()  # Refuses now if fusion is nowhere.
    async with AsyncExitStack() as stack:
        sensors = [_create(spec) for spec in specs]
        for each in sensors:
            stack.push_async_callback(each.close)
            await each.start()
        host.spawn(_play(host, sensors))
        yield


def _create(spec: "Spec") -> "Sensor":
    from narrows.players.sensor import spec as sources
    from narrows.players.sensor.function import FunctionSensor
    from narrows.players.sensor.remote import RemoteSensor
    from narrows.players.sensor.simulated import SimulatedSensor

    if sources.is_remote(spec.source):
        return RemoteSensor(spec)
    return SimulatedSensor(spec) if sources.is_simulated(spec.source) else FunctionSensor(spec)


async def _play(host: Host, sensors: "Sequence[Sensor]") -> None:
    from narrows.client import connect_async
    from narrows.players.sensor.answering import Answering
    from narrows.players.sensor.scanning import Scanning

    await host.admitted()
    async with connect_async(await host.endpoint()) as client:
        loops = [(Scanning if sensor.spec.scans else Answering)(client, sensor) for sensor in sensors]
        tasks = [
            asyncio.create_task(work) for work in (host.draining.wait(), *(loop.run() for loop in loops))
        ]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


SERVICE = Service(
    run,
    [
        click.Option(
            ["--sensor"],
            multiple=True,
            metavar=_FORM,
            help="A player that answers questions. SOURCE is FILE.py:function, module:function, "
            "grpc://HOST:PORT or simulated. Keys include concurrency, and deadline in seconds.",
        ),
        click.Option(
            ["--detector"],
            multiple=True,
            metavar=_FORM,
            help="A player that scans each of its searches' images once. It is written as --sensor is.",
        ),
    ],
    uses_store=False,
)
