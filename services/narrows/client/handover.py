"""Going on as a survey on a server, when a scene turns out to hold several targets."""

from narrows.client.asynchronous import AsyncClient
from narrows.client.search import AsyncSearch
from narrows.engine.objects.handover import handover
from narrows.engine.search import Search
from narrows.wire import pb
from narrows.wire.marks import encode_marks
from narrows.wire.questions import encode_own_question


async def as_survey(client: AsyncClient, search_id: str, survey_id: str) -> AsyncSearch:
    """Start a survey of a scene's image, from all that its search has seen. It is safe to repeat."""
    log = await (await client.get_search(search_id)).log()
    search = await client.transport.compute(lambda: Search.replay(log))
    settings = search.settings
    given = await client.transport.compute(lambda: handover(search, settings.labels.get("image", "image")))
    survey = await client.create_search(
        given.survey,
        given.players,
        id=survey_id,
        parent=search_id,
        description=settings.description,
        picture=settings.picture,
        labels=settings.labels,
        priority=settings.priority,
    )
    for look in given.looks:
        await survey.add_evidence(look)
    for number, told in enumerate(given.answers):
        request = pb.TellRequest(
            search_id=survey_id,
            request_id=f"handover-{number}",
            question=encode_own_question(told.player, told.sheet),
            marks=encode_marks(told.marks),
            seconds=told.seconds,
            next=pb.NEXT_NEVER,
        )
        await client.call(request)
    for place in given.rejections:
        await survey.reject(place)
    return survey
