import numpy as np
import pytest
from scipy import stats
from support.check import EXACT, ROUNDING, check_operator
from support.pipelines import run
from support.samples import assert_refused, calling, floats, images, ints

from stoker import types

COUNT = 4000
UNLIKELY = 1e-3


def draws(name, *per_sample, inputs=(), **arguments):
    """Two samples, or one for each of the inputs'. The streams are not DALI's."""
    graph = calling(f"random.{name}", *per_sample, **{"shape": [COUNT]} | arguments)
    options = {"across_devices": ROUNDING if name == "normal" else EXACT, "batch_size": None if inputs else 2}
    return check_operator(graph, *inputs, dali=None, empty=False, on_host=True, **options)[0].samples


def assert_frequencies(values, expected):
    found = dict(zip(*np.unique(values, return_counts=True), strict=True))
    assert set(found) == set(expected)
    shares = np.array(list(expected.values())) / sum(expected.values())
    assert stats.chisquare([found[value] for value in expected], shares * len(values)).pvalue > UNLIKELY


def test_uniform():
    first, second = draws("uniform")
    assert first.dtype == np.float32
    assert stats.kstest(first, stats.uniform(-1, 2).cdf).pvalue > UNLIKELY
    assert stats.pearsonr(first, second).pvalue > UNLIKELY
    assert stats.pearsonr(first[1:], first[:-1]).pvalue > UNLIKELY


def test_ranges_by_sample():
    wide, point = draws("uniform", "range", inputs=[floats([10, 50], [3, 3])], dtype=types.FLOAT64)
    assert stats.kstest(wide, stats.uniform(10, 40).cdf).pvalue > UNLIKELY
    assert set(point) == {3}


@pytest.mark.parametrize(("dtype", "limit"), [(types.FLOAT, 1 + 2**-22), (types.FLOAT16, 1 + 2**-9)])
def test_the_upper_limit_is_never_drawn(dtype, limit):
    assert set(draws("uniform", range=[1, limit], dtype=dtype)[0].tolist()) == {1, (1 + limit) / 2}


def test_integers_are_rounded_and_clamped():
    assert_frequencies(draws("uniform", range=[-1, 3], dtype=types.UINT8)[0], {0: 3, 1: 2, 2: 2, 3: 1})


def test_values():
    assert_frequencies(draws("uniform", values=[0.5, 7, 7, -3])[0], {0.5: 1, 7: 2, -3: 1})
    three, one, two = draws("uniform", "values", inputs=[floats([1, 2, 3], [4], [5, 6])], dtype=types.INT32)
    assert_frequencies(three, {1: 1, 2: 1, 3: 1})
    assert_frequencies(two, {5: 1, 6: 1})
    assert set(one) == {4}


def test_normal():
    assert stats.kstest(draws("normal")[0], stats.norm().cdf).pvalue > UNLIKELY
    spread, point = draws("normal", "mean", "stddev", inputs=[floats(5, -2), floats(3, 0)])
    assert stats.kstest(spread, stats.norm(5, 3).cdf).pvalue > UNLIKELY
    assert set(point) == {-2}


def test_coin_flip():
    fair = draws("coin_flip")[0]
    assert fair.dtype == np.int32
    assert_frequencies(fair, {0: 1, 1: 1})
    never, seldom, always = draws("coin_flip", "probability", inputs=[floats(0, 0.1, 1)], dtype=types.BOOL)
    assert_frequencies(seldom, {False: 9, True: 1})
    assert (never.any(), always.all()) == (False, True)


@pytest.mark.parametrize(("shape", "expected"), [(None, ()), ([], ()), (3, (3,)), ([2, 0], (2, 0))])
def test_shapes(shape, expected):
    assert [sample.shape for sample in draws("uniform", shape=shape)] == [expected] * 2


def test_shapes_by_sample():
    (output,) = run(calling("random.normal", "shape"), ints([2, 3], [0, 1]))
    assert [sample.shape for sample in output.samples] == [(2, 3), (0, 1)]


@pytest.mark.parametrize(("name", "value"), [("coin_flip", {"probability": 1}), ("normal", {"mean": 1, "stddev": 0})])
def test_shapes_like_an_input(name, value):
    graph = calling(f"random.{name}", dtype=types.UINT8, **value)
    check_operator(graph, images(), reference=np.ones_like, dali=EXACT)


def test_seeds():
    def graph(api):
        return tuple(api.fn.random.uniform(seed=seed) for seed in (None, None, 5, 5, 6))

    first, again, other = ([data.samples for data in run(graph, batch_size=4, seed=seed)] for seed in (1, 1, 2))
    assert first == again
    assert first[2] == first[3] == other[2]
    assert len({tuple(map(float, row)) for row in (*first, *other)}) == 6


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("uniform", {"range": [3, 2]}, "finite and rising"),
        ("uniform", {"range": [0, np.inf]}, "finite and rising"),
        ("uniform", {"range": 3}, "must have 2 values"),
        ("uniform", {"range": [0, 1], "values": 1}, "cannot be used together"),
        ("uniform", {"values": []}, "at least one value"),
        ("uniform", {"shape": [-1]}, "'shape' cannot be negative"),
        ("normal", {"stddev": -1}, "'stddev' must be zero or more"),
        ("coin_flip", {"probability": 50}, "between 0 and 1, but sample 0 has 50"),
    ],
)
def test_bad_arguments(name, arguments, message):
    assert_refused(calling(f"random.{name}", **arguments), saying=message, batch_size=2)


def test_a_shape_and_an_input_are_refused_together():
    assert_refused(calling("random.uniform", shape=2), images(), saying="not both")


@pytest.mark.parametrize(
    ("mean", "stddev"), [(0.0, 0.1), (3.0, 1.0), (1e6, 1e-3), (0.0, 0.0), (0.0, 1e-40), (0.0, 3e38)]
)
def test_normal_floats_are_the_doubles_rounded(mean, stddev):
    def drawn(dtype):
        graph = calling("random.normal", shape=[300_001], mean=mean, stddev=stddev, dtype=dtype)
        return run(graph, batch_size=1)[0].samples[0]

    with np.errstate(over="ignore"):
        floats = drawn(types.FLOAT64).astype("f4")
        assert drawn(types.FLOAT).tobytes() == floats.tobytes()
        assert drawn(types.FLOAT16).tobytes() == floats.astype("f2").tobytes()
