"""A resumed loop gives exactly the batches that were left."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from support.programs import run_python

import stoker.dynamic as ndd
from stoker.errors import InvalidType, InvalidValue, MissingFile, StokerError

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Job:
    def __init__(self, root, saved=None, seed=1, **options):
        self.reader, self.rng = ndd.readers.File(file_root=root, seed=seed, **options), ndd.random.RNG(seed)
        self.checkpoint = ndd.checkpoint.Checkpoint()
        if saved:
            self.checkpoint.deserialize(saved)
        self.checkpoint.register(self.reader, "reader")
        self.checkpoint.register(self.rng)

    def saved(self):
        self.checkpoint.collect()
        return self.checkpoint.serialize()

    def steps(self, epochs, batch_size=2, capture=False, device="cpu"):
        """Gives the epoch, the batch and a checkpoint."""
        for epoch in epochs:
            for jpegs, labels in self.reader.next_epoch(batch_size=batch_size, capture=capture):
                images = ndd.decoders.image_random_crop(jpegs, rng=self.rng, device=device)
                mirror = ndd.random.coin_flip(batch_size=batch_size, rng=self.rng)
                images = ndd.flip(ndd.resize(images, size=[4, 4]), horizontal=mirror)
                yield epoch, (np.array(images.cpu()).tolist(), np.array(labels).tolist()), self.saved()


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize(
    ("batch_size", "options"),
    [
        (2, {"random_shuffle": True}),
        (5, {"random_shuffle": True}),
        (2, {"random_shuffle": True, "num_shards": 2, "shard_id": 1}),
        (2, {"random_shuffle": True, "num_shards": 5, "shard_id": 2, "pad_last_batch": True}),
        (4, {"shuffle_after_epoch": True, "num_shards": 2}),
    ],
)
def test_resuming_at_every_step(photos, batch_size, options, capture):
    steps = list(Job(photos, **options).steps(range(3), batch_size, capture))
    for done, (epoch, _, saved) in enumerate(steps, 1):
        if epoch < 2:
            resumed = Job(photos, saved, seed=99, **options)
            assert list(resumed.steps(range(steps[done][0], 3), batch_size, capture)) == steps[done:]


def test_resuming_elsewhere(photos, tmp_path):
    steps = list(Job(photos, random_shuffle=True).steps([0], capture=True))
    moved = shutil.copytree(photos, tmp_path / "moved")
    with ndd.EvalContext(num_threads=1):
        assert list(Job(moved, steps[2][2], random_shuffle=True).steps([0], device="gpu")) == steps[3:]


def test_rewinding_a_running_job(photos):
    job = Job(photos, random_shuffle=True)
    steps = list(job.steps(range(2), capture=True))
    job.checkpoint.deserialize(steps[1][2])
    job.checkpoint.restore()
    assert list(job.steps(range(2), capture=True)) == steps[2:]


def test_version_1_still_resumes(photos):
    saved = (FIXTURES / "dynamic-checkpoint-v1.json").read_text()
    job = Job(photos, saved, seed=99, random_shuffle=True)
    labels = [label.item() for _, label in job.reader.next_epoch()]
    assert labels == [1, 2, 2, 2, 1, 0, 1, 0, 0, 0]
    assert np.array(ndd.random.uniform(values=range(100), batch_size=4, rng=job.rng)).tolist() == [76, 71, 1, 9]


def test_numbered_files(photos, tmp_path):
    job, pattern = Job(photos), str(tmp_path / "run [1]" / "ckpt_{seq}.json")
    with pytest.raises(MissingFile, match="No checkpoint matches"):
        job.checkpoint.load(pattern)
    with pytest.raises(StokerError, match="collect"):
        job.checkpoint.save(pattern)
    job.saved()
    assert [job.checkpoint.save(pattern) for _ in range(11)] == [pattern.format(seq=n) for n in range(11)]
    Path(pattern.format(seq=0)).unlink()
    Path(pattern.format(seq="best")).touch()
    assert job.checkpoint.save(pattern) == job.checkpoint.load(pattern) == pattern.format(seq=11)
    assert (job.checkpoint.is_loaded, job.checkpoint.is_complete) == (True, False)
    assert len(json.dumps(json.loads(Path(pattern.format(seq=11)).read_text()))) < 1500
    with pytest.raises(InvalidValue, match="only field is 'seq'"):
        job.checkpoint.save(tmp_path / "{step}.json")


def test_refusals(photos, tmp_path):
    saved = Job(photos).saved()
    (tmp_path / "cut.json").write_text(saved[:-9])
    with pytest.raises(InvalidValue, match=r"cut.json.*damaged"):
        ndd.checkpoint.Checkpoint().load(tmp_path / "cut.json")
    with pytest.raises(InvalidValue, match="checksum"):
        Job(photos, saved.replace("reader", "Reader", 1))
    with pytest.raises(InvalidValue, match="another data set"):
        Job(photos / "cats", saved)
    with pytest.raises(InvalidValue, match="num_shards=1"):
        Job(photos, saved, num_shards=2)
    checkpoint = ndd.checkpoint.Checkpoint()
    checkpoint.deserialize(saved)
    with pytest.raises(InvalidType, match=r"belongs to a stoker\.dynamic\.readers\.File"):
        checkpoint.register(ndd.random.RNG(), "reader")
    with pytest.raises(InvalidValue, match="no state for 'other'"):
        checkpoint.register(ndd.random.RNG(), "other")
    with pytest.raises(StokerError, match="not registered"):
        checkpoint.restore()


def test_a_refused_restore_changes_nothing(photos):
    job = Job(photos / "cats", seed=2)
    before = job.rng.state
    job.checkpoint.deserialize(Job(photos).saved())
    with pytest.raises(InvalidValue, match="another data set"):
        job.checkpoint.restore()
    assert job.rng.state == before


def test_each_context_has_a_checkpoint():
    outer = ndd.checkpoint.current()
    with ndd.EvalContext() as context:
        assert ndd.checkpoint.current() is context.checkpoint is not outer
    assert ndd.checkpoint.current() is outer


@pytest.mark.parametrize("name", ["ckpt.json", "ckpt_{seq:04d}.json"])
@pytest.mark.parametrize("fatal_call", ["fsync", "replace"])
def test_being_killed_while_saving(tmp_path, name, fatal_call):
    program = f"""
