"""Have a release write the fixtures that every later one must read. Run it once, when the release is made:

    PYTHONPATH=CHECKOUT/services python -m tests.release.write_fixtures CHECKOUT tests/release/VERSION

CHECKOUT is the released source. Never write a version's folder again; give the next release its own.
"""

import asyncio
import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import redis

import narrows
from narrows import (
    Calibration,
    Catalog,
    Classification,
    Click,
    Detections,
    Player,
    Scene,
    ScoreMap,
    connect,
    models,
)
from narrows.runtime.processes import PrivateRedis, ServeProcess
from tests.cli.test_study import take_part
from tests.release import programs, reports

SPOT = (123, 61)
BOXES = [(20, 20, 40, 32), (113, 55, 133, 67), (150, 110, 170, 122)]
PETS = b"""\
object,prior,Does it fly?,Does it swim?,Is it furry?,Is it noisy?,Does it lay eggs?,Colour?,Length (cm)
cost,,1,1,1,2,1,3,5
cat,4,no,no,yes,30%,no,black|white,40-50
dog,4,no,probably,yes,yes,no,brown|black,50-100
parrot,1,yes,no,no,90%,yes,green,30-40
goldfish,2,no,yes,no,no,yes,orange,5-15
canary,1,yes,no,no,,yes,yellow,12
duck,1,probably,yes,no,yes,yes,white|brown,50-60
"""
QUESTIONS = ("Does it fly?", "Does it swim?", "Is it furry?", "Is it noisy?", "Does it lay eggs?", "Colour?")
CANARY = dict(zip(QUESTIONS, ("yes", "no", "no", "yes", "yes", "yellow"), strict=True)) | {"Length (cm)": 12}
RABBIT = dict(zip(QUESTIONS, ("no", "no", "yes", "no", "no", "white"), strict=True)) | {"Length (cm)": 35}


def locate(search, names, target=SPOT, error=0.0, rounds=200):
    luck = random.Random(1)
    for _ in range(rounds):
        for name in names:
            if question := search.ask(name):
                truth = target is not None and question.contains(target)
                search.tell(question, truth != (luck.random() < error), seconds=2.5)
        if search.outcome:
            break
    return search


def describe(search, name, answers):
    for question, answer in answers.items():
        search.tell(search.question(name, question), answer, seconds=1.5)
    return search


def play_scenes(start):
    """Searches whose ids begin with "stated" use no default model, of a player or of a detector's scores."""
    rng = np.random.default_rng(0)
    plain = Scene([(0, 200), (0, 150)], tolerance=4)
    pixels = rng.integers(0, 4, (150, 200), dtype=np.uint16) * 500
    pixels[55:67, 113:133] += 6000
    image = Scene.read(pixels, tolerance=4)
    scores = rng.random((75, 100)).round(2)
    scores[28:33, 59:64] += 2
    radar, sonar = Player("radar", models.Symmetric(0.1)), Player("sonar", models.Detector(0.9, 0.2))
    ana, ben = Player("ana", cost_seconds=3), Player("ben")

    search = start("stated-line", Scene([(0, 1)], 0.01), [radar], policy="bisection", absent=0)
    locate(search, ["radar"], (0.3,), 0.1).confirm((0.3,))
    locate(
        start("stated-joint", plain, [radar, sonar], policy="joint", absent=0), ["radar", "sonar"], rounds=4
    )
    human = Player("eve", models.Human(1.5, 0.45, 0.4, length=50))
    locate(start("stated-budget", plain, [human], policy="bisection", max_questions=6), ["eve"])
    locate(start("stated-absent", plain, [radar]), ["radar"], None).confirm(absent=True)

    uneven = Scene([(0, 200), (0, 150)], tolerance=4, prior=rng.random((80, 60)) + 0.2)
    search = locate(start("stated-retractions", uneven, [radar], known=SPOT), ["radar"], rounds=4)
    search.retract(search.answers[1])
    search.add_player(sonar)
    locate(search, ["sonar"], rounds=2).retract("sonar")
    search.skip(search.ask("radar"))
    search.ask("radar")

    search = locate(start("stated-rejection", plain, [radar]), ["radar"], (40, 100), rounds=7)
    search.reject()
    locate(search, ["radar"], rounds=3)

    search = start("stated-detections", image, [radar, Player("yolo", max_questions=0)])
    calibration = Calibration(4, -1)
    search.add_evidence(
        Detections.from_corners(BOXES, [0.9, 0.7, 0.4], calibration=calibration, player="yolo")
    )
    locate(search, ["radar"], rounds=2)

    search = start("stated-score-map", image, [radar])
    looked = np.broadcast_to(np.arange(100) > 9, scores.shape)
    search.add_evidence(ScoreMap(scores, looked, calibration=Calibration(2, -2), look="morning"))
    search.add_evidence(Detections([], area=((100, 200), (0, 150)), look="mistake"))
    search.retract_look("mistake")
    locate(search, ["radar"], rounds=3)

    search = start("stated-click", plain, [radar])
    search.add_evidence(Click(SPOT, spread=3, mistaken=0.3, look="click"))
    locate(search, ["radar"], rounds=2)

    picture = narrows.read_image(pixels[50:72, 108:138])
    search = start("default-image", image, [ana, ben], picture=picture, description="Café barge, =1+1")
    search.add_evidence(Detections.from_corners(BOXES, [0.9, 0.7, 0.4], look="boxes"))
    search.add_evidence(ScoreMap(scores, look="scores"))
    locate(search, ["ana", "ben"]).confirm()
    what = narrows.identify(search, Catalog.read(PETS), [ana], id="default-identified", seed=1)
    describe(what, "ana", CANARY)

    search = locate(start("default-rejection", plain, [ben], labels={"site": "north"}), ["ben"], (40, 100))
    search.reject()
    search.add_player(ana)
    search.add_evidence(Click(SPOT, player="ana", look="click"))
    locate(search, ["ana"])
    locate(start("default-absent", plain, [ben]), ["ben"], None)

    # The first release took a confirmation back by rejecting its target.
    search = locate(start("default-withdrawn", plain, [ben]), ["ben"], rounds=3)
    search.confirm((30, 30))
    search.reject((30, 30))
    locate(search, ["ben"])


