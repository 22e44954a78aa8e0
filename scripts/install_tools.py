"""Install the programs that the tests need and that are not on PATH, or fail and say which are missing.

conda-forge's go into `.tools`, which `make` adds to PATH. Debian's need root, or sudo without a password.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

PREFIX = Path(__file__).resolve().parent.parent / ".tools"


class Tool(NamedTuple):
    program: str
    debian: str | None = None
    conda: str | None = None
    # Take only the program from Debian's package, since installing it would start a server on every address.
    unpack: bool = False


TOOLS = (
    Tool("redis-server", debian="redis-server", conda="redis-server>=7"),
    Tool("valkey-server", conda="valkey-server"),
    Tool("git", debian="git", conda="git"),
    Tool("chromium", debian="chromium"),
    Tool("firefox-esr", debian="firefox-esr"),
    Tool("geckodriver", conda="geckodriver"),
    Tool("node", debian="nodejs", conda="nodejs"),
    Tool("npm", debian="npm", conda="nodejs"),
    Tool("strace", debian="strace"),
    Tool("ip", debian="iproute2"),
    Tool("bwrap", debian="bubblewrap"),
    Tool("tini", debian="tini", conda="tini"),
    Tool("promtool", debian="prometheus", unpack=True),
    Tool("helm", conda="kubernetes-helm=4.2"),
    Tool("kube-apiserver", conda="kubernetes-server=1.34"),
    Tool("etcd", conda="etcd"),
    Tool("weed", conda="seaweedfs"),
    Tool("grpcurl", conda="grpcurl"),
    Tool("docker-compose", conda="docker-compose"),
)


def missing() -> list[Tool]:
    path = os.pathsep.join([os.environ["PATH"], str(PREFIX / "bin")])
    return [tool for tool in TOOLS if not shutil.which(tool.program, path=path)]


def install_from_debian(tools: list[Tool]) -> None:
    tools = [tool for tool in tools if tool.debian]
    if not (tools and shutil.which("apt-get")):
        return
    if os.geteuid() == 0 or shutil.which("sudo"):
        root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
        apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=300"]
        run([*apt, "update"])
        if names := [str(tool.debian) for tool in tools if not tool.unpack]:
            run([*apt, "install", "--yes", "--no-install-recommends", *names])
    for tool in filter(lambda tool: tool.unpack, tools):
        with TemporaryDirectory() as folder:
            run(["apt-get", "-qq", "download", str(tool.debian)], folder)
            for package in Path(folder).glob("*.deb"):
                run(["dpkg-deb", "--extract", package.name, "files"], folder)
                (PREFIX / "bin").mkdir(parents=True, exist_ok=True)
                shutil.copy(Path(folder, "files/usr/bin", tool.program), PREFIX / "bin")


def install_from_conda_forge(tools: list[Tool]) -> None:
    names = sorted({tool.conda for tool in tools if tool.conda})
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if names and conda:
        # This file is what makes a folder an environment. `create` would refuse one that holds a program.
        (PREFIX / "conda-meta").mkdir(parents=True, exist_ok=True)
        (PREFIX / "conda-meta" / "history").touch()
        channel = "--override-channels", "--channel", "conda-forge"
        run([conda, "install", "--yes", "--quiet", "--prefix", str(PREFIX), *channel, *names])


def run(command: list[str], folder: str | None = None) -> None:
    """A failure is not yet fatal, since the other source may have what is missing."""
    print(" ".join(command), flush=True)
    subprocess.run(command, cwd=folder, check=False)


def main() -> None:
    install_from_debian(missing())
    install_from_conda_forge(missing())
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
