"""What a store keeps: logs, ordered indexes of them, small records and blobs, all as bytes.

Every method is atomic, durable when it returns, and safe to repeat. Each raises `Unavailable` when the store
cannot be reached, in which case a write may have happened, and `Overloaded` when the store is full, in which
case it has not. Keys and positions are ordered by code point. No position holds a NUL; no key is empty.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from hashlib import blake2b, sha256
from typing import NamedTuple, Protocol

from narrows.engine.errors import NotFound, Unavailable

FORMAT_VERSION = 1
UNUSED_BLOB_SECONDS = 3600.0
IN_MEMORY_BLOB_BYTES = 1280 << 20
"""The most for a blob that is read whole, or that has no blob store to go to."""


class Unsuitable(Unavailable):
    """The store answers, but cannot be used until its operator changes something."""


def check_format(version: int) -> None:
    if version != FORMAT_VERSION:
        raise Unsuitable(
            f"store: its data has format {version}, and this release reads format {FORMAT_VERSION}; "
            "upgrade narrows"
        )


class Head(NamedTuple):
    """The end of a log: how many entries it has, and their running hash. `Head()` is a log that is not there.

    The hash is needed because a failover can lose the newest entries, and so give a revision out twice.
    """

    revision: int = 0
    digest: bytes = b""

    def after(self, entries: Iterable[bytes]) -> "Head":
        revision, digest = self
        for entry in entries:
            revision += 1
            digest = blake2b(digest + entry, digest_size=16).digest()
        return Head(revision, digest)


class Tail(NamedTuple):
    """A log's entries past a revision. They continue `known` only if `known.after(entries) == head`."""

    head: Head
    entries: list[bytes]


class Listed(NamedTuple):
    """A log's place in an index. Indexes are ordered by position, then by log."""

    position: str
    log: str


class Anything(Enum):
    ANYTHING = "anything"


@dataclass(slots=True)
class Write:
    """Sets a small record, or deletes it if `value` is None.

    It requires that the record holds `expected`, where None means that there is none. A record that already
    holds `value` passes too, so that a retry succeeds: where it matters who won, put the writer in the value.
    The record keeps `blobs` alive until it is replaced, is deleted or expires. An unconditional write that
    timed out may still land after a later one.
    """

    collection: str
    key: str
    value: bytes | None
    expected: bytes | Anything | None = Anything.ANYTHING
    ttl_seconds: float | None = None
    blobs: Sequence[str] = ()


@dataclass(slots=True)
class Append:
    """Adds entries to a log that ends at `expected`. The rest happens with it or not at all.

    `indexes` gives the log's new position in each index that changes, or None to leave it. The log keeps
    `blobs`, with those of its earlier appends, alive until it is deleted. `wake` names topics.
    """

    log: str
    expected: Head
    entries: Sequence[bytes]
    indexes: Mapping[str, str | None] = field(default_factory=dict)
    wake: Sequence[str] = ()
    writes: Sequence[Write] = ()
    blobs: Sequence[str] = ()
    head: Head = field(init=False)

    def __post_init__(self) -> None:
        self.head = self.expected.after(self.entries)


class Result(IntEnum):
    COMMITTED = 0
    # The head or a record was not as expected. Read again before deciding anything: if a reply was lost and
    # someone else has appended since, these very entries are in the log.
    STALE = 1
    BLOB_MISSING = 2


class Subscription(Protocol):
    async def wait(self, timeout_seconds: float | None = None) -> bool:
        """Return True once a topic may have changed since the last wait or, at first, since subscribing.

        It is only a wake-up: several merge into one, and one may be spurious. A timeout returns False.
        """


def blob_id(data: bytes) -> str:
    return sha256(data).hexdigest()


def no_such_blob(blob: str) -> NotFound:
    """Clients know by the field that they should upload it, and call again."""
    return NotFound(f"blob: {blob} is not stored; upload it with PutBlob")


