import numpy as np
import pytest
from plugin.labelled import labels, play

from stoker.plugin.base_iterator import _DaliBaseIterator

every_policy = pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])


@pytest.mark.parametrize("bad", [0, 3, 5, 11])
def test_a_bad_file_costs_only_its_batch(ours, bad):
    ours.files[bad].unlink()
    pipes = [ours.pipeline(12, 2, num_shards=2, shard_id=rank, stick_to_shard=True) for rank in range(2)]
    iterator = ours.iterator(pipes, reader_name="r", auto_reset=True)
    for _ in range(3):
        for first in range(0, 6, 2):
            if bad % 6 in (first, first + 1):
                with pytest.raises(Exception, match=rf"{bad}\.bin"):
                    next(iterator)
            else:
                assert labels(next(iterator)) == [[first, first + 1], [first + 6, first + 7]]
        assert next(iterator, "stop") == "stop"


def test_a_bad_file_in_a_dropped_batch_is_only_logged(ours, caplog):
    ours.files[9].unlink()
    iterator = ours.iterator(ours.pipeline(pad_last_batch=True), "DROP", reader_name="r")
    for _ in range(2):
        assert list(map(labels, iterator)) == [[[0, 1, 2, 3]], [[4, 5, 6, 7]]]
    assert "9.bin" in caplog.text


@every_policy
@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("length", [{"reader_name": "r"}, {"size": 11}], ids=str)
def test_resumes_at_every_step(ours, length, pad, policy):
    def start(checkpoints):
        reader = {"num_shards": 2, "pad_last_batch": pad, "random_shuffle": True, "checkpointing": True}
        pipes = [
            ours.pipeline(11, 2, checkpoint, shard_id=rank, **reader) for rank, checkpoint in enumerate(checkpoints)
        ]
        return ours.iterator(pipes, policy, auto_reset=True, **length)

    iterator, saved, seen = start([None, None]), [], []
    for _ in range(24):
        saved.append(iterator.checkpoints())
        seen += play(iterator, "n")
    for step in range(14):
        # A checkpoint after an epoch's last batch resumes with the next epoch.
        expected = seen[step + (seen[step] == "stop") :][:8]
        assert play(start(saved[step]), "n" * 8) == expected, step
        assert play(start(start(saved[step]).checkpoints()), "n" * 8) == expected, step


def test_a_subclass_may_override_and_read_the_internals(ours):
    class Pairs(ours.plugin.DALIGenericIterator):
        def __init__(self, pipe):
            super().__init__(pipe, ["x", "y"], reader_name="r", auto_reset=True)
            self.resets = 0

        def __next__(self):
            if self._first_batch is not None:
                batch, self._first_batch = self._first_batch, None
            else:
                batch = super().__next__()
            return self.resets, self._counter, batch[0]["y"].flatten().tolist()

        def __len__(self):
            return self._size // self._pipes[0].max_batch_size

        def reset(self):
            self.resets += 1
            super().reset()

    iterator = Pairs(ours.pipeline(4, 2))
    assert len(iterator) == 2
    assert [*iterator, *iterator] == [(0, 2, [0, 1]), (0, 4, [2, 3]), (1, 2, [0, 1]), (1, 4, [2, 3])]
    assert iterator.next() == (2, 2, [0, 1])


def test_reset_in_mid_epoch_is_reported(ours, caplog):
    iterator = ours.iterator(ours.pipeline(), reader_name="r")
    assert play(iterator, "nrn") == [[[0, 1, 2, 3]], [[4, 5, 6, 7]]]
    assert "not reset" in caplog.text


def test_a_source_shorter_than_size_still_gives_later_epochs(ours):
    iterator = ours.iterator(ours.external(list(np.arange(4).reshape(2, 2, 1))), size=10)
    assert [list(map(labels, iterator)) for _ in range(3)] == [[[[0, 1]], [[2, 3]]]] * 3


@pytest.mark.parametrize(
    ("readers", "arguments", "message"),
    [
        ([{}], {"size": 0}, "size is 0"),
        ([{}], {"size": 5, "reader_name": "r"}, "Leave size out"),
        ([{}], {"last_batch_padded": True, "reader_name": "r"}, "Leave last_batch_padded out"),
        ([{}], {"auto_reset": "maybe"}, "auto_reset is 'maybe'"),
        ([{}], {"last_batch_policy": "DROP"}, "last_batch_policy is 'DROP'"),
        ([{}, {}], {}, "Pass reader_name or size"),
        ([{}, {"batch_size": 2}], {"size": 8}, r"batch sizes \[4, 2\]"),
        ([{}, {"samples": 9}], {"reader_name": "r"}, r"epoch_size: \[10, 9\]"),
    ],
)
def test_bad_arguments(ours, readers, arguments, message):
    with pytest.raises(ValueError, match=message):
        ours.plugin.DALIClassificationIterator([ours.pipeline(**reader) for reader in readers], **arguments)


def test_other_mistakes(ours):
    with pytest.raises(TypeError, match="must be called"):
        ours.iterator(ours.pipeline)
    with pytest.raises(RuntimeError, match="DROP drops all 3 samples"):
        ours.iterator(ours.pipeline(3), "DROP", reader_name="r")
    with pytest.warns(UserWarning, match="DROP has no effect"):
        ours.iterator(ours.pipeline(), "DROP")
    with pytest.raises(ValueError, match="a different name"):
        ours.plugin.DALIGenericIterator(ours.pipeline(), ["x", "x"])
    with pytest.raises(ValueError, match="2 output"):
        next(ours.plugin.DALIGenericIterator(ours.pipeline(), ["x"]))
    with pytest.raises(ValueError, match="output_types"):
        ours.plugin.DALIRaggedIterator(ours.pipeline(), ["x", "y"], output_types=["dense"])


def test_a_subclass_may_skip_the_constructor_and_count_for_itself(ours):
    class Own(ours.plugin.DALIGenericIterator):
        def __init__(self, pipe):
            self.output_map = ["data", "label"]
            _DaliBaseIterator.__init__(self, pipe, reader_name="r")
            self._first_batch = ours.plugin.DALIGenericIterator.__next__(self)

        def __len__(self):
            return self._size_no_pad // self._shards_num // self.batch_size

    iterator = Own(ours.pipeline(12, 3, num_shards=2, shard_id=1))
    assert (len(iterator), list(map(labels, iterator))) == (2, [[[6, 7, 8]], [[9, 10, 11]]])


def test_a_reader_name_in_the_place_of_size_is_explained(ours):
    with pytest.raises(TypeError, match=r"size is 'r'.*reader_name"):
        ours.plugin.DALIClassificationIterator(ours.pipeline(), "r")


def test_warnings_point_at_the_callers_line(ours):
    with pytest.warns((UserWarning, DeprecationWarning)) as caught:
        ours.plugin.DALIClassificationIterator(ours.pipeline(), fill_last_batch=False)
    assert [warning.filename for warning in caught] == [__file__] * 2
