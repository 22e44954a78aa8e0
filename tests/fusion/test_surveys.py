"""What a survey needs of fusion: its images, who may change them, and their place in an archive."""

import numpy as np
import pytest

from narrows import Detections, InvalidInput, NotFound, Player, Scene, Survey
from narrows.engine.survey_evidence import AddedImages, gather
from narrows.wire import pb
from narrows.wire.scenes import encode_scene

ANA = Player.analyst("ana")


def scenes(keys):
    return {key: Scene.read(np.full((30, 40), ord(key), np.uint8)) for key in keys}


async def started(client):
    survey = Survey(scenes("abc"), labels={"b": {"site": "north"}}, target_size=8)
    search = await client.create_search(survey, [ANA], id="night")
    await search.add_evidence(AddedImages(scenes("de")))
    return search


async def test_a_turn_names_the_images_of_its_tiles_without_their_labels(client):
    await started(client)
    (assignment,) = await client.next_questions("ana")
    turn, known = assignment.turn, scenes("abcde")
    assert assignment.brief.survey.image_count == 5
    assert {image.key for image in turn.images} == set(turn.question.sheet.images) != set()
    assert all(image.scene.image.digest == known[image.key].image.digest for image in turn.images)
    assert not any(image.labels for image in turn.images)


async def test_images_are_listed_by_page_by_key_and_by_what_a_detector_has_left(client):
    search = await started(client)
    images = await search.images()
    assert list(images.scenes.items()) == list(scenes("abcde").items())
    assert images.labels == {"b": {"site": "north"}}
    assert list((await search.images(["e", "a"])).scenes) == ["e", "a"]
    with pytest.raises(NotFound, match=r"^keys"):
        await search.images(["f"])
    await search.add_evidence(*gather(Detections([], image=key, player="yolo") for key in "ad"))
    request = pb.ListImagesRequest(search_id="night", unscanned_by="yolo", page_size=2)
    pages = [[image.key for image in page.images] async for page in client.transport.pages(request)]
    assert pages == [["b", "c"], ["e"]]


async def test_a_list_given_in_the_request_is_logged_as_a_blob_and_its_images_must_be_stored(client):
    request = pb.CreateSearchRequest(
        search_id="night", settings={"players": [{"name": "ana", "analyst": True}]}
    )
    survey, (scene,) = request.settings.space.survey, scenes("a").values()
    survey.target_size = 8
    survey.images.images.add(key="a", scene=encode_scene(scene, {}))
    with pytest.raises(NotFound, match=r"^blob"):
        await client.call(request)
    await client.put_blob(scene.image.data)
    await client.call(request)
    logged = (await (await client.get_search("night")).describe()).summary.settings.space.survey
    assert logged.images.blob and not logged.images.images and logged.image_count == 1
    survey.images.images.append(survey.images.images[0])
    request.search_id = "twice"
    with pytest.raises(InvalidInput, match="appears twice"):
        await client.call(request)


async def test_an_archive_holds_every_image(deployment, client, sqlite_url, tmp_path):
    search = await started(client)
    await search.tell(await search.ask("ana"), [])
    await client.export_searches(["night"], tmp_path / "night.zip")
    elsewhere = await deployment.replica(settings={"store": sqlite_url})
    await elsewhere.import_searches(tmp_path / "night.zip")
    assert await (await elsewhere.get_search("night")).estimate() == await search.estimate()
    for scene in scenes("abcde").values():
        assert await elsewhere.get_blob(scene.image.digest) == scene.image.data
