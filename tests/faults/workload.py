"""Two players and a watcher in each search, and a history of all that they were told."""

import asyncio
import itertools
import random
from dataclasses import dataclass, field
from importlib.resources import as_file, files

from narrows import AddedImages, Catalog, Detections, Player, Scene, Survey, models
from narrows.engine.settings import Settings
from narrows.engine.survey_evidence import gather
from narrows.wire import pb
from narrows.wire.evidence import encode_evidence
from narrows.wire.settings import encode_settings
from narrows.wire.spaces import encode_space

with as_file(files("narrows") / "catalogs" / "vehicles.csv") as path:
    CATALOG = Catalog.read(path)
SCENE = Scene([(0, 1000), (0, 1000)], tolerance=1)
SIZED = Scene([(0, 400), (0, 300)], target_size=30)
SURVEY = Survey(dict.fromkeys("abcdef", SIZED), seeking="fox")
SEEN = [
    Detections([[(50, 80), (50, 80)], [(200, 230), (90, 120)]], [0.9, 0.3], ["fox", "cow"], image=key)
    for key in "abcd"
]
PLAYERS = "ana", "ben"


@dataclass
class Watched:
    entries: list = field(default_factory=list)
    head: pb.Head = field(default_factory=pb.Head)


@dataclass
class History:
    """One search. A tell's `seconds` is its serial number, by which it is found in the log."""

    space: object
    blobs: dict
    looks: list = field(default_factory=list)
    turns: list = field(default_factory=list)
    tells: dict = field(default_factory=dict)
    retractions: list = field(default_factory=list)
    repeated_replies: list = field(default_factory=list)
    estimates: list = field(default_factory=list)
    watched: Watched = field(default_factory=Watched)


