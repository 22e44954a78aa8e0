"""Ray's driver, which `Workers` runs as a process of its own, so that Ray's settings touch nothing else."""

import os
import pickle
import queue
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from hashlib import sha256
from importlib.metadata import version
from ipaddress import ip_address
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from narrows.engine.errors import NarrowsError, Unavailable
from narrows.experiments.node import isolate_ray

_RETRIES = 5
"""Of a chunk whose worker died."""
_SHUTDOWN_SECONDS = 15.0
_loaded: dict[str, Any] = {}


def run_chunk(key: str, wanted: str, payload: list[Any], chunk: int) -> Any:
    """What a worker does. It keeps the experiment, and so its tables, from one chunk to the next."""
    import ray

    if key not in _loaded:
        if version("narrows") != wanted:
            raise RuntimeError(f"a worker has narrows {version('narrows')}; install {wanted} on every node")
        _loaded.clear()
        _loaded[key] = pickle.loads(ray.get(payload[0]))
    return _loaded[key].run_compiled(chunk)


def _start(stack: ExitStack, folder: Path, address: str, count: int | None) -> None:
    own = _own_address(address) if address else "127.0.0.1"
    isolate_ray(folder)
    if not address:
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    import ray

    stack.callback(ray.shutdown)
    if not address:
        ray.init(
            address="local",
            num_cpus=count,
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            _node_ip_address=own,
            _temp_dir=str(folder),
        )
    elif address.startswith("ray://") or ip_address(own).is_loopback:
        ray.init(address)
    else:
        _join(stack, folder, address, own)
        ray.init(address, _node_ip_address=own, _temp_dir=str(folder))


def _own_address(address: str) -> str:
    """This machine's address as the cluster sees it. Ray would retry for minutes if nothing is there."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
        return str(connection.getsockname()[0])


def _join(stack: ExitStack, folder: Path, address: str, own: str) -> None:
    """A driver needs a node on its own machine, so this one joins as a node that takes no work."""
    options = [f"--address={address}", f"--node-ip-address={own}", f"--temp-dir={folder}"]
    options += ["--num-cpus=0", "--object-store-memory=500000000"]
    options += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    node = stack.enter_context(subprocess.Popen([sys.executable, "-m", "narrows.experiments.node", *options]))
    stack.callback(node.terminate)
    while not any(folder.glob("session_*/sockets/raylet*")):
        if node.poll() is not None:
            raise ConnectionError(
                "this machine could not join it; check RAY_AUTH_MODE, RAY_AUTH_TOKEN and versions"
            )
        time.sleep(0.05)


def _results(
    payload: bytes, chunks: range, count: int | None, disconnected: threading.Event
) -> Iterator[Any]:
    """Each chunk's result, in order. Only a few are under way or waiting at any time."""
    import ray

    from narrows.experiments.driver import run_chunk  # By its name, since here this module is `__main__`.

    task = ray.remote(num_cpus=1, max_retries=_RETRIES)(run_chunk)
    shared = sha256(payload).hexdigest(), version("narrows"), [ray.put(payload)]
    waiting, under_way, window, counted = iter(chunks), deque[Any](), 0, 0.0
    while not disconnected.is_set():
        if time.monotonic() > counted + 5:  # A cluster may grow.
            window, counted = count or 4 * int(ray.cluster_resources().get("CPU", 1)), time.monotonic()
        while len(under_way) < window and (chunk := next(waiting, None)) is not None:
            under_way.append(task.remote(*shared, chunk))
        if not under_way:
            return
        if ray.wait([under_way[0]], timeout=0.2)[0]:
            yield ray.get(under_way.popleft())


def _failure(error: Exception) -> NarrowsError:
    from ray import exceptions

    if isinstance(error, exceptions.RayTaskError):
        return NarrowsError(f"a trial failed on a worker:\n{str(error).partition(chr(10))[2]}")
    if isinstance(error, exceptions.WorkerCrashedError | exceptions.OutOfMemoryError):
        return NarrowsError(
            f"workers died {_RETRIES + 1} times on one chunk; check their memory and your code"
        )
    return Unavailable(f"ray: it stopped working ({error}); run this again to go on from where it was")


def _listen(
    parent: Connection, requests: queue.SimpleQueue[Any], disconnected: threading.Event, folder: Path
) -> None:
    """The parent closes the connection to end this process, and so does its death."""
    with suppress(EOFError, OSError):
        while True:
            requests.put(parent.recv())
    disconnected.set()
    requests.put(None)
    time.sleep(_SHUTDOWN_SECONDS)  # Ray can wait for ever on a cluster that has gone.
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, 9)


def main() -> None:
    parent = Connection(int(sys.argv[1]))
    folder, address, count, niceness = parent.recv()
    os.nice(niceness)
    requests, disconnected = queue.SimpleQueue[Any](), threading.Event()
    threading.Thread(target=_listen, args=(parent, requests, disconnected, folder), daemon=True).start()
    with ExitStack() as stack, suppress(BrokenPipeError, ConnectionResetError):
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            _start(stack, folder, address, count)
        except Exception as error:
            parent.send(
                Unavailable(f"ray: {address or 'a local one'} cannot be used ({error}); check that it runs")
            )
            return
        try:
            for payload, chunks in iter(requests.get, None):
                for result in _results(payload, chunks, count if address else None, disconnected):
                    parent.send(result)
        except Exception as error:
            parent.send(_failure(error))


if __name__ == "__main__":
    main()
