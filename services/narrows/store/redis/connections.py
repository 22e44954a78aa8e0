"""Checked connections to Redis, with its errors turned into narrows's.

These are redis-py's connections without its client and pool, which take longer than Redis does to append.
"""

import asyncio
import logging
import re
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import hiredis
from redis import exceptions
from redis.asyncio.connection import AbstractConnection, Connection, parse_url

from narrows.engine.errors import InvalidInput, Overloaded, Unavailable
from narrows.store.interface import FORMAT_VERSION, Unsuitable, check_format
from narrows.store.redis import safety

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5.0
MAX_CONNECTIONS = 32
REPLICA_SECONDS = 2.0
_PROBE = "narrows:probe"
"""A channel to which nobody listens."""
_FORMAT = "narrows:format"


class Connections:
    def __init__(self, url: str, password: str | None, allow_volatile: bool) -> None:
        try:
            parts = urlsplit(url)
            # redis-py would pass over either, and connect to a host or a database that was not meant.
            if "@" in parts.path + parts.query + parts.fragment or (
                parts.scheme != "unix" and not re.fullmatch(r"/?\d*", parts.path)
            ):
                raise ValueError
            given: dict[str, Any] = dict(parse_url(url))
            self._kind = given.pop("connection_class", Connection)
            # One deadline covers a whole call, in place of the socket's own.
            self._options = given | {"protocol": 2, "socket_timeout": None, "driver_info": None}
            if password:
                self._options["password"] = password.strip("\r\n")
            self._kind(**self._options)
        except (ValueError, TypeError, exceptions.RedisError):
            raise InvalidInput(
                "store: write redis://[USER:PASSWORD@]HOST:PORT[/DB], with redis-py's options after `?`. "
                "A password that holds punctuation is best given by --store-password"
            ) from None
        self._allow_volatile = allow_volatile
        self._idle: list[AbstractConnection] = []
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self._warned: set[str] = set()
        self._has_replicas = False
        self._relies_on_replicas = False
        """Whether this is a managed Redis with no append-only file, whose only safeguard is a replica."""

    async def call(self, *command: Any) -> Any:
        """Run a command that is safe to repeat. Only a missing script is raised as redis-py's own error.

        Where Redis has replicas, this returns only once one of them holds all that the command wrote or read.
        """
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), self._slots:
                if self._idle:
                    try:
                        return await self._call_on(self._idle.pop(), command)
                    except exceptions.ConnectionError:
                        await self.close()  # Redis has restarted, most likely, and the others are dead too.
                return await self._call_on(await self.connect(), command)
        except exceptions.NoScriptError:
            raise
        except exceptions.OutOfMemoryError:
            raise Overloaded("store: Redis is full; delete searches, or raise its maxmemory") from None
        except exceptions.AuthenticationError:
            raise Unsuitable("store: Redis refused the user or password; check --store-password") from None
        except exceptions.ReadOnlyError:
            await self.close()  # After a failover, the same name leads to the new primary.
            raise Unavailable("store: this Redis is a replica; give the primary's address") from None
        except TimeoutError:
            await self.close()
            raise Unavailable(f"store: Redis did not answer within {TIMEOUT_SECONDS:g} s") from None
        except (exceptions.RedisError, OSError) as error:
            raise Unavailable(f"store: Redis cannot be used: {error}") from None

    async def _call_on(self, connection: AbstractConnection, command: tuple[Any, ...]) -> Any:
        # redis-py closes a connection that fails or is cancelled in mid-command, so no reply goes astray.
        try:
            reply = await _ask(connection, *command)
            if command[0] == b"INFO":
                self._note_replicas(parse_info(reply))
            elif self._has_replicas or self._relies_on_replicas:
                await _wait_for_replica(connection)
            return reply
        finally:
            if connection.is_connected:
                self._idle.append(connection)

    async def connect(self) -> AbstractConnection:
        """Every new connection is checked, since Redis may have come back with other settings or data."""
        connection: AbstractConnection = self._kind(**self._options)
        try:
            await connection.connect()  # type: ignore[no-untyped-call]
            await self._check_settings(connection)
            await _check_channels(connection)
            version = await _ask(connection, "GET", _FORMAT)
            if version is None:
                await _ask(connection, "SET", _FORMAT, FORMAT_VERSION, "NX")
            else:
                check_format(int(version))
        except BaseException:
            await connection.disconnect(nowait=True)
            raise
        return connection

    async def _check_settings(self, connection: AbstractConnection) -> None:
        info: dict[str, str] = {}
        config: dict[str, str] = {}
        with suppress(exceptions.ResponseError):
            info = parse_info(await _ask(connection, "INFO"))
        if problem := safety.why_incompatible(info):
            raise Unsuitable(f"store: {problem}")
        self._note_replicas(info)
        managed = False
        try:
            words = [
                word.decode() for word in await _ask(connection, "CONFIG", "GET", *safety.DURABLE_SETTINGS)
            ]
            config = dict(zip(words[::2], words[1::2], strict=True))
        except exceptions.ResponseError as error:
            managed = not isinstance(error, exceptions.NoPermissionError)  # Providers remove the command.
        settings = safety.visible_settings(info, config)
        if managed and settings.get("appendonly") == "no" and not self._allow_volatile:
            self._warn_once("this Redis has no append-only file, so it is used only while it has a replica")
            self._relies_on_replicas = True
            settings = safety.DURABLE_SETTINGS | settings | {"appendonly": "yes"}
        if problem := safety.why_volatile(settings):
            if not self._allow_volatile:
                raise Unsuitable(f"store: {problem}, or accept the risk with --allow-volatile-store")
            self._warn_once(problem)
        hidden = [
            f"`{name} {value}`" for name, value in safety.DURABLE_SETTINGS.items() if name not in settings
        ]
        if hidden:
            self._warn_once(f"this Redis hides its settings; could not check that it has {', '.join(hidden)}")

    def _note_replicas(self, info: dict[str, str]) -> None:
        if "role" in info and not self._allow_volatile:
            had, self._has_replicas = self._has_replicas, safety.live_replicas(info) > 0
            if had and not self._has_replicas:
                log.warning("Redis has lost its replicas; a failover now would lose acknowledged answers")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().disconnect(nowait=True)


