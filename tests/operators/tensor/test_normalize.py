import numpy as np
import pytest
from support.check import DALI, HAS_DALI, ROUNDING, Tolerance, assert_close, check_operator
from support.pipelines import Data, run, run_dali
from support.samples import assert_refused, calling, floats, images, noise

from stoker.types import DALIDataType

CLOSE = {"tolerance": Tolerance(1, 1e-6), "across_devices": Tolerance(1, 1e-6)}


def standardized(axes=None, ddof=0, epsilon=0, scale=1, shift=0, mean=None, stddev=None):
    def reference(sample, mean=mean, stddev=stddev):
        x = sample.astype(np.float64)
        x -= x.mean(axis=axes, keepdims=True) if mean is None else mean
        squares = (x * x).sum(axis=axes, keepdims=True)
        variance = squares / (x.size // squares.size - ddof) if stddev is None else np.square(stddev)
        return (scale * x / np.sqrt(variance + epsilon) + shift).astype(np.float32)

    return reference


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"axes": (1, 2)},
        {"axes": (0, 1, 2), "ddof": 1, "scale": 2.0, "shift": -1.0},
        {"axes": (0, 2), "epsilon": 100.0},
        {"axes": (3, 1)},
        {"axes": (1,), "mean": 100.0},
        {"axes": (0, 2), "stddev": 2.0, "epsilon": 5.0},
        {"mean": 1.0, "stddev": 3.0},
    ],
)
def test_axes_and_arguments(arguments):
    check_operator(calling("normalize", **arguments), images("FHWC"), reference=standardized(**arguments), **CLOSE)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "i4", "u8", "f2", "f4", "f8", "?"])
def test_input_types(dtype):
    dali = DALI if dtype in ("i1", "u2", "i2", "f4") else None
    graph = calling("normalize", axis_names="HW")
    check_operator(graph, images("CHW", dtype), reference=standardized((1, 2)), dali=dali, **CLOSE)


def test_integer_output_is_rounded_and_clamped():
    reference = standardized((0, 1), scale=100, shift=128)
    graph = calling("normalize", axes=(0, 1), scale=100.0, shift=128.0, dtype=DALIDataType.UINT8)
    check_operator(graph, images(), reference=lambda x: reference(x).round().clip(0, 255).astype(np.uint8), **CLOSE)


@pytest.mark.parametrize(
    ("shape", "axes"), [((80, 333), (1,)), ((1100, 1000), (0, 1)), ((9000, 3), (0,)), ((140, 1030), (0,))]
)
def test_spectrograms_and_long_axes(shape, axes):
    samples = [noise(shape, "f4") - 300, noise((20, shape[1] + 1), "f4", seed=1)]
    check_operator(calling("normalize", axes=axes), samples, reference=standardized(axes), **CLOSE)


@pytest.mark.parametrize("names", [("mean",), ("stddev",), ("mean", "stddev")])
@pytest.mark.parametrize("axes", [(0, 1), (0, 2), ()])
def test_tensor_arguments_say_which_axes_are_measured(names, axes):
    data = images()
    values = [noise([1 if a in axes else n for a, n in enumerate(s.shape)], "f4", seed=9) + 1 for s in data.samples]
    check_operator(
        calling("normalize", *names),
        data,
        *[values] * len(names),
        reference=lambda x, *given: standardized(axes)(x, **dict(zip(names, given, strict=True))),
        dali=DALI if axes or "stddev" in names else None,  # it cannot measure a deviation along no axes
        empty=False,
        **CLOSE,
    )


def test_a_short_mean_broadcasts_as_in_numpy():
    mean = np.float32([1, 2, 3])
    graph = calling("normalize", mean=mean, stddev=2.0)
    check_operator(graph, images(), reference=lambda x: (x - mean) / 2, dali=None)


def test_given_statistics_join_the_image_pass():
    mean, stddev = np.float32([[[1, 2, 3]]]), np.float32([[[2, 4, 8]]])

    def graph(api, x):
        return api.fn.transpose(api.fn.normalize(api.fn.flip(x), mean=mean, stddev=stddev), perm=[2, 0, 1])

    check_operator(graph, images(), reference=lambda x: ((x[:, ::-1] - mean) / stddev).transpose(2, 0, 1))


def test_data_that_does_not_vary_becomes_the_shift():
    samples = [np.full(shape, 0.1, np.float32) for shape in ((2, 1001), (3, 7))]
    check_operator(calling("normalize", axes=1, shift=3.0), samples, reference=lambda x: x * 0 + 3, dali=None)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_statistics_of_the_whole_batch(device):
    data, graph = images(), calling("normalize", axes=(0, 1), batch=True, ddof=1)
    found = run(lambda api, x: graph(api, x.gpu() if device == "gpu" else x), data, device=device)
    pixels = np.concatenate([sample.reshape(-1, 3) for sample in data.samples])
    reference = standardized(mean=pixels.mean(axis=0), stddev=pixels.std(axis=0, ddof=1))
    assert_close(found, [Data(list(map(reference, data.samples)), "HWC")], ROUNDING)
    if HAS_DALI:
        assert_close(found, run_dali(graph, data), DALI)


def test_refusals():
    assert_refused(calling("normalize", axes=0, batch=True), images(), saying="equal extents")
    assert_refused(calling("normalize", "mean"), images(), floats(*[[1, 2]] * 3), saying="1 or the input's")
    assert_refused(calling("normalize", "mean", axes=2), images(), floats(*[[1, 2, 3]] * 3), saying="extent 1 on")
    with pytest.raises(ValueError, match="at least one axis"):
        run(calling("normalize", axes=[]), images())
