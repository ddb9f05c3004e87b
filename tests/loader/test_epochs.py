import json
from pathlib import Path

import numpy as np
import pytest
from support.numbered import numbered, write_numbered

from stoker import Loader, Pipeline, fn
from stoker.errors import InvalidValue, SampleError, StokerError

SHUFFLED = {"random_shuffle": True}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_numbered(tmp_path_factory.mktemp("numbered"), 23)


def loader(files, reader=SHUFFLED, pipeline=(), **options):
    return Loader(numbered(files, reader, **dict(pipeline)), ["id", "label", "draw"], framework="numpy", **options)


def ranks(files, count, batch_size=4, **options):
    """Each is seeded differently, as programs do."""
    return [
        loader(
            files,
            {**SHUFFLED, "num_shards": count, "shard_id": rank},
            {"seed": rank, "batch_size": batch_size},
            **options,
        )
        for rank in range(count)
    ]


def ids(batches):
    found = []
    for batch in batches:
        assert (batch["id"] == batch["label"]).all()
        found += batch["id"].ravel()[~batch.get("padding", np.zeros(len(batch["id"]), bool))].tolist()
    return found


def plain(batches):
    return [{name: value.tolist() for name, value in batch.items()} for batch in batches]


def test_each_epoch_has_every_sample_once_in_a_new_order(files):
    with loader(files) as data:
        epochs = [list(data) for _ in range(3)]
        assert len(data) == 6 and data.epoch == 2
    assert [[len(batch["id"]) for batch in epoch] for epoch in epochs] == [[4, 4, 4, 4, 4, 3]] * 3
    assert all(sorted(ids(epoch)) == list(range(23)) for epoch in epochs)
    assert len({tuple(ids(epoch)) for epoch in epochs}) == 3
    assert len({draw for epoch in epochs for batch in epoch for draw in batch["draw"].tolist()}) == 69
    assert ids(loader(files, {})) == list(range(23)) and set(epochs[0][0]) == {"id", "label", "draw"}


def test_drop_last(files):
    data = loader(files, drop_last=True)
    assert [len(set(ids(data))) for _ in range(2)] == [4 * len(data)] * 2 == [20, 20]
    with pytest.raises(InvalidValue, match="do not fill one batch"):
        loader(files[:3], drop_last=True)


def test_iter_starts_a_clean_epoch_at_any_time_and_set_epoch_repeats_one(files):
    reference, data = loader(files), loader(files)
    expected = [plain(reference) for _ in range(3)]
    iter(data)  # unused, so it costs no epoch
    abandoned = iter(data)
    next(abandoned)
    assert plain(data) == expected[1]
    with pytest.raises(StokerError, match="started again"):
        next(abandoned)
    for epoch in (1, 0, 2):
        data.set_epoch(epoch)
        assert plain(data) == expected[epoch]


@pytest.mark.parametrize("calls_set_epoch", [False, True])
def test_resuming_at_every_step_gives_exactly_the_rest(files, calls_set_epoch):
    data, steps, states = loader(files), [], []
    for epoch in range(3):
        for batch in data:
            steps.append(batch)
            states.append((epoch, json.dumps(data.state_dict())))
    for done, (epoch, state) in enumerate(states[:12], 1):
        with loader(files) as resumed:
            resumed.load_state_dict(json.loads(state))
            rest = []
            while len(rest) < 18 - done:
                if calls_set_epoch:
                    resumed.set_epoch(epoch)
                    epoch += 1
                rest += resumed
                assert (done + len(rest)) % 6 == 0
        assert plain(rest) == plain(steps[done:])


