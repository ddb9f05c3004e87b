import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("av")
EXAMPLE = str(Path(__file__).parents[2] / "examples/video_clips.py")


def test_runs_with_no_arguments(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["video_clips"])
    runpy.run_path(EXAMPLE, run_name="__main__")
    printed = capsys.readouterr().out
    assert "30 clips in an epoch" in printed and "step 2: clips (4, 3, 8, 112, 112)" in printed


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_motion_in_each_clip_matches_its_label(tmp_path, device):
    example = runpy.run_path(EXAMPLE)
    with example["clip_pipeline"](example["generate"](tmp_path), device, batch_size=12, num_threads=2, seed=3) as pipe:
        clips, labels = (output.as_cpu().as_array() for output in pipe.run())
    rows = (clips[:, 0] > 1).sum(axis=3)
    heights = rows @ np.arange(112) / rows.sum(axis=2)
    assert set(labels.ravel()) == {0, 1}
    assert (np.sign(np.diff(heights)) == 1 - 2 * labels).all()
