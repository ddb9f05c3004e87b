"""indices, weights and sampler, which every reader shares; and the file reader's labels."""

import numpy as np
import pytest
from support.numbered import numbered, write_numbered

import stoker.dynamic as ndd
from stoker import Loader, Pipeline, fn
from stoker._operators.readers.labels import as_table


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_numbered(tmp_path_factory.mktemp("numbered"), 12)


@pytest.fixture
def data():
    return pytest.importorskip("torch.utils.data")


def taken(pipe, batches):
    return np.concatenate([pipe.run()[0].as_array().ravel() for _ in range(batches)]).tolist()


def loader(files, **reader):
    return Loader(numbered(files, reader), ["id", "label", "draw"], framework="numpy", mark_padding=False)


def ids(batches):
    return [number for batch in batches for number in batch["label"].ravel().tolist()]


def test_indices_are_the_data_set_in_every_front_end(files):
    chosen = [9, 2, 2, 7, 0, 11, 5, 4]
    pipe = numbered(files, {"indices": chosen})
    assert pipe.epoch_size("reader") == 8 and taken(pipe, 4) == chosen * 2
    assert taken(Pipeline.deserialize(numbered(files, {"indices": range(3, 7)}).serialize()), 1) == [3, 4, 5, 6]
    assert [label.item() for _, label in ndd.readers.File(files=files, indices=chosen).next_epoch()] == chosen
    shards = [{"indices": chosen, "random_shuffle": True, "num_shards": 2, "shard_id": shard} for shard in range(2)]
    assert sorted(number for shard in shards for number in taken(numbered(files, shard), 1)) == sorted(chosen)


def test_weights_give_their_distribution_and_new_draws_in_each_epoch(files):
    weights = np.array([0, 1, 2, 0, 5, 0, 0, 0, 0, 0, 2, 0])
    drawn = taken(numbered(files, {"weights": weights}, batch_size=600), 10)
    counts, expected = np.bincount(drawn, minlength=12), 600 * weights
    assert (np.abs(counts - expected) <= 4 * np.sqrt(expected)).all() and drawn[:12] != drawn[12:24]
    assert set(taken(numbered(files, {"indices": [3, 8, 9], "weights": [1, 0, 1]}), 10)) == {3, 9}


def test_a_replacement_never_comes_from_outside_the_indices(files, tmp_path):
    pipe = numbered([*files, tmp_path / "gone"], {"indices": [12, 5, 7]}, batch_size=1, on_error="replace")
    assert set(taken(pipe, 6)) == {5, 7}


def test_torch_samplers(files, data):
    torch = pytest.importorskip("torch")
    assert ids(loader(files, sampler=data.SequentialSampler(range(7)))) == list(range(7))
    assert set(ids(loader(files, sampler=data.WeightedRandomSampler([0, 1, 0, 1], 30)))) == {1, 3}
    before, subset = torch.get_rng_state(), loader(files, sampler=data.SubsetRandomSampler(range(2, 11)))
    first, second = ids(subset), ids(subset)
    assert first != second and sorted(first) == sorted(second) == list(range(2, 11)) and len(subset) == 3
    assert torch.equal(before, torch.get_rng_state())
    sampler, twin = (data.DistributedSampler(range(12), num_replicas=2, rank=1) for _ in range(2))
    sharded = loader(files, sampler=sampler)
    sharded.set_epoch(5), twin.set_epoch(5)
    assert ids(sharded) == list(twin)


def test_ranks_share_out_one_draw_of_a_random_sampler(files, data):
    def options(shard):
        return {"sampler": data.RandomSampler(range(12)), "num_shards": 3, "shard_id": shard}

    assert sorted(n for shard in range(3) for n in ids(loader(files, **options(shard)))) == list(range(12))
    assert sorted(n for shard in range(3) for n in taken(numbered(files, options(shard), seed=shard), 1)) == list(
        range(12)
    )


