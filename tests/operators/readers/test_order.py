"""Shards, padding and shuffling, seen through fn.readers.file."""

import importlib
import itertools

import numpy as np
import pytest
from support.check import HAS_DALI

from stoker import fn, pipeline_def
from stoker.errors import InvalidValue

needs_dali = pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
SWITCHES = list(itertools.product([False, True], repeat=2))


def reader(size, batch_size, seed=1, package="stoker", **arguments):
    """Every sample is this file, and its label is its index."""
    library = importlib.import_module(package)

    @library.pipeline_def(batch_size=batch_size, num_threads=2, device_id=None, seed=seed)
    def graph():
        return library.fn.readers.file(files=[__file__] * size, name="reader", **arguments)[1]

    pipe = graph()
    pipe.build()
    return pipe


def batches(pipe, count):
    return [pipe.run()[0].as_array().ravel().tolist() for _ in range(count)]


def correlation(first, second):
    """Between the places that samples have in two orders."""
    return abs(np.corrcoef(np.argsort(first), np.argsort(second))[0, 1])


@pytest.mark.parametrize(
    ("stick", "pad", "shards"),
    [
        (False, False, ["0123 4567 8901", "3456 7890 1234", "6789 0123 4567"]),
        (False, True, ["0122 3455 6789", "3455 6789 0122", "6789 0122 3455"]),
        (True, False, ["0120 1201 2012", "3453 4534 5345", "6789 6789 6789"]),
        (True, True, ["0122 0122 0122", "3455 3455 3455", "6789 6789 6789"]),
    ],
)
def test_ten_files_in_three_shards(stick, pad, shards):
    for shard, expected in enumerate(shards):
        pipe = reader(10, 4, num_shards=3, shard_id=shard, stick_to_shard=stick, pad_last_batch=pad)
        assert " ".join("".join(map(str, batch)) for batch in batches(pipe, 3)) == expected


@needs_dali
@pytest.mark.parametrize(("stick", "pad"), SWITCHES)
@pytest.mark.parametrize(
    ("size", "shards", "batch_size"), [(1, 1, 3), (7, 1, 3), (12, 3, 2), (13, 4, 3), (5, 5, 2), (9, 2, 11)]
)
def test_the_sequence_and_the_metadata_are_dali_s(size, shards, batch_size, stick, pad):
    for shard in range(shards):
        arguments = {"num_shards": shards, "shard_id": shard, "stick_to_shard": stick, "pad_last_batch": pad}
        ours, theirs = (reader(size, batch_size, package=name, **arguments) for name in ("stoker", "nvidia.dali"))
        assert (ours.reader_meta(), ours.epoch_size()) == (theirs.reader_meta(), theirs.epoch_size())
        assert batches(ours, 12) == batches(theirs, 12)


@needs_dali
@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("option", ["random_shuffle", "shuffle_after_epoch", "lazy_init"])
def test_the_metadata_of_other_modes_is_dali_s(option, pad):
    arguments = {"num_shards": 3, "shard_id": 1, "pad_last_batch": pad, option: True}
    ours, theirs = (reader(10, 4, package=name, **arguments) for name in ("stoker", "nvidia.dali"))
    assert ours.reader_meta("reader") == theirs.reader_meta("reader")
    assert ours.epoch_size("reader") == theirs.epoch_size("reader")


def test_metadata():
    pipe = reader(10, 4, num_shards=3, shard_id=2, pad_last_batch=True)
    assert pipe.reader_meta("reader") == {
        "epoch_size": 10,
        "epoch_size_padded": 12,
        "number_of_shards": 3,
        "shard_id": 2,
        "pad_last_batch": True,
        "stick_to_shard": False,
    }
    assert (pipe.epoch_size("reader"), pipe.epoch_size()) == (12, {"reader": 12})
    with pytest.raises(InvalidValue, match=r"no reader named 'Reader'\. Did you mean 'reader'"):
        pipe.epoch_size("Reader")


@pytest.mark.parametrize(
    "mode",
    [{"random_shuffle": True}, {"random_shuffle": True, "stick_to_shard": True}, {"shuffle_after_epoch": True}],
    ids=str,
)
@pytest.mark.parametrize("size", [1000, 1003])
def test_shuffled_shards_cover_a_sorted_set_once_and_mix_its_classes_whatever_their_seeds(mode, size):
    ranks = [
        reader(size, 251, seed=100 + rank, num_shards=4, shard_id=rank, pad_last_batch=True, **mode)
        for rank in range(4)
    ]
    for _ in range(5):
        padded = [batches(pipe, 1)[0] for pipe in ranks]
        shards = [[index for index, _ in itertools.groupby(batch)] for batch in padded]
        assert sorted(itertools.chain(*shards)) == list(range(size))
        assert all({index * 10 // size for index in shard} == set(range(10)) for shard in shards)


@pytest.mark.parametrize("size", [1, 2, 3, 17, 64, 65])
def test_each_epoch_is_a_permutation_even_where_batches_straddle_epochs(size):
    stream = np.ravel(batches(reader(size, 5, random_shuffle=True), size))
    assert np.sort(stream.reshape(5, size)).tolist() == [list(range(size))] * 5


@pytest.mark.parametrize(
    ("option", "seed"), [("random_shuffle", "seed"), ("shuffle_after_epoch", "shuffle_after_epoch_seed")]
)
def test_orders_of_other_epochs_and_seeds_are_uncorrelated(option, seed):
    size = 4000
    orders = [order for value in (1, 2) for order in batches(reader(size, size, **{option: True, seed: value}), 3)]
    chance = size**-0.5  # the standard deviation for independent orders
    for first, second in itertools.combinations([range(size), *orders], 2):
        assert correlation(first, second) < 4 * chance
    for order in orders:
        assert abs(np.corrcoef(order[:-1], order[1:])[0, 1]) < 4 * chance


def test_every_order_of_a_tiny_set_is_about_as_likely():
    orders = np.reshape(batches(reader(4, 4800, random_shuffle=True), 2), (-1, 4))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24 and ((counts - 100) ** 2 / 100).sum() < 50  # chi-squared, at p = 0.001


def test_shuffle_after_epoch_deals_each_shard_other_samples_and_ignores_the_pipeline_s_seed():
    first, second = (batches(reader(100, 50, seed, num_shards=2, shuffle_after_epoch=True), 2) for seed in (1, 2))
    assert first == second and set(first[0]) != set(first[1])


def test_readers_with_one_seed_stay_in_step():
    @pipeline_def(batch_size=20)
    def pairs():
        return [fn.readers.file(files=[__file__] * 20, random_shuffle=True, seed=seed)[1] for seed in (5, 5, -1)]

    with pairs() as pipe:
        for _ in range(3):
            images, masks, other = (output.as_array().tolist() for output in pipe.run())
            assert images == masks != other
