"""Reading the store's small records: singly, or a page at a time for a caller."""

from functools import partial
from typing import Any

from narrows.engine import checks
from narrows.fusion import limits
from narrows.runtime.batches import Batches
from narrows.store.interface import Store


def reader(store: Store, collection: str) -> Batches[str, bytes | None]:
    """Reads one record at a time, in as few round trips as it can."""
    return Batches(partial(store.get, collection))


def page_size(requested: int) -> int:
    return checks.whole("page_size", requested or 100, 1, limits.PAGE_SIZE)


async def read_page(store: Store, collection: str, request: Any) -> tuple[dict[str, bytes], str]:
    """The records that a request's `page_size` and `page_token` ask for, and the next page's token."""
    size, after = page_size(request.page_size), request.page_token
    page = await store.records(collection, after=after and checks.name("page_token", after), limit=size)
    return page, max(page) if len(page) == size else ""
