import fcntl

import pytest

from tests.deploy.containers import Image


@pytest.fixture(scope="session")
def image(request, tmp_path_factory):
    """Its kernels are kept between runs, so only the first run compiles them all."""
    cache = request.config.cache.mkdir("image")
    (cache / "kernels").mkdir(exist_ok=True)
    built, done = Image(cache / "kernels"), cache / "run"
    run = getattr(request.config, "workerinput", {}).get("testrunuid")  # What xdist's workers share.
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (run and done.exists() and done.read_text() == run):
            built.compile_kernels(tmp_path_factory.mktemp("build"))
            done.write_text(run or "")
    return built
