"""The blob store and the roots, in a folder and in a real S3 server, under each database."""

import os
import socket
import ssl
import threading
from contextlib import AsyncExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from narrows import connect_async
from narrows.engine.errors import InvalidInput, NotFound, Unavailable
from narrows.runtime.endpoint import Endpoint
from narrows.runtime.processes import free_port
from narrows.runtime.remote_folder import RemoteFolder
from narrows.store.blobs import LARGE_BYTES, UNWANTED
from narrows.store.files.settings import BlobSettings
from narrows.store.interface import Append, Head, Result, blob_id
from narrows.store.urls import open_store
from tests.support.certificates import Authority
from tests.support.waiting import eventually

RANDOM = np.random.default_rng(0)
PHOTO, OTHER = (b"\xff\xd8\xff" + RANDOM.bytes(5000) for _ in range(2))
LARGE = RANDOM.bytes(2 * LARGE_BYTES + 12345)


class Folders:
    def __init__(self, path):
        self.blobs, self.root, self.settings = str(path / "blobs"), str(path / "root"), {}

    def files(self):
        return [path for path in Path(self.blobs).rglob("*") if path.is_file()]

    def put(self, address, data):
        Path(address).parent.mkdir(parents=True, exist_ok=True)
        Path(address).write_bytes(data)
        os.utime(address, ns=(0, int(RANDOM.integers(10**18))))

    def get(self, address):
        return Path(address).read_bytes()

    def remove(self, address):
        Path(address).unlink()


class Buckets:
    def __init__(self, s3):
        self.s3, self.blobs, self.root, self.settings = s3, s3.url(), s3.url(), s3.settings

    def files(self):
        return self.s3.files(self.blobs)

    def put(self, address, data):
        self.s3.client.put(self.s3.key(address), data)

    def get(self, address):
        return bytes(self.s3.client.get(self.s3.key(address)).bytes())

    def remove(self, address):
        self.s3.client.delete(self.s3.key(address))


@pytest.fixture(params=["folder", "bucket"])
def place(request, tmp_path):
    return Folders(tmp_path) if request.param == "folder" else Buckets(request.getfixturevalue("s3"))


@pytest.fixture
async def opened():
    async with AsyncExitStack() as stack:

        async def open_with(url, **settings):
            store = await open_store(url, files=BlobSettings(**settings))
            stack.push_async_callback(store.close)
            return store

        yield open_with


@pytest.fixture
async def store(store_url, place, opened):
    return await opened(store_url, blobs=place.blobs, image_root=(place.root,), **place.settings)


async def keep(store, log, *blobs):
    assert await store.append([Append(log, Head(), [b"1"], blobs=blobs)]) == [Result.COMMITTED]


async def part(store, blob, start, stop):
    return b"".join([data async for data in store.read_blob(blob, start, stop)])


async def test_images_and_large_blobs_become_files_and_any_range_reads_back(store, place):
    for data, files in ((LARGE[: LARGE_BYTES - 9], 0), (PHOTO, 1), (LARGE, 2), (PHOTO, 2)):
        blob = await store.put_blob(data)
        await store.delete_unwanted_files()
        assert (blob, await store.get_blob(blob), len(place.files())) == (blob_id(data), data, files)
        for start, stop in ((0, 1), (7, 4000), (2**20 - 3, 2**21 + 3), (len(data) - 5, len(data) + 5)):
            assert await part(store, blob, start, stop) == data[start:stop]
    assert (await store.usage())[0] < LARGE_BYTES + len(LARGE)


async def test_a_file_is_deleted_with_the_last_log_that_keeps_it_and_a_users_own_never_is(store, place):
    place.put(address := f"{place.root}/day 1/é#?.jpg", OTHER)
    blobs = await store.put_blob(PHOTO), await store.link_blob(address)
    assert blobs == (blob_id(PHOTO), blob_id(OTHER))
    for log in "ab":
        await keep(store, log, *blobs)
    for log, expected in (("a", [PHOTO, OTHER]), ("b", [None, None])):
        await store.delete(log)
        await store.delete_unwanted_files()
        assert [await store.get_blob(blob) for blob in blobs] == expected
        assert len(place.files()) == bool(expected[0])
    assert (place.get(address), await store.records(UNWANTED)) == (OTHER, {})


