"""Epochs, and loops that run ahead."""

import copy
import gc
import pickle
import shutil
import threading

import numpy as np
import pytest

import stoker.dynamic as ndd
from stoker._engine.dynamic import recording
from stoker.dynamic._base import computed
from stoker.errors import MissingFile, SampleError, StokerError


def labels_of(epoch):
    return [label.item() for _, labels in epoch for label in labels]


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize("shuffle", [False, True])
def test_break_starts_a_clean_epoch(files, capture, shuffle):
    reader, unbroken = (ndd.readers.File(files=files, random_shuffle=shuffle, seed=1) for _ in range(2))
    left = reader.next_epoch(batch_size=2, capture=capture)
    next(left)
    second = labels_of(reader.next_epoch(batch_size=2, capture=capture))
    assert sorted(second) == list(range(10))
    assert second == [labels_of(unbroken.next_epoch(batch_size=2)) for _ in range(2)][1]
    with pytest.raises(StokerError, match="called again"):
        next(left)


def test_shuffled_shards_cover_the_set(files):
    shards = [ndd.readers.File(files=files, random_shuffle=True, num_shards=3, shard_id=i) for i in range(3)]
    for _ in range(2):
        assert sorted(label.item() for shard in shards for _, label in shard.next_epoch()) == list(range(10))


def test_calls_and_old_spellings(files):
    reader = ndd.readers.File(files=files, max_batch_size=5, enable_checkpointing=True)
    with pytest.warns(DeprecationWarning, match="capture"):
        assert labels_of(reader.next_epoch(compile=True)) == list(range(10))
    assert labels_of([reader(batch_size=7), reader()]) == [*range(10), 0, 1]
    assert reader.get_metadata()["epoch_size"] == 10
    with pytest.raises(MissingFile, match=r"ndd.readers.File \(test_readers.py"):
        ndd.readers.File(file_root="no such folder")


@pytest.mark.parametrize("capture", [False, True])
def test_bad_files_cost_one_batch_each(files, tmp_path, capture):
    (tmp_path / "page.jpg").write_text("<html></html>")
    paths = [*files[:6], tmp_path / "page.jpg", files[6], tmp_path / "gone.jpg", files[7]]
    outcomes = []
    for jpegs, _ in ndd.readers.File(files=paths).next_epoch(batch_size=1, capture=capture):
        try:
            outcomes.append(ndd.decoders.image(jpegs).ndim)
        except SampleError as error:
            outcomes.append(error.failures[0].source.rpartition("/")[2])
    assert outcomes == [*[3] * 6, "page.jpg", 3, "gone.jpg", 3]


def test_a_dropped_reader_stops_its_threads(photos, tmp_path):
    gc.collect()
    before = set(threading.enumerate())
    reader = ndd.readers.File(file_root=shutil.copytree(photos, tmp_path / "photos"))
    for _ in reader.next_epoch(batch_size=2, capture=True):
        break
    assert set(threading.enumerate()) - before
    del reader
    assert set(threading.enumerate()) <= before


def augment(jpegs, device="cpu", **options):
    images = ndd.resize(ndd.decoders.image_random_crop(jpegs, device=device, **options), size=[8, 8])
    return ndd.crop_mirror_normalize(images, mirror=ndd.random.coin_flip(batch_size=images.batch_size))


OUTSIDE = np.zeros(8, np.float32)
LARGE = np.zeros((200, 3, 8, 8), np.float32)


def steady(step, jpegs, labels, state):
    return [augment(jpegs) * state.setdefault("scale", ndd.tensor(2.0)) + [1.0], labels + 1]


def on_the_gpu(step, jpegs, labels, state):
    return [augment(jpegs, "gpu").cpu(), labels.gpu().cpu()]


def own_generator(step, jpegs, labels, state):
    state.setdefault("rng", ndd.random.RNG(1))()
    return [augment(jpegs, rng=state["rng"])]


def twice_the_same(step, jpegs, labels, state):
    first, second = (labels + 1 for _ in range(2))
    np.asarray(first)[:] = step
    return [first, second]


