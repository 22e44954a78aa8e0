"""The blocking client: the asyncio client's own operations, run to their end on a blocking transport."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from narrows.client.asynchronous import RETRY_SECONDS, AsyncClient
from narrows.client.search import AsyncSearch
from narrows.client.transport import BlockingTransport, finish
from narrows.engine.display import Displayed
from narrows.engine.search import Search
from narrows.engine.state import State
from narrows.runtime.endpoint import Endpoint, File
from narrows.wire import pb

if TYPE_CHECKING:
    from narrows.engine.protocols import Belief

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


def connect(
    address: str | Endpoint,
    *,
    token: str | None = None,
    ca: File | None = None,
    cert: File | None = None,
    key: File | None = None,
    retry_seconds: float = RETRY_SECONDS,
) -> "Client":
    """A client of the services at HOST:PORT. Threads may share it.

    Args:
        token: From `narrows token create`, where the server needs one.
        ca: The PEM file that the server's certificate is checked against.
        cert: Your own certificate, for mutual TLS.
        key: Its key.
        retry_seconds: How long a call is sent again for, while the server is down or overloaded.
    """
    endpoint = address if isinstance(address, Endpoint) else Endpoint(address, token, ca, cert, key)
    return Client(AsyncClient(BlockingTransport(endpoint, retry_seconds)))


def run(via: "Client | RemoteSearch", work: Callable[[AsyncClient], Coroutine[Any, Any, T]]) -> T:
    """Do work that is written for the asyncio client, over a blocking client's connection."""
    return finish(work(AsyncClient(via._core.transport)))


def _method(
    operation: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, Arguments], T]:
    @wraps(operation)
    def call(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> T:
        return finish(operation(self._core, *args, **kwargs))

    return call


def _search_method(
    operation: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, AsyncSearch]],
) -> Callable[Concatenate[Any, Arguments], "RemoteSearch"]:
    @wraps(operation)
    def call(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> RemoteSearch:
        return RemoteSearch(finish(operation(self._core, *args, **kwargs)))

    return call


def _iterator(
    operation: Callable[Concatenate[Any, Arguments], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, Arguments], Generator[T, None, None]]:
    @wraps(operation)
    def call(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Generator[T, None, None]:
        items = operation(self._core, *args, **kwargs)
        try:
            while True:
                yield finish(items.asend(None))
        except StopAsyncIteration:
            return
        finally:
            finish(items.aclose())

    return call


class _Property(property, Generic[T]):
    def __init__(self, operation: Callable[[Any], Coroutine[Any, Any, T]]) -> None:
        super().__init__(_method(operation))
        self.__doc__ = operation.__doc__

    if TYPE_CHECKING:

        def __get__(self, instance: Any, owner: type | None = None, /) -> T: ...  # type: ignore[override]


class RemoteSearch(Displayed):
    """A search that lives in the services. It has the methods and properties of a local `Search`."""

    def __init__(self, core: AsyncSearch) -> None:
        self._core = core
        self.id = core.id
        self.created = core.created
        """Whether the call that returned this started the search, and did not find it there."""

    def __repr__(self) -> str:
        return repr(self._core)

    ask = _method(AsyncSearch.ask)
    wait_for_question = _method(AsyncSearch.wait_for_question)
    rank = _method(AsyncSearch.rank)
    question = _method(AsyncSearch.question)
    tell = _method(AsyncSearch.tell)
    skip = _method(AsyncSearch.skip)
    add_evidence = _method(AsyncSearch.add_evidence)
    add_player = _method(AsyncSearch.add_player)
    retract = _method(AsyncSearch.retract)
    retract_look = _method(AsyncSearch.retract_look)
    reject = _method(AsyncSearch.reject)
    confirm = _method(AsyncSearch.confirm)
    retract_rejection = _method(AsyncSearch.retract_rejection)
    retract_confirmation = _method(AsyncSearch.retract_confirmation)
    set_priority = _method(AsyncSearch.set_priority)
    add_object = _method(AsyncSearch.add_object)
    images = _method(AsyncSearch.images)
    heat_map = _method(AsyncSearch.heat_map)
    likeliest = _method(AsyncSearch.likeliest)
    progress = _method(AsyncSearch.progress)
    describe = _method(AsyncSearch.describe)
    brief = _method(AsyncSearch.brief)
    watch = _iterator(AsyncSearch.watch)

    estimate = _Property(AsyncSearch.estimate)
    outcome = _Property(AsyncSearch.outcome)
    answers = _Property(AsyncSearch.answers)
    players = _Property(AsyncSearch.players)
    pending = _Property(AsyncSearch.pending)
    settings = _Property(AsyncSearch.settings)
    space = _Property(AsyncSearch.space)
    log = _Property(AsyncSearch.log)

    @property
    def state(self) -> State:
        return State.of(self.log)

    @property
    def belief(self) -> "Belief":
        """The posterior, worked out here from the log."""
        return Search.replay(self.log).belief


class Client:
    """What `connect` returns."""

    def __init__(self, core: AsyncClient) -> None:
        self._core = core

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def search_of(self, brief: pb.Brief) -> RemoteSearch:
        """The search that a brief describes. It makes no call."""
        return RemoteSearch(self._core.search_of(brief))

    close = _method(AsyncClient.close)
    call = _method(AsyncClient.call)
    create_search = _search_method(AsyncClient.create_search)
    get_search = _search_method(AsyncClient.get_search)
    list_searches = _iterator(AsyncClient.list_searches)
    delete_search = _method(AsyncClient.delete_search)
    export_searches = _method(AsyncClient.export_searches)
    import_searches = _method(AsyncClient.import_searches)
    next_questions = _method(AsyncClient.next_questions)
    follow_searches = _iterator(AsyncClient.follow_searches)
    put_catalog = _method(AsyncClient.put_catalog)
    get_catalog = _method(AsyncClient.get_catalog)
    list_catalogs = _method(AsyncClient.list_catalogs)
    delete_catalog = _method(AsyncClient.delete_catalog)
    get_player = _method(AsyncClient.get_player)
    list_players = _method(AsyncClient.list_players)
    delete_player = _method(AsyncClient.delete_player)
    put_blob = _method(AsyncClient.put_blob)
    link_image = _method(AsyncClient.link_image)
    get_blob = _method(AsyncClient.get_blob)
    submit_experiment = _method(AsyncClient.submit_experiment)
    watch_experiment = _iterator(AsyncClient.watch_experiment)
    cancel_experiment = _method(AsyncClient.cancel_experiment)
    list_experiments = _method(AsyncClient.list_experiments)
    experiment_results = _method(AsyncClient.experiment_results)
    delete_experiment = _method(AsyncClient.delete_experiment)
