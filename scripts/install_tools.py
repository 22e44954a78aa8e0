"""Install the programs that the tests need and that are not on PATH, or fail and say which are missing.

conda-forge's go into `.tools`, which `make` adds to PATH. Debian's need root, or sudo without a password.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

PREFIX = Path(__file__).resolve().parent.parent / ".tools"


class Tool(NamedTuple):
    program: str
    debian: str | None = None
    conda: str | None = None


TOOLS = (
    Tool("redis-server", debian="redis-server", conda="redis-server>=7"),
    Tool("git", debian="git", conda="git"),
    Tool("chromium", debian="chromium"),
    Tool("node", debian="nodejs", conda="nodejs"),
    Tool("npm", debian="npm", conda="nodejs"),
    Tool("strace", debian="strace"),
    Tool("ip", debian="iproute2"),
    Tool("promtool", conda="prometheus"),  # Debian's would start a server that listens on every address.
    Tool("helm", conda="kubernetes-helm=4.2"),
    Tool("kube-apiserver", conda="kubernetes-server=1.34"),
    Tool("etcd", conda="etcd"),
    Tool("grpcurl", conda="grpcurl"),
    Tool("docker-compose", conda="docker-compose"),
)


def missing() -> list[Tool]:
    path = os.pathsep.join([os.environ["PATH"], str(PREFIX / "bin")])
    return [tool for tool in TOOLS if not shutil.which(tool.program, path=path)]


def install_from_debian(packages: Iterable[str | None]) -> None:
    names = sorted(filter(None, set(packages)))
    if not (names and shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo"))):
        return
    root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
    run([*apt, "update"])
    run([*apt, "install", "--yes", "--no-install-recommends", *names])


def install_from_conda_forge(packages: Iterable[str | None]) -> None:
    names = sorted(filter(None, set(packages)))
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if names and conda:
        verb = "install" if (PREFIX / "conda-meta").exists() else "create"
        channel = "--override-channels", "--channel", "conda-forge"
        run([conda, verb, "--yes", "--quiet", "--prefix", str(PREFIX), *channel, *names])


def run(command: list[str]) -> None:
    """A failure is not yet fatal, since the other source may have what is missing."""
    print(" ".join(command), flush=True)
    subprocess.run(command, check=False)


def main() -> None:
    install_from_debian(tool.debian for tool in missing())
    install_from_conda_forge(tool.conda for tool in missing())
    if tools := missing():
        lines = [
            f"  {tool.program}  (Debian: {tool.debian or 'none'}; conda-forge: {tool.conda or 'none'})"
            for tool in tools
        ]
        sys.exit(
            "The tests need these programs. Put them on PATH, or retry where `sudo apt-get` works and "
            "micromamba is on PATH:\n" + "\n".join(lines)
        )


if __name__ == "__main__":
    main()
