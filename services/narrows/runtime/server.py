"""A process's life: open the store, start the services, take calls, drain."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from narrows.engine.errors import InvalidInput, Unavailable
from narrows.runtime import metrics
from narrows.runtime.address import Address
from narrows.runtime.calls import Calls
from narrows.runtime.endpoint import KEEPALIVE_MS, MESSAGE_BYTES, read_pem
from narrows.runtime.health import Health
from narrows.runtime.host import Host, Service
from narrows.runtime.remote_folder import RemoteFolder
from narrows.runtime.settings import Settings
from narrows.store.files.volume import Volume
from narrows.store.interface import Unsuitable
from narrows.store.urls import open_store

log = logging.getLogger(__name__)

GRACE_SECONDS = 5.0
_SERVER_OPTIONS = (
    ("grpc.max_receive_message_length", MESSAGE_BYTES),
    # By default a second server on the same port would silently take a share of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.keepalive_time_ms", 6 * KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", 2 * KEEPALIVE_MS),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    ("grpc.http2.max_pings_without_data", 0),
    # Calls that the event loop has yet to see. Past 1,000, gRPC would cancel some of a burst at random.
    ("grpc.server.max_pending_requests", 20_000),
    ("grpc.server.max_pending_requests_hard_limit", 40_000),
)


@asynccontextmanager
async def hosting(
    settings: Settings, services: Mapping[str, Service], options: Mapping[str, Any]
) -> AsyncIterator[Host]:
    """Serve for as long as the context lasts. `options` has a value for each option of each service."""
    async with AsyncExitStack() as stack:
        health = Health()
        pages = settings.metrics_listen and stack.enter_context(health.pages(settings.metrics_listen))
        store = None
        # A process that needs a token and was given none makes its own, in the store.
        if any(one.uses_store for one in services.values()) or (
            settings.tokens_required and not settings.token
        ):
            store = await open_store(
                settings.store,
                password=settings.store_password,
                allow_volatile=settings.allow_volatile_store,
                files=settings,
                blob_store=await _blob_server(settings, stack),
            )
            stack.push_async_callback(store.close)
        if isinstance(problem := await health.check(store), Unsuitable):
            raise InvalidInput(str(problem))

        server = grpc.aio.server(options=_SERVER_OPTIONS)
        stack.push_async_callback(server.stop, None)
        address = _listen(server, settings)
        if settings.tls_cert:
            from narrows.runtime import certificates

            metrics.CERTIFICATE_EXPIRY.set(certificates.expiry(settings.tls_cert).timestamp())
        own_address = str(address._replace(host="127.0.0.1") if address.is_everywhere else address)
        if settings.tls_cert or not (address.is_loopback or address.is_everywhere):
            own_address = f"unix:{stack.enter_context(TemporaryDirectory(prefix='narrows-'))}/grpc"
            server.add_insecure_port(own_address)
        host = Host(settings, store, list(services), address, own_address)

        stack.push_async_callback(_cancel, host.tasks)
        for name, service in services.items():
            own = {option.name: options[option.name] for option in service.options if option.name}
            host.started[name] = await stack.enter_async_context(service.run(host, **own))
        # Background work stops before its service does. The callback above is for a failed start.
        stack.push_async_callback(_cancel, host.tasks)

        names = _register(server, host, health)
        await server.start()
        await health.start(names)
        checks = {asyncio.create_task(health.follow(store))}
        details = {"services": ",".join(services), "address": address, "metrics": pages}
        log.info(
            "serving", extra=details | {"tls": bool(settings.tls_cert), "tokens": settings.tokens_required}
        )
        try:
            yield host
        finally:
            log.info("draining")
            await _cancel(checks)
            await health.set_ready(False)
            await asyncio.sleep(settings.drain_seconds)
            host.draining.set()
            await server.stop(GRACE_SECONDS)


async def _blob_server(settings: Settings, stack: AsyncExitStack) -> Volume | None:
    if not settings.blob_server:
        return None
    endpoint = replace(
        settings.endpoint(settings.blob_server, settings.token or settings.supervisor_token),
        name=settings.blob_server_name,
    )
    channel = await stack.enter_async_context(endpoint.aio_channel())
    return RemoteFolder(settings.blob_server, channel, endpoint.metadata)


def _listen(server: grpc.aio.Server, settings: Settings) -> Address:
    address = settings.listen
    key, cert = read_pem(settings.tls_key, "--tls-key"), read_pem(settings.tls_cert, "--tls-cert")
    client_ca = read_pem(settings.tls_client_ca, "--tls-client-ca")
    try:
        if key and cert:
            credentials = grpc.ssl_server_credentials([(key, cert)], client_ca, client_ca is not None)
            return address._replace(port=server.add_secure_port(str(address), credentials))
        return address._replace(port=server.add_insecure_port(str(address)))
    except RuntimeError:
        raise Unavailable(
            f"--listen: cannot listen on {address}. Its port is taken, or it is not this machine's address"
        ) from None


def _register(server: Any, host: Host, health: Health) -> list[str]:
    """Return the services' full names. Health and reflection need no token, and tell nothing of the data."""
    if host.servicers:
        calls = Calls(host.tokens, host.settings.max_calls)
        for service, servicer in host.servicers:
            server.add_registered_method_handlers(service.full_name, calls.handlers(service, servicer))
    names = [service.full_name for service, _ in host.servicers]
    health_pb2_grpc.add_HealthServicer_to_server(health.servicer, server)
    health_name = health_pb2.DESCRIPTOR.services_by_name["Health"].full_name
    reflection.enable_server_reflection([*names, health_name, reflection.SERVICE_NAME], server)
    return names


async def _cancel(tasks: set[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(set(tasks))