def play_catalogs(client, start):
    pets = Catalog.read(PETS)
    client.put_catalog("pets", pets)
    client.put_catalog("frozen-pets", pets, frozen=True)
    careful, ana = Player("cy", models.Symmetric(0.1)), Player("ana")

    search = start("stated-paper", pets, [Player("dee", models.CohenLake())], policy="information", absent=0)
    describe(search, "dee", {"Does it fly?": "probably", "Does it swim?": "unsure", "Is it noisy?": "yes"})
    search.ask("dee")

    search = start("stated-classifier", "frozen-pets", [careful])
    search.add_evidence(Classification({"parrot": 0.6, "canary": 0.3}, look="classifier"))
    describe(search, "cy", {"Does it fly?": "yes", "Is it furry?": "yes", "Length (cm)": 12})
    search.retract(search.answers[1])
    search.reject("parrot")

    describe(start("stated-lesson", "pets", [careful]), "cy", CANARY | {"Does it swim?": "yes"}).confirm(
        "canary"
    )
    describe(start("default-lesson", "pets", [ana]), "ana", CANARY).confirm("canary")
    describe(start("default-added", "pets", [ana]), "ana", RABBIT).add_object("rabbit")
    describe(start("default-learned-version", "pets", [ana]), "ana", RABBIT)


def fill(url, archive=None):
    """Fill an empty store, and return what the release says of it, and a player's token."""
    with ServeProcess("fusion", "--store", url) as server, connect(server.address) as client:

        def start(name, space, players, **settings):
            return client.create_search(space, players, id=name, seed=1, **settings)

        play_scenes(start)
        play_catalogs(client, start)
        searches = {one.search_id: client.get_search(one.search_id) for one in client.list_searches()}
        if archive:
            client.export_searches(sorted(searches), archive)
        reported = {
            "facts": {name: reports.facts(client, search) for name, search in searches.items()},
            "numbers": {name: reports.numbers(search) for name, search in searches.items()},
            "catalogs": reports.catalogs(client),
            "records": reports.records(client),
        }
    reports.command(url, "study", "generate", "pilot", "--games", 1, "--depths", "0,2", "--seed", 1)
    asyncio.run(take_part(url, "p01"))
    token = reports.command(url, "token", "create", "ana", "--role", "player").strip()
    return reported | {"study": reports.study(url)}, token


def write_stores(folder, scratch):
    file = scratch / "narrows.sqlite"
    reported, sqlite_token = fill(f"sqlite:///{file}", folder / "searches.zip")
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(file, folder / "sqlite.db")
    with PrivateRedis(scratch) as server, redis.Redis("127.0.0.1", server.port) as client:
        again, redis_token = fill(server.url)
        client.save()
    shutil.copy(scratch / "dump.rdb", folder / "dump.rdb")
    assert again == reported
    write_json(
        folder / "reported.json", reported | {"tokens": {"sqlite": sqlite_token, "redis": redis_token}}
    )


def write_programs(checkout, folder, scratch):
    sources = {"locate_then_identify": (checkout / "examples/locate_then_identify.py").read_text()}
    for page in sorted([checkout / "README.md", *checkout.glob("docs/*.md")]):
        fence = "py" if page.stem == "grpc" else "python"
        if examples := re.findall(rf"^```{fence}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            sources[page.stem.lower()] = programs.SEPARATOR.join(examples)
    (folder / "programs").mkdir()
    endings = {}
    with ServeProcess("fusion", "--store", f"sqlite:///{scratch}/manual.sqlite") as server, chdir(scratch):
        for name, source in sources.items():
            (folder / "programs" / f"{name}.txt").write_text(source)
            endings[name] = programs.endings(source.replace("localhost:50051", server.address))
    write_json(folder / "endings.json", endings)


def write_json(path, value):
    """Indented, but with each innermost list on one line."""
    text = re.sub(r"\[[^][{}]*\]", lambda match: re.sub(r"\n *", "", match[0]), json.dumps(value, indent=1))
    path.write_text(text + "\n")


if __name__ == "__main__":
    checkout, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    assert Path(narrows.__file__).is_relative_to(checkout), "put the release's source on PYTHONPATH"
    folder.mkdir()
    subprocess.run(
        ["buf", "build", checkout, "--exclude-source-info", "-o", folder / "protos.binpb"], check=True
    )
    with TemporaryDirectory() as scratch:
        write_stores(folder, Path(scratch))
        write_programs(checkout, folder, Path(scratch))
