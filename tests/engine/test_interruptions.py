"""Whatever stops a call before its batch is handed over, the batch is still to come, and saved states say so."""

import gc
import itertools
import json
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import stoker
import stoker.dynamic as ndd
from stoker import Loader, Pipeline, fn, pipeline_def
from stoker.errors import StokerError
from stoker.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator

PACKAGE = Path(stoker.__file__).parent
WATCHED = tuple(
    str(PACKAGE / part)
    for part in (
        *("pipeline", "loader", "plugin", "tensors", "dynamic/_readers.py", "_engine/prefetcher.py"),
        *("_engine/iteration.py", "_operators/python/sources.py", "_operators/python/producer.py"),
        *("_graph/arguments.py", "_feeds", "_engine/executor.py", "_engine/dynamic/read_ahead.py"),
        *("_engine/callers_lanes.py", "_engine/computing.py", "_engine/evaluate.py", "_device/lane.py"),
    )
)
MANY = {"files": [__file__] * 4000, "labels": list(range(4000))}


class Iterator(_DaliBaseIterator):
    def _convert(self, outputs, samples):
        return outputs[0].as_array()[:samples]


def interrupted(function, point):
    """Calls it with Ctrl-C at one of the points where Python looks for signals: a call's start, or a C call's end."""
    points = itertools.count()

    def watch(frame, event, _):
        is_watched = frame.f_code.co_filename.startswith(WATCHED) and not frame.f_code.co_name.startswith("<")
        if is_watched and event in ("call", "c_return") and next(points) == point:
            raise KeyboardInterrupt

    gc.disable()  # or it could close earlier tests' pipelines here
    sys.setprofile(watch)
    try:
        return function()
    except KeyboardInterrupt:
        return None
    finally:
        sys.setprofile(None)
        gc.enable()


def sweep(take, numbers, check_state=lambda count: None):
    """Interrupts each batch one point later than the last, until one gets through."""
    numbers(take())
    for point in itertools.count():
        batch = interrupted(take, point)
        if batch is None:
            check_state(2 * point + 2)
        assert np.ravel(numbers(take() if batch is None else batch)).tolist() == [2 * point + 2, 2 * point + 3], point
        if batch is not None and point > 5:
            return


def counting(kind, **options):
    @pipeline_def(batch_size=2, num_threads=1, **options)
    def define():
        if kind == "reader":
            return fn.readers.file(**MANY, name="reader")[1]
        if kind == "iterator":
            return fn.external_source(iter(np.arange(4000)), batch=False)
        return fn.external_source(lambda info: np.array(info.idx_in_epoch), batch=False)

    return define()


@pytest.mark.parametrize("kind", ["reader", "iterator", "callable"])
def test_run(kind):
    pipe = counting(kind)
    sweep(pipe.run, lambda batch: batch[0].as_array())


@pytest.mark.parametrize("consumer", ["run", "loader"])
def test_grouped_batches(consumer, monkeypatch):
    monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", "3")
    if consumer == "run":
        sweep(counting("reader").run, lambda batch: batch[0].as_array())
    else:
        sweep(iter(Loader(counting("reader"), ["x"], framework="numpy")).__next__, lambda batch: batch["x"])


@pytest.mark.parametrize(("device", "depth"), [("cpu", 1), ("gpu", 1), ("gpu", 2)])
def test_batches_that_the_caller_plans(device, depth):
    with Pipeline(2, 1, prefetch_queue_depth=depth) as pipe:
        numbers = fn.external_source(lambda step: np.arange(2) + 2 * step + 1, device=device)
        pipe.set_outputs(numbers - 1)
    sweep(pipe.run, lambda batch: batch[0].as_cpu().as_array())


def test_a_fed_source():
    with Pipeline(2, 1) as pipe:
        pipe.set_outputs(fn.external_source(name="x"))
    for batch in np.arange(400).reshape(-1, 2):
        pipe.feed_input("x", batch)
    sweep(pipe.run, lambda batch: batch[0].as_array())


@pytest.mark.parametrize("kind", ["reader", "iterator"])
def test_a_loader(kind):
    loader = Loader(counting(kind), ["x"], framework="numpy", mark_padding=True)

    def check_state(count):
        assert kind != "reader" or json.loads(loader.state_dict()["state"])["payload"]["offset"] == count

    sweep(iter(loader).__next__, lambda batch: batch["x"], check_state)


