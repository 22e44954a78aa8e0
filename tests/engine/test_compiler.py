"""Cached machine code is never stale, and having nowhere to keep it is no error."""

import os
import subprocess
import sys

FILES = {
    "settings": "SCALE = 1\n",
    "inner": "from narrows.engine.arrays import kernel\n\n@kernel\ndef step(x):\n    return x + 1\n",
    "outer": """\
from narrows.engine.arrays import kernel
from inner import step
from settings import SCALE

@kernel
def run(x):
    return step(x) * SCALE

print(run(1), sum(run.stats.cache_hits.values()))
""",
}


def run(folder, **env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", "import outer"]
    return subprocess.run(
        command, cwd=folder, env=inherited | env, capture_output=True, text=True, check=True
    )


def install(folder):
    for name, source in FILES.items():
        (folder / f"{name}.py").write_text(source)


def test_an_upgrade_of_another_file_reaches_a_cached_kernel(tmp_path):
    install(tmp_path)
    assert run(tmp_path).stdout == "2 0\n"
    assert run(tmp_path).stdout == "2 1\n"
    (tmp_path / "inner.py").write_text(FILES["inner"].replace("x + 1", "x + 2"))
    assert run(tmp_path).stdout == "3 0\n"
    (tmp_path / "settings.py").write_text("SCALE = 10\n")
    assert run(tmp_path).stdout == "30 0\n"


def test_kernels_run_with_nowhere_to_write(tmp_path):
    install(tmp_path)
    # A file stands where each folder would be made, which stops root too.
    (blocked := tmp_path / "__pycache__").touch()
    result = run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert result.stdout == "2 0\n" and result.stderr.count("NUMBA_CACHE_DIR") == 1
