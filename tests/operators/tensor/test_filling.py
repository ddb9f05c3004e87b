import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, floats, images, ints, noise

from stoker.types import DALIDataType


@pytest.mark.parametrize(("axis", "layout"), [(0, "CHW"), (1, "HCW"), (-1, "HWC")])
@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_one_hot(axis, layout, dtype):
    masks = Data([(noise(shape) % 7).astype(dtype) - 1 for shape in ((3, 4), (40, 50), (1, 2))], "HW")
    (output,) = check_operator(
        calling("one_hot", num_classes=5, axis=axis, axis_name="C", on_value=0.9, off_value=0.025),
        masks,
        reference=lambda x: np.stack([np.where(x == n, 0.9, 0.025) for n in range(5)], axis).astype(np.float32),
        dali=EXACT,
    )
    assert output.layout == layout


@pytest.mark.parametrize("dtype", [DALIDataType.INT8, DALIDataType.INT16, DALIDataType.INT64])
def test_one_hot_of_labels_is_a_vector(dtype):
    graph, element = calling("one_hot", num_classes=4, off_value=-1, dtype=dtype), dtype.name.lower()
    check_operator(
        graph,
        ints([1], [3]),
        reference=lambda x: (np.eye(4, dtype=int)[x[0]] * 2 - 1).astype(element),
        dali=EXACT,
        empty=False,
    )


@pytest.mark.parametrize(("name", "value"), [("zeros", 0), ("ones", 1)])
def test_zeros_and_ones(name, value):
    def graph(api, like, shape):
        make, make_like = getattr(api.fn, name), getattr(api.fn, f"{name}_like")
        return (
            make_like(like),
            make_like(like, dtype=api.types.FLOAT),
            make(shape=shape, dtype=api.types.INT16, layout="HW", device=api.device),
            make(device=api.device),
        )

    def reference(like, shape):
        return np.full_like(like, value), np.full_like(like, value, "f4"), np.full(shape, value, "i2"), np.int32(value)

    check_operator(graph, images(), ints([2, 3], [0, 4], [70, 90]), reference=reference, dali=EXACT)


@pytest.mark.parametrize("shape", [(), (3,), (2, 1), (1, 1, 1)])
def test_full_broadcasts(shape):
    values = [noise(shape, "i8", seed) for seed in range(2)]
    graph = calling("full", shape=[4, 2, 3], layout="HWC")
    check_operator(graph, values, reference=lambda x: np.full((4, 2, 3), x), dali=EXACT, empty=False)


def test_full_like_converts():
    fills = floats(*[[1.4, 2.6, 254.7]] * 3)
    check_operator(
        calling("full_like"), images(), fills, reference=lambda x, _: np.full_like(x, [1, 3, 255]), dali=EXACT
    )


def test_cast_like():
    def graph(api, x, like):
        return api.fn.cast_like(x, like), api.fn.cast_like(x * 2.0, like + 1)

    check_operator(
        graph, images(), ints(1, 2, 3), reference=lambda x, _: (x.astype("i4"), x.astype("i4") * 2), dali=EXACT
    )


def test_refusals():
    assert_refused(calling("full", shape=[2, 3]), ints([1, 2]), saying="must broadcast")
    assert_refused(calling("zeros", shape=[-1]), batch_size=1, saying="cannot be negative")
    assert_refused(calling("ones", shape=[2**40, 2**40]), batch_size=1, saying="no memory can hold")
    assert_refused(calling("one_hot", num_classes=2, axis=2), ints([1, 0]), saying="out of range")
