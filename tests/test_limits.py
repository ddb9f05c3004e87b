import json
import os

import pytest
from support.limits import CASES
from support.programs import run_python


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="reads /proc")
def test_input_just_past_each_limit_is_refused_within_a_gigabyte():
    results = [json.loads(line) for line in run_python("-W", "ignore", "-m", "support.limits").stdout.splitlines()]
    assert [result["name"] for result in results] == list(CASES)
    assert [result for result in results if CASES[result["name"]][0] not in (result["message"] or "")] == []
    assert results[-1]["peak_mb"] < 1000
