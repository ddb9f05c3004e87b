import itertools

import numpy as np
import pytest
from pipeline.driving import make, play

import stoker

EPOCHS = "rrrrrRrrrrRrRr"
BATCHES = [[np.full((i + 1, 2), i, np.int16), np.full((1, 2), -i, np.int16)] for i in range(3)]
SAMPLES = [np.float32([i, i]) for i in range(5)]


def alike(dali, graph, steps=EPOCHS, **options):
    ours, theirs = (play(make(library, graph, **options), steps) for library in (stoker, dali))
    assert ours == theirs
    assert any(isinstance(result, tuple) for result in ours)


def by_sample(info):
    if info.idx_in_epoch >= 7:
        raise StopIteration
    return np.array([info.idx_in_epoch, info.idx_in_batch, info.iteration, info.epoch_idx])


def by_info(info):
    if info.iteration >= 3:
        raise StopIteration
    return [np.array([info.iteration, info.epoch_idx])] * (1 + info.iteration % 2)


def by_number(number, scale=1):
    if number >= 3:
        raise StopIteration
    return [np.array([number * scale], np.uint8)] * 2


def generate():
    yield from BATCHES


class Restarting:
    """The usual shape of a source in DALI programs."""

    def __iter__(self):
        self.place = 0
        return self

    def __next__(self):
        if self.place == len(BATCHES):
            self.__iter__()
            raise StopIteration
        self.place += 1
        return BATCHES[self.place - 1]


class Generating:
    def __call__(self):
        yield from BATCHES


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    "arguments",
    [
        {"source": by_sample, "batch": False},
        {"source": by_info, "batch_info": True},
        {"source": lambda number: by_number(number)},
        {"source": lambda number: by_number(number, 3), "layout": "C", "ndim": 1},
        {"source": lambda info: (by_sample(info), np.array(1.5)), "batch": False, "num_outputs": 2, "layout": ["W"]},
        {"source": lambda number: (by_number(number),), "num_outputs": 1},
    ],
)
def test_callables(dali, arguments, parallel):
    alike(dali, lambda fn: fn.external_source(**arguments, parallel=parallel), py_num_workers=2)


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("cycle", [None, "quiet", "raise"])
@pytest.mark.parametrize("source", [lambda: BATCHES, lambda: generate, Restarting, Generating])
def test_iterables(dali, source, cycle, parallel):
    # With workers, DALI never asks an iterator again once it has ended. Without them it does, and so do we always.
    in_workers = {stoker: parallel, dali: parallel and (source, cycle) != (Restarting, None)}
    ours, theirs = (
        play(make(library, lambda fn, p=p: fn.external_source(source(), cycle=cycle, parallel=p)), EPOCHS)
        for library, p in in_workers.items()
    )
    assert ours == theirs


@pytest.mark.parametrize("cycle", [False, True, "raise"])
def test_iterables_of_samples(dali, cycle):
    alike(dali, lambda fn: fn.external_source(SAMPLES, cycle=cycle, batch=False))


def test_a_generator_and_a_callable_with_no_argument(dali):
    alike(dali, lambda fn: fn.external_source(generate()))
    alike(dali, lambda fn: fn.external_source((lambda count: lambda: np.full((2, 1), next(count)))(itertools.count())))


def test_sources_of_different_lengths(dali):
    long = [np.full((2, 1), i) for i in range(6)]
    alike(dali, lambda fn: [fn.external_source(long, cycle="raise"), fn.external_source(lambda i: by_number(i))])


def test_the_output_of_another_pipeline(dali):
    results = []
    for library in stoker, dali:
        first = make(library, lambda fn: fn.external_source(BATCHES, layout="HW"))
        results.append(play(make(library, lambda fn, first=first: fn.external_source(lambda: first.run()[0])), "rr"))
    assert results[0] == results[1]


@pytest.mark.parametrize("steps", ["ebrerrerrRrrrRrRr", "seoesososoRsosoo", "pehlshlshlsRph"])
@pytest.mark.parametrize(
    "options",
    [*({"prefetch_queue_depth": n} for n in (1, 2, 3)), {"exec_async": False, "exec_pipelined": False}],
    ids=str,
)
def test_callbacks_are_called_at_the_same_moments(dali, options, steps):
    def logged(library):
        log = []

        def source(info):
            log.append((info.epoch_idx, info.iteration))
            return by_info(info)

        return play(make(library, lambda fn: fn.external_source(source, batch_info=True), **options), steps, log)

    assert logged(stoker) == logged(dali)


def test_an_iterator_calls_them_at_the_same_moments(dali):
    pytest.importorskip("torch")
    import nvidia.dali.plugin.pytorch

    import stoker.plugin.pytorch

    def logged(library, plugin):
        log = []
        pipe = make(library, lambda fn: fn.external_source(lambda i: log.append(i) or by_number(i)))
        iterator = plugin.DALIGenericIterator(pipe, ["x"], auto_reset=True)
        for _ in range(2):
            log.append("epoch")
            for batch in iterator:
                log.append(batch[0]["x"].tolist())
        return log

    assert logged(stoker, stoker.plugin.pytorch) == logged(dali, nvidia.dali.plugin.pytorch)


def test_iter_setup_and_feed_input(dali):
    def logged(library):
        log = []

        class Fed(library.Pipeline):
            def __init__(self):
                super().__init__(2, 1, None)
                self.count = 0

            def define_graph(self):
                self.node = library.fn.external_source()
                return self.node, library.fn.external_source(name="named")

            def iter_setup(self):
                self.count += 1
                log.append(self.count)
                if self.count % 4 == 0:
                    raise StopIteration
                self.feed_input(self.node, BATCHES[self.count % 3], layout="HW")
                self.feed_input("named", np.full((2, 1), self.count))

        return play(Fed(), EPOCHS, log)

    assert logged(stoker) == logged(dali)


@pytest.mark.parametrize(
    "arguments",
    [
        {"function": lambda a, b: a + b},
        {"function": lambda a, b: (a[::-1], b.sum(axis=0)), "num_outputs": 2, "output_layouts": ["HW"]},
        {"function": lambda a, b: (a, b * 0.5), "num_outputs": 2, "output_layouts": "HW"},
        {"function": lambda a, b: [x * len(a) for x in reversed(b)], "batch_processing": True},
        {"function": lambda a, b: (b, a), "batch_processing": True, "num_outputs": 2},
    ],
)
def test_python_function(dali, arguments):
    alike(dali, lambda fn: fn.python_function(fn.external_source(BATCHES), fn.external_source(BATCHES), **arguments))


def test_dl_tensor_python_function(dali):
    dlpack = pytest.importorskip("torch.utils.dlpack")

    def double(capsule):
        return dlpack.to_dlpack(dlpack.from_dlpack(capsule) * 2)

    for arguments in {"function": double, "batch_processing": False}, {"function": lambda b: list(map(double, b))}:
        alike(dali, lambda fn, given=arguments: fn.dl_tensor_python_function(fn.external_source(BATCHES), **given))