class Workload:
    def __init__(self, clients, seed):
        self._clients, self._seed = clients, seed
        self._numbers = itertools.count()
        self._spaces = itertools.cycle([SURVEY, SIZED, SCENE, CATALOG])
        self.histories = {}
        self.answers = 0
        self.stopping = False

    async def play_searches(self):
        while not self.stopping:
            await self._play_search(f"search-{next(self._numbers)}")

    async def _play_search(self, search_id):
        rng, call = random.Random(f"{self._seed} {search_id}"), self._clients.call
        space = next(self._spaces)
        exact = models.Symmetric(0.2) if space is SCENE else models.CohenLake()
        players = [Player(name, rng.choice([None, exact]), fresh=True) for name in PLAYERS]
        if space is SIZED or space is SURVEY:
            players = [Player.analyst(name) for name in PLAYERS]
        confidence, budget = rng.choice([0.95, None]), rng.randint(5, 60)
        settings = Settings.resolve(
            space, players, confidence=confidence, max_questions=budget, seed=rng.getrandbits(32)
        )
        uploads = {}
        message = encode_settings(settings, encode_space(space, uploads), uploads)
        blobs = await self._upload(rng, uploads)
        await call(rng, "CreateSearch", pb.CreateSearchRequest(search_id=search_id, settings=message))

        history = self.histories[search_id] = History(space, blobs)
        if space is SURVEY:
            await self._add(rng, search_id, history, *gather(SEEN))
        async with asyncio.TaskGroup() as tasks:
            watcher = tasks.create_task(self._clients.watch(rng, search_id, history.watched))
            await asyncio.gather(
                *(tasks.create_task(self._play(search_id, history, name)) for name in PLAYERS)
            )
            request = pb.GetEstimateRequest(search_id=search_id)
            history.estimates += [
                await call(rng, "GetEstimate", request, each) for each in self._clients.replicas
            ]
            # The live watcher has to get there by itself, so a lost wake-up shows as a timeout.
            async with asyncio.timeout(180):
                while history.watched.head.revision < history.estimates[-1].revision:
                    await asyncio.sleep(0.05)
            watcher.cancel()

    async def _upload(self, rng, uploads):
        blobs = {digest: make() for digest, make in uploads.items()}
        for data in blobs.values():
            await self._clients.call(rng, "PutBlob", [pb.PutBlobRequest(chunk=data)])
        return blobs

    async def _add(self, rng, search_id, history, look):
        message = encode_evidence(look, uploads := {})
        history.blobs |= await self._upload(rng, uploads)
        history.looks.append(look.look)
        request = pb.AddEvidenceRequest(search_id=search_id, request_id=f"look {look.look}", evidence=message)
        await self._send(rng, history, "AddEvidence", request)

    async def _play(self, search_id, history, player):
        rng, call = random.Random(f"{self._seed} {search_id} {player}"), self._clients.call
        expiry = rng.choice([0, 0.05])
        turn, told, idle = pb.Turn(), [], 0
        while not (turn.outcome or self.stopping or idle > 2):
            if not turn.HasField("question"):
                ask = pb.AskRequest(
                    search_id=search_id, player=player, wait_seconds=0.1, expiry_seconds=expiry
                )
                turn = (await call(rng, "Ask", ask)).turn
                idle = 0 if turn.HasField("question") else idle + 1
                continue
            history.turns.append(turn)
            request = self._tell(rng, search_id, history, turn.question, expiry)
            reply = await self._send(rng, history, "Tell", request)
            self.answers += 1
            told.append((request, reply))
            turn, chance = reply.turn, rng.random()
            if chance < 0.05:  # A duplicate that arrives long after.
                request, reply = rng.choice(told)
                again = await call(rng, "Tell", request)
                self._clients.counts["duplicated requests"] += 1
                if request.request_id:
                    history.repeated_replies.append((reply, again))
            elif chance < 0.08 and request.question.id and request.request_id:
                # Without a request id, a copy that arrived after the retraction would be a new answer.
                told.pop()
                what = {"request_id": f"undo {request.seconds}", "question": {"id": request.question.id}}
                history.retractions.append(request.question.id)
                await self._send(rng, history, "Retract", pb.RetractRequest(search_id=search_id, **what))
                turn = pb.Turn()
            elif chance < 0.12:
                history.estimates.append(
                    await call(rng, "GetEstimate", pb.GetEstimateRequest(search_id=search_id))
                )
            elif chance < 0.2 and history.space is SURVEY:
                await self._add(rng, search_id, history, AddedImages({f"{player} {self.answers}": SIZED}))

    def _tell(self, rng, search_id, history, asked, expiry):
        """An answer to the question asked, with or without a request id; or to the player's own."""
        serial = len(history.tells) + 1
        request = pb.TellRequest(search_id=search_id, seconds=serial, expiry_seconds=expiry)
        if history.space is SCENE and rng.random() < 0.2:
            corner = [rng.uniform(1, 999), rng.uniform(1, 999)]
            request.question.region.boxes.add(low=[0, 0], high=corner)
            request.question.player, request.answer = asked.player, rng.choice(["yes", "no"])
        elif asked.HasField("sheet"):
            request.question.id = asked.id
            request.marks.SetInParent()
            for box, image in itertools.zip_longest(asked.region.boxes, asked.sheet.images):
                if rng.random() < 0.2:
                    point = pb.Point(coordinates=map(rng.uniform, box.low, box.high))
                    request.marks.marks.add(point=point, image=image)
        else:
            request.question.id, request.answer = asked.id, rng.choice(asked.options)
        if not request.question.id or rng.random() < 0.7:
            request.request_id = f"tell {serial}"
        history.tells[serial] = request
        return request

    async def _send(self, rng, history, method, request):
        """Now and then, the same request races itself on both replicas."""
        if rng.random() > 0.1:
            return await self._clients.call(rng, method, request)
        replies = await asyncio.gather(
            *(self._clients.call(rng, method, request, each) for each in self._clients.replicas)
        )
        self._clients.counts["duplicated requests"] += 1
        if request.request_id:
            history.repeated_replies.append(replies)
        return replies[0]
