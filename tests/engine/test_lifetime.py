"""What a pipeline holds, when it lets go, and how long its outputs last."""

import gc
import os
import threading

import numpy as np
import pytest
from support.image_files import save
from support.photos import photo, train, write_photos
from support.programs import run_python
from support.waiting import wait_until

from stoker import Pipeline, fn, pipeline_def
from stoker.errors import SampleError, StokerError
from stoker.pipeline._pipeline import built

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])
pytestmark = pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="reads /proc")


@pytest.fixture
def photos(tmp_path):
    """With a PNG, since the codecs have threads of their own."""
    (write_photos(tmp_path) / "cats/0.png").write_bytes(save(photo(0), "PNG"))
    return tmp_path


def handles():
    return {(kind, name) for kind in ("task", "fd") for name in os.listdir(f"/proc/self/{kind}")}


def pools_of(pipe):
    return list(built(pipe).executor.resources.pools.values())


def assert_released(before, pools):
    wait_until(lambda: handles() <= before)  # the kernel lists a thread for a moment after it has been joined
    assert [pool.reserved_bytes for pool in pools] == [0] * len(pools)


@DEVICES
@pytest.mark.parametrize("ending", ["close", "with", "del", "cycle"])
def test_nothing_is_left_behind(photos, device, ending):
    with train(photos, device, batch_size=13) as pipe:
        pipe.run()  # libraries and drivers keep what they open on first use
    gc.collect()
    before = handles()
    pipe = train(photos, device, size=64)
    pools = pools_of(pipe)
    for _ in range(3):
        pipe.run()
    assert handles() - before and any(pool.reserved_bytes for pool in pools)
    if ending == "close":
        pipe.close()
    elif ending == "with":
        with pytest.raises(KeyError), pipe:
            raise KeyError
    elif ending == "del":
        del pipe
    else:
        pipe.itself = pipe
        del pipe
        gc.collect()
    assert_released(before, pools)


@DEVICES
@pytest.mark.parametrize("kept", [0, 700], ids=["refused while planning", "refused while decoding"])
def test_failed_batches_leave_no_buffer_behind(photos, device, kept):
    victim = photos / "cats/0.jpg"
    victim.write_bytes(victim.read_bytes()[:kept])
    with train(photos, device, batch_size=13) as pipe:
        pools = pools_of(pipe)
        for _ in range(3):
            with pytest.raises(SampleError):
                pipe.run()
    gc.collect()
    assert [pool.reserved_bytes for pool in pools] == [0] * len(pools)


def test_a_closed_pipeline_says_so_and_may_be_closed_again(photos):
    pipe = train(photos)
    pipe.run()
    pipe.close()
    pipe.close()
    with pytest.raises(StokerError, match="closed"):
        pipe.run()


def test_closing_from_another_thread_ends_a_running_loop(photos):
    errors, started = [], threading.Event()

    def loop(pipe):
        try:
            while True:
                pipe.run()
                started.set()
        except Exception as error:
            errors.append(error)

    for _ in range(20):
        started.clear()
        with train(photos, size=128) as pipe:
            thread = threading.Thread(target=loop, args=(pipe,), daemon=True)
            thread.start()
            assert started.wait(60)
        thread.join(60)
        assert not thread.is_alive()
    assert {(type(error), "closed" in str(error)) for error in errors} == {(StokerError, True)}


