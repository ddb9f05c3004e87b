import importlib
import itertools

import numpy as np
import pytest
from plugin.labelled import epochs, play

from stoker.plugin.base_iterator import _DaliBaseIterator

pytestmark = pytest.mark.filterwarnings("ignore:Please")
every_policy = pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])


@every_policy
@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("stick", [False, True])
@pytest.mark.parametrize("shards", [1, 2, 3, 4])
def test_sharded_reader(ours, dali, shards, stick, pad, policy):
    for samples, batch_size in [(10, 1), (10, 3), (11, 2), (12, 3), (7, 5), (5, 8)]:
        if policy == "DROP" and samples // shards < batch_size:
            continue
        reader = {"num_shards": shards, "stick_to_shard": stick, "pad_last_batch": pad}
        for ranks in {range(shards), range(shards - 1, shards)}:
            seen = []
            for library in ours, dali:
                pipes = [library.pipeline(samples, batch_size, shard_id=rank, **reader) for rank in ranks]
                seen.append(epochs(library.iterator(pipes, policy, reader_name="r"), 5))
            assert seen[0] == seen[1], (samples, batch_size, ranks)


@every_policy
@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("pipelines", [1, 2, 3])
def test_explicit_size(ours, dali, pipelines, padded, policy):
    for size in range(3 * pipelines if policy == "DROP" else 1, 14):
        seen = []
        for library in ours, dali:
            pipes = [library.pipeline(batch_size=3) for _ in range(pipelines)]
            seen.append(epochs(library.iterator(pipes, policy, size=size, last_batch_padded=padded)))
        assert seen[0] == seen[1], size


@every_policy
@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("prepare", [False, True])
def test_any_order_of_next_reset_and_iter(ours, dali, prepare, auto_reset, policy):
    random = np.random.default_rng(0)
    for _ in range(10):
        steps = random.choice(list("nnnnri"), 30)
        arguments = {"reader_name": "r", "auto_reset": auto_reset, "prepare_first_batch": prepare}
        seen = [play(library.iterator(library.pipeline(), policy, **arguments), steps) for library in (ours, dali)]
        assert seen[0] == seen[1], "".join(steps)


@pytest.mark.filterwarnings("ignore:fill_last_batch")
@pytest.mark.parametrize("fill", [False, True])
def test_fill_last_batch(ours, dali, fill):
    seen = [epochs(each.iterator(each.pipeline(), reader_name="r", fill_last_batch=fill)) for each in (ours, dali)]
    assert seen[0] == seen[1]


@pytest.mark.parametrize(("size", "policy"), [(-1, "FILL"), (6, "FILL"), (5, "PARTIAL"), (5, "DROP")])
def test_external_source(ours, dali, size, policy):
    batches = list(np.arange(6).reshape(3, 2, 1))
    for auto_reset, steps in itertools.product([False, True], ["nnnnnnnnn", "nnnnrnnnn", "nnnninnnn", "nnninnninnn"]):
        arguments = {"size": size, "auto_reset": auto_reset, "last_batch_padded": True}
        seen = [play(each.iterator(each.external(batches), policy, **arguments), steps) for each in (ours, dali)]
        assert seen[0] == seen[1], (auto_reset, steps)


@every_policy
@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("prepare", [False, True])
@pytest.mark.parametrize("samples", [8, 10])
def test_an_override_of_reset_is_called_at_the_same_moments(ours, dali, samples, prepare, auto_reset, policy):
    def logged(library, calls_reset):
        log = []

        class Logging(library.plugin.DALIClassificationIterator):
            def reset(self):
                log.append("reset")
                super().reset()

        arguments = {"auto_reset": auto_reset, "prepare_first_batch": prepare}
        policies = library.plugin.LastBatchPolicy
        iterator = Logging(library.pipeline(samples), reader_name="r", last_batch_policy=policies[policy], **arguments)
        for _ in range(4):
            log.append("epoch")
            for _ in iterator:
                log.append("batch")
            if calls_reset:
                iterator.reset()
        return " ".join(log)

    for calls_reset in (False, True):
        assert logged(ours, calls_reset) == logged(dali, calls_reset)