def changing_constant(step, jpegs, labels, state):
    return [augment(jpegs) + step // 7]


def changing_array(step, jpegs, labels, state):
    OUTSIDE[:] = step // 7
    return [augment(jpegs) + OUTSIDE]


def large_tensor_written_later(step, jpegs, labels, state):
    large = state.setdefault("large", ndd.tensor(LARGE))
    if step == 9:
        np.asarray(large)[:] = 1
    return [augment(jpegs) + large]


def branching(step, jpegs, labels, state):
    images = augment(jpegs)
    return [images + ndd.random.normal(images) if ndd.random.coin_flip().item() else -images]


def an_extra_draw(step, jpegs, labels, state):
    if step % 8 == 7:
        ndd.random.uniform()
    return [augment(jpegs)]


def reseeding(step, jpegs, labels, state):
    if step > 8:
        ndd.random.set_seed(step // 4)
    return [augment(jpegs)]


def one_of_two_generators_reseeded(step, jpegs, labels, state):
    crops, noise = state.setdefault("rngs", (ndd.random.RNG(1), ndd.random.RNG(2)))
    images = ndd.resize(ndd.decoders.image_random_crop(jpegs, rng=crops), size=[8, 8])
    if step % 5 == 3:
        crops.seed = step
    return [ndd.noise.gaussian(images, rng=noise), labels + ndd.random.uniform(batch_size=2, rng=noise)]


def writing_to_the_batch(step, jpegs, labels, state):
    before = labels * 2
    if step > 6:
        np.asarray(labels)[:] = step
    return [before, labels * 3]


def carrying_over(step, jpegs, labels, state):
    previous, state["images"] = state.get("images", 0), augment(jpegs)
    return [state["images"] + previous]


def using_late(step, jpegs, labels, state):
    previous, state["images"] = state.get("images", labels), augment(jpegs)
    return [previous]


def asking_for_an_intermediate(step, jpegs, labels, state):
    images = ndd.resize(ndd.decoders.image(jpegs), size=[8, 8])
    return [ndd.flip(images), *[images] * (step % 9 == 8)]


def train(files, body, capture, after_step=lambda step: None):
    ndd.random.set_seed(1)
    reader, state, results = ndd.readers.File(files=files, random_shuffle=True), {}, []
    for _ in range(4):
        for jpegs, labels in reader.next_epoch(batch_size=2, capture=capture):
            results.append([np.array(output).tobytes() for output in body(len(results), jpegs, labels, state)])
            after_step(len(results))
        ndd.random.uniform()  # as validation would
    return results


RUN_WHOLLY_AHEAD = [steady, on_the_gpu, own_generator, using_late]


@pytest.mark.parametrize(
    "body",
    [
        *RUN_WHOLLY_AHEAD,
        twice_the_same,
        changing_constant,
        changing_array,
        large_tensor_written_later,
        branching,
        an_extra_draw,
        reseeding,
        one_of_two_generators_reseeded,
        writing_to_the_batch,
        carrying_over,
        asking_for_an_intermediate,
    ],
)
def test_capturing_changes_no_result(files, body):
    assert train(files, body, capture=True) == train(files, body, capture=False)


@pytest.mark.parametrize("body", RUN_WHOLLY_AHEAD)
def test_a_steady_body_runs_ahead(files, body, monkeypatch):
    on_this_thread, run_nodes = [], recording.run_nodes
    monkeypatch.setattr(recording, "run_nodes", lambda *all: on_this_thread.append(1) or run_nodes(*all))
    train(files, body, capture=True, after_step=lambda step: step == 10 and on_this_thread.clear())
    assert not on_this_thread


def test_files_for_the_gpu_land_in_pinned_memory(files):
    for jpegs, _ in ndd.readers.File(files=files).next_epoch(batch_size=2):
        ndd.decoders.image(jpegs, device="gpu")
    resources = ndd.EvalContext.current().thread_pool._workers.resources
    assert computed(jpegs).owners[0].pool is resources(0).pools["pinned"]
    assert resources(0).threads is resources(None).threads


@pytest.mark.parametrize(
    ("cycle", "expected"),
    [(None, [1, 2, None, None, None]), ("quiet", [1, 2, 1, 2, 1]), ("raise", [1, 2, None, 1, 2])],
)
def test_external_source_cycles(cycle, expected):
    def reusing_its_buffer():
        buffer = np.zeros(1)
        for buffer[0] in (1, 2):
            yield buffer

    source, taken = ndd.ExternalSource(reusing_its_buffer, cycle=cycle, dtype=ndd.uint8), []
    for _ in expected:
        try:
            taken.append(source())
        except StopIteration:
            taken.append(None)
    assert [tensor and tensor.item() for tensor in taken] == expected
    assert taken[0].dtype == ndd.uint8


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy, copy.deepcopy])
def test_copying_a_reader_is_refused_with_the_remedy(files, duplicate):
    reader = ndd.readers.File(files=files)
    for subject in (reader, reader.next_epoch(batch_size=2)):
        with pytest.raises(TypeError, match=r"readers\.File cannot be pickled.*get_state"):
            duplicate(subject)
