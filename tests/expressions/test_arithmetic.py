import importlib
import itertools
import operator

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from support.check import EXACT, HAS_DALI, ROUNDING, assert_close, check_operator
from support.pipelines import Data, feed, run, run_dali

import stoker
from stoker import fn, math, types
from stoker._device.kernels import Kernel
from stoker._graph.expressions import MATH_FUNCTIONS

TYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8"]
BITWISE = ["and_", "or_", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", *BITWISE, *COMPARISONS]
needs_dali = pytest.mark.skipif(not HAS_DALI, reason="needs DALI")


def math_of(api):
    return importlib.import_module(api.fn.__name__.removesuffix("fn") + "math")


def function_of(api, name):
    return getattr(operator, name) if name in OPERATORS else getattr(math_of(api), name)


def images(dtype=np.uint8, channels=3, seed=0):
    rng = np.random.default_rng(seed)
    return Data([rng.integers(0, 256, (*size, channels)).astype(dtype) for size in [(5, 7), (31, 29), (1, 2)]], "HWC")


def values(graph, *inputs, device="cpu"):
    def placed(api, *nodes):
        return graph(*(node.gpu() if device == "gpu" else node for node in nodes))

    return run(placed, *([np.asarray(sample)] for sample in inputs))[0].samples[0]


def is_allowed(name, a, b):
    if name in BITWISE:
        return "f" not in a + b
    return a + b != "??" or name in ("mul", *COMPARISONS)


@needs_dali
@pytest.mark.parametrize("name", [*OPERATORS, "min", "max", "fpow", "atan2"])
def test_every_pair_of_types_against_dali(name):
    signed = name not in ("fpow", "atan2", "pow")
    left = [[np.array([0, 1, 7, -7 if signed else 3, 100, -128 if signed else 9]).astype(t)] for t in TYPES]
    second = [1, 1, 2, 3, 7, 2] if name in ("lshift", "rshift") or not signed else [1, 1, -2, 2, 100, 3]
    right = [[np.array(second).astype(t)] for t in TYPES]
    pairs = [(i, j) for i, j in itertools.product(range(len(TYPES)), repeat=2) if is_allowed(name, TYPES[i], TYPES[j])]

    def graph(api, *nodes):
        nodes = [node.gpu() if api.device == "gpu" else node for node in nodes]
        return tuple(function_of(api, name)(nodes[i], nodes[len(TYPES) + j]) for i, j in pairs)

    expected = run_dali(graph, *left, *right)
    for device in ("cpu", "gpu"):
        found = run(graph, *left, *right, device=device)
        for (i, j), ours, theirs in zip(pairs, found, expected, strict=True):
            assert_close([ours], [theirs], EXACT if signed else ROUNDING, f"{TYPES[i]} {name} {TYPES[j]} on {device}")


@needs_dali
def test_constants_and_unary_operators_promote_as_in_dali():
    inputs = [[np.array([0, 1, 5]).astype(t)] for t in TYPES[1:]]

    def graph(api, *nodes):
        constant, m = api.types.Constant, math_of(api)
        others = [3, 1.5, True, np.uint8(2), np.int64(2), np.float32(2), np.array(2.0), np.array([1]), np.array([0.5])]
        others += [[1, 2, 3], constant(2), constant(2).uint8(), constant(2.7, api.types.INT16), constant([1.0])]
        results = [node * other for node in nodes for other in others] + [2 - node for node in nodes]
        results += [f(node) for node in nodes for f in (operator.neg, operator.pos, abs, m.abs, m.fabs, m.floor)]
        return *results, *(~n for n in nodes[:8]), ~(nodes[0] > 0), *(m.clamp(n, 1, nodes[5]) for n in nodes)

    assert_close(run(graph, *inputs), run_dali(graph, *inputs))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_math_functions(dtype):
    names = [name for name, count in MATH_FUNCTIONS.items() if count == 1]

    def graph(api, x):
        m = math_of(api)
        return *(getattr(m, name)(x / 300 + (1 if name == "acosh" else 0.01)) for name in names), m.sqrt(x), x**2.0

    def reference(x):
        x = x if dtype == np.float64 else x.astype(np.float32)
        functions = [(lambda v: 1 / np.sqrt(v)) if name == "rsqrt" else getattr(np, name) for name in names]
        shifts = [np.float32(1 if name == "acosh" else 0.01) for name in names]
        return (*(f(x / 300 + shift) for f, shift in zip(functions, shifts, strict=True)), np.sqrt(x), x * x)

    check_operator(graph, images(dtype), reference=reference, tolerance=ROUNDING, across_devices=ROUNDING)


def test_a_chain_with_channels_scalars_and_casts():
    mean, gains = np.float32([120, 110, 100]), [np.float32(gain) for gain in (0.5, 1.25, 3)]

    def graph(api, x, gain):
        scaled = (api.fn.cast(x, dtype=api.types.FLOAT) - mean) * gain + 128
        return api.fn.cast(math_of(api).clamp(scaled, 10, 300), dtype=api.types.UINT8)

    def reference(x, gain):
        return np.floor(((x - mean) * gain + 128).clip(10, 255) + 0.5).astype(np.uint8)

    assert check_operator(graph, images(), gains, reference=reference)[0].layout == "HWC"


def test_a_mask_over_channels():
    check_operator(lambda api, x, mask: x * (mask > 128), images(), images(channels=1, seed=1), empty=False,
                   reference=lambda x, mask: x * (mask > 128))  # fmt: skip


@settings(max_examples=60)
@given(
    st.lists(
        mutually_broadcastable_shapes(num_shapes=3, min_dims=4, max_dims=4, min_side=0, max_side=9),
        min_size=1,
        max_size=3,
    ),
    st.integers(0, 4),
)
def test_broadcasting_is_numpys(cases, dropped):
    rng = np.random.default_rng(0)
    a, b, c = (
        [rng.integers(-9, 9, case.input_shapes[k][dropped * (k == 1) :], np.int16) for case in cases] for k in range(3)
    )
    expected = [Data([z - x * y for x, y, z in zip(a, b, c, strict=True)])]
    assert_close(run(lambda api, x, y, z: z - x * y, a, b, c), expected)
    assert_close(run(lambda api, x, y, z: z - x.gpu() * y, a, b, c), expected)


@pytest.mark.parametrize("other", [(3,), (333, 1), (290, 1, 1), (290, 1, 3), (333, 3), (290, 333, 1), ()])
def test_broadcasting_across_blocks_and_tasks(other):
    rng = np.random.default_rng(0)
    a, b = rng.random((290, 333, 3), np.float32), rng.random(other, np.float32)
    np.testing.assert_array_equal(values(operator.add, a, b), a + b)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u4", "u8"])
def test_bad_integers_give_defined_results(device, dtype):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.max, 0, 1, 2, 63, 64, limits.max - 1, *[-1] * (limits.min < 0)], dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    quotients = [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else 0 for x, y in pairs]
    expected = {
        operator.floordiv: quotients,
        operator.mod: [x - q * y if y else 0 for (x, y), q in zip(pairs, quotients, strict=True)],
        operator.pow: [pow(x, y, 2**64) if y >= 0 else 0 for x, y in pairs],
        operator.lshift: [x << y if 0 <= y < 64 else 0 for x, y in pairs],
        operator.rshift: [x >> (y if 0 <= y < 64 else 64) for x, y in pairs],
    }
    for function, exact in expected.items():
        wrapped = np.array([value % 2**64 for value in exact], np.uint64).astype(dtype)
        np.testing.assert_array_equal(values(function, a, b, device=device), wrapped, str(function))


