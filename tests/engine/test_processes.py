"""Forks, threads, Ctrl-C and exit, in real processes. A hang fails by `run_python`'s own limit."""

import os
import pickle
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.photos import train, write_photos
from support.programs import run_python

import stoker
from stoker import fn, pipeline_def
from stoker.errors import StokerError

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import stoker
from stoker import fn, pipeline_def
from stoker.errors import StokerError

def make(define, **options):
    return pipeline_def(define)(**{"batch_size": 2, "num_threads": 2, **options})
def take(pipe, batches=1):
    return [number for _ in range(batches) for number in pipe.run()[0].as_array().ravel().tolist()]
def count(info):
    return np.array(info.idx_in_epoch)
def parallel():
    return fn.external_source(count, batch=False, parallel=True)
def labels():
    return fn.readers.file(files=[np.__file__] * 100, labels=list(range(100)))[1]
def in_child(function):
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        function()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def run(program, *arguments, status=0, **variables):
    result = run_python(
        "-W", "ignore", "-c", PRELUDE + textwrap.dedent(program), *arguments, status=status, **variables
    )
    assert result.stderr == ""
    return result.stdout.split()


def test_a_child_leaves_the_parents_workers_alone_and_has_its_own():
    run("""
    pipe, unbuilt = make(parallel, py_num_workers=2), make(parallel)
    from stoker.pipeline import experimental
    fed = make(lambda: fn.external_source(name="x"))
    debugged = experimental.pipeline_def(labels)(batch_size=2, debug=True)
    assert take(pipe) == take(debugged) == [0, 1]
    fed.build()
    def child():
        for use in (pipe.run, pipe.schedule_run, lambda: fed.feed_input("x", np.zeros(2)), debugged.run):
            try:
                use()
            except StokerError as error:
                assert "before a fork" in str(error)
            else:
                raise AssertionError(use)
        pipe.close()
        assert take(unbuilt, 2) == [0, 1, 2, 3]
    in_child(child)
    in_child(lambda: None)
    assert take(pipe, 10) == list(range(2, 22))
    """)


def test_forking_while_other_threads_are_loading():
    assert (
        run("""
    import stoker.dynamic as ndd
    pipe, stop = make(labels), threading.Event()
    def dynamic():
        return int(np.array((ndd.as_tensor(np.ones(100000, np.int32)) + 1).evaluate())[-1])
    def loop(function):
        while not stop.is_set():
            function()
    pipe.run(), dynamic()
    threads = [threading.Thread(target=loop, args=(each,)) for each in (pipe.run, dynamic)]
    for thread in threads:
        thread.start()
    def child():
        try:
            pipe.run()
        except StokerError as error:
            print("fork" in str(error), take(make(labels)) == [0, 1], dynamic() == 2)
        stoker.memory_stats()
    for _ in range(5):
        in_child(child)
    stop.set()
    """)
        == ["True"] * 15
    )


@pytest.mark.gpu
def test_after_the_parent_used_the_gpu_a_child_falls_back_to_the_cpu():
    program = """
    def check():
        pipe = make(lambda: labels().gpu() + 1)
        print(pipe.run()[0].as_cpu().as_array().ravel().tolist() == [1, 2], pipe.stats()["device"] == "CPU")
        return pipe
    kept = check()
    in_child(check)
    kept.run()
    """
    assert run(program, STOKER_REQUIRE_GPU="0") == ["True", "False", "True", "True"]


def test_pickling_a_pipeline_for_a_spawned_worker_is_explained():
    with pytest.raises(TypeError, match="Make it in the process that runs it"):
        pickle.dumps(stoker.pipeline_def(lambda: 1)(batch_size=2))


def test_pipelines_run_inside_dataloader_workers():
    pytest.importorskip("torch")
    run("""
    import torch.utils.data as data
    class Numbers(data.IterableDataset):
        def __iter__(self):
            yield take(make(labels), 2) + take(make(parallel), 2)
    own = make(parallel)
    assert take(own) == [0, 1]
    loader = data.DataLoader(Numbers(), batch_size=None, num_workers=2, multiprocessing_context="fork")
    assert list(loader) == [[0, 1, 2, 3] * 2] * 2
    assert take(own) == [2, 3]
    """)


