import os
from pathlib import Path

import pytest
from support.programs import run_python


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="reads /proc")
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_short_soak_is_flat(device):
    script = Path(__file__).parents[2] / "benchmarks/soak.py"
    printed = run_python(script, "--device", device, "--batches", 500, "--pipelines", 70).stdout
    assert "batches: flat" in printed and "pipelines: flat" in printed
