import numpy as np
import pytest
from support.check import HAS_DALI, check_operator
from support.pipelines import run

import stoker
from stoker import fn, types


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda t, **k: t.Constant([1, 2.5], **k), np.float32([1, 2.5])),
        (lambda t, **k: t.Constant([True, False], **k), np.array([True, False])),
        (lambda t, **k: t.Constant(3, shape=(2, 1), layout="HW", **k), np.int32([[3], [3]])),
        (lambda t, **k: t.Constant([1.5, 2.5, 300, -1.5], t.UINT8, **k), np.uint8([2, 3, 255, 0])),
        (lambda t, **k: t.Constant(np.arange(4.0), shape=[2, 2], **k), np.float32([[0, 1], [2, 3]])),
        (lambda t, **k: t.Constant(np.array([1, 2]), **k), np.int32([1, 2])),
        (lambda t, **k: t.Constant(np.array([1, 2]), t.INT64, **k), np.int64([1, 2])),
        (lambda t, **k: t.Constant(np.uint16([[7]]), **k), np.uint16([[7]])),
        (lambda t, **k: t.Constant(1, **k), np.int32(1)),
        (lambda t, **k: t.Constant([], **k), np.float32([])),
    ],
)
def test_constant_nodes(make, expected):
    check_operator(lambda api: make(api.types, device=api.device), reference=lambda: expected, batch_size=3)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"idata": 3}, np.int32([3])),
        ({"idata": 3, "shape": []}, np.int32(3)),
        ({"fdata": [1, 2], "shape": [2, 1], "layout": "HW"}, np.float32([[1], [2]])),
    ],
)
def test_the_constant_operator(arguments, expected):
    check_operator(
        lambda api: api.fn.constant(device=api.device, **arguments), reference=lambda: expected, batch_size=2
    )


def test_plain_values_as_outputs_and_inputs():
    check_operator(
        lambda api: (api.types.Constant(2, api.types.UINT8), np.array([1.5]), api.fn.copy(np.array([1]))),
        reference=lambda: (np.uint8(2), np.float32([1.5]), np.int32([1])),
        batch_size=2,
    )


def test_wide_constants_are_kept_whole():
    found = run(lambda api: (types.Constant([2**40]), types.Constant([0.1], types.FLOAT64)), batch_size=1)
    assert [output.samples[0].tolist() for output in found] == [[2**40], [0.1]]


def test_a_constant_is_a_copy():
    array = np.float32([1, 2])
    node = types.Constant(array)
    array[:] = 0
    assert run(lambda api: node, batch_size=1)[0].samples[0].tolist() == [1, 2]


def test_scalar_constants():
    constant = types.Constant(2.7)
    assert (constant.dtype, float(constant), int(constant.int8())) == (types.FLOAT, 2.7, 2)
    assert constant == types.Constant(2.7) != constant.float64()
    (found,) = run(lambda api: fn.random.uniform(range=[constant, constant], shape=types.Constant(1)), batch_size=1)
    assert found.samples[0] == np.float32([2.7])
    with pytest.raises(TypeError, match="a bool, an int or a float"):
        types.ScalarConstant("1")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fn.constant(), "give the elements"),
        (lambda: fn.constant(idata=1, fdata=1), "cannot be used together"),
        (lambda: types.Constant([1, 2, 3], shape=(2, 2)), "holds 4 elements, but 3"),
        (lambda: types.Constant([1], layout="HW"), "each of the 1 dimensions"),
        (lambda: fn.cat([fn.constant(idata=1)] * 2, [fn.constant(idata=1)] * 3), "equally long"),
    ],
)
def test_errors(make, message):
    with pytest.raises(RuntimeError, match=message):
        make()


def test_a_list_applies_an_operator_to_each_node():
    def graph(api, a, b):
        first, second = api.fn.cat([a, a * 2], b)
        return first, second, api.fn.copy([b])

    check_operator(
        graph,
        [np.int32([1, 2]), np.int32([3])],
        [np.int32([9]), np.int32([8])],
        reference=lambda a, b: (np.r_[a, b], np.r_[a * 2, b], b),
        empty=False,
    )


def test_nodes_made_outside_any_pipeline_serve_several():
    shared = fn.random.uniform(range=(0, 1)) * 10 + types.Constant([0, 100])

    def first_batch(seed):
        return np.array(stoker.pipeline_def(lambda: shared)(batch_size=4, seed=seed).run()[0].as_tensor())

    np.testing.assert_array_equal(first_batch(1), first_batch(1))
    assert (first_batch(1) != first_batch(2)).all()
    np.testing.assert_array_equal(first_batch(1)[:, 1], first_batch(1)[:, 0] + 100)


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
def test_math_has_all_of_dalis_functions():
    import inspect

    import nvidia.dali.math as theirs

    def parameters(module):
        functions = inspect.getmembers(module, inspect.isfunction)
        return {
            n: list(inspect.signature(f).parameters)
            for n, f in functions
            if n[0] != "_" and f.__module__ == module.__name__
        }

    assert parameters(stoker.math) == parameters(theirs)