class Store(ABC):
    has_blob_store: bool
    """Whether images and large blobs are kept as files. Otherwise they are in the database."""
    roots: Sequence[str]
    """The folders and bucket prefixes whose images may be used in place. Each ends in a separator."""

    @abstractmethod
    async def append(self, appends: Sequence[Append]) -> list[Result]:
        """Try each append in order, in one round trip and one sync to disk. Each stands or falls alone."""

    @abstractmethod
    async def read(self, logs: Sequence[tuple[str, int]]) -> list[Tail]:
        """For each (log, revision), return the head and the entries past that revision."""

    @abstractmethod
    async def delete(
        self,
        log: str,
        *,
        expected: Head | None = None,
        writes: Sequence[Write] = (),
        wake: Sequence[str] = (),
    ) -> bool:
        """Remove a log, its places in indexes, and the blobs that only it kept. Return whether it did.

        Given `expected`, it changes nothing unless the log ends there. `writes` go with it whatever they
        expect. This works on a full store.
        """

    @abstractmethod
    async def page(
        self, index: str, *, after: Listed | None = None, limit: int = 100, reverse: bool = False
    ) -> list[Listed]:
        """List an index in order, going on from the last item of the previous page."""

    @abstractmethod
    async def count(self, index: str) -> int:
        """Return how many logs an index lists."""

    @abstractmethod
    async def write(self, writes: Sequence[Write], *, wake: Sequence[str] = ()) -> Result:
        """Make all the writes or none. If they only delete, this works on a full store."""

    @abstractmethod
    async def get(self, collection: str, keys: Sequence[str]) -> list[bytes | None]:
        """Return each record's value, or None where there is none."""

    @abstractmethod
    async def records(self, collection: str, *, after: str = "", limit: int = 1000) -> dict[str, bytes]:
        """List a collection in order of key. A page shorter than `limit` is the last."""

    @abstractmethod
    async def put_blob(self, data: bytes) -> str:
        """Store data once, and return its `blob_id`.

        It is dropped after an hour, or a day if it is a file, unless a log or a record has come to keep it.
        """

    @abstractmethod
    async def put_stream(self, chunks: AsyncIterator[bytes]) -> str:
        """As `put_blob`, of the chunks joined. With a blob store, they are never all in memory."""

    @abstractmethod
    async def link_blob(self, address: str) -> str:
        """As `put_blob`, of an image file under one of the `roots`. The file is only ever read."""

    @abstractmethod
    async def get_blob(self, blob: str) -> bytes | None:
        """Return a blob's data, or None if there is none."""

    @abstractmethod
    async def blob_size(self, blob: str) -> int | None:
        """Return a blob's length in bytes, or None if there is none."""

    @abstractmethod
    def read_blob(self, blob: str, start: int, stop: int) -> AsyncIterator[bytes]:
        """Yield a range of a blob. Raise `NotFound` if there is none, or if a linked file has changed."""

    @abstractmethod
    async def has_blob(self, blob: str) -> bool:
        """Return whether a blob can be read. Unlike `blob_size`, this looks for its file too."""

    @abstractmethod
    async def delete_unwanted_files(self) -> None:
        """Delete from the blob store the files of blobs that were freed, and of uploads that failed."""

    @abstractmethod
    async def blob_store_usage(self) -> tuple[int, int]:
        """As `usage`, of the disk that the blob store is on. Raise if the blob store cannot be reached."""

    @abstractmethod
    def subscribe(self, *topics: str) -> AbstractAsyncContextManager[Subscription]:
        """Listen for wake-ups. Subscribe, then look, then wait, and no change is missed.

        All subscriptions share one connection, and a lost connection wakes them all once it is back.
        """

    @abstractmethod
    async def ping(self) -> None:
        """Raise unless the store can be used now. It also frees some of what has expired."""

    @abstractmethod
    async def usage(self) -> tuple[int, int]:
        """Return the bytes in use, and how many there may be. 0 is unknown or unlimited."""

    @abstractmethod
    async def close(self) -> None: ...