import os, signal, stoker.dynamic as ndd
checkpoint, rng = ndd.checkpoint.Checkpoint(), ndd.random.RNG(1)
checkpoint.register(rng)
for _ in range(2):
    rng()
    checkpoint.collect()
    checkpoint.save({name!r})
    os.{fatal_call} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""
    run_python("-c", program, cwd=tmp_path, status=-signal.SIGKILL)
    checkpoint, resumed, expected = ndd.checkpoint.Checkpoint(), ndd.random.RNG(), ndd.random.RNG(1)
    checkpoint.load(tmp_path / name)
    checkpoint.register(resumed)
    expected()
    assert resumed() == expected()


def test_the_states_of_other_objects_come_back_as_they_were_or_are_refused():
    class Counter:
        def __init__(self, state):
            self.state = state

        def get_state(self):
            return self.state

        def set_state(self, state):
            self.state = state

    def round_trip(saved):
        checkpoint, restored = ndd.checkpoint.Checkpoint(), Counter(None)
        checkpoint.register(Counter(saved), "own")
        checkpoint.collect()
        checkpoint.deserialize(checkpoint.serialize())
        checkpoint.register(restored, "own")
        return restored.state

    for state in ("text", 3, {"epoch": 2, "seen": [0.5, None]}):
        assert round_trip(state) == state
    assert round_trip(Path("a")) == "a"
    for state in (np.random.RandomState(0).get_state(), np.arange(3), b"\xff", {1: 2}, object()):
        with pytest.raises(InvalidType, match="The state of 'own'"):
            round_trip(state)


@pytest.mark.parametrize(("batch_size", "padding"), [(3, 0), (4, 2), (8, 2), (None, 0)])
def test_a_padded_epoch_resumes_at_another_batch_size(files, batch_size, padding):
    first, resumed = (ndd.readers.File(files=files, pad_last_batch=True) for _ in range(2))
    next(first.next_epoch(batch_size=4))
    resumed.set_state(first.get_state())
    rest, following = (
        [label for _, labels in resumed.next_epoch(batch_size) for label in np.ravel(labels)] for _ in range(2)
    )
    assert rest == [*range(4, 10)] + [9] * padding
    assert following == [*range(10)] + [9] * (-10 % (batch_size or 1))
