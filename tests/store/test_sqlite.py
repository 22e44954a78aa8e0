"""What only a file can get wrong."""

import sqlite3
from contextlib import closing

import pytest

from narrows.engine.errors import InvalidInput, Overloaded
from narrows.store.interface import Append, Head
from narrows.store.urls import open_store, sqlite_path


async def test_the_file_is_private_and_reopens(sqlite_url):
    append = Append("a", Head(), [b"1"])
    store = await open_store(sqlite_url)
    await store.append([append])
    assert {path.stat().st_mode & 0o777 for path in sqlite_path(sqlite_url).parent.iterdir()} == {0o600}
    await store.close()
    store = await open_store(sqlite_url)
    assert await store.read([("a", 0)]) == [(append.head, [b"1"])]
    await store.close()


@pytest.mark.parametrize(
    ("ours", "change", "cause"),
    [(True, "PRAGMA user_version = 2", "format 2"), (False, "CREATE TABLE theirs (x)", "another program")],
)
async def test_other_data_is_refused_untouched(sqlite_url, ours, change, cause):
    if ours:
        await (await open_store(sqlite_url)).close()
    path = sqlite_path(sqlite_url)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(change)
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match=cause):
        await open_store(sqlite_url)
    assert path.read_bytes() == before


async def test_a_path_that_cannot_be_a_store_is_named(tmp_path):
    (tmp_path / "animals.csv").write_text("name,flies\n" * 100)
    for path in (tmp_path / "animals.csv", tmp_path / "missing" / "narrows.sqlite", tmp_path):
        with pytest.raises(InvalidInput, match=f"cannot open {path}"):
            await open_store(f"sqlite:///{path}")


async def test_a_full_disk_refuses_the_whole_batch(sqlite_url):
    store = await open_store(sqlite_url)
    store._writer.pragma("max_page_count = 50")
    with pytest.raises(Overloaded, match="full"):
        await store.append([Append("small", Head(), [b"1"]), Append("large", Head(), [bytes(1_000_000)])])
    assert await store.read([("small", 0)]) == [(Head(), [])]
    await store.close()
