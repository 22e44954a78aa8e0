"""A sensor that makes its answers up, from the truth that a search was given as `known`."""

from dataclasses import fields
from functools import partial

from narrows.client import AsyncClient
from narrows.engine.errors import InvalidInput
from narrows.engine.models import MODELS
from narrows.engine.protocols import Space
from narrows.engine.simulation import Actor, Behaviour, World
from narrows.players.sensor.base import Answerer, Fault, Sensor
from narrows.players.sensor.spec import Spec
from narrows.wire import pb
from narrows.wire.geometry import decode_target
from narrows.wire.questions import ceiling_of, decode_question
from narrows.wire.scenes import decode_scene
from narrows.wire.v1.sensor_pb2 import AnswerResponse


class SimulatedSensor(Sensor):
    """Its source is `simulated[:MODEL]`. Its parameters are the model's, and those of `Behaviour`."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        if spec.scans:
            raise InvalidInput(f"{spec.option}: a simulation has no pixels to scan; give it as --sensor")
        model, given = spec.source.partition(":")[2], dict(spec.parameters)
        habits = {field.name: given.pop(field.name) for field in fields(Behaviour)[1:] if field.name in given}
        parameters = given if model else {"error": 0.1} | given
        self._behaviour = Behaviour(MODELS.create(model or "symmetric", parameters), **habits)
        self._catalog: tuple[str, Space] | None = None
        """The latest, by its digest."""

    async def answerer(self, client: AsyncClient, brief: pb.Brief) -> Answerer:
        search = client.search_of(brief)
        settings = (await search.describe()).summary.settings
        if (truth := decode_target(settings.known)) is None:
            raise Fault("a simulated sensor needs the truth; create the search with `known`")
        if digest := settings.space.catalog.digest:
            if not self._catalog or self._catalog[0] != digest:
                self._catalog = digest, await search.space()
            space = self._catalog[1]
        else:
            space = decode_scene(brief.scene, {})
        return partial(_answer, Actor(World(space, truth, settings.seed), self._behaviour, self.spec.name))


async def _answer(actor: Actor, turn: pb.Turn) -> AnswerResponse:
    return AnswerResponse(answer=actor.answer(decode_question(turn.question, ceiling_of(actor.world.space))))
