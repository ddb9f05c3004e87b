import numpy as np
import pytest
from support.check import DALI, EXACT, ROUNDING, check_operator
from support.samples import assert_refused, calling, floats, images, noise

from stoker.types import DALIDataType

REFERENCES = {
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "mean_square": lambda x, **where: np.mean(x * x, **where),
    "rms": lambda x, **where: np.sqrt(np.mean(x * x, **where)),
}
CLOSE = {"tolerance": ROUNDING, "across_devices": ROUNDING, "empty": False}


def expected(name, axes=None, keep_dims=False):
    def reference(sample):
        if name in ("min", "max") or (name == "sum" and sample.dtype.kind in "iub"):
            result = REFERENCES[name](sample, axis=axes, keepdims=keep_dims)
            return result.astype(np.uint64) if name == "sum" and sample.dtype == bool else result
        result = REFERENCES[name](sample.astype(np.float64), axis=axes, keepdims=keep_dims)
        return result.astype(np.float64 if sample.dtype == np.float64 else np.float32)

    return reference


def every_reduction(**arguments):
    return lambda api, x: tuple(getattr(api.fn.reductions, name)(x, **arguments) for name in REFERENCES)


def every_reference(axes=None, keep_dims=False):
    return lambda sample: tuple(expected(name, axes, keep_dims)(sample) for name in REFERENCES)


@pytest.mark.parametrize("axes", [None, (), (0,), (-1,), (1, 2), (0, 1, 2), (3, 1), (0, 2, 3)])
def test_any_axes(axes):
    check_operator(every_reduction(axes=axes), images("FHWC"), reference=every_reference(axes), **CLOSE)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "?"])
def test_every_type(dtype):
    # DALI lacks some types, and its sums and squares of wide integers overflow before they are averaged.
    dali = DALI if dtype in ("i1", "i2", "f4") else None
    graph = every_reduction(axis_names="HW", keep_dims=True)
    check_operator(graph, images(dtype=dtype), reference=every_reference((0, 1), True), dali=dali, **CLOSE)


@pytest.mark.parametrize(
    ("shape", "axes"), [((1100, 1000), (0, 1)), ((9000, 3), (0,)), ((300, 1030), (0,)), ((2, 5000), (1,))]
)
def test_long_axes_are_reduced_in_chunks(shape, axes):
    samples = [noise(shape), noise((2, shape[1]), seed=1)]
    check_operator(
        lambda api, x: (api.fn.reductions.sum(x, axes=axes), api.fn.reductions.rms(x, axes=axes)),
        samples,
        reference=lambda x: (expected("sum", axes)(x), expected("rms", axes)(x)),
        **CLOSE,
    )


@pytest.mark.parametrize("keep_dims", [False, True])
@pytest.mark.parametrize("axes", [None, (0, 1), (0, 2), (1,)])
def test_variance_and_deviation(axes, keep_dims):
    def graph(api, x):
        reductions = api.fn.reductions
        mean = reductions.mean(x, axes=axes, keep_dims=keep_dims)
        return reductions.variance(x, mean, axes=axes), reductions.std_dev(x, mean, axes=axes, ddof=1)

    def reference(x):
        return x.var(axis=axes).astype(np.float32), x.std(axis=axes, ddof=1).astype(np.float32)

    check_operator(graph, images(), reference=reference, **CLOSE)


def test_one_mean_serves_every_column():
    check_operator(
        lambda api, x: api.fn.reductions.variance(x, 3.0, axes=0),
        images(),
        reference=lambda x: ((x - 3.0) ** 2).mean(axis=0).astype(np.float32),
        dali=None,  # it reads past the one value
        **CLOSE,
    )


def test_narrow_sums_wrap_and_integer_means_are_truncated():
    graph = calling("reductions.sum", axes=0, dtype=DALIDataType.UINT8)
    check_operator(graph, images(), reference=lambda x: x.sum(axis=0, dtype=np.uint8), dali=EXACT)
    graph = calling("reductions.mean", axes=0, dtype=DALIDataType.UINT8)
    check_operator(graph, images(), reference=lambda x: x.mean(axis=0).astype(np.uint8), dali=None)


def test_extremes_pass_over_nan():
    samples = floats([np.nan, 1, 2], [1, np.nan] * 40)
    check_operator(calling("reductions.max"), samples, reference=np.nanmax, empty=False)


def test_an_empty_axis_gives_the_identity():
    outputs = check_operator(every_reduction(axes=0), [np.zeros((0, 2), np.float32)], dali=None, empty=False)
    found = [output.samples[0][0] for output in outputs]
    np.testing.assert_array_equal(found, [0, np.inf, -np.inf, np.nan, np.nan, np.nan])


def test_refusals():
    assert_refused(calling("reductions.sum", axes=3), images(), saying="out of range")
    assert_refused(calling("reductions.sum", axis_names="D"), images(), saying="the layout is 'HWC'")
    means = floats([1, 2], [1, 2], [1, 2])
    assert_refused(calling("reductions.variance", axes=(0, 1)), images(), means, saying="the shape of the output")
