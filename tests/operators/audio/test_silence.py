import numpy as np
import pytest
from support.check import Tolerance, check_operator
from support.pipelines import run
from support.sounds import clips


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize(
    "options",
    [{}, {"window_length": 64, "cutoff_db": -20.0}, {"window_length": 512, "reference_power": 4e6, "cutoff_db": -10.0}],
    ids=str,
)
def test_nonsilent_region(dtype, options):
    def reference(x):
        window = min(options.get("window_length", 2048), len(x))
        power = np.convolve(x.astype(float) ** 2, np.ones(window) / window)[: len(x)]
        least = options.get("reference_power", power.max()) * 10 ** (options.get("cutoff_db", -60) / 10)
        loud = np.flatnonzero(power >= least)
        begin = max(loud[0] - window + 1, 0) if len(loud) else 0
        return np.int32(begin), np.int32(loud[-1] + 1 - begin if len(loud) else 0)

    pads = (3000, 5000), (0, 2500), (70_000, 0), (20, 30)
    samples = [np.pad(clip * 9000, pad).astype(dtype) for clip, pad in zip(clips(900, 4000, 10, 50), pads, strict=True)]
    check_operator(
        lambda api, x: tuple(api.fn.nonsilent_region(x, **options)),
        [*samples, np.zeros(3000, dtype)],
        reference=reference,
        dali=Tolerance(0, 0),
        empty=False,
    )


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_an_empty_clip_has_an_empty_region(device):
    def graph(api, x):
        return tuple(api.fn.nonsilent_region(x.gpu() if device == "gpu" else x))

    assert [output.samples[0] for output in run(graph, clips(0), device=device)] == [0, 0]