def own_iterator(library, pipes, policy, **arguments):
    """Makes its batches itself, from the base class's steps."""
    base = importlib.import_module(f"{library.module.__name__}.plugin.base_iterator")
    policy = base.LastBatchPolicy[policy]

    class Arrays(base._DaliBaseIterator):
        def __init__(self):
            super().__init__(pipes, last_batch_policy=policy, **arguments)
            self._first_batch = None
            self._first_batch, self._ever_consumed = next(self), False

        def __next__(self):
            self._ever_consumed = True
            if self._first_batch is not None:
                waiting, self._first_batch = self._first_batch, None
                return waiting
            arrays = [np.array(outputs[-1].as_array()) for outputs in self._get_outputs()]
            self._schedule_runs()
            self._advance_and_check_drop_last()
            is_cut, counts = self._remove_padded() if self._reader_name else (False, None)
            if np.any(is_cut):
                arrays = [array[:count] for array, count in zip(arrays, counts, strict=True)]
            return [{"label": array} for array in arrays]

    return Arrays()


@every_policy
@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("length", [{"reader_name": "r"}, {"size": 11}], ids=["reader", "size"])
def test_a_subclass_of_the_base_with_a_next_of_its_own(ours, dali, length, auto_reset, policy):
    seen = []
    for library in ours, dali:
        pipes = [library.pipeline(11, 2, shard_id=rank, num_shards=2, pad_last_batch=True) for rank in range(2)]
        seen.append(epochs(own_iterator(library, pipes, policy, auto_reset=auto_reset, **length)))
    assert seen[0] == seen[1]


def test_a_subclass_of_the_base_finds_a_batch_scheduled(ours):
    pipe = ours.pipeline()
    _DaliBaseIterator(pipe, reader_name="r")
    assert pipe.share_outputs()[-1].at(0) == 0


def members(iterator, names):
    return {name: np.asarray(getattr(iterator, name)).tolist() for name in names}


@every_policy
@pytest.mark.parametrize("reader", [{}, {"stick_to_shard": True}, {"pad_last_batch": True}], ids=str)
@pytest.mark.parametrize(
    ("samples", "shards", "batch_size"), [(11, 3, 2), (12, 5, 2), (10, 4, 1), (7, 2, 3), (5, 2, 8)]
)
def test_private_members_follow_dalis(ours, dali, samples, shards, batch_size, reader, policy):
    if policy == "DROP" and samples // shards < batch_size:
        return
    if batch_size > samples and "stick_to_shard" in reader:
        batch_size = 3  # or else DALI turns its table of sizes, though the readers keep their shards
    ranks = 0, shards - 1
    mine, theirs = (
        library.iterator(
            [library.pipeline(samples, batch_size, shard_id=rank, num_shards=shards, **reader) for rank in ranks],
            policy,
            reader_name="r",
        )
        for library in (ours, dali)
    )
    names = vars(theirs).keys() - {"_pipes", "_first_batch", "_last_batch_policy"}
    assert mine._calculate_shard_sizes(np.arange(shards)).tolist() == theirs._shard_sizes_per_gpu_initial.tolist()
    for epoch in range(6):
        assert members(mine, names) == members(theirs, names), epoch
        for _ in zip(mine, theirs, strict=True):
            assert members(mine, names) == members(theirs, names), epoch
        mine.reset(), theirs.reset()


@pytest.mark.parametrize("kind", ["DALIGenericIterator", "DALIRaggedIterator"])
@pytest.mark.parametrize("arguments", [{"reader_name": "r"}, {"size": 7, "prepare_first_batch": False}, {}], ids=str)
def test_every_member_of_a_new_iterator(ours, dali, kind, arguments):
    mine, theirs = (
        getattr(each.plugin, kind)(each.pipeline(checkpointing=True), ["a", "b"], **arguments) for each in (ours, dali)
    )
    assert [name for name in vars(theirs) if not hasattr(mine, name)] == []
    names = vars(theirs).keys() - {"_pipes", "_first_batch", "_last_batch_policy", "_initial_checkpoints"}
    assert members(mine, names) == members(theirs, names)
    assert hasattr(mine, "_shards_id") == hasattr(theirs, "_shards_id")
    mine._counter_per_gpu = [5]
    assert mine._counter_per_gpu == [5]
