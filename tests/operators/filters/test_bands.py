"""The GPU's tiled filters give the CPU's bytes across tiles, and on both sides of each limit of a tile."""

import numpy as np
import pytest
from support.check import assert_close
from support.pipelines import Data, run
from support.samples import calling, floats, ints, noise

from stoker import types
from stoker._device import compiler
from stoker._operators.filters import bands

WIDE = [(70, 180, 3), (129, 7, 3), (1, 300, 3)]


def assert_devices_agree(graph, shapes, dtype="u1", *others, layout="HWC"):
    inputs = Data([noise(shape, dtype) for shape in shapes], layout), *(Data(other, "") for other in others)
    on_gpu = run(lambda api, x, *rest: graph(api, x.gpu(), *rest), *inputs, device="gpu")
    assert_close(on_gpu, run(graph, *inputs))


@pytest.mark.parametrize("window", [3, 9, 11, 35, 161, 163, [255, 3], [257, 3]])
def test_blur(window):
    assert_devices_agree(calling("gaussian_blur", window_size=window, sigma=50.0), WIDE)


def test_blur_by_sample_of_volumes_and_of_many_channels():
    sigmas = floats(0.1, 1.5, 3)
    assert_devices_agree(calling("gaussian_blur", "sigma"), WIDE, "u1", sigmas)
    volumes = [(2, 67, 20, 19), (1, 3, 66, 270), (1, 1, 1, 1)]
    assert_devices_agree(calling("gaussian_blur", "sigma"), volumes, "f4", sigmas, layout="CDHW")
    assert_devices_agree(calling("gaussian_blur", sigma=1.0), [(20, 9, 70), (5, 5, 1)])
    assert_devices_agree(calling("gaussian_blur", sigma=1.0), [(20, 9, 300)])
    assert_devices_agree(calling("laplacian", window_size=5, dtype=types.FLOAT), WIDE)


@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("size", [[5, 5], [2, 12], [100, 1], [170, 3], [3, 260]])
def test_morphology(size, dtype):
    graph = calling("experimental.erode", "anchor", mask_size=size, border_mode="wrap")
    assert_devices_agree(graph, WIDE, dtype, ints([-1, -1], [0, size[1] - 1], [size[0] - 1, 0]))


@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [("u1", [[1, 101]] * 3), ("u1", [[1, 131]] * 3), ("u1", [3, 5, 7]), ("i2", [1, 9, 13]), ("f4", [3, 5, 3])],
)
def test_median(dtype, sizes):
    assert_devices_agree(calling("experimental.median_blur", "window_size"), WIDE, dtype, ints(*sizes))


@pytest.mark.parametrize("window", [(5, 5), (19, 2), (13, 11), (1, 40), (1, 129)])
@pytest.mark.parametrize("border", ["reflect_101", "constant"])
def test_filter(window, border):
    weights = [noise(shape, "f4") / np.float32(100 * np.prod(shape)) for shape in (window, (2, 1), window)]
    assert_devices_agree(calling("filter", border=border), WIDE, "u1", weights)


def test_weights_of_zero_do_not_spread_infinity():
    cross = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.float32)
    image = np.ones((9, 9), np.float32)
    image[4, 4] = np.inf
    (result,) = run(lambda api, x: api.fn.filter(x.gpu(), cross), Data([image], "HW"), device="gpu")
    assert np.isinf(result.samples[0]).sum() == 5
    assert not np.isnan(result.samples[0]).any()


@pytest.mark.parametrize("dtype", ["u1", "f2", "i8"])
def test_the_kernels_compile_for_the_oldest_gpu(dtype, monkeypatch):
    pytest.importorskip("cuda.bindings.nvrtc")
    binaries = []
    monkeypatch.setattr(
        bands.BandKernel, "run", lambda self, *_, **__: binaries.append(compiler.compile_binary(self.kernel.source, 75))
    )

    def graph(api, x):
        fn, x = api.fn, x.gpu()
        sharpened = fn.filter(x, np.ones((3, 3), np.float32), border="constant")
        return sharpened, fn.gaussian_blur(x, sigma=9.0), fn.experimental.dilate(x), fn.experimental.median_blur(x)

    run(graph, Data([noise((4, 4, 3), dtype)], "HWC"), device="gpu")
    assert len(binaries) >= 4