async def test_uploading_again_while_the_old_file_waits_to_be_deleted_loses_nothing(store, place):
    await keep(store, "a", await store.put_blob(PHOTO))
    await store.delete("a")
    await keep(store, "b", blob := await store.put_blob(PHOTO))
    await store.delete_unwanted_files()
    assert (await store.get_blob(blob), len(place.files())) == (PHOTO, 1)


async def test_an_upload_that_breaks_off_or_is_never_used_leaves_no_file(store, place):
    async def broken():
        yield LARGE
        raise InvalidInput("the caller's own error")

    with pytest.raises(InvalidInput, match="caller's own"):
        await store.put_stream(broken())
    store.unused_file_seconds = 0
    await store.put_blob(PHOTO)
    await store.ping()
    await store.delete_unwanted_files()
    assert (place.files(), await store.records(UNWANTED)) == ([], {})


async def test_a_linked_file_that_changes_or_goes_is_named_and_works_again_once_it_is_back(store, place):
    place.put(address := f"{place.root}/a.jpg", PHOTO)
    blob = await store.link_blob(address)
    for change, fault in ((OTHER, "has changed"), (PHOTO[:50], "has changed"), (None, "is missing")):
        place.put(address, change) if change else place.remove(address)
        with pytest.raises(NotFound, match=f"a.jpg {fault}"):
            await part(store, blob, 100, 200)
        assert not await store.has_blob(blob)
    place.put(address, PHOTO)
    assert await store.get_blob(blob) == PHOTO and await store.has_blob(blob)
    await store.put_blob(PHOTO)  # A copy takes the link's place, and a link never takes a copy's.
    await store.link_blob(address)
    place.remove(address)
    await store.delete_unwanted_files()
    assert await store.get_blob(blob) == PHOTO


async def test_only_images_under_a_root_can_be_linked(store, place):
    place.put(outside := f"{place.root}-private/a.jpg", PHOTO)
    place.put(f"{place.root}/notes.txt", b"not an image")
    sibling = outside.split("/")[-2]
    for address in (outside, f"{place.root}/../{sibling}/a.jpg", f"{place.root}/{outside}", "a.jpg", ""):
        with pytest.raises(NotFound, match="not under a root"):
            await store.link_blob(address)
    with pytest.raises(InvalidInput, match="not a PNG"):
        await store.link_blob(f"{place.root}/notes.txt")
    if isinstance(place, Folders):
        Path(place.root, "link.jpg").symlink_to(outside)
    with pytest.raises(NotFound, match="has no file"):
        await store.link_blob(f"{place.root}/link.jpg")


async def test_a_lost_file_is_reported_and_uploading_it_again_mends_it(sqlite_url, opened, tmp_path):
    store = await opened(sqlite_url)
    blob = await store.put_blob(PHOTO)
    (file,) = (path for path in (tmp_path / "narrows.sqlite-blobs").rglob("*") if path.is_file())
    file.unlink()
    with pytest.raises(Unavailable, match=r"^blob store: .* is missing"):
        await store.get_blob(blob)
    assert not await store.has_blob(blob)
    await store.put_blob(PHOTO)
    assert await store.get_blob(blob) == PHOTO


async def test_what_redis_held_is_still_read_once_it_has_a_blob_store(redis_url, opened, tmp_path):
    before = await opened(redis_url)
    await keep(before, "a", old := await before.put_blob(PHOTO))
    after = await opened(redis_url, blobs=str(tmp_path / "blobs"))
    assert await after.put_blob(PHOTO) == old
    await after.delete_unwanted_files()
    assert await before.get_blob(old) == await after.get_blob(old) == PHOTO
    with pytest.raises(Unavailable, match="give it the same --blobs"):
        await before.get_blob(await after.put_blob(OTHER))