@pytest.mark.parametrize("count", [2, 3, 5, 22])
def test_ranks_take_equal_steps_and_share_out_one_epoch(files, count):
    loaders = ranks(files, count)
    epochs = [list(data) for data in loaders]
    assert {len(epoch) for epoch in epochs} == {len(data) for data in loaders} == {-(-23 // (4 * count))}
    assert len({tuple(len(batch["id"]) for batch in epoch) for epoch in epochs}) == 1
    assert sorted(number for epoch in epochs for number in ids(epoch)) == list(range(23))


@pytest.mark.parametrize(("count", "batch_size"), [(1, 4), (2, 4), (3, 2), (5, 1)])
@pytest.mark.parametrize("steps", [0, 1, 2])
def test_a_state_of_four_ranks_resumes_on_any_number(files, count, batch_size, steps):
    before = ranks(files, 4, batch_size=2)
    seen = [number for data in before for number in ids(batch for _, batch in zip(range(steps), data, strict=False))]
    (state,) = {data.state_dict()["state"] for data in before}
    for data in ranks(files, count, batch_size):
        data.load_state_dict({"state": state})
        seen += ids(data)
    assert sorted(seen) == list(range(23))


def test_a_stored_state_still_loads_after_the_data_has_moved(tmp_path):
    data = loader(write_numbered(tmp_path, 10))
    data.load_state_dict({"state": (Path(__file__).parents[1] / "fixtures/loader-state-v1.json").read_text()})
    assert (ids(data), data.epoch) == ([5, 3, 9, 6, 7, 0], 1)


def test_a_state_of_other_data_is_refused(files):
    state = loader(files).state_dict()
    for other, saying in (
        (loader(files[:-1]), "data set: it had 23 samples"),
        (loader(files[::-1]), "data set: .* names, order or labels differ"),
        (loader(files, {}), "order: its shuffling"),
    ):
        with pytest.raises(InvalidValue, match=f"another {saying}"):
            other.load_state_dict(state)
    with pytest.raises(StokerError, match="damaged"):
        loader(files).load_state_dict(
            {"state": state["state"].replace('"offset":0', '"offset":4').replace('"offset": 0', '"offset": 4')}
        )


def test_after_a_caught_error_batches_and_epochs_are_whole(files, tmp_path):
    data = loader([*files[:5], str(tmp_path / "gone.bin"), *files[6:]], {})
    epoch = iter(data)
    first = next(epoch)
    with pytest.raises(SampleError, match=r"gone\.bin"):
        next(epoch)
    assert ids([first, *epoch]) == [*range(4), *range(8, 23)]
    (tmp_path / "gone.bin").write_bytes(np.int32(5).tobytes())
    data.set_epoch(7)
    assert ids(data) == list(range(23))


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_marks_keep_evaluation_exact_with_bad_files(files, tmp_path, policy):
    bad = {2, 8, 9, 10, 11, 22}
    data = loader(
        [str(tmp_path / str(n)) if n in bad else file for n, file in enumerate(files)], {}, {"on_error": policy}
    )
    batches = list(data)
    assert ids(batches) == sorted(set(range(23)) - bad) and len(data.errors) == 6
    assert len(batches) == (6 if policy == "replace" else 5)


def test_readers_of_one_size_stay_in_step_and_a_smaller_one_goes_round(files):
    with Pipeline(4, 1) as pipe:
        first, second = (fn.readers.file(files=files, random_shuffle=True, name=name)[1] for name in "ab")
        pipe.set_outputs(first, second, fn.readers.file(files=files[:5], random_shuffle=True)[1])
    with pytest.raises(InvalidValue, match="reader_name"):
        Loader(pipe, ["id", "label", "few"])
    batches = list(Loader(pipe, ["id", "label", "few"], framework="numpy", reader_name="a"))
    few = np.concatenate([batch["few"] for batch in batches]).ravel()
    assert sorted(ids(batches)) == list(range(23)) and (np.sort(few[:20].reshape(4, 5)) == np.arange(5)).all()


def by_sample(info):
    if info.idx_in_epoch >= 8:
        raise StopIteration
    return np.array([100 * info.epoch_idx + info.idx_in_epoch])


@pytest.mark.parametrize("parallel", [False, True])
def test_an_external_sources_epochs_are_clean_too(parallel):
    with Pipeline(4, 1, py_start_method="thread") as pipe:
        pipe.set_outputs(fn.external_source(by_sample, batch=False, parallel=parallel))
    with Loader(pipe, ["x"], framework="numpy") as data:
        next(iter(data))
        for epoch in (1, 2):
            assert np.concatenate([batch["x"] for batch in data]).ravel().tolist() == [
                100 * epoch + n for n in range(8)
            ]
        with pytest.raises(TypeError, match="no len"):
            len(data)


@pytest.mark.parametrize(("drop_last", "sizes"), [(False, [4, 4, 1]), (True, [4, 4])])
def test_an_iterable_source_starts_again_for_each_epoch(drop_last, sizes):
    with Pipeline(4, 1) as pipe:
        pipe.set_outputs(fn.external_source([np.zeros((size, 1)) for size in (4, 4, 1)]))
    data = Loader(pipe, ["x"], framework="numpy", drop_last=drop_last)
    next(iter(data))
    assert [[len(batch["x"]) for batch in data] for _ in range(2)] == [sizes] * 2


@pytest.mark.parametrize(
    ("names", "options", "saying"),
    [
        (["a", "b"], {}, "3 output"),
        (["a", "a", "b"], {}, "different"),
        (["a", "b", "padding"], {"mark_padding": True}, "adds the key 'padding'"),
        (["a", "b", "c"], {"framework": "mxnet"}, "'framework' must be one of"),
        (["a", "b", "boxes"], {"ragged": {"box": "pad"}}, "Did you mean 'boxes'"),
        (["a", "b", "c"], {"reader_name": "Reader"}, "Did you mean 'reader'"),
    ],
)
def test_bad_arguments_are_refused(files, names, options, saying):
    with pytest.raises(ValueError, match=saying):
        Loader(numbered(files), names, **{"framework": "numpy", **options})


def test_the_epoch_can_be_chosen_through_the_sampler_after_iter(files):
    """As Lightning does when it resumes at an epoch's end, where it loads no state."""
    late, early = loader(files), loader(files)
    batches = iter(late)
    late.sampler.set_epoch(3)
    early.set_epoch(3)
    assert plain(batches) == plain(early) and late.epoch == 3
    assert late.batch_sampler is None  # which Lightning reads beside `sampler`, before it validates


def test_a_restored_epoch_that_had_ended_is_empty_only_once(files):
    data, resumed = loader(files), loader(files)
    expected = plain(data)
    resumed.load_state_dict(data.state_dict())
    for batches in ([], expected):
        resumed.set_epoch(0)
        assert plain(resumed) == batches


def test_a_distributed_samplers_ranks_stay_in_step_and_its_repeats_are_marked(files, tmp_path):
    data = pytest.importorskip("torch.utils.data")
    files = [str(tmp_path / "gone"), *files[1:]]
    samplers = [data.DistributedSampler(files, 5, rank) for rank in range(5)]
    epochs = [list(loader(files, {"sampler": each}, {"on_error": "skip", "batch_size": 1})) for each in samplers]
    assert list(map(len, epochs)) == [5] * 5
    assert sorted(number for epoch in epochs for number in ids(epoch)) == list(range(1, 23))


def in_a_job(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "job", "RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)


def test_a_rank_with_files_of_its_own_takes_every_step(files, tmp_path, monkeypatch):
    in_a_job(monkeypatch)
    data = loader([*files[:4], str(tmp_path / "gone")], {"num_shards": 1}, {"on_error": "skip"})
    assert [len(batch["id"]) for batch in data] == [4, 0]


def test_a_loader_that_is_older_than_its_job_is_refused(files, monkeypatch):
    early, whole = loader(files), loader(files, {"num_shards": 1})
    in_a_job(monkeypatch)
    with pytest.raises(InvalidValue, match=r"test_epochs.py:\d+\): it was made before torch.distributed"):
        iter(early)
    assert len(ids(whole)) == 23


def test_a_sampler_with_a_generator_resumes_however_many_epochs_were_prefetched(files):
    torch = pytest.importorskip("torch")
    samplers = [torch.utils.data.RandomSampler(range(8), generator=torch.Generator().manual_seed(1)) for _ in range(2)]
    data, resumed = (loader(files, {"sampler": each}, {"prefetch_queue_depth": 12}) for each in samplers)
    batches = iter(data)
    next(batches)
    resumed.load_state_dict(data.state_dict())
    assert [ids(resumed), ids(resumed)] == [ids(batches), ids(data)]
