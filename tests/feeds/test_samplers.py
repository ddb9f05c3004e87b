"""A sampler is the user's code with the user's state, and its epochs must still be whole and in step."""

import random

import numpy as np
import pytest
import torch
from support.feeds import NUMBERED, SAMPLES, EpochSampler, GlobalRandomSampler
from torch.utils.data import DistributedSampler, RandomSampler

import stoker.dynamic as ndd
from stoker import Loader, Pipeline, fn
from stoker.errors import InvalidValue
from stoker.plugin.pytorch import DALIGenericIterator


def pipeline(*readers, batch_size=4, **options):
    with Pipeline(batch_size, 1, **options) as pipe:
        pipe.set_outputs(*(fn.readers.file(**NUMBERED | own, name=f"r{n}")[1] for n, own in enumerate(readers)))
    return pipe


def loader(*readers, batch_size=4, **options):
    names = [str(n) for n in range(len(readers))]
    return Loader(pipeline(*readers, batch_size=batch_size), names, framework="numpy", **options)


def numbers(batches, name="0"):
    found = []
    for batch in batches:
        found += batch[name].ravel()[~batch.get("padding", np.zeros(len(batch[name]), bool))].tolist()
    return found


class NumpySampler(GlobalRandomSampler):
    def __iter__(self):
        return iter(np.random.permutation(self.count))


class Listed:
    def __init__(self, indices):
        self.indices = list(indices)

    def __len__(self):
        return len(self.indices)

    def __iter__(self):
        return iter(self.indices)


def with_generator():
    return RandomSampler(range(SAMPLES), generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize("make", [with_generator, GlobalRandomSampler, NumpySampler])
def test_readers_that_share_a_sampler_stay_in_step(make):
    data = loader(*[{"sampler": make()}] * 2)
    for _ in range(3):
        batches = list(data)
        assert numbers(batches) == numbers(batches, "1") and sorted(numbers(batches)) == list(range(SAMPLES))
    pipe = pipeline(*[{"sampler": make()}] * 2)
    assert all(np.array_equal(*(output.as_array() for output in pipe.run())) for _ in range(9))


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    "choice",
    [{"weights": [1, 0, 0] * 4}, {"sampler": [9, 0, 3, 3, 6]}, {"indices": [9, 0, 3]}, {"sampler": [0, 3, 6, 9] * 3}],
    ids=str,
)
def test_a_reader_follows_the_one_of_its_size_that_chooses(choice, place):
    readers = [{}, choice] if place else [choice, {}]
    data, resumed = loader(*readers, batch_size=2), loader(*readers, batch_size=2)
    first = next(epoch := iter(data))
    resumed.load_state_dict(data.state_dict())
    batches = [first, *epoch]
    assert numbers(batches) == numbers(batches, "1") and set(numbers(batches)) <= {0, 3, 6, 9}
    assert numbers(resumed, "1") == numbers(batches[1:])


def test_it_is_not_guessed_whether_a_subset_and_the_whole_are_a_pair():
    with pytest.raises(InvalidValue, match=r"indices=range\(12\)"):
        loader({"indices": [0, 1]}, {}, reader_name="r1")
    batches = list(loader({"indices": [0, 1]}, {"indices": range(SAMPLES)}, reader_name="r1"))
    assert (numbers(batches), numbers(batches, "1")) == ([0, 1] * 6, list(range(SAMPLES)))


@pytest.mark.parametrize("kind", [GlobalRandomSampler, NumpySampler])
def test_ranks_share_out_a_sampler_that_uses_global_generators(kind):
    seen, forty = [], {"files": NUMBERED["files"][:1] * 40, "labels": list(range(40))}
    for rank in range(4):
        random.seed(rank), np.random.seed(rank)
        states = random.getstate(), np.random.get_state()[1].tolist()
        seen += numbers(loader({**forty, "sampler": kind(40), "num_shards": 4, "shard_id": rank}))
        assert states == (random.getstate(), np.random.get_state()[1].tolist())
    assert sorted(seen) == list(range(40))


def loader_epochs(sampler):
    data = loader({"sampler": sampler})
    return lambda: numbers(data)


def iterator_epochs(sampler):
    iterator = DALIGenericIterator(pipeline({"sampler": sampler}), ["0"], reader_name="r0", auto_reset=True)
    return lambda: [number for (batch,) in iterator for number in batch["0"].ravel().tolist()]


def dynamic_epochs(sampler):
    reader = ndd.readers.File(**NUMBERED, sampler=sampler)
    return lambda: [int(label.item()) for _, labels in reader.next_epoch(4) for label in labels]


every_consumer = pytest.mark.parametrize("epochs", [loader_epochs, iterator_epochs, dynamic_epochs])


@every_consumer
def test_a_change_to_a_sampler_takes_effect_in_the_next_epoch(epochs):
    sampler = Listed([0] * 8)
    next_epoch = epochs(sampler)
    for epoch in range(4):
        sampler.indices = [epoch] * 8
        assert next_epoch() == [epoch] * 8


def test_a_loader_follows_a_samplers_length():
    sampler = Listed([0])
    data = loader({"sampler": sampler}, {})
    for length in (3, 9, 5):
        sampler.indices = list(range(length))
        assert (len(data), numbers(data, "1")) == (-(-length // 4), sampler.indices)


@every_consumer
def test_the_users_own_epoch_is_kept(epochs):
    sampler, twin = (DistributedSampler(range(SAMPLES), num_replicas=1, rank=0) for _ in range(2))
    sampler.set_epoch(5)
    next_epoch = epochs(sampler)
    for epoch in (5, 5, 9, 0):
        sampler.set_epoch(epoch), twin.set_epoch(epoch)
        assert next_epoch() == list(twin) and sampler.epoch == epoch


def test_a_loaders_set_epoch_takes_the_sampler_back_and_a_later_loader_moves_it_on():
    sampler, twin = EpochSampler(), EpochSampler()
    sampler.set_epoch(5)
    data = loader({"sampler": sampler})
    list(data)
    data.set_epoch(6), twin.set_epoch(6)
    assert numbers(data) == list(twin)
    later = loader({"sampler": sampler})
    assert [(list(later), sampler.epoch)[1] for _ in range(2)] == [0, 1]


def test_the_users_epoch_is_saved():
    sampler = EpochSampler()
    sampler.set_epoch(5)
    data, resumed = loader({"sampler": sampler}), loader({"sampler": EpochSampler()})
    next(epoch := iter(data))
    resumed.load_state_dict(data.state_dict())
    assert numbers(resumed) == numbers(epoch)


def test_an_epoch_that_is_run_again_follows_the_changed_sampler():
    sampler = Listed(range(SAMPLES))
    data = loader({"sampler": sampler})
    for order in (list(range(SAMPLES)), list(range(SAMPLES))[::-1]):
        sampler.indices = order
        for epoch in range(2):
            data.set_epoch(epoch)
            assert numbers(data) == order


def test_a_sampler_that_no_seed_fixes_is_not_split():
    class Unseeded(GlobalRandomSampler):
        def __iter__(self):
            return iter(np.random.default_rng().permutation(self.count))

    with pytest.raises(InvalidValue, match="than on another rank or worker"):
        list(loader({"sampler": Unseeded()}, group=(0, 2)))
