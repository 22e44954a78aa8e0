"""Two hosts on a cable of their own, as network namespaces with no route to anywhere else."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

_ROOT = os.geteuid() == 0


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


@contextmanager
def two_machines():
    with ExitStack() as stack:

        def machine(address, command):
            # `cat` holds the namespace open, and ends with this process. Its echo shows that it has started.
            holder = subprocess.Popen(
                [*command, "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
            )
            stack.enter_context(holder)
            holder.stdin.write(b"\n")
            assert holder.stdout.readline(), "network namespaces need root, or unprivileged user namespaces"
            return Machine(address, holder.pid)

        first = machine("10.77.0.1", ["unshare", "--net", *([] if _ROOT else ["--map-root-user"])])
        second = machine("10.77.0.2", first.command("unshare", "--net"))
        first.run(*f"ip link add cable type veth peer name cable netns {second.pid}".split())
        for host in (first, second):
            steps = f"address add {host.address}/24 dev cable\nlink set cable up\nlink set lo up\n"
            host.run("ip", "-batch", "-", input=steps)
        yield first, second
