import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from pipeline.driving import make, play, values
from support.photos import train, write_photos

import stoker
from stoker import Pipeline, fn, types
from stoker._device import driver
from stoker.errors import StokerError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "serialized-pipeline-v1.json"


@stoker.pipeline_def(batch_size=4, num_threads=1, enable_conditionals=True)
def varied():
    fn.random.normal()  # unused, but it has a place among the random streams
    data = fn.external_source(name="data", layout="W", dtype=types.FLOAT, repeat_last=True)
    if fn.random.coin_flip():
        data = data[::-1] * np.float32([1, 2, 3])
    limited = stoker.math.min(data, float("inf"))
    return fn.cast(limited + fn.random.uniform(range=(0, 100)), dtype=types.INT16), types.Constant([[1, 2]])


def fed_batches(pipe, count=2):
    pipe.feed_input("data", np.arange(12, dtype=np.float32).reshape(4, 3))
    return play(pipe, "r" * count)


def test_the_copy_gives_the_same_batches(tmp_path):
    pipe = varied(seed=3)
    text = pipe.serialize(filename=tmp_path / "saved.json")
    expected = fed_batches(pipe)
    assert pipe.serialize() == text
    assert fed_batches(Pipeline.deserialize(text)) == expected
    assert fed_batches(Pipeline.deserialize(filename=tmp_path / "saved.json", num_threads=2)) == expected
    assert fed_batches(Pipeline.deserialize(Pipeline.deserialize(text).serialize())) == expected
    assert fed_batches(Pipeline.deserialize(text, seed=pipe.seed ^ 1)) != expected
    blank = Pipeline()
    blank.deserialize_and_build(text)
    assert (blank.max_batch_size, blank.num_threads, fed_batches(blank)) == (4, 1, expected)


def test_writing_needs_neither_a_gpu_nor_the_data(tmp_path):
    with mock.patch.object(driver, "find_gpu", side_effect=AssertionError):
        text = train(tmp_path / "photos", "gpu", size=8).serialize()
    write_photos(tmp_path / "photos")
    assert values(Pipeline.deserialize(text).run()) == values(train(tmp_path / "photos", size=8).run())


def test_a_checkpoint_fits_the_copy(tmp_path):
    pipe = train(write_photos(tmp_path / "photos"), size=8, enable_checkpointing=True)
    pipe.run()
    assert values(Pipeline.deserialize(pipe.serialize(), checkpoint=pipe.checkpoint()).run()) == values(pipe.run())


def test_code_is_never_saved():
    with pytest.raises(StokerError, match="'function' cannot be serialized"):
        make(stoker, lambda fn: fn.python_function(function=print)).serialize()
    with pytest.warns(UserWarning, match="left out"):
        text = make(stoker, lambda fn: fn.external_source(lambda: 0, name="x")).serialize()
    assert values(Pipeline.deserialize(text, prefetch_queue_depth=1).run(x=np.ones(2))) == [[1, 1]]


def test_what_cannot_be_loaded():
    text = varied().serialize()
    with pytest.raises(StokerError, match="checksum is wrong"):
        Pipeline.deserialize(text.replace(b"coin_flip", b"uniform"))
    with pytest.raises(StokerError, match="exactly one"):
        Pipeline.deserialize()
    with pytest.raises(StokerError, match="already defined"):
        varied().deserialize_and_build(text)


def test_version_1_gives_the_batch_that_it_always_gave():
    assert json.loads(FIXTURE.read_text())["version"] == 1
    ((_, (numbers, constant)),) = fed_batches(Pipeline.deserialize(filename=FIXTURE), 1)
    assert (numbers, constant) == ([[47, 47, 45], [13, 14, 15], [62, 68, 72], [79, 88, 95]], [[[1, 2]]] * 4)


@pytest.mark.parametrize("seed", [None, -1, -7])
def test_each_load_of_an_unseeded_pipeline_draws_anew(seed):
    text = make(stoker, lambda fn: fn.random.uniform(), seed=seed).serialize()
    assert values(Pipeline.deserialize(text).run()) != values(Pipeline.deserialize(text).run())
    assert values(Pipeline.deserialize(text, seed=1).run()) == values(Pipeline.deserialize(text, seed=1).run())


def test_unnamed_sources_become_inputs():
    def graph(fn):
        first = fn.external_source(lambda: np.int32([1, 2]))
        second, third = fn.external_source(lambda: [np.int32([3, 4])] * 2, num_outputs=2, ndim=[0, 0])
        return first, third - second

    pipe = make(stoker, graph)
    with pytest.warns(UserWarning, match="feed_input for __ExternalSource_"):
        loaded = Pipeline.deserialize(pipe.serialize())
    assert values(pipe.run()) == [[1, 2], [0, 0]]
    for number in range(3):
        loaded.feed_input(f"__ExternalSource_{number}", np.int32([number, number**2]))
    assert values(loaded.run()) == [[0, 0], [1, 3]]


@pytest.mark.parametrize(("policy", "concurrency"), [(None, None), ("SINGLE", "FULL"), ("PER_OPERATOR", "NONE")])
def test_the_executors_options_come_back_as_in_dali(policy, concurrency):
    dali = pytest.importorskip("nvidia.dali")
    found = []
    for writer, reader in (dali, dali), (stoker, stoker), (dali, stoker):
        options = {
            "stream_policy": policy and writer.pipeline.StreamPolicy[policy],
            "concurrency": concurrency and writer.pipeline.OperatorConcurrency[concurrency],
        }
        loaded = reader.Pipeline.deserialize(make(writer, lambda fn: fn.random.uniform(), **options).serialize())
        found.append((loaded.stream_policy.name, loaded.concurrency.name))
    assert found[0] == found[1] == found[2]
