"""The Paddle iterators, with the real Paddle on the CPU."""

import numpy as np
import pytest
from support.photos import train, write_photos

from stoker import fn, pipeline_def
from stoker.tensors import TensorCPU

paddle = pytest.importorskip("paddle")
plugin = pytest.importorskip("stoker.plugin.paddle")
PARTIAL = plugin.LastBatchPolicy.PARTIAL


def first(samples, entry="x", **options):
    pipe = pipeline_def(lambda: fn.external_source(lambda: samples), batch_size=len(samples), num_threads=1)()
    return next(plugin.DALIGenericIterator(pipe, [entry], **options))[0]["x"]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_epochs_are_the_pipelines_batches_and_stay_valid(tmp_path, device):
    root = write_photos(tmp_path)
    iterator = plugin.DALIClassificationIterator(train(root, device), reader_name="reader", last_batch_policy=PARTIAL)
    batches, reference = [batch for (batch,) in iterator], train(root)
    assert [batch["data"].shape()[0] for batch in batches] == [5, 5, 2]
    for batch, count in zip(batches, (5, 5, 2), strict=True):
        for name, expected in zip(("data", "label"), reference.run(), strict=True):
            np.testing.assert_array_equal(paddle.to_tensor(batch[name]).numpy(), expected.as_array()[:count])


def test_a_static_program_is_fed():
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program()):
            total = paddle.sum(paddle.static.data("x", [None, 3], "float32"))
        feed = {"x": first(np.ones((2, 3), np.float32))}
        assert paddle.static.Executor(paddle.CPUPlace()).run(program, feed, [total]) == [6]
    finally:
        paddle.disable_static()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int16, np.int32, np.int64, np.float16, np.float64])
@pytest.mark.parametrize("shape", [(3,), (3, 2), (3, 0)])
def test_types_and_shapes(dtype, shape):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    tensor = first(values)
    np.testing.assert_array_equal(np.array(tensor), values, strict=True)
    assert tensor._dtype() == plugin.to_paddle_type(TensorCPU(values))


def test_levels_of_detail():
    samples = [np.full((rows, columns, 2), rows, np.int32) for rows, columns in ((2, 3), (0, 1), (1, 2))]
    tensor = first(samples, ("x", 2))
    assert tensor.lod() == [[0, 2, 2, 3], [0, 3, 6, 8]] and np.array(tensor).tolist() == [[2, 2]] * 6 + [[1, 1]] * 2
    cut = first(samples, ("x", 2), size=1, last_batch_policy=PARTIAL)
    assert cut.lod() == [[0, 2], [0, 3, 6]] and cut.shape() == [6, 2]
    assert plugin.lod_tensor_clip(tensor, 0).shape() == [0, 2]
    assert first([np.ones((2, 4)), np.ones((1, 4))], ("x", 1)).lod() == [[0, 2, 3]]
    for entry, message in (("x", "cannot be one tensor"), (("x", 1), "Raise its LoD"), (("x", 4), "cannot be 4")):
        with pytest.raises(ValueError, match=message):
            first(samples, entry)


def test_a_type_that_paddle_lacks_is_refused():
    with pytest.raises(TypeError, match=r"fn\.cast"):
        first(np.ones(2, np.uint16))


def test_feed_ndarray():
    target = paddle.zeros([3], "int32")
    plugin.feed_ndarray(TensorCPU(np.int32([1, 2, 3])), target.data_ptr())
    assert target.tolist() == [1, 2, 3]
