import numpy as np
import pytest
from support.numbered import write_numbered

from stoker import Loader, Pipeline, fn

BOXES = [np.full((count, 4), count, np.float32) for count in (1, 0, 3, 2, 2, 2, 0, 0, 0)]
DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])


def loader(tmp_path, device, **options):
    with Pipeline(3, 1) as pipe:
        data, boxes = fn.readers.file(files=write_numbered(tmp_path, 9), labels=BOXES)
        pipe.set_outputs(*((data.gpu(), boxes.gpu()) if device == "gpu" else (data, boxes)))
    return Loader(pipe, ["data", "boxes"], **options)


@DEVICES
@pytest.mark.parametrize("framework", ["torch", "jax", "numpy"])
def test_outputs_are_the_frameworks_own_and_ragged_ones_are_lists(tmp_path, framework, device):
    module = pytest.importorskip(framework)
    kind = getattr(module, {"torch": "Tensor", "jax": "Array", "numpy": "ndarray"}[framework])
    ragged, uniform, empty = loader(tmp_path, device, framework=framework, mark_padding=True)
    assert all(isinstance(array, kind) for array in (ragged["data"], ragged["padding"], *ragged["boxes"]))
    assert [boxes.tolist() for boxes in ragged["boxes"]] == [boxes.tolist() for boxes in BOXES[:3]]
    assert uniform["data"][:, 0].tolist() == [3, 4, 5]
    assert (tuple(uniform["boxes"].shape), tuple(empty["boxes"].shape)) == ((3, 2, 4), (3, 0, 4))
    if framework != "numpy":
        assert ("cuda" in str(uniform["data"].device)) == (device == "gpu") or (framework, device) == ("jax", "cpu")


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_padding(tmp_path, device):
    first, second, _ = loader(tmp_path, device, framework="numpy", ragged={"boxes": "pad"}, pad_value=-1)
    assert first["boxes"][..., 0].tolist() == [[1, -1, -1], [-1, -1, -1], [3, 3, 3]]
    assert first["boxes_shape"].tolist() == [[1, 4], [0, 4], [3, 4]] and second["boxes_shape"].tolist() == [[2, 4]] * 3
    assert next(iter(loader(tmp_path, device, framework="numpy", ragged="pad")))["boxes"].shape == (3, 3, 4)


def test_a_named_output_is_a_list_in_every_batch(tmp_path):
    assert all(
        isinstance(batch["boxes"], list)
        for batch in loader(tmp_path, "cpu", framework="numpy", ragged={"boxes": "list"})
    )


def padded_pair(dtype, pad_value, device="cpu"):
    with Pipeline(2, 1) as pipe:
        data = fn.external_source(lambda: [np.ones((1, 2), dtype), np.ones((2, 1), dtype)])
        pipe.set_outputs(data.gpu() if device == "gpu" else data)
    return next(iter(Loader(pipe, ["data"], framework="numpy", ragged="pad", pad_value=pad_value)))["data"]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("dtype", "value"),
    [("u1", 255), ("i2", -100.0), ("i4", 2**24 + 1), ("i8", 2**63 - 1), ("i8", -(2**63)), ("u8", 2**64 - 2),
     ("f2", -np.inf), ("f4", 0.1), ("f4", np.nan), ("f8", 0.1), ("f8", 1e300), ("?", 0)],
)  # fmt: skip
def test_the_pad_value_is_exact(dtype, value, device):
    expected = np.array([[[1, 1], [value, value]], [[1, value], [1, value]]], dtype)
    np.testing.assert_array_equal(padded_pair(dtype, value, device), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "value"), [("u1", -1), ("u1", 256), ("i4", 0.5), ("i8", np.nan), ("i8", np.inf), ("f2", -1e9), ("?", 2)]
)
def test_a_pad_value_that_the_type_cannot_hold(dtype, value):
    with pytest.raises(ValueError, match=f"'data' is {np.dtype(dtype)}, which cannot hold pad_value"):
        padded_pair(dtype, value)


def test_an_integer_that_jax_would_wrap():
    pytest.importorskip("jax")
    with Pipeline(1, 1) as pipe:
        pipe.set_outputs(fn.external_source([np.int64([7]), np.int64([2**40])]))
    batches = iter(Loader(pipe, ["id"], framework="jax"))
    assert next(batches)["id"].tolist() == [7]
    with pytest.raises(ValueError, match=f"cannot hold {2**40}"):
        next(batches)
