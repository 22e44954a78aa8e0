"""What a service is, and what the process that runs it provides."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import click
from google.protobuf.descriptor import ServiceDescriptor

from narrows.engine.errors import InvalidInput, Unavailable
from narrows.runtime.address import Address
from narrows.runtime.caller import Role
from narrows.runtime.endpoint import Endpoint
from narrows.runtime.settings import Settings
from narrows.runtime.tokens import Tokens, new_token
from narrows.store.interface import Store

OWN_TOKEN_SECONDS = 3600.0
_CHECK_SECONDS = 1.0


@dataclass(frozen=True)
class Service:
    """Each service's package has one of these, as `SERVICE` in its module `service`.

    `run(host, **options)` is entered before the process takes calls and left after it has drained. Every
    `narrows serve` imports every such module for its options, so anything heavy is imported inside `run`.
    The store may be down at the start, so work that needs it goes in `spawn`. An option `--some-name` can
    also be given as NARROWS_SOME_NAME. A service that only calls fusion has `uses_store=False`.
    """

    run: Callable[..., AbstractAsyncContextManager[object]]
    options: Sequence[click.Option] = ()
    uses_store: bool = True


@dataclass
class Host:
    """One process's share of a deployment."""

    settings: Settings
    # None in a process whose services do not use the store.
    opened_store: Store | None
    # The names of the services in this process, in the order in which they start.
    services: Sequence[str]
    # Where gRPC listens, with the real port even if port 0 was asked for.
    address: Address
    # How this process calls itself, whatever names its certificate has.
    own_address: str
    # What each started service's `run` yielded, by the service's name: the way to call one in process.
    started: dict[str, Any] = field(default_factory=dict)
    # Set at shutdown. Long polls and streams should end now, so that their callers move to another replica.
    draining: asyncio.Event = field(default_factory=asyncio.Event)
    # Set by the service that signs people in: the link that does so for a token.
    sign_in_link: Callable[[str], str] | None = None
    servicers: list[tuple[ServiceDescriptor, object]] = field(default_factory=list)
    tasks: set[asyncio.Task[None]] = field(default_factory=set)
    # Done, with the error, if a spawned task fails. The process should then stop.
    stopped: asyncio.Future[None] = field(default_factory=asyncio.Future)
    own_token: str | None = field(default=None, repr=False)

    @property
    def store(self) -> Store:
        assert self.opened_store is not None, "a service with uses_store=False used the store"
        return self.opened_store

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(
            self.store,
            required=self.settings.tokens_required,
            supervisor_token=self.settings.supervisor_token,
            service_tokens=self.settings.service_tokens,
        )

    def serve(self, service: ServiceDescriptor, servicer: object) -> None:
        """Offer a gRPC service. The servicer has a method `Name(request, caller)` for each of its RPCs.

        A stream of requests comes as an async iterator, and a stream of replies is an async generator. A
        method checks its `Caller`, and raises the errors of `engine.errors`, which become status codes.
        """
        self.servicers.append((service, servicer))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run work in the background until shutdown. If it raises, the process stops with that error."""
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self._finished)

    async def endpoint(self, address: str | None = None) -> Endpoint:
        """How to call the service at an address, or else fusion: here if it runs here, or at `--server`.

        This process's own port answers only once all its services have started, so call it from `spawn`.
        """
        settings = self.settings
        if address is None and "fusion" in self.services:
            return Endpoint(self.own_address, await self._own_token())
        address = address or settings.server
        if address is None:
            raise InvalidInput("--server: fusion does not run in this process, so give its HOST:PORT")
        return settings.endpoint(address, settings.token or await self._own_token())

    async def admitted(self) -> None:
        """Wait until others know the token that this process made, as they do not while the store is down."""
        while self.own_token and not self.settings.supervisor_token:
            with suppress(Unavailable):
                if await self.tokens.find(self.own_token):
                    return
            await asyncio.sleep(_CHECK_SECONDS)

    async def _own_token(self) -> str | None:
        """Whoever can write to the store can make tokens, so services need none to be handed to them."""
        if self.settings.tokens_required and self.own_token is None:
            self.own_token = self.settings.supervisor_token or new_token()
            if not self.settings.supervisor_token:
                await self._register(self.own_token)
                self.spawn(self._keep_registered(self.own_token))
        return self.own_token

    async def _register(self, token: str) -> None:
        with suppress(Unavailable):
            name = f"narrows serve {' '.join(self.services)}"
            await self.tokens.create(name, Role.SUPERVISOR, ttl_seconds=OWN_TOKEN_SECONDS, token=token)

    async def _keep_registered(self, token: str) -> None:
        """The token lapses soon after this process dies, and comes back if the store was down or lost it."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(Unavailable):
                grant = await self.tokens.find(token)
                if grant is None or (grant.expires or 0) - time.time() < OWN_TOKEN_SECONDS / 2:
                    await self._register(token)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self.stopped.done():
            self.stopped.set_exception(error)