async def test_a_blob_server_shares_its_folder_and_its_failures_are_named(serve, redis_url, tmp_path):
    env = {"NARROWS_STORE": redis_url, "NARROWS_SUPERVISOR_TOKEN": (token := "a-token-for-this-test")}
    blobs, folder = serve("blobs", "--share-folder", tmp_path / "blobs", env=env), Folders(tmp_path)
    fusion = serve("fusion", "--blob-server", blobs.address, env=env)
    async with connect_async(fusion.address, token=token, retry_seconds=0) as client:
        digests = [await client.put_blob(data) for data in (PHOTO, LARGE, PHOTO)]
        assert [await client.get_blob(digest) for digest in digests] == [PHOTO, LARGE, PHOTO]
        await eventually(lambda: len(folder.files()) == 2)
        async with Endpoint(blobs.address).aio_channel() as channel:
            remote = RemoteFolder("blobs", channel, Endpoint("", token).metadata)
            with pytest.raises(Unavailable, match="hexadecimal"):
                await remote.read("../narrows.sqlite", 0, 9)
            with pytest.raises(Unavailable, match="token"):
                await RemoteFolder("blobs", channel, ()).usage()

            async def broken():
                yield LARGE
                raise InvalidInput("the caller's own error")

            store = await open_store(redis_url, blob_store=remote)
            with pytest.raises(InvalidInput, match="caller's own"):
                await store.put_stream(broken())
            await store.close()
            await eventually(lambda: len(folder.files()) == 2)
        blobs.kill()
        with pytest.raises(Unavailable, match=r"^blob store: "):
            await client.get_blob(digests[0])
        for data in (OTHER, LARGE[1:]):
            # If the refusal arrives in the middle of a write, grpc.aio puts its own message in its place.
            with pytest.raises(Unavailable, match=r"^(blob store: |Internal error from Core)"):
                await client.put_blob(data)
        assert fusion.is_ready()


async def test_a_bucket_that_is_down_or_refuses_the_key_is_named(sqlite_url, opened, s3):
    down = {"s3_endpoint": f"http://127.0.0.1:{free_port()}"}
    for change, cause in ((down, "does not answer"), ({"s3_secret_key": "wrong"}, "replied")):
        store = await opened(sqlite_url, blobs=s3.url(), **s3.settings | change)
        with pytest.raises(Unavailable, match=f"^blob store: s3://.* {cause}"):
            await store.put_blob(PHOTO)


async def test_s3_needs_its_keys_and_calls_only_its_endpoint(sqlite_url, opened, s3, monkeypatch):
    with pytest.raises(InvalidInput, match="--s3-access-key"):
        await opened(sqlite_url, blobs=s3.url())
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        names = "HTTP_PROXY", "ALL_PROXY", "AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"
        for name in (*names, "http_proxy", "AWS_SESSION_TOKEN", "AWS_METADATA_ENDPOINT"):
            monkeypatch.setenv(name, url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr("narrows.store.files.bucket.TIMEOUT_SECONDS", 5)
        store = await opened(sqlite_url, blobs=s3.url(), **s3.settings)
        assert await store.get_blob(await store.put_blob(PHOTO)) == PHOTO
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


async def test_an_endpoints_certificate_is_checked_against_the_authority_given(sqlite_url, opened, tmp_path):
    class Empty(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    authority, context = Authority(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.issue("s3"))
    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"https://127.0.0.1:{server.server_port}"
        settings = {"blobs": "s3://a", "s3_endpoint": endpoint, "s3_access_key": "k", "s3_secret_key": "s"}
        try:
            assert await (await opened(sqlite_url, **settings, s3_ca=authority.ca)).blob_store_usage() == (
                0,
                0,
            )
            with pytest.raises(Unavailable, match="not trusted"):
                await (await opened(sqlite_url, **settings)).blob_store_usage()
        finally:
            server.shutdown()
