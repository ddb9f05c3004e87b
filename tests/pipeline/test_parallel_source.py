import multiprocessing
import os
import pickle
import random
import signal
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from pipeline.driving import make, play, values
from support.waiting import DEADLINE, settle

import stoker
from stoker.errors import StokerError


def parallel(source, batch_size=5, method="fork", workers=2, options=None, **arguments):
    return make(
        stoker,
        lambda fn: fn.external_source(source, **{"parallel": True, "batch": False} | arguments),
        batch_size,
        py_start_method=method,
        py_num_workers=workers,
        **options or {},
    )


@pytest.mark.parametrize(
    ("method", "workers"), [("fork", 3), ("fork", 7), ("spawn", 2), ("forkserver", 2), ("thread", 2), ("fork", 0)]
)
def test_a_closure_with_samples_of_changing_sizes(method, workers):
    lengths = np.random.default_rng(0).integers(0, 3000, 60) * np.repeat([1, 1, 8, 1], 15)

    def source(info):
        return np.arange(lengths[info.idx_in_epoch % 60]) + info.idx_in_epoch, np.uint8([info.idx_in_batch])

    with parallel(source, method=method, workers=workers, num_outputs=2) as pipe:
        kept = [pipe.run() for _ in range(12)]
    for number, (data, places) in enumerate(kept):
        assert places.as_array().ravel().tolist() == [0, 1, 2, 3, 4]
        for index in range(5):
            sample = number * 5 + index
            np.testing.assert_array_equal(data.at(index), np.arange(lengths[sample]) + sample)


def test_a_source_may_fill_one_array_again():
    buffer = np.zeros(3, int)

    def source(info):
        buffer[:] = info.idx_in_epoch
        return buffer

    assert values(parallel(source).run()) == [[[number] * 3 for number in range(5)]]


@pytest.mark.parametrize("batch", [False, True])
def test_shared_memory_is_reused_and_is_the_output(batch):
    sample = np.ones(50_000, np.uint8)
    pipe = parallel(lambda which: [sample] * 5 if batch else sample, batch=batch)

    def address():
        settle()  # a lane that is late keeps its block, and another would be made
        return pipe.run()[0].data_ptr()

    for _ in range(8):
        address()
    settled = pipe.external_source_shm_statistics()
    blocks = pipe._pipeline_core.opened.sources[0].memory.blocks
    assert all(address() in blocks for _ in range(20))
    assert pipe.external_source_shm_statistics() == settled


def test_the_caller_may_keep_every_batch():
    pipe = parallel(lambda info: np.full(20_000, info.iteration, np.int32))
    kept = [pipe.run()[0] for _ in range(100)]
    assert len(pipe.external_source_shm_statistics()["capacities"]) < 20
    pipe.close()
    assert [np.unique(output.as_array()).tolist() for output in kept] == [[number] for number in range(100)]


def test_a_size_hint_is_taken():
    pipe = parallel(lambda info: np.ones(8), 4, bytes_per_sample_hint=1 << 16)
    pipe.run()
    assert set(pipe.external_source_shm_statistics()["per_sample_capacities"]) == {1 << 16}


def test_a_very_deep_queue():
    pipe = parallel(lambda info: np.array(info.idx_in_epoch), 200, workers=1, prefetch_queue_depth=150)
    assert [values(pipe.run())[0][0] for _ in range(20)] == list(range(0, 4000, 200))


def test_an_iterable_loses_nothing_when_another_source_ends_the_epoch():
    def graph(fn, **arguments):
        long = fn.external_source([np.full((2, 1), i) for i in range(9)], cycle="raise", **arguments)
        return long, fn.external_source([np.zeros((2, 1))] * 2, cycle="raise")

    ahead = make(stoker, lambda fn: graph(fn, parallel=True, prefetch_queue_depth=4))
    assert play(ahead, "rrrR" * 8) == play(make(stoker, graph), "rrrR" * 8)


@pytest.mark.parametrize("method", ["fork", "thread"])
def test_an_error_comes_with_its_traceback_and_costs_one_batch(method):
    def divide_badly(info):
        return np.array(1 // (info.idx_in_epoch - 8) + info.iteration * 10)

    pipe = parallel(divide_badly, method=method)
    pipe.run()
    with pytest.raises(StokerError, match=r"(?s)batch 1 of epoch 0.*in divide_badly.*ZeroDivisionError"):
        pipe.run()
    assert values(pipe.run()) == [[20] * 5]


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (lambda: os._exit(3), "exited with status 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by SIGKILL"),
    ],
)
def test_a_worker_that_dies_is_reported(die, cause):
    pipe = parallel(lambda info: die() if info.idx_in_epoch == 52 else np.ones(1))
    with pytest.raises(StokerError, match=cause):
        play(pipe, "r" * 11)
    with pytest.raises(StokerError, match=cause):
        play(pipe, "rrr")


