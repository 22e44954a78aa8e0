"""Reading a small collection whole."""

from narrows.store.interface import Store

_PAGE = 1000


async def all_records(store: Store, collection: str) -> dict[str, bytes]:
    """In order of key."""
    found: dict[str, bytes] = {}
    while True:
        page = await store.records(collection, after=max(found, default=""), limit=_PAGE)
        found |= page
        if len(page) < _PAGE:
            return found