@DEVICES
def test_outputs_outlive_later_batches_and_the_pipeline(photos, device):
    with train(photos, device, size=64) as pipe:
        pools = pools_of(pipe)
        batch, sample = pipe.run()[0], pipe.run()[0][3]
        expected = batch.as_array().copy(), np.array(sample.as_cpu())
        for _ in range(10):
            pipe.run()
    np.testing.assert_array_equal(batch.as_array(), expected[0])
    np.testing.assert_array_equal(sample.as_cpu(), expected[1])
    assert any(pool.reserved_bytes for pool in pools)
    del batch, sample
    assert not any(pool.reserved_bytes for pool in pools)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_an_exported_batch_holds_its_memory_until_it_goes(photos, library):
    with train(photos, size=64) as pipe:
        (pool,) = pools_of(pipe)
        exported = pytest.importorskip(library).from_dlpack(pipe.run()[0])
        expected = exported.tolist()
        for _ in range(10):
            pipe.run()
    assert pool.reserved_bytes and exported.tolist() == expected
    del exported
    assert not pool.reserved_bytes


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_host_memory_stays_flat(photos, device):
    program = """
import os, sys
from support.photos import train
from support.waiting import settle
pipe = train(sys.argv[1], sys.argv[2], size=64)
for batches in (500, 2000):
    for _ in range(batches):
        pipe.run()
    settle()
    resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
    print(resident, sys.getallocatedblocks(), len(os.listdir("/proc/self/fd")))
"""
    lines = run_python("-c", program, photos, device).stdout.splitlines()
    resident, objects, descriptors = np.diff([list(map(int, line.split())) for line in lines], axis=0)[0]
    assert resident < 4 << 20  # a leak of 2 KB a batch would pass this mark
    assert objects < 2000  # as would one object a batch
    assert descriptors == 0


@DEVICES
@pytest.mark.parametrize(
    ("ending", "status"),
    [("pass", 0), ("sys.exit(3)", 3), ("threading.Thread(target=loop, daemon=True).start(); pipe.run()", 0)],
    ids=["end of the script", "sys.exit", "a daemon thread is loading"],
)
def test_a_program_may_exit_in_the_middle_of_an_epoch(photos, device, ending, status):
    program = f"""
import contextlib, sys, threading
from support.photos import train
from stoker.errors import StokerError
pipe = train(sys.argv[1], sys.argv[2], batch_size=64, size=224)
kept = pipe.run()
def loop():
    with contextlib.suppress(StokerError):
        while True:
            pipe.run()
{ending}
"""
    assert run_python("-W", "ignore", "-c", program, photos, device, status=status).stderr == ""


@DEVICES
def test_a_forked_child_can_load_and_exit_and_the_parent_carries_on(photos, device):
    program = """
import os, sys
from support.photos import train
from stoker.errors import StokerError
def second_batch():
    with train(sys.argv[1], batch_size=13) as fresh:
        return [fresh.run()[0].as_array().tobytes() for _ in range(2)][1]
expected = second_batch()
pipe = train(sys.argv[1], sys.argv[2], batch_size=13)
kept = pipe.run()
if os.fork() == 0:
    try:
        pipe.run()
    except StokerError as error:
        print("refused", "fork" in str(error))
    print("child", second_batch() == expected)
    sys.exit(7)
print("parent", os.waitstatus_to_exitcode(os.wait()[1]), pipe.run()[0].as_array().tobytes() == expected)
"""
    result = run_python("-W", "ignore", "-c", program, photos, device)
    assert (result.stdout, result.stderr) == ("refused True\nchild True\nparent 7 True\n", "")


@pytest.mark.parametrize("method", ["fork", "thread"])
def test_a_parallel_source_leaves_no_shared_memory_behind(method):
    @pipeline_def(batch_size=2, py_num_workers=2, py_start_method=method)
    def count():
        return fn.external_source(lambda info: np.full(5000, info.idx_in_epoch), batch=False, parallel=True)

    gc.collect()
    before = handles()
    with count() as pipe:
        kept = [pipe.run()[0] for _ in range(3)][-1]
    assert kept.as_array()[:, -1].tolist() == [4, 5]
    del kept
    assert_released(before, [])


def test_with_closes_a_subclass_too():
    class Draws(Pipeline):
        def define_graph(self):
            with self:
                return fn.random.uniform()

    gc.collect()
    before = handles()
    with Draws(2, 2) as pipe:
        assert len(pipe.run()[0]) == 2
    assert_released(before, [])


def test_a_pipeline_built_in_a_block_runs_after_it():
    threads = threading.active_count()
    pipe = pipeline_def(lambda: fn.random.coin_flip(probability=1.0))(batch_size=3, num_threads=1)
    with pipe:
        pipe.build()
    assert threading.active_count() <= threads
    assert pipe.run()[0].as_array().tolist() == [1, 1, 1]
    pipe.close()
