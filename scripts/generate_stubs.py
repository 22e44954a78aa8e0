"""Generate the Python stubs of every proto. With --check, fail if those in the tree are stale."""

import argparse
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROTOS = ROOT / "protos"
STUBS = ROOT / "services/narrows/wire/v1"


def generate() -> dict[str, str]:
    """Each stub's text, by file name."""
    tools = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as folder:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}"]
        protos = sorted(PROTOS.glob("narrows/v1/*.proto"))
        services = [path for path in protos if re.search(r"^service ", path.read_text(), re.MULTILINE)]
        for sources, code, types in ((protos, "python", "mypy"), (services, "grpc_python", "mypy_grpc")):
            plugin = f"--plugin=protoc-gen-{types}={tools / f'protoc-gen-{types}'}"
            outputs = [
                f"--{code}_out={folder}",
                f"--{types}_out=quiet,relax_strict_optional_primitives:{folder}",
            ]
            subprocess.run([*protoc, plugin, *outputs, *map(str, sources)], check=True)
        return {path.name: relocate(path.read_text()) for path in Path(folder, "narrows/v1").iterdir()}


def relocate(text: str) -> str:
    """protoc takes the proto package for the Python one."""
    text = text.replace("from narrows.v1 import", "from narrows.wire.v1 import")
    return re.sub(r"\bnarrows\.v1\.(\w+_pb2)\b", r"narrows.wire.v1.\1", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    wanted = generate()
    present = {path.name: path.read_text() for path in STUBS.glob("*_pb2*")}
    stale = sorted(name for name in wanted | present if wanted.get(name) != present.get(name))
    if check and stale:
        sys.exit(f"Stale stubs: {', '.join(stale)}. Run scripts/generate_stubs.py.")
    for name in stale:
        if name in wanted:
            (STUBS / name).write_text(wanted[name])
        else:
            (STUBS / name).unlink()


if __name__ == "__main__":
    main()
