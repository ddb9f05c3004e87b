import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "speech_features.py")


def test_runs_with_no_arguments(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [EXAMPLE])
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert "step 1: features (8, 80, " in capsys.readouterr().out


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_features_are_trimmed_normalised_and_masked(tmp_path, device):
    example = runpy.run_path(EXAMPLE)
    manifest = example["generate"](tmp_path, 4)

    def first_batch(augment):
        options = {"batch_size": 4, "num_threads": 2, "seed": 3, "prefetch_queue_depth": 1}
        with example["speech_pipeline"](manifest, device, augment, **options) as pipe:
            return [output.as_cpu().as_array() for output in pipe.run()]

    for plain, frames, text, masked in zip(*first_batch(False), first_batch(True)[0], strict=True):
        assert 0 < frames / 100 - float(text.tobytes().split()[0]) < 0.3  # a second of silence has gone
        assert not plain[:, frames:].any()
        plain, masked = plain[:, :frames], masked[:, :frames]
        np.testing.assert_allclose([plain.mean(axis=1), plain.std(axis=1) - 1], 0, atol=1e-3)
        assert plain[:, 20].argmax() < plain[:, -25].argmax()  # the whistle rises
        bands, times = ~masked.any(axis=1), ~masked.any(axis=0)
        assert 0 < bands.sum() <= 2 * 28
        assert 0 < times.sum() <= 0.2 * frames + 4
        np.testing.assert_array_equal(masked, np.where(bands[:, None] | times, 0, plain))
