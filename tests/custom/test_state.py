from pathlib import Path

import numpy as np
import pytest
from support.photos import write_photos

import stoker
import stoker.dynamic as ndd
from stoker import custom, fn
from stoker.errors import StokerError
from stoker.pipeline import experimental

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def declared():
    @custom.operator(state={"total": np.zeros(1, np.int64)})
    def running_sum(value, state, refuses=-1):
        state["total"] += value
        if value == refuses:
            raise ValueError("refused")
        return state["total"]


def counting():
    return fn.external_source(lambda info: np.int64(info.idx_in_epoch), batch=False)


@stoker.pipeline_def(batch_size=2, num_threads=3, seed=1, prefetch_queue_depth=3, enable_checkpointing=True)
def summing(**arguments):
    return fn.running_sum(counting(), **arguments)


def take(pipe, batches):
    return [int(value) for _ in range(batches) for value in pipe.run()[0].as_array().ravel()]


def test_a_pipeline_resumes_at_every_step():
    wanted, pipe = np.arange(12).cumsum().tolist(), summing()
    for step in range(5):
        assert take(summing(checkpoint=pipe.checkpoint()), 2) == wanted[2 * step :][:4]
        assert take(pipe, 1) == wanted[2 * step :][:2]


def test_a_failed_batch_leaves_the_state_alone():
    pipe = summing(refuses=3)
    assert take(pipe, 1) == [0, 1]
    with pytest.raises(StokerError, match="refused"):
        pipe.run()
    saved = pipe.checkpoint()
    assert take(pipe, 1) == take(summing(refuses=3, checkpoint=saved), 1) == [5, 10]


def test_batches_that_take_another_branch_leave_it_alone():
    @stoker.pipeline_def(batch_size=1, num_threads=2, enable_conditionals=True)
    def pipeline():
        value = counting()
        return fn.running_sum(value) if value & 1 else fn.reshape(value * 0, shape=[1])

    assert take(pipeline(), 6) == [0, 1, 0, 4, 0, 9]


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_a_batch_that_is_computed_again_counts_once(policy, tmp_path):
    write_photos(tmp_path)
    min(tmp_path.rglob("*.jpg")).write_bytes(b"not an image")

    @stoker.pipeline_def(batch_size=2, num_threads=2, on_error=policy)
    def pipeline():
        files, labels = fn.readers.file(file_root=tmp_path)
        return fn.running_sum(labels * 0 + 1), fn.decoders.image(files)

    pipe = pipeline()
    assert take(pipe, 2)[-2:] == [3, 4] and len(pipe.errors) == 1


def test_debug_mode_keeps_it():
    pipe = experimental.pipeline_def(lambda: fn.running_sum(counting()))(batch_size=2, num_threads=1, debug=True)
    assert take(pipe, 2) == [0, 1, 3, 6]


def test_dynamic_calls_share_a_state_that_checkpoints_save():
    ndd.running_sum(ndd.batch([1, 2]))
    assert ndd.running_sum(10, refuses=7).item() == 13
    other = ndd.running_sum.clone()
    checkpoint = ndd.checkpoint.Checkpoint()
    checkpoint.register(ndd.running_sum)
    checkpoint.collect()
    assert (ndd.running_sum(100).item(), other(1).item()) == (113, 14)
    loaded = ndd.checkpoint.Checkpoint()
    loaded.deserialize(checkpoint.serialize())
    loaded.register(ndd.running_sum)
    assert ndd.running_sum(0).item() == 13


def test_stored_states_still_load():
    assert take(summing(checkpoint=(FIXTURES / "custom-pipeline-checkpoint-v1.json").read_text()), 1) == [10, 15]
    state = (FIXTURES / "custom-operator-state-v1.json").read_text()
    ndd.running_sum.set_state(state)
    assert ndd.running_sum(1).item() == 43
    custom.operator(lambda state: 0, name="other", state={})
    with pytest.raises(ValueError, match="belongs to running_sum"):
        ndd.other.set_state(state)
