"""Where chunks run: on Ray, through a driver in a process of its own, or in this process."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import ExitStack
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from narrows.engine import checks
from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput, NarrowsError, Unavailable
from narrows.experiments.experiment import Plan
from narrows.runtime import extras

_ADDRESS = re.compile(r"(ray://)?[\w.\-\[\]:]+:\d{1,5}")
_WORTH_RAY_SECONDS = 3.0
_SHORT_PATH = 20
"""Ray's sockets lie deep in its folder, and a socket's path is at most 107 bytes."""


class Workers:
    """Ray starts when it is first needed, and stays until `close`, so several experiments can share it.

    Args:
        count: How many chunks run at once: by default, one for each core. With 0 they run in this process.
            When neither argument is given, so does a run of a few seconds, or any if Ray is not installed.
        ray: A cluster, as its head's HOST:PORT or as ray://HOST:PORT. By default a private one is started.
        beside_server: Whether live searches share this process. Then even a short run goes to Ray, and a
            private Ray gives way to them.
    """

    def __init__(
        self, count: int | None = None, ray: str | None = None, *, beside_server: bool = False
    ) -> None:
        self.count = None if count is None else checks.whole("workers", count, 0, 100_000)
        if ray and (count == 0 or not _ADDRESS.fullmatch(ray) or int(ray.rpartition(":")[2]) > 65535):
            raise InvalidInput(
                f"ray: {ray!r} cannot be used; give HOST:PORT or ray://HOST:PORT, and some workers"
            )
        self.address = ray or ""
        self._beside_server = beside_server
        self._stack = ExitStack()
        self._connection: Connection | None = None
        self.driver: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop Ray, if this started it. It starts again when it is next needed."""
        self._connection = self.driver = None
        self._stack.close()

    def uses_ray(self, plan: Plan) -> bool:
        if self.count is None and not (self.address or self._beside_server):
            return plan.experiment.seconds >= _WORTH_RAY_SECONDS and extras.installed("ray")
        return self.count != 0

    def lacks_ray(self, plan: Plan) -> bool:
        """Whether a long run is left to this process only because Ray is not installed."""
        return (
            self.count is None and plan.experiment.seconds >= _WORTH_RAY_SECONDS and not self.uses_ray(plan)
        )

    def check(self, plan: Plan) -> None:
        if self.uses_ray(plan):
            extras.require("ray", "workers", "use --workers 0 to run on one core without it")

    def results(self, plan: Plan, first: int = 0) -> Generator[Array | None, None, None]:
        """Each chunk's result in order, from the `first` on; and None now and then while Ray has none."""
        chunks = range(first, plan.experiment.chunks)
        if not (chunks and self.uses_ray(plan)):
            yield from map(plan.experiment.run_compiled, chunks)
            return
        payload, left = _pickled(plan), len(chunks)
        try:
            connection = self._connection or self._start()
            connection.send((payload, chunks))
            while left:
                result = connection.recv() if connection.poll(0.2) else None
                if isinstance(result, NarrowsError):
                    raise result
                left -= result is not None
                yield result
        except (EOFError, ConnectionError):
            raise self._driver_failure() from None
        finally:
            if left:
                self.close()

    def _start(self) -> Connection:
        short = len(tempfile.gettempdir()) <= _SHORT_PATH - len("/n-12345678")
        folder = Path(tempfile.mkdtemp(prefix="n-", dir=None if short else "/tmp"))
        self._stack.callback(shutil.rmtree, folder, ignore_errors=True)
        self._log = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        ours, theirs = Pipe()
        with theirs:
            # In a session of its own, an interrupt at the terminal reaches only this process.
            driver = subprocess.Popen(
                [sys.executable, "-P", "-m", "narrows.experiments.driver", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env={name: value for name, value in os.environ.items() if not name.startswith("NARROWS_")},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.driver = self._stack.enter_context(driver)
        self._connection = self._stack.enter_context(ours)
        ours.send((folder, self.address, self.count, 10 * self._beside_server))
        return ours

    def _driver_failure(self) -> Unavailable:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 600))
        said = self._log.read().decode(errors="replace").strip()
        return Unavailable(f"ray: its driver died; run this again to go on from where it was\n{said}".strip())


def _pickled(plan: Plan) -> bytes:
    """A researcher's own modules travel as code, since workers may not have their files."""
    import cloudpickle

    with ExitStack() as stack:
        for module in plan.own_modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(plan.experiment))
        except Exception as error:
            names = ", ".join(plan.inputs.classes)
            raise InvalidInput(
                f"{names}: it cannot be sent to workers ({error}); mend that, or use 0"
            ) from None