@pytest.mark.parametrize("kind", ["reader", "callable"])
def test_an_iterator_of_two_pipelines(kind):
    iterator = Iterator([counting(kind, enable_checkpointing=True) for _ in range(2)], size=8000)

    def numbers(batch):
        assert batch[0].tolist() == batch[1].tolist()
        return batch[0]

    def check_state(count):
        assert all(json.loads(each)["payload"]["batches"] == count // 2 for each in iterator.checkpoints())
        assert iterator._counter == 2 * count + 4 * (iterator._first_batch is not None)  # as DALI counts it

    sweep(iterator.__next__, numbers, check_state)


def test_a_dynamic_reader():
    sweep(ndd.readers.File(**MANY).next_epoch(batch_size=2).__next__, lambda batch: list(map(np.array, batch[1])))


def whole_epochs(iterator, errors):
    epochs = []
    for _ in range(3):
        epochs.append([])
        batches = iter(iterator)
        while True:
            try:
                epochs[-1] += next(batches)[0].ravel().tolist()
            except StopIteration:
                break
            except (OSError, StokerError) as error:
                errors.append(error)
    return epochs


@pytest.mark.parametrize(("policy", "size"), [(LastBatchPolicy.PARTIAL, 11), (LastBatchPolicy.DROP, 10)])
@pytest.mark.parametrize("depth", [1, 2])
def test_an_iterator_does_not_count_a_samplers_error_as_a_batch(policy, size, depth):
    passes, errors = itertools.count(), []

    class Sampler:
        def __len__(self):
            return 11

        def __iter__(self):
            if next(passes) == 1:
                raise OSError
            return iter(range(11))

    with Pipeline(2, 1, prefetch_queue_depth=depth) as pipe:
        pipe.set_outputs(fn.readers.file(**MANY, sampler=Sampler(), pad_last_batch=True, name="reader")[1])
    iterator = Iterator(pipe, reader_name="reader", last_batch_policy=policy)
    assert whole_epochs(iterator, errors) == [list(range(size))] * 3 and len(errors) == 1


@pytest.mark.parametrize("failing_call", [3, 4])
def test_an_error_in_iter_setup_does_not_take_the_place_of_a_good_batch(failing_call):
    calls, batches, errors = itertools.count(), itertools.cycle(np.arange(10).reshape(5, 2)), []

    class Fed(Pipeline):
        def define_graph(self):
            return fn.external_source(name="x")

        def iter_setup(self):
            if next(calls) == failing_call:
                raise OSError
            self.feed_input("x", next(batches))

    assert whole_epochs(Iterator(Fed(2, 1), size=10), errors) == [list(range(10))] * 3 and len(errors) == 1


def test_a_sources_error_outlasts_another_sources_stall():
    arrived = threading.Event()

    def failing(number):
        return np.array([1 // number * 0 + number])

    def slow(number):
        arrived.wait()
        return np.array([number])

    with Pipeline(1, 1, timeout=0.2) as pipe:
        pipe.set_outputs(fn.external_source(failing), fn.external_source(slow))
    seen = []
    while len(seen) < 3:
        try:
            seen.append([each.as_array().item() for each in pipe.run()])
        except TimeoutError:
            arrived.set()
        except ZeroDivisionError:
            seen.append("failed")
    assert seen == ["failed", [1, 1], [2, 2]]


def test_real_signals_lose_no_batch():
    """They come at points that no tracing function can stand in for."""
    batches, seen, is_armed = iter(Loader(counting("reader"), ["x"], framework="numpy")), [], False

    def interrupt(number, frame):
        if is_armed and frame.f_code.co_filename.startswith(str(PACKAGE)) and frame.f_code.co_name != "__del__":
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGVTALRM, interrupt)
    stop = threading.Event()

    def storm():
        while not stop.wait(0.0001):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGVTALRM)

    (thread := threading.Thread(target=storm)).start()
    try:
        while len(seen) < 2000:
            try:
                is_armed = True
                seen.append(batches.__next__())
            except KeyboardInterrupt:
                pass
            finally:
                is_armed = False
    finally:
        stop.set(), thread.join(), signal.signal(signal.SIGVTALRM, earlier)
    assert np.concatenate([batch["x"] for batch in seen]).ravel().tolist() == list(range(4000))
