import pytest

from narrows import connect
from tests.support import deployments


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with deployments.embedded(tmp_path_factory.mktemp("server")) as process:
        yield process.address


@pytest.fixture
def client(address):
    """The searches that a test makes are deleted after it."""
    with connect(address) as client:
        yield client
        for summary in list(client.list_searches()):
            client.delete_search(summary.search_id)
