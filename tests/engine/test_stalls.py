"""A stalled source is named, `timeout` makes that an error, and asking again loses nothing.

Each source waits at a gate that the test opens, so no outcome depends on how fast the machine is.
"""

import multiprocessing
import threading
import warnings

import numpy as np
import pytest

import stoker
import stoker.dynamic as ndd
from stoker import Pipeline, fn, pipeline_def
from stoker._operators.readers.contents import Contents
from stoker.errors import InvalidValue, StallError, StallWarning, StokerError
from stoker.plugin.base_iterator import _DaliBaseIterator

KINDS = ["reader", "serial", "generator", "parallel", "function"]
SPELLINGS = {"reader": "fn.readers.file", "function": "fn.python_function"}


@pytest.fixture
def gate():
    opened = multiprocessing.get_context("fork").Semaphore(0)  # which a killed worker cannot leave locked

    class Gate:
        def passing(self, number):
            if number == 5:
                opened.acquire()
                opened.release()
            return np.array([number])

        open = opened.release

    yield Gate()
    opened.release()


@pytest.fixture
def files(tmp_path, gate, monkeypatch):
    """Ten files, of which the sixth lies on a mount that hangs."""
    for number in range(10):
        (tmp_path / str(number)).write_bytes(bytes([number]))
    read = Contents.read

    def gated(self, call, files, *arguments):
        for number in files:
            gate.passing(number)
        return read(self, call, files, *arguments)

    monkeypatch.setattr(Contents, "read", gated)
    return {"file_root": str(tmp_path), "files": list(map(str, range(10)))}


def counting(kind, gate, files, **options):
    def indexed(info):
        if info.idx_in_epoch == 10:
            raise StopIteration
        return gate.passing(info.idx_in_epoch)

    def generator():
        yield from map(gate.passing, range(10))

    @pipeline_def(batch_size=2, num_threads=1, **options)
    def define():
        if kind == "reader":
            return fn.readers.file(**files, name="files")[0]
        if kind == "function":
            numbers = fn.external_source(np.arange(10), batch=False, cycle="raise")
            return fn.python_function(numbers, function=gate.passing)
        if kind == "generator":
            return fn.external_source(generator, batch=False, cycle="raise")
        return fn.external_source(indexed, batch=False, parallel=kind == "parallel")

    return define()


def numbers(batch):
    return np.ravel(batch).tolist()


def patiently(take):
    while True:
        try:
            return take()
        except StallError:
            pass


def through_the_stall(take, gate, spelling):
    seen = patiently(take) + patiently(take)
    for _ in range(2):
        with pytest.raises(StallError, match=r"timeout=0\.1 ") as caught:
            take()
    for _ in range(300):  # on a busy machine, the batch may not have reached the gate yet
        if str(caught.value).startswith(spelling):
            break
        with pytest.raises(StallError) as caught:
            take()
    assert str(caught.value).startswith(f"{spelling} (test_stalls.py:")
    assert isinstance(caught.value, TimeoutError) and isinstance(caught.value, StokerError)
    gate.open()
    return seen + [number for _ in range(3) for number in patiently(take)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_timeout_names_the_source_and_loses_nothing(kind, gate, files):
    with counting(kind, gate, files, timeout=0.1) as pipe:
        spelling = SPELLINGS.get(kind, "fn.external_source")
        assert through_the_stall(lambda: numbers(pipe.run()[0].as_array()), gate, spelling) == list(range(10))


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaders_epochs_are_whole_after_a_timeout(kind, gate, files):
    with stoker.Loader(counting(kind, gate, files, timeout=0.1), ["x"], framework="numpy") as loader:
        epoch = patiently(lambda: iter(loader))
        spelling = SPELLINGS.get(kind, "fn.external_source")
        assert through_the_stall(lambda: numbers(next(epoch)["x"]), gate, spelling) == list(range(10))
        assert patiently(lambda: next(epoch, None)) is None
        epoch = patiently(lambda: iter(loader))
        assert [number for _ in range(5) for number in patiently(lambda: numbers(next(epoch)["x"]))] == list(range(10))


@pytest.mark.parametrize("kind", ["reader", "serial"])
def test_an_iterators_pipelines_stay_in_step(kind, gate, files):
    class Iterator(_DaliBaseIterator):
        def _convert(self, outputs, samples):
            return numbers(outputs[0].as_array())

    free = pipeline_def(lambda: fn.external_source(np.arange(10), batch=False, cycle=True))(batch_size=2)
    iterator = Iterator([free, counting(kind, gate, files, timeout=0.1)], size=20)

    def take():
        first, second = next(iterator)
        assert first == second
        return first

    assert through_the_stall(take, gate, SPELLINGS.get(kind, "fn.external_source")) == list(range(10))
    assert patiently(lambda: next(iterator, None)) is None


def test_a_dynamic_reader_takes_a_timeout(gate, files):
    epoch = ndd.readers.File(**files).next_epoch(batch_size=2, timeout=0.1)
    assert through_the_stall(lambda: numbers(list(map(np.array, next(epoch)[0]))), gate, "ndd.readers.File") == list(
        range(10)
    )
    assert patiently(lambda: next(epoch, None)) is None


def test_a_source_that_is_not_fed_times_out():
    with pipeline_def(lambda: fn.external_source(name="x", blocking=True))(batch_size=1, timeout=0.1) as pipe:
        with pytest.raises(StallError, match=r"fn\.external_source"):
            pipe.run()
        pipe.feed_input("x", np.array([7]))
        assert numbers(patiently(pipe.run)[0].as_array()) == [7]


@pytest.mark.parametrize("kind", KINDS)
def test_a_stalled_source_is_named_in_a_warning(kind, gate, files, monkeypatch):
    monkeypatch.setenv("STOKER_STALL_SECONDS", "0.1")
    expected, heard = SPELLINGS.get(kind, "fn.external_source"), []

    def hear(message, category, filename, *rest):
        if category is StallWarning and str(message).startswith(expected):
            heard.append(filename)
            gate.open()

    with warnings.catch_warnings(), counting(kind, gate, files) as pipe:
        warnings.simplefilter("always")
        warnings.showwarning = hear
        assert [number for _ in range(5) for number in numbers(pipe.run()[0].as_array())] == list(range(10))
    assert set(heard) == {__file__}


def test_without_a_timeout_a_source_runs_on_the_callers_thread():
    with pipeline_def(lambda: fn.external_source(lambda: np.array([threading.get_ident()])))(batch_size=1) as pipe:
        assert numbers(pipe.run()[0].as_array()) == [threading.get_ident()]


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "5", True])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(InvalidValue, match="'timeout' must be"):
        Pipeline(1, timeout=timeout)
