"""One Pub/Sub connection for all of a process's subscriptions.

Redis's confirmation of a subscription counts as a wake-up. That covers whatever was published before it took
effect or while the connection was down, so subscribing never waits for Redis.
"""

import asyncio
from contextlib import suppress

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import RedisError

from narrows.engine.errors import Unavailable
from narrows.store.redis.connections import TIMEOUT_SECONDS, Connections
from narrows.store.wakeups import Wakeups

_CHANNEL = "narrows:"
_TIDY_SECONDS = 2.0
_RETRY_SECONDS = 0.2


async def listen(connections: Connections, wakeups: Wakeups) -> None:
    while True:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                connection = await connections.connect()
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(_receive(connection, wakeups))
                    tasks.create_task(_follow_topics(connection, wakeups))
            finally:
                await connection.disconnect(nowait=True)
        except* (RedisError, OSError, Unavailable):
            await asyncio.sleep(_RETRY_SECONDS)


async def _receive(connection: AbstractConnection, wakeups: Wakeups) -> None:
    while True:
        async with asyncio.timeout(_TIDY_SECONDS + TIMEOUT_SECONDS):
            reply = await connection.read_response()
        if reply[0] in (b"message", b"subscribe"):
            wakeups.wake([reply[1].decode().removeprefix(_CHANNEL)])


async def _follow_topics(connection: AbstractConnection, wakeups: Wakeups) -> None:
    """Subscribe at once, and unsubscribe at leisure, since a player who polled is about to poll again."""
    subscribed: set[str] = set()
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIDY_SECONDS):
                while True:
                    wakeups.topic_added.clear()
                    if new := wakeups.topics.keys() - subscribed:
                        subscribed |= new
                        await connection.send_command("SUBSCRIBE", *(_CHANNEL + topic for topic in new))
                    await wakeups.topic_added.wait()
        if not connection.is_connected:
            raise ConnectionResetError
        if old := subscribed - wakeups.topics.keys():
            subscribed -= old
            await connection.send_command("UNSUBSCRIBE", *(_CHANNEL + topic for topic in old))
        await connection.send_command("PING")