def test_sources_that_cannot_be_sent():
    lock = threading.Lock()
    with pytest.raises(StokerError, match="cannot be pickled"):
        parallel(lambda info: lock, method="spawn").build()

    class Unloadable:
        def __reduce__(self):
            return int, ("not a number",)

    held = Unloadable()
    with pytest.raises(StokerError, match=r"(?s)could not be unpickled.*not a number"):
        parallel(lambda info: held, method="spawn", workers=1).run()


def test_a_pickler_of_the_users():
    options = {"py_callback_pickler": (pickle, {"protocol": 4})}
    assert values(parallel([[np.ones(1)]], 1, "spawn", 1, options, batch=True).run()) == [[[1]]]
    with pytest.raises(StokerError, match="cannot be pickled"):
        parallel(lambda info: 0, method="spawn", options=options).build()


@stoker.pickling.pickle_by_value
def sent_as_code(info):
    return np.array(__name__ in sys.modules)


def test_pickle_by_value():
    assert values(parallel(sent_as_code, 1, "spawn", 1).run()) == [[False]]


def test_workers_end_with_their_pipeline_even_when_busy():
    before = set(multiprocessing.active_children())
    pipe = parallel(lambda info: time.sleep(1000 * (info.iteration > 1)) or np.ones(1))
    pipe.run()
    workers = set(multiprocessing.active_children()) - before
    assert len(workers) == 2
    del pipe
    for worker in workers:
        worker.join(DEADLINE)
    assert not any(worker.is_alive() for worker in workers)


@pytest.mark.parametrize("start", ["start()", "thread = threading.Thread(target=start); thread.start(); thread.join()"])
@pytest.mark.parametrize("end", ["os.kill(os.getpid(), 9)", "pass"])
@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_no_worker_outlives_its_parent(start, end, method):
    program = f"""
import os, threading, time, numpy as np, stoker
pipe = stoker.Pipeline(2, 1, py_num_workers=2, py_start_method="{method}")
with pipe:
    source = lambda info: time.sleep(1000 * (info.iteration > 1)) or np.ones(1)
    pipe.set_outputs(stoker.fn.external_source(source, parallel=True, batch=False))
start = pipe.start_py_workers
{start}
print(len(pipe.run()[0]), flush=True)
{end}
"""
    # The workers hold the pipe open, so this returns only when they are gone.
    assert subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, timeout=120).stdout == b"2\n"


def test_a_default_socket_timeout_does_not_reach_the_workers():
    socket.setdefaulttimeout(0.001)
    try:
        pipe = parallel(lambda info: np.array(info.idx_in_epoch), batch_size=2, batch=False)
        assert [pipe.run()[0].as_array().tolist() for _ in range(20)] == np.arange(40).reshape(-1, 2).tolist()
    finally:
        socket.setdefaulttimeout(None)


@pytest.mark.parametrize("in_workers", [False, True])
@pytest.mark.parametrize("batch", [False, True])
def test_values_to_spare_are_an_error(batch, in_workers):
    def graph(fn):
        return fn.external_source(lambda _: [np.zeros(2)] * 3, 2, batch=batch, parallel=in_workers)

    with pytest.raises(StokerError, match="num_outputs is 2, but 3 value"):
        make(stoker, graph).run()


@pytest.mark.parametrize("batch", [False, True])
def test_workers_draw_their_own_numbers_from_the_pipelines_seed(batch):
    torch = pytest.importorskip("torch")

    def source(which):
        sample = np.float64([np.random.rand(), random.random(), torch.rand(1, dtype=torch.float64).item()])
        return [sample] if batch else sample

    def draws(seed):
        with parallel(source, 4, workers=4, batch=batch, options={"seed": seed}) as pipe:
            return np.concatenate([pipe.run()[0].as_array() for _ in range(6)]).ravel().tolist()

    first = draws(1)
    assert first == draws(1)
    assert len({*first, *draws(None), *draws(None)}) == 3 * len(first)


def test_a_parallel_generator_keeps_its_own_seed():
    def source():
        np.random.seed(5)
        while True:
            yield np.random.rand(1)

    with parallel(source, batch=True) as pipe:
        assert [pipe.run()[0].at(0) for _ in range(3)] == list(np.random.RandomState(5).rand(3))
