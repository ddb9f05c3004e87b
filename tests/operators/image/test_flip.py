import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import Data
from support.samples import LAYOUTS, calling, images, ints


@pytest.mark.parametrize("layout", [*LAYOUTS, "HW"])
def test_each_axis_by_sample(layout):
    def reference(sample, *flags):
        return np.flip(sample, [layout.index(a) for a, flag in zip("WHD", flags, strict=True) if flag and a in layout])

    graph, flags = calling("flip", "horizontal", "vertical", "depthwise"), (ints(1, 0, 2), ints(0, 1, 1), ints(1, 0, 1))
    dali = None if layout.startswith("CF") or layout == "HW" else EXACT
    check_operator(graph, images(layout), *flags, reference=reference, dali=dali)


@pytest.mark.parametrize(
    ("dtype", "channels"), [("uint8", 1), ("uint8", 2), ("uint8", 4), ("uint8", 9), ("int64", 3), ("float64", 1)]
)
def test_mirrors_by_default(dtype, channels):
    check_operator(calling("flip"), images("HWC", dtype, channels), reference=lambda s: s[:, ::-1], dali=EXACT)


@pytest.mark.parametrize(
    ("dtype", "channels"), [*(("u1", count) for count in range(1, 9)), ("u2", 3), ("f4", 1), ("f4", 3), ("f4", 5)]
)
def test_rows_of_every_length(dtype, channels):
    rng = np.random.default_rng(0)
    samples = [rng.integers(256, size=(2, width, channels)).astype(dtype) for width in range(1, 40)]
    check_operator(calling("flip"), Data(samples, "HWC"), reference=lambda s: s[:, ::-1], dali=None)