@pytest.mark.parametrize("kind", ["reader", "serial", "parallel"])
@pytest.mark.parametrize("through_loader", [False, True])
def test_threads_that_share_a_pipeline_get_each_batch_once(kind, through_loader):
    def count(info):
        if info.idx_in_epoch == 120:
            raise StopIteration
        return np.array(info.idx_in_epoch)

    @pipeline_def(batch_size=2, num_threads=2, py_start_method="thread")
    def define():
        if kind == "reader":
            return fn.readers.file(files=[__file__] * 120, labels=list(range(120)))[1]
        return fn.external_source(count, batch=False, parallel=kind == "parallel")

    with define() as pipe, ThreadPoolExecutor(4) as threads:
        if through_loader:
            epoch = iter(stoker.Loader(pipe, ["x"], framework="numpy"))
            shares = threads.map(lambda _: [batch["x"] for batch in epoch], range(4))
        else:
            shares = threads.map(lambda _: [pipe.run()[0].as_array() for _ in range(15)], range(4))
        assert sorted(np.ravel([batch for share in shares for batch in share])) == list(range(120))


def test_threads_with_a_pipeline_each_do_not_disturb_one_another():
    def draws(seed):
        with pipeline_def(lambda: fn.random.uniform(shape=[50]) * 2)(batch_size=4, num_threads=2, seed=seed) as pipe:
            return [pipe.run()[0].as_array().tolist() for _ in range(10)]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(draws, range(8))) == list(map(draws, range(8)))


def test_ctrl_c_ends_any_wait_and_loses_no_batch():
    """The source sends the signal, and then waits until it has taken effect."""
    run("""
    import multiprocessing
    parent, ready = os.getpid(), multiprocessing.Semaphore(0)
    def passing(number):
        if number == 5 and sent.acquire(False):
            ready.acquire()
            os.kill(parent, signal.SIGINT)
            gate.acquire()
        return np.array(number)
    class Numbers:
        number = 0
        def __iter__(self):
            return self
        def __next__(self):
            value = passing(self.number)
            self.number += 1
            return value
    indexed = lambda info: passing(info.idx_in_epoch)
    for define, options in [
        (lambda: fn.external_source(Numbers(), batch=False), {}),
        (lambda: fn.external_source(indexed, batch=False), {}),
        (lambda: fn.external_source(map(passing, range(99)), batch=False), {"timeout": 999}),
        (lambda: fn.external_source(indexed, batch=False, parallel=True), {}),
        (lambda: fn.python_function(labels(), function=passing), {}),
    ]:
        sent, gate = multiprocessing.Semaphore(1), multiprocessing.Semaphore(0)
        with make(define, prefetch_queue_depth=1, **options) as pipe:
            seen = take(pipe, 2)
            try:
                ready.release()
                pipe.run()
            except KeyboardInterrupt:
                gate.release()
            assert seen + take(pipe, 3) == list(range(10))
    """)


