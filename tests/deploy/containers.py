"""A stand-in for a container engine, so that commands run with the addresses and paths that they were given.

Each container is a local process under bubblewrap, with a read-only root, no privileges and an address of its
own, on a network that has no route out. This machine's programs and this checkout stand in for the images.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support.namespaces import Machine, machine

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 400
OWN_ADDRESS = "<own address>"
_HOST_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/etc/alternatives", "/etc/ld.so.cache")
_DESTINATION = re.compile(r'_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"')


class Image:
    """What deploy/Dockerfile says of its last stage, with its kernels in a folder."""

    def __init__(self, kernels):
        stage = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ").rpartition("\nFROM ")[2]
        self.steps = re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE)
        settings = [word for line in self.all("ENV") for word in shlex.split(line)]
        self.env = dict(word.replace("$PATH", os.environ["PATH"]).split("=", 1) for word in settings)
        self.env["PATH"] = self.env["PATH"].replace("/opt/narrows/venv", sys.prefix)
        self.env["PYTHONPATH"] = "/opt/narrows/source"
        self.entrypoint = re.findall(r'"([^"]*)"', self.all("ENTRYPOINT")[0])
        self.user = int(self.all("USER")[0].partition(":")[0])
        self.kernels = kernels
        self.files = {f"/opt/narrows/{path.name}": path for path in (ROOT / "deploy/image").iterdir()} | {
            "/opt/narrows/venv": sys.prefix,
            "/opt/narrows/source": ROOT / "services",
            "/opt/narrows/kernels": kernels,
        }

    def all(self, instruction):
        return [rest for name, rest in self.steps if name == instruction]

    def compile_kernels(self, folder):
        """Run the Dockerfile's own step."""
        (step,) = [line for line in self.all("RUN") if "warm_up" in line]
        builder = Container("builder", ["sh", "-c", step], self.env, self.user, dict(self.files))
        builder.writable = {"/tmp": None, "/opt/narrows/kernels": builder.files.pop("/opt/narrows/kernels")}
        with network(folder, [builder]):
            builder.run(builder.command, timeout=1500)


@dataclass(eq=False)
class Container:
    name: str
    command: list
    env: dict
    user: int
    files: dict = field(default_factory=dict)
    """Read-only mounts, by their path inside."""
    writable: dict = field(default_factory=dict)
    """Writable ones. With None, it gets an empty folder that outlives a restart."""
    hostnames: list = field(default_factory=list)
    labels: dict = field(default_factory=dict)
    directory: str = "/tmp"
    probe: list | None = None
    """A command that succeeds inside it once it is ready."""
    after: "Container | None" = None
    """It starts once this one is ready."""
    process: subprocess.Popen | None = None
    machine: Machine = field(init=False)
    folder: Path = field(init=False)

    @property
    def output(self):
        log = self.folder / "output"
        return log.read_text(errors="replace") if log.exists() else ""

    @property
    def destinations(self):
        """Every address and port that it has tried to reach."""
        return {(host, int(port)) for port, host in _DESTINATION.findall((self.folder / "calls").read_text())}

    def start(self):
        with (self.folder / "output").open("ab") as output:
            command = self._sandboxed(self.command)
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        return self

    def run(self, command, env=None, check=True, timeout=PATIENCE_SECONDS):
        """Run another command with its files, variables and address, as `kubectl exec` does."""
        result = subprocess.run(
            self._sandboxed(command, env), capture_output=True, text=True, timeout=timeout
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def wait_until_ready(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.probe and self.run(self.probe, check=False).returncode:
            assert self.process.poll() is None and time.monotonic() < deadline, f"{self.name}: {self.output}"
            time.sleep(0.5)

    def wait(self):
        return self.process.wait(PATIENCE_SECONDS)

    def send(self, number):
        """Signal its first process, which lies beneath strace and the sandbox."""
        (sandbox,) = psutil.Process(self.process.pid).children()
        for first in sandbox.children():
            first.send_signal(number)

    def kill(self):
        """The end of the first process is the end of all, since they have a process namespace."""
        if self.process and self.process.poll() is None:
            self.send(signal.SIGKILL)
            self.wait()

    def _sandboxed(self, command, env=None):
        words = ["strace", "-fqqA", "--seccomp-bpf", "--signal=none", "--trace=connect,sendto", "-s0"]
        words += ["-o", self.folder / "calls"]
        words += [
            "bwrap",
            "--unshare-user",
            "--unshare-pid",
            "--unshare-uts",
            "--die-with-parent",
            "--as-pid-1",
        ]
        words += ["--uid", self.user, "--gid", self.user, "--cap-drop", "ALL", "--hostname", self.name]
        words += ["--proc", "/proc", "--dev", "/dev", "--clearenv"]
        for inside, outside in self.writable.items():
            words += ["--bind", outside, inside]
        for path in (*_HOST_PATHS, sys.base_prefix, sys.prefix, ROOT / ".tools"):
            words += ["--ro-bind-try", path, path]
        for inside, outside in self.files.items():
            words += ["--ro-bind", outside, inside]
        for name, value in ({"PATH": os.environ["PATH"]} | self.env | (env or {})).items():
            words += ["--setenv", name, value]
        words += ["--remount-ro", "/", "--chdir", self.directory, *command]
        return [word.replace(OWN_ADDRESS, self.machine.address) for word in self.machine.command(*words)]


@contextmanager
def network(folder, containers):
    """Give each container its address, its folders and the others' names. All are killed at the end."""
    for program in ("bwrap", "tini", "strace"):
        assert shutil.which(program), f"{program} is missing; run `make tools`"
    with ExitStack() as stack:
        switch = stack.enter_context(machine(""))
        switch.configure("link add switch type bridge", "link set switch up")
        hosts = ["127.0.0.1 localhost"]
        for number, container in enumerate(containers, 1):
            host = container.machine = stack.enter_context(machine(f"10.78.0.{number}", beside=switch))
            cable = f"link add port{number} type veth peer name eth0 netns {host.pid}"
            switch.configure(cable, f"link set port{number} master switch up")
            host.plug_in("eth0")
            hosts.append(" ".join([host.address, container.name, *container.hostnames]))
            container.folder = folder / container.name
            container.folder.mkdir()
            for inside, outside in container.writable.items():
                container.writable[inside] = outside or container.folder / inside.strip("/").replace("/", "-")
                container.writable[inside].mkdir(exist_ok=True)
            container.files["/etc/hosts"] = folder / "hosts"
            stack.callback(lambda container=container: print(f"== {container.name}\n{container.output}"))
            stack.callback(container.kill)
        (folder / "hosts").write_text("\n".join(hosts) + "\n")
        yield {container.name: container for container in containers}


def start_all(containers):
    """Start them at once, in no order but what each asks for, and wait until all are ready."""
    for container in sorted(containers, key=lambda container: container.after is not None):
        if container.after:
            container.after.wait_until_ready()
        container.start()
    for container in containers:
        container.wait_until_ready()


def strays(containers):
    """What the containers have tried to reach beyond themselves and each other."""
    known = {"127.0.0.1", "::1", *(container.machine.address for container in containers)}
    started = [container for container in containers if container.process]
    return {(one.name, *place) for one in started for place in one.destinations if place[0] not in known}
