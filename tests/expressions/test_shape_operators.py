"""pad, cat, stack, copy, reshape, expand_dims, squeeze, shapes and get_property."""

import numpy as np
import pytest
from support.check import HAS_DALI, assert_close, check_operator
from support.pipelines import Data, run, run_dali

from stoker import fn, types


def images(dtype=np.uint8):
    sizes = [(4, 6), (7, 2), (2, 10)]
    return Data([np.arange(h * w * 3).reshape(h, w, 3).astype(dtype) for h, w in sizes], "HWC")


def padded(sample, shape, fill=0):
    return np.pad(
        sample, [(0, n - extent) for n, extent in zip(shape, sample.shape, strict=True)], constant_values=fill
    )


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ({"shape": [8, 12, 4], "fill_value": 42}, lambda h, w: (8, 12, 4)),
        ({"axes": [1], "shape": 5}, lambda h, w: (h, max(w, 5), 3)),
        ({"axes": [-1, 0], "shape": 1, "align": [4, 2]}, lambda h, w: (h + h % 2, w, 4)),
        ({"axis_names": "H", "shape": [5], "align": 3, "fill_value": 2.5}, lambda h, w: (9 if h > 6 else 6, w, 3)),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_pad_to_a_given_shape(arguments, shape, dtype):
    check_operator(
        lambda api, x: api.fn.pad(x, **arguments),
        images(dtype),
        reference=lambda x: padded(x, shape(*x.shape[:2]), arguments.get("fill_value", 0)),
        empty=False,
    )


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [({}, (7, 10, 3)), ({"axes": []}, (7, 10, 3)), ({"align": 4}, (8, 12, 4)), ({"shape": [9, -1, -1]}, (9, 10, 3))],
)
def test_pad_to_the_largest_sample(arguments, shape):
    """The result depends on the whole batch, so the shared check, which also runs samples alone, does not apply."""
    data = Data([*images(np.int32).samples, np.zeros((0, 0, 3), np.int32)], "HWC")
    expected = [Data([padded(sample, shape, -1) for sample in data.samples], "HWC")]

    def graph(api, x):
        return api.fn.pad(x.gpu() if api.device == "gpu" else x, fill_value=-1, **arguments)

    assert_close(run(graph, data), expected)
    assert_close(run(graph, data, device="gpu"), expected)
    if HAS_DALI:
        assert_close(run_dali(graph, data), expected)