async def _wait_for_replica(connection: AbstractConnection) -> None:
    """Reads wait too, since a retried request is acknowledged by reading what its first attempt wrote.

    WAIT covers only what came before this connection's last write, so a message is published to be that.
    """
    await _ask(connection, "PUBLISH", _PROBE, "")
    if not await _ask(connection, "WAIT", 1, int(REPLICA_SECONDS * 1000)):
        raise Unavailable(
            f"store: no replica of Redis answered within {REPLICA_SECONDS:g} s; add or mend one"
        )


async def _check_channels(connection: AbstractConnection) -> None:
    """Without these rights an append would be written, and then fail as it announced itself."""
    own = f"{_PROBE}/{secrets.token_hex(8)}"  # Nobody else publishes here, so only replies are read.
    try:
        for command in (("PUBLISH", own, ""), ("SUBSCRIBE", own), ("UNSUBSCRIBE",)):
            await _ask(connection, *command)
    except exceptions.NoPermissionError:
        raise Unsuitable(
            "store: this Redis user may not use our channels; add `&narrows:* +@pubsub`"
        ) from None


def parse_info(reply: bytes) -> dict[str, str]:
    return dict(line.split(":", 1) for line in reply.decode(errors="replace").splitlines() if ":" in line)


async def _ask(connection: AbstractConnection, *command: Any) -> Any:
    # The connection's own `pack_command` first goes over each argument in Python.
    await connection.send_packed_command(hiredis.pack_command(command), check_health=False)
    return await connection.read_response()
