"""How fusion has a question chosen by a selector in another process."""

from narrows.client.multiplex import Multiplexer
from narrows.engine.turns import Choice
from narrows.replica.cached_search import CachedSearch
from narrows.wire import pb
from narrows.wire.events import event_fields
from narrows.wire.questions import ceiling_of, decode_outcome, decode_topic


class RemoteSelector:
    def __init__(self, stream: Multiplexer) -> None:
        self._stream = stream

    async def choose(self, cached: CachedSearch, player: str) -> Choice:
        """Run the policy on the search as it stands, with its uncommitted events, and change nothing."""
        position = pb.Position(
            search_id=cached.id,
            head=pb.Head(revision=cached.head.revision, hash=cached.head.digest),
            uncommitted=[event_fields(event, {}) for event in cached.uncommitted],
            recent=cached.recent,
        )
        response: pb.ChooseResponse = await self._stream.call(
            "choose", pb.ChooseRequest(position=position, player=player)
        )
        ceiling = ceiling_of(cached.search.space)
        topics = [(question.player, decode_topic(question, ceiling)) for question in response.questions]
        return Choice(topics, decode_outcome(response.outcome))
