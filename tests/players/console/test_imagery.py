"""Images outside Redis: used in place, read by window, archived, deleted, and out of reach."""

import io
import zipfile

import numpy as np
import PIL.Image
import pytest
import rasterio
from playwright.sync_api import expect

import narrows
from narrows import NotFound, Player, Scene, connect
from tests.support.console import field_with_dot
from tests.support.imagery import imagery_deployment, large_geotiff
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("imagery")


@pytest.fixture(scope="module")
def console(folder):
    with imagery_deployment(folder) as (console, *_):
        yield console


def stored(folder):
    return set((folder / "blobs").glob("*/*"))


def shown(response):
    return np.asarray(PIL.Image.open(io.BytesIO(response.raise_for_status().content)), float)


def test_an_image_too_large_to_decode_is_searched_where_it_is(console, folder):
    path, before = large_geotiff(folder / "root" / "scene.tif", 13_000, quality=10), stored(folder)
    scene = Scene.read(path, 15)
    search = console.client.create_search(scene, [Player("ana")])
    assert stored(folder) == before
    assert console.client.link_image(str(path)) == scene.image
    linked = console.call("POST", "/images/in-place", json={"address": str(path)}).json()
    assert linked == {"digest": scene.image.digest, "width": 13_000, "height": 13_000}

    image = f"/images/{scene.image.digest}"
    with rasterio.open(path) as dataset:
        expected = np.moveaxis(dataset.read(window=((5120, 5632), (12_800, 13_000))), 0, -1)
    assert np.abs(shown(console.call("GET", f"{image}/0/25/10")) - expected).mean() < 2
    crop = console.call("GET", f"{image}/crop", params={"box": "12800,5120,13500,5632", "size": 512})
    assert np.abs(shown(crop) - expected).mean() < 3
    assert shown(console.call("GET", f"{image}/5/0/0")).shape == (407, 407, 3)
    for box in ("", "1,2,3", "0,0,nan,9", "a,b,c,d"):
        assert console.call("GET", f"{image}/crop", params={"box": box}).status_code == 400

    search.confirm((12_900, 5300))
    assert "data:image/jpeg" in narrows.report(search)
    assert narrows.geojson(search)["features"]


def test_a_large_upload_is_read_by_window_from_the_blob_store(console, tmp_path):
    with large_geotiff(tmp_path / "scene.tif", 13_000, quality=5).open("rb") as file:
        image = console.call("POST", "/images", files={"file": ("scene.tif", file)}).json()
    assert shown(console.call("GET", f"/images/{image['digest']}/1/3/3")).std() > 5


def test_an_archive_holds_every_image_and_deleting_frees_only_the_copies(console, folder, serve, tmp_path):
    own, elsewhere = folder / "root" / "own.png", tmp_path / "elsewhere.png"
    for number, path in enumerate((own, elsewhere)):
        path.write_bytes(field_with_dot(300, 200, 50 + number, 50))
    before, picture = stored(folder), narrows.read_image(elsewhere)
    search = console.client.create_search(scene := Scene.read(own), [Player("ana")], picture=picture)
    assert len(stored(folder) - before) == 1
    console.client.export_searches([search.id], archive := tmp_path / "search.zip")
    console.client.delete_search(search.id)
    wait_for(lambda: stored(folder) == before)
    assert own.read_bytes() == scene.image.data

    own.unlink()
    assert len(zipfile.ZipFile(archive).namelist()) == 3
    with connect(serve("fusion").address) as other:
        other.import_searches(archive)
        for image in (scene.image, picture):
            assert other.get_blob(image.digest) == image.data


def answer(search):
    before = len(search.answers)
    search.tell(search.ask("ana"), False)
    assert len(search.answers) == before + 1


def test_a_file_that_has_moved_is_named_and_costs_no_answer(console, folder):
    (path := folder / "root" / "moves.png").write_bytes(field_with_dot(300, 200, 99, 50))
    search = console.client.create_search(scene := Scene.read(path), [Player("ana")])
    moved = path.rename(path.with_name("moved.png"))
    response = console.call("GET", image := f"/images/{scene.image.digest}")
    assert response.status_code == 404 and "moves.png is missing" in response.json()["error"]
    answer(search)
    with pytest.raises(NotFound, match="is missing"):
        console.client.export_searches([search.id], folder / "search.zip")
    console.client.link_image(str(moved))
    assert console.call("GET", image).status_code == 200


def test_answers_commit_while_the_blob_store_is_down_and_the_console_says_so(console, folder):
    scene = Scene.read(field_with_dot(300, 200, 150, 150), prior=np.ones((200, 300)))
    search = console.client.create_search(scene, [Player("ana")])
    away = (folder / "blobs").rename(folder / "away")
    try:
        response = console.call("GET", image := f"/images/{scene.image.digest}")
        assert response.status_code == 503 and response.json()["error"].startswith("blob store: ")
        answer(search)
    finally:
        away.rename(folder / "blobs")
    assert console.call("GET", image).status_code == 200


def test_the_pages_say_that_the_blob_store_is_down_and_go_on_when_it_is_back(console, folder, join):
    ana = join()
    ana.shown()
    scene = Scene.read(field_with_dot(300, 200, 77, 77), target_size=24)
    search = console.client.create_search(scene, [Player("somebody else")])
    away = (folder / "blobs").rename(folder / "away")
    try:
        search.add_player(Player.analyst(ana.name))
        expect(ana.page.get_by_text("cannot reach the storage that holds its images")).to_be_visible()
        ana.page.keyboard.press("Enter")
    finally:
        away.rename(folder / "blobs")
    assert ana.asked() and not search.answers, "an image that was not seen takes no answer"


def test_a_supervisor_starts_from_an_image_that_is_on_the_server(folder, supervise):
    (path := folder / "root" / "there.png").write_bytes(field_with_dot(321, 200, 50, 50))
    page = supervise("/new")
    page.get_by_text("Or use one that is on the server").click()
    page.get_by_label("Its address").fill(str(path))
    page.keyboard.press("Enter")
    expect(page.get_by_text("321 \u00d7 200")).to_be_visible()
