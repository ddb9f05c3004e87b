"""Every kind of feed, and every way to consume one, behind one interface. Only public names are used."""

import os
import random

import numpy as np

import stoker.dynamic as ndd
from stoker import Loader, Pipeline, fn
from stoker.plugin.pytorch import DALIGenericIterator

SAMPLES, BATCH_SIZE = 12, 4
END = "end"
NUMBERED = {
    "files": [os.path.basename(__file__)] * SAMPLES,
    "file_root": os.path.dirname(__file__),
    "labels": list(range(SAMPLES)),
}


class EpochSampler:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __len__(self):
        return SAMPLES

    def __iter__(self):
        return iter(np.random.default_rng(self.epoch).permutation(SAMPLES).tolist())


class GlobalRandomSampler:
    def __init__(self, count=SAMPLES):
        self.count = count

    def __len__(self):
        return self.count

    def __iter__(self):
        return iter(random.sample(range(self.count), self.count))


class Reshuffling:
    """An iterable of batches whose own generator gives each pass another order."""

    def __init__(self):
        self._rng = np.random.default_rng(0)

    def __iter__(self):
        return iter(self._rng.permutation(SAMPLES).reshape(-1, BATCH_SIZE, 1))


def by_sample(info):
    if info.idx_in_epoch >= SAMPLES:
        raise StopIteration
    return np.array([(info.idx_in_epoch + info.epoch_idx) % SAMPLES])


READERS = {
    "in order": dict,
    "shuffled": lambda: {"random_shuffle": True},
    "indices": lambda: {"indices": range(SAMPLES)[::-1], "random_shuffle": True},
    "weights": lambda: {"weights": np.arange(SAMPLES) + 1},
    "sampler": lambda: {"sampler": EpochSampler()},
    "random sampler": lambda: {"sampler": GlobalRandomSampler()},
}
SOURCES = {
    "callable": lambda: {"source": by_sample, "batch": False},
    "parallel callable": lambda: {"source": by_sample, "batch": False, "parallel": True},
    "iterable": lambda: {"source": Reshuffling(), "cycle": "raise"},
    "iterable of samples": lambda: {"source": np.arange(SAMPLES)[:, None], "batch": False, "cycle": "raise"},
    "parallel iterable": lambda: {"source": Reshuffling(), "cycle": "raise", "parallel": True},
}


def pipeline(feed, **options):
    """Gives each sample's number, and a random draw."""
    with Pipeline(BATCH_SIZE, 1, None, seed=7, py_start_method="thread", py_num_workers=2, **options) as pipe:
        if feed in READERS:
            numbers = fn.readers.file(**NUMBERED, name="reader", **READERS[feed]())[1]
        else:
            numbers = fn.external_source(**SOURCES[feed]())
        pipe.set_outputs(numbers, fn.random.uniform())
    return pipe


def plain(*outputs):
    return [np.ravel(output).tolist() for output in outputs]


class Consumer:
    """`step` gives a batch, or END after an epoch's last. It may be interrupted, and called again."""

    def __init__(self, feed, saved=None):
        self.feed, self._is_in_epoch = feed, False
        self.open(saved)

    def step(self):
        if not self._is_in_epoch:
            self.begin_epoch()
            self._is_in_epoch = True
        try:
            return self.take()
        except StopIteration:
            self._is_in_epoch = False
            return END

    def batches(self, count):
        found = []
        while len(found) < count:
            found += [batch for batch in [self.step()] if batch != END]
        return found


class Run(Consumer):
    def open(self, saved):
        self.pipe = pipeline(self.feed, enable_checkpointing=True, checkpoint=saved)
        self._has_ended = False

    def begin_epoch(self):
        if self._has_ended:
            self.pipe.reset()
        self._has_ended = True

    def take(self):
        return plain(*(output.as_array() for output in self.pipe.run()))

    def save(self):
        return self.pipe.checkpoint()


class Scheduled(Run):
    def take(self):
        if self.pipe.empty():
            self.pipe.schedule_run()
        return plain(*(output.as_array() for output in self.pipe.share_outputs()))


class Iterator(Consumer):
    def open(self, saved):
        pipe = pipeline(self.feed, enable_checkpointing=True, checkpoint=saved)
        self.iterator = DALIGenericIterator(pipe, ["n", "draw"], reader_name="reader" if self.feed in READERS else None)

    def begin_epoch(self):
        iter(self.iterator)

    def take(self):
        return plain(*next(self.iterator)[0].values())

    def save(self):
        return self.iterator.checkpoints()[0]


class Loading(Consumer):
    def open(self, saved):
        self.loader = Loader(pipeline(self.feed), ["n", "draw"], framework="numpy")
        if saved:
            self.loader.load_state_dict(saved)

    def begin_epoch(self):
        self._epoch = iter(self.loader)

    def take(self):
        return plain(*next(self._epoch).values())

    def save(self):
        return self.loader.state_dict()


class Dynamic(Consumer):
    captures = False

    def open(self, saved):
        self.reader, self.rng = ndd.readers.File(**NUMBERED, seed=7, **READERS[self.feed]()), ndd.random.RNG(7)
        if saved:
            self.reader.set_state(saved[0])
            self.rng.set_state(saved[1])

    def begin_epoch(self):
        self._epoch = self.reader.next_epoch(BATCH_SIZE, capture=self.captures)

    def take(self):
        numbers = next(self._epoch)[1]
        draws = ndd.random.uniform(batch_size=BATCH_SIZE, rng=self.rng)
        return plain(*(np.array(ndd.as_tensor(output)) for output in (numbers, draws)))

    def save(self):
        return [self.reader.get_state(), self.rng.get_state()]


class Captured(Dynamic):
    captures = True


CASES = [
    (consumer, feed)
    for consumer in (Run, Scheduled, Iterator, Loading, Dynamic, Captured)
    for feed in [*READERS, *(() if issubclass(consumer, Dynamic) else SOURCES)]
]
