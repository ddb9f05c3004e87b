import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pipeline.driving import make, play, values
from support.photos import write_photos
from support.pipelines import environment
from support.programs import run_python

import stoker
from stoker import fn
from stoker._engine import checkpoint
from stoker.errors import StokerError

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


@stoker.pipeline_def(batch_size=2, num_threads=2, enable_checkpointing=True)
def augmented(device="cpu", size=8, **reader):
    jpegs, labels = fn.readers.file(**{"random_shuffle": True, "name": "reader"} | reader)
    images = fn.decoders.image_random_crop(jpegs, device="mixed" if device == "gpu" else "cpu")
    images = fn.flip(fn.resize(images, size=[size, size]), horizontal=fn.random.coin_flip())
    return images // 2, (labels.gpu() if device == "gpu" else labels) + 1, fn.random.uniform()


def batches(pipe, count):
    with pipe:
        return [values(pipe.run()) for _ in range(count)]


@pytest.mark.parametrize(
    "reader",
    [
        {},
        {"num_shards": 2, "shard_id": 1},
        {"num_shards": 5, "shard_id": 2, "pad_last_batch": True},
        {"num_shards": 2, "stick_to_shard": True},
        {"num_shards": 2, "random_shuffle": False, "shuffle_after_epoch": True, "lazy_init": True},
    ],
    ids=str,
)
def test_resumes_at_every_step(photos, reader):
    pipe, saved, seen = augmented(file_root=photos, **reader), [], []
    for _ in range(20):
        saved.append(pipe.checkpoint())
        seen.append(values(pipe.run()))
    for step in range(13):
        resumed = augmented(file_root=photos, checkpoint=saved[step], seed=step, **reader)
        assert (resumed.is_restored_from_checkpoint, resumed.seed) == (True, pipe.seed)
        assert resumed.checkpoint() == saved[step]
        assert batches(resumed, 20 - step) == seen[step:]


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ({"device": "gpu"}, {}),
        ({"num_threads": 1, "prefetch_queue_depth": 5}, {}),
        ({"exec_async": False, "exec_pipelined": False, "enable_checkpointing": False}, {}),
        ({"read_ahead": True}, {"DALI_OPTIMIZE_GRAPH": 0}),
    ],
    ids=str,
)
def test_resumes_with_other_settings(photos, tmp_path, options, variables):
    pipe = augmented(file_root=photos)
    play(pipe, "rrr")
    assert pipe.checkpoint(tmp_path / "state.json") == (tmp_path / "state.json").read_bytes()
    with environment(**variables):
        resumed = augmented(file_root=photos, checkpoint=(tmp_path / "state.json").read_text(), **options)
        assert batches(resumed, 4) == batches(pipe, 4)


@pytest.mark.parametrize("where", [lambda root: {"file_root": root}, lambda root: {"files": sorted(root.glob("*/*"))}])
def test_resumes_after_the_data_has_moved(photos, tmp_path, where):
    pipe = augmented(**where(photos))
    pipe.run()
    saved, expected = pipe.checkpoint(), batches(pipe, 4)
    (tmp_path / "deeper").mkdir()
    moved = shutil.move(photos, tmp_path / "deeper" / "renamed")
    assert batches(augmented(**where(moved), checkpoint=saved), 4) == expected


def test_branches_resume_on_another_device():
    @stoker.pipeline_def(batch_size=6, enable_checkpointing=True, enable_conditionals=True)
    def branching(device):
        data = fn.random.uniform(shape=[2])
        result = data.gpu() if device == "gpu" else data
        if fn.random.coin_flip():
            moved = data.gpu() if device == "gpu" else data
            result = fn.cat(moved, moved, fn.random.uniform(shape=[1]), device=device)
        return result

    pipe = branching("cpu")
    pipe.run()
    assert batches(branching("gpu", checkpoint=pipe.checkpoint()), 3) == batches(pipe, 3)


def test_a_failed_batch_counts_as_consumed(photos):
    (photos / "birds/0.jpg").write_bytes(b"not an image")
    pipe = augmented(file_root=photos, random_shuffle=False)
    with pytest.raises(StokerError, match="birds/0"):
        pipe.run()
    assert batches(augmented(file_root=photos, random_shuffle=False, checkpoint=pipe.checkpoint()), 2) == batches(
        pipe, 2
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"size": 9}, r"another graph: fn.resize \(test_checkpoints.py:\d+\): this had other inputs or arguments"),
        ({"batch_size": 3}, "batch_size=2"),
        ({"num_shards": 2}, "num_shards=1"),
        ({"random_shuffle": False}, "random_shuffle=True"),
        ({"dir_filters": ["cats"]}, "another data set: it had 12 samples, and this one has 4"),
    ],
)
def test_refuses_another_pipeline(photos, change, reason):
    resumed = augmented(file_root=photos, checkpoint=augmented(file_root=photos).checkpoint(), **change)
    for _ in range(2):
        with pytest.raises(StokerError, match=reason):
            resumed.run()