def test_pad_with_arguments_for_each_sample():
    check_operator(
        lambda api, x, axes, shape, fill: api.fn.pad(x, axes=axes, shape=shape, fill_value=fill),
        images(),
        [np.int32([0]), np.int32([1]), np.int32([2])],
        [np.int32([9]), np.int32([4]), np.int32([5])],
        [np.float32(1), np.float32(2), np.float32(3)],
        reference=lambda x, axes, n, fill: padded(x, np.where(np.arange(3) == axes, n, x.shape), fill),
        empty=False,
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_cat_and_stack(dtype, axis):
    cut = (slice(None),) * (axis % 3) + (slice(1, None),)
    check_operator(
        lambda api, x: (api.fn.cat(x, x[cut], x, axis=axis), api.fn.stack(x, x[::-1], axis=axis), api.fn.copy(x)),
        images(dtype),
        reference=lambda x: (np.concatenate([x, x[cut], x], axis), np.stack([x, x[::-1]], axis), x),
    )


def test_joining_by_name():
    found = check_operator(
        lambda api, x: (api.fn.cat(x, x, axis_name="W"), api.fn.stack(x, x, axis=1, axis_name="F")),
        images(),
        reference=lambda x: (np.concatenate([x, x], 1), np.stack([x, x], 1)),
    )
    assert [output.layout for output in found] == ["HWC", "HFWC"]


def test_stacking_scalars_and_constants():
    check_operator(
        lambda api, x: api.fn.stack(x, 2.0, x * 2),
        [np.float32(1), np.float32(5)],
        reference=lambda x: np.float32([x, 2, x * 2]),
        empty=False,
    )


def test_joining_samples_larger_than_a_task():
    a = np.random.default_rng(0).integers(0, 256, (700, 401), np.uint8)
    (found,) = run(lambda api, x: fn.cat(x, x[:, :7], axis=1), [a])
    np.testing.assert_array_equal(found.samples[0], np.c_[a, a[:, :7]])


@pytest.mark.parametrize(
    ("arguments", "shape", "layout"),
    [
        ({"shape": [-1, 3]}, lambda h, w: (h * w, 3), ""),
        ({"shape": [3, -1, 1]}, lambda h, w: (3, h * w, 1), "HWC"),
        ({"shape": -1, "layout": "N"}, lambda h, w: (h * w * 3,), "N"),
        ({"layout": ""}, lambda h, w: (h, w, 3), ""),
        ({"rel_shape": [1, 0.5, 2]}, lambda h, w: (h, w // 2, 6), "HWC"),
        ({"rel_shape": [1, 1, 0.34, -1]}, lambda h, w: (h, w, 1, 3), ""),
        ({"src_dims": [-1, 1, 0, 2], "layout": "FWHC"}, lambda h, w: (1, w, h, 3), "FWHC"),
        ({"src_dims": [1, -1, 0], "rel_shape": [0.5, 6, 1]}, lambda h, w: (w // 2, 6, h), "HWC"),
    ],
)
def test_reshape(arguments, shape, layout):
    (found,) = check_operator(
        lambda api, x: api.fn.reshape(x, **arguments), images(), reference=lambda x: x.reshape(shape(*x.shape[:2]))
    )
    assert found.layout == layout


def test_reshape_to_shapes_from_the_graph():
    check_operator(
        lambda api, x: (
            api.fn.reshape(x, x.shape()[::-1]),
            api.fn.reshape(x, shape=x.shape(dtype=api.types.INT32)[::-1]),
        ),
        images(),
        reference=lambda x: (x.reshape(x.shape[::-1]),) * 2,
    )


def test_reshape_to_a_scalar():
    check_operator(
        lambda api, x: api.fn.reshape(x, shape=[]),
        [np.int32([1]), np.int32([2])],
        reference=lambda x: x[0],
        empty=False,
    )


def test_expand_dims_and_squeeze():
    def graph(api, x):
        named = api.fn.expand_dims(x, axes=[4, 0], new_axis_names="XY")
        squeezed = api.fn.squeeze(named, axis_names="X"), api.fn.squeeze(named, axes=[0, 4])
        return named, api.fn.expand_dims(x, axes=1), *squeezed

    found = check_operator(graph, images(), reference=lambda x: (x[None, ..., None], x[:, None], x[None], x))
    assert [output.layout for output in found] == ["YHWCX", "", "YHWC", "HWC"]


def test_squeeze_another_axis_of_each_sample():
    samples, axes = [np.ones((1, 2), np.uint8), np.ones((3, 1), np.uint8)], [np.int32([0]), np.int32([1])]
    check_operator(
        lambda api, x, a: api.fn.squeeze(x, axes=a),
        samples,
        axes,
        reference=lambda x, a: x.ravel(),
        dali=None,
        empty=False,
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_shapes_and_layout():
    def graph(api, x):
        layouts = x.property("layout"), api.fn.get_property(x, key="layout")
        return x.shape(), x.shape(dtype=api.types.FLOAT, device=api.device), api.fn.shapes(x), *layouts

    def reference(x):
        return np.int64(x.shape), np.float32(x.shape), np.int64(x.shape), *[np.uint8(list(b"HWC"))] * 2

    check_operator(graph, images(), reference=reference, empty=False)


def test_source_info_survives_expressions(tmp_path):
    for name in ("a.bin", "b.bin"):
        (tmp_path / name).write_bytes(b"abc")

    def graph(api):
        data, _ = fn.readers.file(file_root=tmp_path, files=["a.bin", "b.bin"])
        return (fn.random.uniform() * data.gpu()[1:]).source_info()

    (found,) = run(graph, batch_size=2)
    assert [sample.tobytes().decode()[-5:] for sample in found.samples] == ["a.bin", "b.bin"]


def test_cpu_after_gpu_operators():
    (found,) = run(lambda api, x: x[: (x.gpu()[0, 0, 1] + 1).cpu()] * (x.gpu() + 1).cpu()[0], images())
    assert_close([found], [Data([x[:2] * (x[0].astype(np.int32) + 1) for x in images().samples], "HWC")])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.pad(x, align=0), "'align' must be positive"),
        (lambda x: fn.pad(x, axes=[1, -2]), "more than once"),
        (lambda x: fn.pad(x, axes=3), "out of range for 3 dimensions"),
        (lambda x: fn.pad(x, axis_names="F"), "the layout is 'HWC'"),
        (lambda x: fn.pad(x, shape=[1, 2]), "'shape' must have 3 values"),
        (lambda x: fn.pad(x, shape=2**40), "no memory can hold"),
        (lambda x: fn.cat(x, x * 0.5), "input 1 is 3-D float32"),
        (lambda x: fn.cat(x, x[:, 1:]), r"except on axis 0, but sample 0 is \(4, 6, 3\) in input 0"),
        (lambda x: fn.cat(x, axis=3), "out of range"),
        (lambda x: fn.stack(x, x[1:]), "must be equal"),
        (lambda x: fn.stack(x, axis_name="AB"), "one letter"),
        (lambda x: fn.reshape(x), "give a new shape"),
        (lambda x: fn.reshape(x, shape=[5, -1]), r"cannot take the shape \(5, 14\)"),
        (lambda x: fn.reshape(x, shape=[-1, -1]), "only one extent"),
        (lambda x: fn.reshape(x, layout="HW"), "each of the 3 dimensions"),
        (lambda x: fn.reshape(x, rel_shape=[1, 1, 1, 1]), "only add a negative"),
        (lambda x: fn.reshape(x, src_dims=[3]), "between -1 and 2"),
        (lambda x: fn.squeeze(x, axes=0), "another number of elements"),
        (lambda x: fn.squeeze(x), "give the axes"),
        (lambda x: fn.expand_dims(x, axes=[0, 0]), "more than once"),
        (lambda x: fn.expand_dims(x, axes=0, new_axis_names="AB"), "a letter for each"),
        (lambda x: fn.pad(x, shape=300).shape(dtype=types.UINT8), "must fit in uint8"),
        (lambda x: x.property("colour"), "'source_info', 'layout'"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda api, x: graph(x), images())
