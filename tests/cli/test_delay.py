"""A person at a terminal is told why a step is slow."""

import os
import pty
import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize("words", [["search", "create", "--bounds=0:1", "--player=ana"], ["play"]], ids=str)
def test_a_slow_start_is_explained(serve, words):
    server, (screen, terminal) = serve("fusion"), pty.openpty()
    command = [sys.executable, "-m", "narrows", *words, "--server", server.address]
    server.child.send_signal(signal.SIGSTOP)  # As busy as one that compiles.
    with open(screen) as lines:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=terminal)
        try:
            assert "compiles" in lines.readline()
        finally:
            server.child.send_signal(signal.SIGCONT)
            printed, _ = child.communicate()
            os.close(terminal)
    assert child.returncode == 0 and printed and b"compiles" not in printed
