"""A person at a terminal is told why a step is slow."""

import os
import pty
import signal
import subprocess
import sys

import PIL.Image
import pytest


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("search create --bounds=0:1 --player=ana", "compiles"),
        ("play", "compiles"),
        ("search create --survey=. --target-size=5 --player=ana", "taking in 2 images"),
    ],
)
def test_a_slow_start_is_explained(serve, tmp_path_factory, words, reason):
    folder = tmp_path_factory.mktemp("photos")
    for name in "ab":
        PIL.Image.new("L", (20, 20)).save(folder / f"{name}.png")
    server, (screen, terminal) = serve("fusion"), pty.openpty()
    command = [sys.executable, "-m", "narrows", *words.split(), "--server", server.address]
    server.child.send_signal(signal.SIGSTOP)  # As busy as one that compiles.
    with open(screen) as lines:
        child = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=terminal
        )
        try:
            assert reason in lines.readline()
        finally:
            server.child.send_signal(signal.SIGCONT)
            printed, _ = child.communicate()
            os.close(terminal)
    assert child.returncode == 0 and printed and reason.encode() not in printed