def test_float_division_by_zero():
    np.testing.assert_array_equal(values(lambda x: x / 0, np.int32([1, -1, 0])), [np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_half_floats_round_after_every_step(device, half):
    x = np.random.default_rng(0).normal(size=100).astype(half)
    found = values(lambda x: (x * 3 + x) / 7, x, device=device)
    assert found.dtype == half
    assert found.tobytes() == ((x * half(3) + x) / half(7)).tobytes()
    assert values(lambda x: x * 0.5, x, device=device).dtype == np.float32


@pytest.mark.parametrize("source", TYPES[1:])
def test_casts_round_and_clamp(source):
    numbers = [0, 1, 127, 128, 255, 256, 40000, 70000, -1, -129, -40000, 2**31, -(2**31) - 256, 2**40]
    x = np.array(numbers).astype(source)
    if source[0] == "f":
        x = np.r_[x, [0.5, 0.49999997, -0.5, 2.5, -2.5, 254.5]].astype(source)
    rounded = [int(abs(v) + 0.5) * (-1 if v < 0 else 1) if source[0] == "f" else v for v in x.tolist()]
    for target in TYPES[1:9]:
        expected = [min(max(v, np.iinfo(target).min), np.iinfo(target).max) for v in rounded]
        assert values(lambda x, target=target: fn.cast(x, dtype=np.dtype(target)), x).tolist() == expected, target


def test_a_chain_of_any_length_is_one_launch(monkeypatch):
    launches, launch = [], Kernel.launch
    monkeypatch.setattr(
        Kernel, "launch", lambda self, lane, *rest: (launches.append((lane.rank, self.name)), launch(self, lane, *rest))
    )

    def chain(x, y):
        for step in range(40):
            x = (y + step) - x if step % 2 else x * y
        return x

    x, y = np.arange(50, dtype=np.int32), np.arange(50, dtype=np.int32)[::-1]
    found = values(lambda x, y: fn.cast(chain(x, y), dtype=types.INT64), x, y, device="gpu")
    np.testing.assert_array_equal(found, chain(x, y))
    assert [name for batch, name in launches if batch <= 0] == ["expression"]  # a timed batch is ranked -1


def test_a_tree_too_deep_for_the_stack():
    def total(x, low, high):
        middle = (low + high) // 2
        return x * low if high - low == 1 else total(x, low, middle) - total(x, middle, high) * 2

    x = np.arange(5, dtype=np.int32)
    np.testing.assert_array_equal(values(lambda x: total(x, 0, 512), x), total(x, 0, 512))


def test_image_passes_and_expressions_are_fused_apart():
    @stoker.pipeline_def(batch_size=3)
    def pipeline():
        return fn.flip(fn.flip(fn.flip(feed(images()))) * 2 + 1)

    assert pipeline().stats()["fused"] == [["fn.flip", "fn.flip"], ["operator *", "operator +"]]


def test_numpy_operands_on_the_left():
    assert values(lambda x: np.float32([1, 2]) - x, np.uint8(5)).tolist() == [-4, -3]
    assert values(lambda x: np.float64(1) < x, np.uint8(5))
    assert values(lambda x: x + 2**40, np.uint8(5)) == 2**40 + 5
    assert values(lambda x: math.sqrt(np.float32([4, 9])), 0).tolist() == [2, 3]


@pytest.mark.parametrize(("left", "right", "expected"), [("HWC", "C", "HWC"), ("", "C", ""), ("HWC", "", "HWC")])
def test_layouts(left, right, expected):
    inputs = Data(images().samples, left), Data([np.uint8([1, 2, 3])] * 3, right)
    assert check_operator(lambda api, a, b: a + b, *inputs)[0].layout == expected


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (
            lambda x: x + np.float32([1, 2]),
            r"operator \+ \(test_arithmetic.py:\d+\): the shapes \(5, 7, 3\) and \(2,\)",
        ),
        (lambda x: x + types.Constant([1, 2, 3], layout="W"), "layouts 'HWC' and 'W'"),
        (lambda x: (x > 1) + (x > 2), "bools alone"),
        (lambda x: math.sqrt(x > 1), "math.sqrt .*bools alone"),
        (lambda x: x & 1.5, "integers and bools, not float32"),
        (lambda x: x + "1", "a number or an array, not '1'"),
        (lambda x: x + types.Constant(300, types.UINT8), "300 does not fit in uint8"),
        (lambda x: x + 2**70, "does not fit"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda api, x: graph(x), images())


def test_a_node_is_neither_true_nor_iterable():
    node = fn.random.uniform()
    with pytest.raises(TypeError, match="enable_conditionals"):
        bool(node)
    with pytest.raises(TypeError, match="not iterable"):
        list(node)
    assert node not in (None, "auto")
    assert {node: 1}[node] == 1
