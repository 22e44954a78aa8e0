import json
import subprocess
import sys

import numpy as np
import pytest


@pytest.mark.parametrize("options", [[], ["--split"]], ids=["one process", "split"])
def test_the_demo_finds_its_target(options, tmp_path):
    command = [sys.executable, "-m", "narrows", "demo", "--json", "--seed", "1", *options]
    result = json.loads(subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout)
    assert result["outcome"] == "found"
    assert np.abs(np.subtract(result["estimate"]["best"], result["truth"])).max() <= 10
    assert not list(tmp_path.iterdir())
