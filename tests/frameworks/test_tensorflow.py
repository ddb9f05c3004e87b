"""The TensorFlow datasets and operation, with the real TensorFlow on the CPU."""

import threading
import time

import numpy as np
import pytest
from support.photos import train, write_photos

from stoker import fn, pipeline_def

tf = pytest.importorskip("tensorflow")
plugin = pytest.importorskip("stoker.plugin.tf")
WithInputs, Input = plugin.experimental.DALIDatasetWithInputs, plugin.experimental.Input
TYPES, SHAPES = (tf.float16, tf.int32), ((4, 3, 32, 32), (4,))


@pytest.fixture
def root(tmp_path):
    return write_photos(tmp_path)


def repeating(samples):
    return pipeline_def(lambda: fn.external_source(lambda: samples), batch_size=len(samples))()


def dataset(root, device="cpu"):
    return plugin.DALIDataset(train(root, device), TYPES, SHAPES, batch_size=4)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_every_iterator_gives_the_pipelines_batches_from_the_start(root, device):
    data, reference = dataset(root, device), train(root, batch_size=4)
    expected = [[output.as_array() for output in reference.run()] for _ in range(5)]
    assert isinstance(data, tf.data.Dataset) and data.element_spec[1] == tf.TensorSpec([4], tf.int32)
    for _ in range(2):
        for (images, labels), wanted in zip(list(data.take(5)), expected, strict=True):
            np.testing.assert_array_equal(images, wanted[0])
            np.testing.assert_array_equal(labels, wanted[1][:, 0])


def test_a_dropped_iterator_stops_its_pipeline(root):
    def lanes():
        return {thread for thread in threading.enumerate() if thread.name == "stoker-lane"}

    before, iterator = lanes(), iter(dataset(root))
    next(iterator)
    assert lanes() - before
    del iterator
    assert not lanes() - before


def test_keras_trains_on_it(root):
    model = tf.keras.Sequential([tf.keras.Input((3, 32, 32)), tf.keras.layers.Flatten(), tf.keras.layers.Dense(3)])
    model.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    history = model.fit(dataset(root), epochs=2, steps_per_epoch=3, verbose=0).history
    assert np.isfinite(history["loss"]).all() and int(model.optimizer.iterations) == 6


def test_under_a_strategy_and_in_a_function(root):
    strategy = tf.distribute.MirroredStrategy(["/cpu:0"])
    iterator = iter(strategy.distribute_datasets_from_function(lambda context: dataset(root)))
    step = tf.function(lambda iterator: strategy.run(lambda _, labels: tf.reduce_sum(labels), next(iterator)))
    assert sum(int(step(iterator)) for _ in range(3)) == 12


@pytest.mark.parametrize("options", [tf.data.Options, plugin.dataset_options])
def test_a_strategys_iterator_can_be_dropped_while_it_prefetches(options):
    def slowly():
        time.sleep(0.02)
        return np.int32([1, 2])

    pipe = pipeline_def(lambda: fn.external_source(slowly), batch_size=2)()
    strategy = tf.distribute.MirroredStrategy(["/cpu:0"])
    for _ in range(20):
        data = strategy.distribute_datasets_from_function(
            lambda context: plugin.DALIDataset(pipe, tf.int32, (2,), batch_size=2).with_options(options())
        )
        iterator = iter(data)
        del data
        assert next(iterator)[0].numpy().tolist() == [1, 2]
        del iterator


@pytest.mark.parametrize(
    ("found", "declared", "given"),
    [
        ((2, 3), None, (2, 3)),
        ((2, 1), (None,), (2,)),
        ((1, 5, 1), (5,), (5,)),
        ((1, 5, 3), (None, 3), (5, 3)),
        ((2,), (2, 1), (2, 1)),
        ((1, 1), (), ()),
        ((2, 0), (2, None), (2, 0)),
    ],
)
@pytest.mark.parametrize("dtype", [tf.bool, tf.uint16, tf.int64, tf.bfloat16], ids=lambda dtype: dtype.name)
def test_extents_of_one_are_fitted(found, declared, given, dtype):
    values = np.arange(np.prod(found)).reshape(found).astype(dtype.as_numpy_dtype)
    (tensor,) = next(iter(plugin.DALIDataset(repeating(values), dtype, declared, batch_size=found[0])))
    np.testing.assert_array_equal(tensor.numpy(), values.reshape(given), strict=True)


def test_other_datasets_feed_it_until_one_ends():
    @pipeline_def
    def graph():
        text, rows = fn.external_source(name="text"), fn.external_source(name="rows", repeat_last=True)
        return text.shape(), fn.reductions.sum(rows, axis_names="W") + fn.external_source(lambda: [1, 2])

    inputs = {
        "text": tf.data.Dataset.from_tensor_slices(["a", "bb", "ccc", "dddd", "left over"]),
        "rows": Input(tf.data.Dataset.from_tensors(np.ones((2, 1, 3), np.int64)).repeat(), layout="HW", batch=True),
    }
    data = WithInputs(graph(), (tf.int64, tf.int64), ((2,), (2,)), input_datasets=inputs, batch_size=2)
    for _ in range(2):
        assert np.array(list(data)).tolist() == [[[1, 2], [4, 5]], [[3, 4], [4, 5]]]


def test_the_operation_runs_in_a_session_with_sparse_outputs():
    def graph():
        steps = fn.external_source([np.int32([step, step]) for step in range(2)])
        return steps, fn.external_source(lambda: [np.float32([1, 2]), np.float32([3])])

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        pipe = pipeline_def(graph, batch_size=2)()
        outputs = plugin.DALIIterator()(pipe, shapes=[(2,), ()], dtypes=[tf.int32, tf.float32], sparse=[False, True])
        for step in range(2):
            steps, ragged = session.run(outputs)
            assert steps.tolist() == [step, step]
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(outputs)
    assert tf.sparse.to_dense(ragged).numpy().tolist() == [[1, 2], [3, 0]]


def test_the_operation_takes_a_serialized_pipeline_in_a_function(root):
    saved = plugin.serialize_pipeline(train(root, batch_size=4))
    step = tf.function(lambda: plugin.DALIRawIterator()(serialized_pipeline=saved, dtypes=TYPES, shapes=SHAPES)[1])
    assert sorted(np.concatenate([step() for _ in range(3)])) == [0] * 4 + [1] * 4 + [2] * 4


def test_mistakes_are_named(root):
    fed, numbers = pipeline_def(lambda: fn.external_source(name="x", layout="W")), tf.data.Dataset.range(3)
    ones = np.ones((1, 3), np.int32)
    for message, mistake in {
        "output_dtypes is required": lambda: plugin.DALIDataset(train(root)),
        "2 output": lambda: plugin.DALIDataset(train(root), tf.int32),
        "old name": lambda: plugin.DALIDataset(train(root), TYPES, dtypes=TYPES),
        "DALIDatasetWithInputs": lambda: plugin.DALIDataset(fed(), tf.int64),
        "Nothing feeds": lambda: WithInputs(fed(), tf.int64),
        "no input 'y'": lambda: WithInputs(fed(), tf.int64, input_datasets={"y": numbers}),
        "declares 'W'": lambda: WithInputs(fed(), tf.int64, input_datasets={"x": Input(numbers, layout="H")}),
        "Declare tf.int32": lambda: next(iter(plugin.DALIDataset(repeating(ones), tf.int64))),
        r"has the shape \[1, 3\]": lambda: next(iter(plugin.DALIDataset(repeating(ones), tf.int32, (4,)))),
    }.items():
        with pytest.raises((TypeError, ValueError, tf.errors.OpError), match=message):
            mistake()