def test_a_build_that_ctrl_c_ended_can_be_made_again(tmp_path, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    with train(write_photos(tmp_path)) as pipe, train(tmp_path) as other:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(os, "scandir", interrupted)
            pipe.build()
        np.testing.assert_array_equal(pipe.run()[0].as_array(), other.run()[0].as_array())


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("through_loader", [False, True])
def test_an_error_while_looking_ahead_loses_no_batch(error, through_loader):
    class Sampler:
        passes = 0

        def __len__(self):
            return 10

        def __iter__(self):
            self.passes += 1
            if self.passes == 2:
                raise error
            return iter(range(10))

    @pipeline_def(batch_size=2)
    def define():
        listed = {"files": [__file__] * 10, "labels": list(range(10))}
        return fn.readers.file(**listed, sampler=range(10))[1], fn.readers.file(**listed, sampler=Sampler())[1]

    seen, errors = [], []
    with define() as pipe:
        loader = stoker.Loader(pipe, ["a", "b"], framework="numpy") if through_loader else None
        for _ in range(3):
            epoch = (lambda: [each.as_array() for each in pipe.run()]) if loader is None else iter(loader).__next__
            for _ in range(5):
                try:
                    batch = epoch()
                except (KeyboardInterrupt, StokerError) as caught:
                    errors.append(caught)
                    batch = epoch()
                seen.append(np.reshape(list(batch.values()) if through_loader else batch, (2, 2)))
    assert len(errors) == 1 and np.hstack(seen).tolist() == [list(range(10)) * 3] * 2


def test_a_generator_that_ctrl_c_ended_is_not_taken_for_the_end_of_the_epoch():
    def generator():
        yield np.zeros(1)
        raise KeyboardInterrupt

    with pipeline_def(lambda: fn.external_source(generator))(batch_size=1, prefetch_queue_depth=1) as pipe:
        pipe.run()
        with pytest.raises(KeyboardInterrupt):
            pipe.run()
        with pytest.raises(StokerError, match="Ctrl-C ended"):
            pipe.run()


def test_ctrl_c_ends_a_native_call_in_dynamic_mode():
    """The signal comes once the call has used some CPU time, and the call must stop short of its end."""
    assert run("""
    import stoker.dynamic as ndd
    def blur(count):
        images = ndd.as_batch(np.ones((count, 512, 512, 1), np.float32), layout="HWC")
        with ndd.EvalContext(num_threads=1):
            start = time.process_time()
            try:
                signal.setitimer(signal.ITIMER_PROF, 0.1 * (count > 4))
                ndd.gaussian_blur(images, window_size=501, sigma=90.0).evaluate()
            except KeyboardInterrupt:
                print("interrupted")
            return (time.process_time() - start) / count
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    blur(1)
    assert blur(100) < blur(4) / 2
    """) == ["interrupted"]


STUCK = {
    "function": "make(lambda: fn.python_function(labels(), function=stick))",
    "read": "reading(stick)",
    "codec": "reading(lambda lane: lane.map(stick, [0]))",
    "source": "make(lambda: fn.external_source(stick))",
    "source with a timeout": "make(lambda: fn.external_source(stick), timeout=999)",
    "worker": "make(lambda: fn.external_source(lambda info: stick(), parallel=True), py_start_method='thread')",
}


@pytest.mark.parametrize("ending", ["close", "exit"])
def test_a_stuck_pipeline_does_not_keep_the_program(ending):
    run(f"""
    import contextlib
    from stoker.pipeline._pipeline import built
    from stoker._operators.readers.contents import Contents
    pipes, reads = [], {{}}
    def sticking(stuck):
        return lambda *arguments: stuck.set() or threading.Event().wait()
    def reading(read):
        pipe = make(labels)
        reads[built(pipe).executor.resources] = read
        return pipe
    def read(self, call, *rest, usual=Contents.read, **options):
        reads.get(call.lane.resources, id)(call.lane)
        return usual(self, call, *rest, **options)
    Contents.read = read
    def wait(pipe):
        with contextlib.suppress(StokerError):
            pipe.run()
    for code in {list(STUCK.values())}:
        stuck = threading.Event()  # its own, since an earlier pipeline's other lanes may get stuck at any time
        pipes.append(eval(code, globals() | dict(stick=sticking(stuck))))
        threading.Thread(target=wait, args=pipes[-1:], daemon=True).start()
        stuck.wait()
        if "{ending}" == "close":
            pipes[-1].close()
    """)


def test_daemon_threads_in_native_calls_do_not_abort_the_exit():
    run("""
    import stoker.dynamic as ndd
    started = threading.Semaphore(0)
    def loop():
        while True:
            (ndd.as_tensor(np.ones(1000000, np.float32)) + 1).evaluate()
            started.release()
    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            sleep(0.3)
    for _ in range(3):
        threading.Thread(target=loop, daemon=True).start()
    for _ in range(10):
        started.acquire()
    sys.modules["lingering"] = SlowToGo()
    """)
