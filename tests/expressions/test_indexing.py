import importlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from support.check import assert_close, check_operator
from support.pipelines import Data, run

from stoker import newaxis, types

SAMPLES = [np.arange(h * w * 3, dtype=np.int16).reshape(h, w, 3) for h, w in [(4, 5), (7, 3), (3, 9)]]
IMAGES = Data(SAMPLES, "HWC")
at = np.s_


@pytest.mark.parametrize(
    ("index", "layout"),
    [
        (at[1:, :, -1], "HW"),
        (at[::-1, ::2, 10:-10:-1], "HWC"),
        (at[:, :, ::-1], "HWC"),
        (at[-2:100, -100:2], "HWC"),
        (at[2:1], "HWC"),
        (at[:], "HWC"),
    ],
)
def test_constant_indices(index, layout):
    assert check_operator(lambda api, x: x[index], IMAGES, reference=lambda x: x[index])[0].layout == layout


def test_an_integer_is_out_of_range_for_an_empty_sample():
    check_operator(lambda api, x: x[-1, 2, 0], IMAGES, reference=lambda x: x[-1, 2, 0], empty="out of range for axis 0")


def test_bounds_for_each_sample():
    starts, steps = [np.int32(1), np.int32(-2), np.int32(0)], [np.int8(1), np.int8(-1), np.int8(2)]
    check_operator(
        lambda api, x, start, step: x[start : start + 3, ::step, start],
        IMAGES,
        starts,
        steps,
        reference=lambda x, start, step: x[start : start + 3, ::step, start],
    )


def test_bounds_from_the_shape():
    check_operator(lambda api, x: x[: x.shape()[0] // 2], IMAGES, reference=lambda x: x[: len(x) // 2])


def test_new_axes():
    def graph(api, x):
        new = importlib.import_module(api.fn.__name__.removesuffix(".fn")).newaxis
        return x[new("F")], x[:, new], x[:, :, new("X"), 1]

    found = check_operator(graph, IMAGES, reference=lambda x: (x[None], x[:, None], x[:, :, None, 1]))
    assert [output.layout for output in found] == ["FHWC", "", "HWX"]


@settings(max_examples=150)
@given(st.lists(basic_indices((3, 3, 3), allow_newaxis=True), min_size=1, max_size=3))
def test_indexing_is_numpys(indices):
    expected = [Data([np.asarray(sample[index]) for sample in SAMPLES]) for index in indices]
    assert_close(run(lambda api, x: [x[index] for index in indices], SAMPLES), expected)


def test_huge_bounds_and_wrapped_constants():
    (found,) = run(lambda api, x: x[-(10**30) : 10**30 : 10**30, types.Constant(1), np.int64(2)], IMAGES)
    assert [sample.tolist() for sample in found.samples] == [[5], [5], [5]]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x[3], r"indexing \(test_indexing.py:\d+\): the index 3 .* sample 2, whose shape is \(3, 9, 3\)"),
        (lambda x: x[0, 0, 0, 0], "4 items"),
        (lambda x: x[::0], "step cannot be zero"),
        (lambda x: x[1.5], "must be an integer"),
        (lambda x: x[[0, 1]], "must be an integer"),
        (lambda x: x[..., ...], "one ellipsis"),
        (lambda x: x[x[0, 0, 0] * 0.5], "not float32"),
        (lambda x: x[x[0, 0]], "must be a scalar"),
        (lambda x: x[x[0, 0, 0].gpu()], r"Call .cpu\(\)"),
        (lambda x: x[newaxis, newaxis("F")], "every new axis"),
        (lambda x: x[newaxis][newaxis("F")], "only if the others are"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda api, x: graph(x), IMAGES)
