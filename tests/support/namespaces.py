"""Machines as network namespaces, with no route to anywhere but each other."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import pytest

_ROOT = os.geteuid() == 0
_UNSHARE = ["unshare", "--net", *([] if _ROOT else ["--map-root-user"])]


@cache
def _allowed():
    return subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0


@dataclass
class Machine:
    address: str
    pid: int

    def command(self, *words):
        """A command line that runs on this machine."""
        user = [] if _ROOT else ["--user", "--preserve-credentials"]
        return ["nsenter", f"--target={self.pid}", "--net", *user, *map(str, words)]

    def run(self, *words, check=True, **options):
        result = subprocess.run(self.command(*words), capture_output=True, text=True, timeout=120, **options)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def configure(self, *steps):
        """Run these commands of `ip`."""
        self.run("ip", "-batch", "-", input="\n".join(steps) + "\n")

    def plug_in(self, device):
        # An IPv6 address would appear a moment later, and a browser drops its requests at such a change.
        self.configure(
            f"link set {device} addrgenmode none",
            f"address add {self.address}/24 dev {device}",
            f"link set {device} up",
            "link set lo up",
        )


@contextmanager
def machine(address, beside=None):
    """A cable can run between it and the machine that it is `beside`."""
    if not _allowed():
        pytest.skip("network namespaces need root, or unprivileged user namespaces")
    command = beside.command("unshare", "--net") if beside else _UNSHARE
    # `cat` holds the namespace open, and ends with this process. Its echo shows that it has started.
    with subprocess.Popen(
        [*command, "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as holder:
        holder.stdin.write(b"\n")
        assert holder.stdout.readline()
        yield Machine(address, holder.pid)


@contextmanager
def two_machines():
    with machine("10.77.0.1") as first, machine("10.77.0.2", beside=first) as second:
        first.configure(f"link add cable type veth peer name cable netns {second.pid}")
        first.plug_in("cable")
        second.plug_in("cable")
        yield first, second
