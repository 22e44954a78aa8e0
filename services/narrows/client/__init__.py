"""Python clients of the services. Each operation is written once, as a coroutine; see `transport`."""

from narrows.client.asynchronous import AsyncClient, connect_async
from narrows.client.blocking import Client, RemoteSearch, connect
from narrows.client.search import AsyncSearch

__all__ = ["AsyncClient", "AsyncSearch", "Client", "RemoteSearch", "connect", "connect_async"]
