import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.containers import ROOT


@pytest.mark.timeout(1800)
def test_its_kernels_are_for_a_family_of_cpus_and_not_this_one(image):
    indexes = [path.read_bytes() for path in image.kernels.rglob("*.nbi")]
    family = b"x86-64-v3" if "avx2" in Path("/proc/cpuinfo").read_text().split() else b"generic"
    assert indexes and all(family in index and b"+avx" not in index for index in indexes)
    assert image.user != 0


def test_the_warm_up_notices_a_kernel_that_nothing_called():
    command = [sys.executable, "-B", "-c", "import warm_up; print(*warm_up.missed())"]
    result = subprocess.run(command, cwd=ROOT / "deploy/image", capture_output=True, text=True, check=True)
    assert "narrows.experiments.line.squared_errors" in result.stdout.split()
