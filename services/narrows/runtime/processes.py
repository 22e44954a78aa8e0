"""Services and a private Redis as child processes, on loopback, for the split demo, tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from narrows.engine.errors import Unavailable
from narrows.store.redis.safety import DURABLE_SETTINGS

START_SECONDS = 120.0
STOP_SECONDS = 30.0


def free_port() -> int:
    """A port that is free now, and that the kernel will not hand out again for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        # Closing the server's end first leaves the port in TIME_WAIT, which a listener may still bind.
        with socket.create_connection(("127.0.0.1", port)):
            server.accept()[0].close()
    return port


class Process:
    """A child that can be killed and started again. As a context, it is started and then stopped."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self.command = list(command)
        self._env = env
        self._log = tempfile.NamedTemporaryFile(prefix="narrows-", suffix=".log")  # noqa: SIM115
        self.child: subprocess.Popen[bytes]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()

    @property
    def output(self) -> str:
        """Everything that it has printed, over all its runs."""
        return Path(self._log.name).read_text(errors="replace")

    def is_ready(self) -> bool:
        raise NotImplementedError

    def start(self, *, wait: bool = True) -> None:
        self.child = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log, env=self._env
        )
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        try:
            while not self.is_ready():
                if self.child.poll() is not None or time.monotonic() > deadline:
                    raise Unavailable(f"{type(self).__name__} did not start:\n{self.output[-4000:]}")
                time.sleep(0.02)
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def stop(self) -> int:
        """Ask it to stop, and return its exit status."""
        self.child.terminate()
        try:
            return self.child.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            return self.child.returncode


class PrivateRedis(Process):
    """A durable `redis-server` with its data in a folder. `options` are its own, and override these."""

    def __init__(self, folder: Path, *options: str, name: str = "redis-server") -> None:
        program = shutil.which(name)
        if program is None:
            raise Unavailable(f"{name} is not on PATH; install Redis 7.0 or later")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        settings = {"bind": "127.0.0.1", "port": self.port, "dir": folder, "save": "", **DURABLE_SETTINGS}
        flags = [word for key, value in settings.items() for word in (f"--{key}", str(value))]
        super().__init__([program, *flags, *options])

    def is_ready(self) -> bool:
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as connection:
                connection.sendall(b"PING\r\n")
                return connection.recv(64).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False


class ServeProcess(Process):
    """`narrows serve` on ports that it keeps when restarted. It inherits no NARROWS_* variable but `env`."""

    def __init__(self, *arguments: str, env: Mapping[str, str] | None = None) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.metrics_address = f"127.0.0.1:{free_port()}"
        ports = "--listen", self.address, "--metrics-listen", self.metrics_address
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NARROWS_")}
        super().__init__(
            [sys.executable, "-m", "narrows", "serve", *ports, *arguments], {**inherited, **(env or {})}
        )

    def page(self, path: str) -> tuple[int, str]:
        """Fetch /metrics, /livez or /readyz, and return the status and the text."""
        connection = HTTPConnection(self.metrics_address, timeout=10)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def is_ready(self) -> bool:
        try:
            return self.page("/readyz")[0] == 200
        except OSError:
            return False
