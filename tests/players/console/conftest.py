from contextlib import ExitStack

import pytest

from tests.support.browser import DESKTOP, chromium, visiting
from tests.support.console import console_deployment
from tests.support.pages import Analyst


@pytest.fixture(scope="session")
def console(tmp_path_factory):
    """Shared, so each test keeps to names of its own."""
    with console_deployment(tmp_path_factory.mktemp("console")) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    with ExitStack() as stack:
        yield lambda link, device=DESKTOP: stack.enter_context(visiting(browser, link, device))


@pytest.fixture
def join(console, visit):
    """`join()` gives a new analyst, signed in."""
    return lambda **device: Analyst(console, visit, **device)


@pytest.fixture
def supervise(console, visit):
    """`supervise(path)` gives the supervisor's page at that address."""
    return lambda path, device=DESKTOP: visit(f"{console.url}/sign-in?to={path}#{console.token}", device)
