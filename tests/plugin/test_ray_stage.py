"""The stage that Ray calls, which needs no Ray itself. tests/frameworks/test_ray.py runs it on Ray."""

import pickle

import numpy as np
import pytest
from support.image_files import save
from support.photos import photo

from stoker import fn, pipeline_def, types
from stoker.errors import SampleError
from stoker.plugin.ray import PipelineStage


@pipeline_def(batch_size=4, num_threads=1)
def decode(device="cpu"):
    return fn.decoders.image(fn.external_source(name="bytes"), device=device)


@pipeline_def(batch_size=4, num_threads=1)
def add():
    return fn.external_source(name="a") + fn.external_source(name="b")


def block(count, bad=(), instead=b"?"):
    files = [instead if i in bad else save(photo(i), "PNG") for i in range(count)]
    return {"id": np.arange(count), "bytes": np.array(files, object)}


def ids(result):
    for number, image in zip(result["id"], result["image"], strict=True):
        np.testing.assert_array_equal(image, photo(int(number)))
    return result["id"].tolist()


@pytest.mark.parametrize(("device", "depth"), [("cpu", 1), ("cpu", 3), ("mixed", 2)])
def test_each_call_gives_just_its_own_rows(device, depth):
    stage = PipelineStage(decode(device, prefetch_queue_depth=depth), ["image"])
    for count in (1, 4, 19, 3):
        assert ids(stage(block(count))) == list(range(count))
        assert stage._pipeline.empty()
    assert stage(block(0)) == stage({}) == {}


def test_skipped_and_replaced_rows_stay_aligned():
    skip = PipelineStage(decode(on_error="skip", output_dtype=[types.UINT8], output_ndim=3), ["image"])
    assert ids(skip(block(10, bad={0, 1, 2, 3, 5, 9}))) == [4, 6, 7, 8]
    assert ids(skip(block(5, bad={1}, instead=None))) == [0, 2, 3, 4]
    assert skip(block(2, bad={0, 1})) == {}
    replaced = ids(PipelineStage(decode(on_error="replace"), ["image"])(block(8, bad={0, 6})))
    assert len(replaced) == 8 and set(replaced) == {1, 2, 3, 4, 5, 7}


def test_a_failed_call_leaves_nothing_behind():
    stage = PipelineStage(decode(), ["image"])
    with pytest.raises(SampleError):
        stage(block(12, bad={1}))
    assert ids(stage(block(2))) == [0, 1]


def test_columns_are_renamed_kept_and_replaced():
    values = np.arange(12).reshape(6, 2)
    values.flags.writeable = False
    batch = {"a": values, "other": values[:, ::-1], "name": np.array(list("uvwxyz"))}
    result = PipelineStage(add(), ["a"], inputs={"b": "other"})(batch)
    assert list(result) == ["name", "a"] and result["a"].tolist() == (values + values[:, ::-1]).tolist()
    assert list(PipelineStage(add(), ["sum"], inputs={"b": "a"}, keep=["a"])(batch)) == ["a", "sum"]


def test_text_and_lists_of_lists():
    echo = pipeline_def(lambda: fn.external_source(name="x"), batch_size=2, num_threads=1)
    assert list(map(bytes, PipelineStage(echo(), ["x"])({"x": np.array(["é", "abc"])})["x"])) == ["é".encode(), b"abc"]
    nested = np.fromiter([np.arange(2), np.arange(2)], object)
    assert PipelineStage(echo(), ["x"])({"x": [nested]})["x"].tolist() == [[[0, 1], [0, 1]]]


@pytest.mark.parametrize("seed", [None, 3])
def test_workers_do_not_repeat_each_others_draws(seed):
    noise = pipeline_def(lambda: fn.random.uniform(fn.external_source(name="x")), batch_size=4, seed=seed)
    stage = PipelineStage(noise(num_threads=1), ["y"])
    first = stage({"x": np.arange(9)})["y"]
    other = pickle.loads(pickle.dumps(stage))
    assert len({*first, *other({"x": np.arange(9, 18)})["y"]}) == 18
    assert (other({"x": np.arange(9)})["y"] == first).all() == (seed is not None)


def test_mistakes_are_named():
    for message, mistake in {
        "A Pipeline is needed": lambda: PipelineStage(add, ["sum"]),
        "1 output": lambda: PipelineStage(add(), ["x", "y"]),
        "no input 'c'": lambda: PipelineStage(add(), ["sum"], inputs={"c": "a"}),
        "no input for a column": lambda: PipelineStage(pipeline_def(lambda: 1)(), ["x"]),
        "both kept and replaced": lambda: PipelineStage(add(), ["a"], keep=["a"]),
        "no column 'b'": lambda: PipelineStage(add(), ["sum"])({"a": [1]}),
        "equally long": lambda: PipelineStage(add(), ["sum"])({"a": [1], "b": [1, 2]}),
        "null in row 1": lambda: PipelineStage(decode(), ["image"])(block(2, bad={1}, instead=None)),
        "output_ndim says 2": lambda: PipelineStage(decode(output_ndim=2), ["image"])(block(1)),
        "batch_format": lambda: PipelineStage(add(), ["sum"])([1]),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            mistake()