@pytest.mark.parametrize("kind", ["weights", "global generator", "own generator"])
def test_sampling_resumes_exactly(files, data, kind):
    torch = pytest.importorskip("torch")

    def options():
        generator = torch.Generator().manual_seed(3) if kind == "own generator" else None
        return (
            {"weights": range(12)} if kind == "weights" else {"sampler": data.RandomSampler(files, generator=generator)}
        )

    pipe = numbered(files, options(), enable_checkpointing=True)
    taken(pipe, 7)
    assert taken(numbered(files, options(), checkpoint=pipe.checkpoint()), 6) == taken(pipe, 6)
    first, resumed = loader(files, **options()), loader(files, **options())
    list(first)
    next(epoch := iter(first))
    resumed.load_state_dict(first.state_dict())
    assert ids(resumed) + ids(resumed) == ids(epoch) + ids(first)


def test_a_sampler_that_cannot_repeat_itself_is_refused_on_resuming(files):
    class Unseeded:
        def __len__(self):
            return 12

        def __iter__(self):
            return iter(np.random.default_rng().permutation(12))

    pipe, data = numbered(files, {"sampler": Unseeded()}, enable_checkpointing=True), loader(files, sampler=Unseeded())
    pipe.run(), next(iter(data))
    with pytest.raises(ValueError, match="'sampler' does not give the indices"):
        numbered(files, {"sampler": Unseeded()}, checkpoint=pipe.checkpoint()).build()
    with pytest.raises(ValueError, match="'sampler' does not give the indices"):
        loader(files, sampler=Unseeded()).load_state_dict(data.state_dict())


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"indices": [0, 12]}, "'indices' has 12"),
        ({"indices": [-1]}, "'indices' has -1"),
        ({"indices": []}, "at least one"),
        ({"indices": [True, False]}, "flatnonzero"),
        ({"weights": [1, 2]}, "2 'weights' for 12 samples"),
        ({"weights": [0] * 12}, "not all 0"),
        ({"weights": [np.nan] * 12}, "finite"),
        ({"sampler": [[0, 1], [2, 3]]}, "not batches"),
        ({"sampler": [99]}, "'sampler' has 99"),
        ({"sampler": iter([1])}, r"len\(\)"),
        ({"sampler": [1], "random_shuffle": True}, "decides the order"),
        ({"sampler": [1], "weights": [1]}, "cannot be used together"),
    ],
)
def test_bad_sampling_is_refused(files, options, saying):
    with pytest.raises(RuntimeError, match=f"fn.readers.file .*{saying}"):
        numbered(files, options).run()


@pytest.mark.parametrize(
    ("labels", "dtype", "expected"),
    [
        ([3, 4.0], "int32", [[3], [4]]),
        (np.array([3, 4]), "int32", [[3], [4]]),
        ([3, 2**40], "int64", [[3], [2**40]]),
        ([0.5, 1], "float32", [[0.5], [1]]),
        (np.float32([1, 2]), "float32", [[1], [2]]),
        (np.eye(2, dtype=bool), "bool", [[True, False], [False, True]]),
        ([[1, 2], [3, 4]], "int32", [[1, 2], [3, 4]]),
        (np.asfortranarray(np.arange(4, dtype=">f8").reshape(2, 1, 2)), "float64", [[[0, 1]], [[2, 3]]]),
        ([[], [[0.5, 1]]], "float32", [[], [[0.5, 1]]]),
        ([np.int16([1]), np.int16([2, 3])], "int16", [[1], [2, 3]]),
    ],
)
def test_labels_of_any_shape_and_type(files, labels, dtype, expected):
    with Pipeline(2, 1, enable_checkpointing=True) as pipe:
        pipe.set_outputs(fn.readers.file(files=files[:2], labels=labels)[1])
    for each in (pipe, Pipeline.deserialize(pipe.serialize())):
        found = [np.array(sample) for sample in each.run()[0]]
        assert [sample.tolist() for sample in found] == expected and found[0].dtype == dtype
    assert pipe.checkpoint()


def test_labels_in_fortran_order_are_stored_by_row():
    """Or else each batch would copy the whole table."""
    given = np.asfortranarray(np.arange(12, dtype=np.float32).reshape(4, 3))
    table = as_table(given)
    assert table.flags.c_contiguous and (table == given).all()
