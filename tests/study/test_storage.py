import asyncio

import pytest

from narrows import Catalog, Conflict, InvalidInput, NotFound
from narrows.study.design import Design
from narrows.study.storage import StudyStore

DESIGN = Design.generate(Catalog.builtin(), seed=1)


async def test_a_move_counts_once_on_any_replica(store):
    first, second = StudyStore(store), StudyStore(store)
    await first.create("pilot", DESIGN)
    study = await second.study("pilot")
    assert study.design == DESIGN
    options = (await first.play(study, "ana", {"revision": 0, "move": "start"})).screen()["options"]
    moves = [{"revision": 1, "move": "ask", "choice": option} for option in options[:2]]
    replies = await asyncio.gather(first.play(study, "ana", moves[0]), second.play(study, "ana", moves[1]))
    retried = await first.play(study, "ana", moves[0])
    assert replies[0].screen() == replies[1].screen() == retried.screen()
    assert len(retried.screen()["told"]) == 1
    with pytest.raises(InvalidInput, match="revision"):
        await first.play(study, "ana", {"move": "stop"})


async def test_names_and_deletion(store):
    studies = StudyStore(store)
    study = await studies.create("pilot", DESIGN)
    with pytest.raises(Conflict, match="already"):
        await studies.create("pilot", DESIGN)
    with pytest.raises(InvalidInput, match="not allowed"):
        await studies.create("a/b", DESIGN)
    for name in ("ana", "ben"):
        await studies.play(study, name, {"revision": 0, "move": "start"})
    await studies.delete(study, "ana")
    assert await studies.participants(study) == ["ben"]
    await studies.delete(study)
    with pytest.raises(NotFound):
        await studies.study("pilot")
    assert (await store.read([(study.log_of("ben"), 0)]))[0].entries == []