def test_refuses_other_names_labels_and_operators(photos):
    files = sorted(photos.glob("*/*"))
    saved = augmented(files=files).checkpoint()
    for other in {"files": files[::-1]}, {"files": files, "labels": [0] * 12}:
        with pytest.raises(StokerError, match="names, order or labels differ"):
            augmented(checkpoint=saved, **other).build()
    with pytest.raises(StokerError, match=r"another graph: it had more operators, beginning with decoders\."):
        make(stoker, lambda fn: fn.readers.file(files=files), checkpoint=saved).build()


def test_refuses_damage_and_other_kinds(photos):
    pipe = augmented(file_root=photos)
    saved = pipe.checkpoint().decode()
    cases = {
        "it is empty": "",
        "not valid JSON": saved[:-9],
        "checksum is wrong": saved.replace('"offset":0', '"offset":4'),
        "version 2": saved.replace('"version":1', '"version":2'),
        "this is a serialized pipeline": pipe.serialize(),
        "stoker did not write it": "[]",
        "DALI's checkpoints cannot be read": b"\n\x16\xff",
    }
    for reason, text in cases.items():
        with pytest.raises(StokerError, match=reason):
            augmented(file_root=photos, checkpoint=text)
    with pytest.raises(StokerError, match="enable_checkpointing=True"):
        augmented(file_root=photos, enable_checkpointing=False).checkpoint()


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("steps", ["rrrrRrrrrRrr", "rrrRrrrRrrrR", "rrRrrrrrRrrr"])
def test_a_callable_source_resumes_at_every_step(steps, parallel):
    def source(info):
        if info.idx_in_epoch >= 6:
            raise StopIteration
        return np.array([info.epoch_idx, info.idx_in_epoch])

    def start(saved, parallel):
        def graph(fn):
            return fn.external_source(source, batch=False, parallel=parallel), fn.random.uniform()

        return make(stoker, graph, enable_checkpointing=True, checkpoint=saved, prefetch_queue_depth=3)

    def only_batches(results):
        return [result for result in results if isinstance(result, tuple)]

    pipe, saved, seen = start(None, parallel), [], []
    for step in steps:
        saved.append((pipe.checkpoint(), len(seen)))
        seen += only_batches(play(pipe, step))
    for state, consumed in saved:
        resumed = only_batches(play(start(state, not parallel), "rrrrR" * 5))
        assert resumed[: len(seen) - consumed] == seen[consumed:]


def test_a_source_that_cannot_resume_is_pointed_out():
    with pytest.warns(UserWarning, match="cannot hold the place of a callable with no argument"):
        make(stoker, lambda fn: fn.external_source(lambda: np.ones((2, 1))), enable_checkpointing=True).build()


def test_a_process_killed_while_saving_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "state.json"
    checkpoint.write_atomically(path, "earlier")
    program = (
        "import os, sys; from stoker._engine import checkpoint\n"
        "os.fsync = lambda file: os.kill(os.getpid(), 9); checkpoint.write_atomically(sys.argv[1], 'later')"
    )
    run_python("-c", program, path, status=-9)
    assert path.read_text() == "earlier"


@stoker.pipeline_def(batch_size=3, num_threads=1, enable_checkpointing=True)
def pinned(root):
    data, labels = fn.readers.file(file_root=root, files=list("abcdefghijk"), random_shuffle=True, num_shards=2)
    image = fn.random_resized_crop(np.arange(12 * 16 * 3).reshape(12, 16, 3).astype(np.uint8), size=[4, 4])
    return labels, fn.random.coin_flip(shape=[4]), data, fn.random.uniform(range=[0, 1]), image


def test_version_1_gives_the_batches_that_it_always_gave(tmp_path):
    for name in "abcdefghijk":
        (tmp_path / name).write_text(name)
    seen = batches(pinned(tmp_path, checkpoint=(FIXTURES / "pipeline-checkpoint-v1.json").read_bytes()), 4)
    assert [np.ravel(labels).tolist() for labels, *_ in seen] == [[0, 7, 10], [3, 8, 1], [5, 2, 4], [6, 7, 9]]
    assert hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:16] == "14a18bd08f91c992"
