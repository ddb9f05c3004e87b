"""External sources under a Loader, and the places of iterables."""

import itertools

import numpy as np
import pytest

from stoker import Loader, Pipeline, custom, fn
from stoker.errors import InvalidValue, StokerError


def up_to(count):
    def source(info):
        if info.idx_in_epoch >= count:
            raise StopIteration
        return np.array([info.idx_in_epoch])

    return source


def pipeline(*sources, **options):
    with Pipeline(4, 1, py_start_method="thread", py_num_workers=3, **options) as pipe:
        pipe.set_outputs(*(fn.external_source(**source) for source in sources))
    return pipe


def loader(*sources, **options):
    return Loader(pipeline(*sources), [str(n) for n in range(len(sources))], framework="numpy", **options)


def numbers(batches, name="0"):
    return [batch[name].ravel().tolist() for batch in batches]


@pytest.mark.parametrize("count", [1, 9, 10, 11])
@pytest.mark.parametrize("kind", ["callable", "parallel", "list"])
def test_the_last_samples_make_a_short_batch(kind, count):
    source = np.arange(count)[:, None] if kind == "list" else up_to(count)
    arguments = {"source": source, "batch": False, "parallel": kind == "parallel"}
    expected = [list(range(count))[start : start + 4] for start in range(0, count, 4)]
    data, dropping = loader(arguments), loader(arguments, drop_last=True)
    assert [numbers(data), numbers(data)] == [expected] * 2 and numbers(dropping) == expected[:-1]


def test_the_source_that_ends_first_cuts_the_others_last_batch():
    batches = list(loader({"source": up_to(100), "batch": False}, {"source": up_to(6), "batch": False}))
    assert numbers(batches) == numbers(batches, "1") == [[0, 1, 2, 3], [4, 5]]


def test_a_state_after_a_short_batch_resumes_with_the_next_epoch():
    data, resumed = (loader({"source": up_to(6), "batch": False}) for _ in range(2))
    assert len(list(itertools.islice(data, 2))) == 2
    resumed.load_state_dict(data.state_dict())
    assert (numbers(resumed), resumed.epoch) == ([[0, 1, 2, 3], [4, 5]], 1)


def test_several_ranks_need_to_be_told_that_the_sources_shard_themselves(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "job", "RANK": "1", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    source = {"source": up_to(4), "batch": False}
    with pytest.raises(InvalidValue, match="sharded_sources=True"):
        loader(source)
    data = loader(source, sharded_sources=True)
    assert (numbers(data), data.rank, data.world_size) == ([[0, 1, 2, 3]], 1, 2)
    monkeypatch.setenv("RANK", "0")
    with pytest.raises(InvalidValue, match="each rank its own state"):
        loader(source, sharded_sources=True).load_state_dict(data.state_dict())


def test_a_generator_loses_nothing_when_each_loop_is_left_early():
    data = loader({"source": (np.full((4, 1), n) for n in itertools.count())})
    assert [numbers(itertools.islice(data, 2))[1][0] for _ in range(3)] == [1, 3, 5] and data.epoch == 2


@pytest.mark.parametrize("parallel", [False, True])
def test_a_second_loader_has_a_whole_epoch_of_its_own(parallel):
    batches = np.arange(20).reshape(5, 4, 1)
    pipe = pipeline({"source": batches, "parallel": parallel})
    first, second = (Loader(pipe, ["0"], framework="numpy") for _ in range(2))
    taken = [next(epoch := iter(first))]
    assert numbers(second) == numbers([*taken, *epoch]) == batches[..., 0].tolist()


def test_a_second_loader_is_refused_by_an_iterator_that_cannot_go_back():
    pipe = pipeline({"source": iter(np.zeros((9, 4, 1)))})
    next(iter(Loader(pipe, ["0"], framework="numpy")))
    with pytest.raises(StokerError, match="cannot go back"):
        next(iter(Loader(pipe, ["0"], framework="numpy")))


@pytest.mark.parametrize(
    "make", [lambda: {"source": np.arange(7)[:, None], "cycle": True}, lambda: {"source": iter(range(99))}]
)
def test_an_endless_iterable_resumes(make):
    pipe = pipeline(make() | {"batch": False}, enable_checkpointing=True)
    for _ in range(5):
        pipe.run()
    resumed = pipeline(make() | {"batch": False}, checkpoint=pipe.checkpoint())
    assert all(np.array_equal(resumed.run()[0].as_array(), pipe.run()[0].as_array()) for _ in range(3))


def test_an_iterable_that_is_shorter_than_its_saved_place_is_an_error():
    pipe = pipeline({"source": np.zeros((5, 4, 1))}, enable_checkpointing=True)
    pipe.run(), pipe.run(), pipe.run()
    with pytest.raises(StokerError, match="after 3 item"):
        pipeline({"source": np.zeros((2, 4, 1))}, checkpoint=pipe.checkpoint()).run()


def test_a_loader_saves_the_state_of_custom_operators():
    @custom.operator(state={"total": 0})
    def running_total(number, state):
        state["total"] += int(number[0])
        return np.array([state["total"]])

    def start():
        with Pipeline(4, 1) as pipe:
            pipe.set_outputs(running_total(fn.readers.file(files=[__file__] * 12)[1]))
        return Loader(pipe, ["0"], framework="numpy")

    data, resumed = start(), start()
    next(epoch := iter(data))
    resumed.load_state_dict(data.state_dict())
    assert numbers(resumed) == numbers(epoch) == [[10, 15, 21, 28], [36, 45, 55, 66]]


class Stream:
    """An iterator that goes on where it was."""

    def __init__(self):
        self._numbers = itertools.count()

    def __iter__(self):
        return self

    def __next__(self):
        return np.full((4, 1), next(self._numbers))


class ShuffleBuffer:
    """Its generator moves on with every item."""

    def __init__(self):
        self._rng = np.random.default_rng(0)

    def __iter__(self):
        left = list(range(12))
        while left:
            yield np.full((4, 1), left.pop(self._rng.integers(len(left))))


@pytest.mark.parametrize(("kind", "steps"), [(Stream, 3), (ShuffleBuffer, 3), (ShuffleBuffer, 99)])
@pytest.mark.parametrize("taken", [0, 2])
def test_an_iterable_with_state_resumes_in_a_later_epoch(kind, steps, taken):
    data, resumed = loader({"source": kind()}), loader({"source": kind()})
    for _ in range(2):
        list(itertools.islice(data, steps))
    list(itertools.islice(epoch := iter(data), taken))
    resumed.load_state_dict(data.state_dict())
    assert numbers(itertools.islice(resumed, 9)) == numbers(itertools.islice(epoch, 9))


def test_choosing_an_epoch_takes_nothing_from_the_source():
    data = loader({"source": Stream()})
    data.set_epoch(10)
    assert numbers(itertools.islice(data, 1)) == [[0] * 4]


def test_two_loops_cannot_take_turns_with_a_source_that_may_reshuffle():
    pipe = pipeline({"source": ShuffleBuffer()})
    first, second = (iter(Loader(pipe, ["0"], framework="numpy")) for _ in range(2))
    next(first), list(second)
    with pytest.raises(StokerError, match="another loop has started it again"):
        list(first)
