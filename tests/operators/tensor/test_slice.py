import numpy as np
import pytest
from support.check import DALI, EXACT, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, ints, noise

from stoker.types import DALIDataType


@pytest.mark.parametrize("dtype", ["u1", "i8"])
@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "DHWC"])
def test_width_and_height_come_first_by_default(layout, dtype):
    box = tuple({"W": slice(2, 7), "H": slice(1, 5)}.get(letter, slice(None)) for letter in layout)
    graph = calling("slice", start=[2, 1], end=[7, 5])
    check_operator(graph, images(layout, dtype), reference=lambda x: x[box], dali=EXACT, empty="out of bounds")


def test_with_no_layout_the_axes_are_1_and_0():
    graph = calling("slice", start=[2, 1], shape=[3, 4])
    check_operator(graph, images().samples, reference=lambda x: x[1:5, 2:5], dali=EXACT, empty=False)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_axis(axis):
    graph = calling("slice", start=1, end=3, axes=axis)
    check_operator(graph, images(), reference=lambda x: x.take([1, 2], axis), dali=EXACT, empty=False)


def test_anchor_and_shape_as_inputs_on_either_device():
    anchors, shapes = floats([0, 0.5], [0.25, 0], [0.1, 0.3]), floats([1, 0.5], [0.5, 0.5], [0.4, 0.7])
    (expected,) = check_operator(calling("slice"), images(), anchors, shapes, dali=EXACT)
    (found,) = run(lambda api, *nodes: api.fn.slice(*(node.gpu() for node in nodes)), images(), anchors, shapes)
    for ours, theirs in zip(found.samples, expected.samples, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize(
    ("policy", "mode"),
    [("pad", "constant"), ("edge", "edge"), ("reflect", "symmetric"), ("reflect_101", "reflect"), ("wrap", "wrap")],
)
def test_what_lies_outside(policy, mode, layout):
    def reference(sample, start, shape):
        sample = np.moveaxis(sample, layout.index("C"), 2)
        (x, y), (width, height) = start + 40, shape
        padded = np.pad(sample, ((40, 40), (40, 40), (0, 0)), mode)
        return np.moveaxis(padded[y : y + height, x : x + width], 2, layout.index("C"))

    starts, shapes = ints([-30, 2], [1, 1], [20, -3]), ints([60, 4], [3, 2], [5, 30])
    graph = calling("slice", "start", "shape", out_of_bounds_policy=policy)
    empty = False if policy == "pad" else "not empty"
    check_operator(graph, images(layout), starts, shapes, reference=reference, dali=EXACT, empty=empty)


@pytest.mark.parametrize(("layout", "channels"), [("HWC", 3), ("CHW", 3), ("HWC", 9), ("FCHW", 2), ("FHWC", 3)])
def test_a_fill_value_for_each_channel(layout, channels):
    fill = 255.0 - np.arange(channels)

    def reference(sample):
        sample = np.moveaxis(sample, layout.index("C"), -1)
        result = np.empty((*sample.shape[:-3], 20, 20, channels), np.uint8)
        result[:] = fill.astype(int).astype(np.uint8)
        result[..., 2 : 2 + sample.shape[-3], 1 : 1 + sample.shape[-2], :] = sample
        return np.moveaxis(result, -1, layout.index("C"))

    graph = calling("slice", start=[-1, -2], shape=[20, 20], out_of_bounds_policy="pad", fill_values=fill.tolist())
    dali = EXACT if channels < 9 else None  # it crashes
    check_operator(graph, images(layout, channels=channels), reference=reference, dali=dali, empty=False)


def test_trimming_and_converting():
    graph = calling("slice", start=[-1, 8], end=[9, 12], out_of_bounds_policy="trim_to_shape", dtype=DALIDataType.FLOAT)
    check_operator(graph, images(), reference=lambda x: x[8:12, :9].astype(np.float32), dali=DALI)


def test_samples_larger_than_a_task():
    data = Data([noise((2, 500, 300)), noise((1, 3, 2))], "FHW")
    graph = calling("slice", start=[1, -1], end=[299, 501], out_of_bounds_policy="wrap")
    reference = lambda x: x.take(range(-1, 501), 1, mode="wrap").take(range(1, 299), 2, mode="wrap")  # noqa: E731
    check_operator(graph, data, reference=reference, dali=EXACT, empty=False)


def test_it_joins_the_image_pass():
    def graph(api, x):
        window = api.fn.slice(api.fn.flip(x), start=[1, 2], shape=[6, 4])
        return api.fn.transpose(api.fn.resize(window, size=[5, 5]), perm=[2, 0, 1])

    check_operator(graph, images(), empty=False)


def test_refusals():
    padding = {"start": [-1, 0], "out_of_bounds_policy": "pad", "fill_values": [1, 2]}
    assert_refused(calling("slice", **padding), images(), saying="that many channels")
    assert_refused(calling("slice", start=[1, 1]), Data([noise((3, 3))], "ft"), saying="only the axes 'ft'")
    assert_refused(calling("slice", shape=[2**39] * 2, out_of_bounds_policy="pad"), images(), saying="memory")


@pytest.mark.parametrize(
    ("axes", "starts", "shapes", "expected"),
    [
        ([[], [], []], [[1, 1, 1]] * 3, [[2, 3, 2]] * 3, [(2, 3, 2)] * 3),
        ([[], [], []], [[]] * 3, [[]] * 3, [(9, 12, 3), (14, 8, 3), (7, 17, 3)]),
        ([[], [0], []], [[1, 1, 1], [1], []], [[2, 3, 2], [2], []], [(2, 3, 2), (2, 8, 3), (7, 17, 3)]),
    ],
)
def test_a_sample_with_no_axes_is_cut_along_all(axes, starts, shapes, expected):
    graph, arguments = calling("slice", "axes", "start", "shape"), (ints(*rows) for rows in (axes, starts, shapes))
    (output,) = check_operator(graph, images(), *arguments, dali=EXACT, empty=False)
    assert [sample.shape for sample in output.samples] == expected


def test_pad_takes_axes_of_any_number_too():
    graph = calling("pad", "axes", shape=1, align=5)
    (output,) = check_operator(graph, images(), ints([], [0], [1, 2]), dali=EXACT, empty=False)
    assert [sample.shape for sample in output.samples] == [(10, 15, 5), (15, 8, 3), (7, 20, 5)]
