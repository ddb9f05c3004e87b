import json
from pathlib import Path

import pytest
from support.numbered import write_numbered
from support.programs import run_ranks

torch = pytest.importorskip("torch")


def torchrun(ranks, folder, fatal_step, status):
    return run_ranks(ranks, Path(__file__).with_name("rank.py"), folder, fatal_step, status=status)


def test_a_job_of_four_ranks_loses_one_and_finishes_its_epoch_on_three(tmp_path):
    write_numbered(tmp_path, 101)
    assert "SIGKILL" in torchrun(4, tmp_path, fatal_step=3, status=1).stderr
    assert len(torch.load(tmp_path / "checkpoint.pt")["seen"]) == 3 * 4 * 3
    seen = json.loads(torchrun(3, tmp_path, fatal_step=-1, status=0).stdout.splitlines()[-1])
    assert sorted(seen) == list(range(101)) != seen
