"""The examples in docs/grpc.md need a server, so they are run here."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/grpc.md").read_text()


def examples(language, address):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    return "\n".join(blocks).replace("localhost:50051", address)


def test_the_examples_run(serve, tmp_path):
    address = serve("fusion").address
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = subprocess.run(
        ["sh", "-ec", examples("sh", address)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "NARROWS_SERVER": address},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    assert '"entropyBits"' in shell.stdout or '"entropy_bits"' in shell.stdout
    assert "Imported 1" in shell.stdout
    subprocess.run([sys.executable, "-c", examples("py", address)], check=True)
