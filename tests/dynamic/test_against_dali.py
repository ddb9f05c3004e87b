"""The same programs, on stoker and on DALI's CPU build."""

import importlib
import inspect

import numpy as np
import pytest

import stoker.dynamic

dali = pytest.importorskip("nvidia.dali.experimental.dynamic")

A = (np.arange(6 * 8 * 3) * 7 % 251).astype(np.uint8).reshape(6, 8, 3)
B = A[:4, :5].copy()


def image(ndd):
    return ndd.tensor(A, layout="HWC")


def ragged(ndd):
    return ndd.batch([A, B], layout="HWC")


def described(ndd, value):
    if isinstance(value, ndd.Batch):
        return "batch", value.batch_size, value.shape, [described(ndd, sample) for sample in value]
    if isinstance(value, ndd.Tensor):
        return "tensor", str(value.dtype), value.layout, str(value.device), value.shape, np.array(value).tolist()
    if isinstance(value, list | tuple):
        return [described(ndd, item) for item in value]
    return value


def agree(program):
    ours, theirs = (described(ndd, program(ndd)) for ndd in (stoker.dynamic, dali))
    assert ours == theirs


PROGRAMS = {
    "python values": lambda ndd: [ndd.tensor(value) for value in (1, 2.5, True, [1, 2], [[1.0], [2.0]])],
    "numpy types": lambda ndd: [ndd.as_tensor(np.ones(2, kind)) for kind in ("i8", "f8", "u2", "f2", "?")],
    "conversion": lambda ndd: ndd.tensor(np.array([1.7, -1.7, 300]), dtype=ndd.int8),
    "exact doubles": lambda ndd: ndd.tensor([0.1], dtype=ndd.float64),
    "properties": lambda ndd: [getattr(image(ndd), name) for name in ("size", "nbytes", "itemsize", "ndim")],
    "stacked tensors": lambda ndd: ndd.tensor([image(ndd), image(ndd)]),
    "batch of numbers": lambda ndd: ndd.batch([1, 2, 3]),
    "batch of rows": lambda ndd: ndd.as_batch(A, layout="WC"),
    "empty batch": lambda ndd: ndd.as_batch([], dtype=ndd.int32).shape,
    "batch as tensor": lambda ndd: ndd.as_tensor(ndd.batch([A, A], layout="HWC")),
    "padded": lambda ndd: ndd.as_tensor(ragged(ndd), pad=True),
    "padded for torch": lambda ndd: ragged(ndd).torch(pad=True).tolist(),
    "broadcast": lambda ndd: ndd.Batch.broadcast(image(ndd), 3),
    "picked": lambda ndd: [ragged(ndd).tensors[-1], ragged(ndd).select(0), len(ragged(ndd).tensors)],
    "all picked": lambda ndd: [ragged(ndd).select(...), ragged(ndd).tensors.tolist()],
    "picked as a batch": lambda ndd: [ragged(ndd).tensors.as_batch(copy) for copy in (False, True)],
    "tensor slices": lambda ndd: [image(ndd)[1:4, ::2], image(ndd)[..., 0], image(ndd)[-1, 2, 1].item()],
    "sample slices": lambda ndd: ragged(ndd).slice[1:, ndd.batch([1, 2]) :],
    "arithmetic": lambda ndd: [image(ndd) * 2 - 1, 300 - image(ndd), image(ndd) / 4, ragged(ndd) > 99, -image(ndd)],
    "numpy functions": lambda ndd: [np.sum(image(ndd)), np.max(image(ndd), axis=0).tolist(), np.sqrt(ndd.tensor(4.0))],
    "numpy on the left": lambda ndd: [(A.copy() == image(ndd)).all(), A.copy().__iadd__(image(ndd)).tolist()],
    "mixed numbers": lambda ndd: [ndd.batch([[1.5], [], [1, 2]]), ndd.batch([np.ones(1, "f4"), [1, 2]])],
    "tensor and batch": lambda ndd: ndd.batch([1, 2]) * image(ndd) + np.arange(3, dtype=np.int32),
    "math": lambda ndd: [ndd.math.sqrt(4.0), ndd.math.max(image(ndd), 30), ndd.math.clamp(ragged(ndd), 9, 99)],
    "array input": lambda ndd: ndd.flip(A, vertical=1),
    "tensor to batch": lambda ndd: [ndd.flip(image(ndd), batch_size=2), ndd.flip(A, horizontal=ndd.batch([0, 1]))],
    "tensor argument": lambda ndd: ndd.flip(ragged(ndd), horizontal=ndd.tensor(0), vertical=ndd.tensor(1)),
    "chain": lambda ndd: ndd.crop_mirror_normalize(
        ndd.flip(ragged(ndd)), crop=[3, 4], mirror=ndd.batch([1, 0]), mean=[1.0], std=[2.0], dtype=ndd.float16
    ),
    "boxes in rows": lambda ndd: ndd.erase(
        image(ndd), anchor=np.eye(2, dtype="f4"), shape=np.float32([[1, 2], [3, 1]])
    ),
    "joined": lambda ndd: [ndd.stack(image(ndd), A), ndd.cat(ragged(ndd), ragged(ndd), axis=1)],
    "random shapes": lambda ndd: [
        ndd.random.uniform(shape=[2, 3]).shape,
        ndd.random.normal(ragged(ndd)).shape,
        ndd.random.coin_flip(probability=1.0, batch_size=3),
    ],
    "source": lambda ndd: [ndd.ExternalSource([A])(batch_size=2), ndd.ExternalSource(lambda: (A, 1), 2)()],
    "captured source": lambda ndd: [ndd.flip(x).evaluate() for x in ndd.ExternalSource([A, B, A]).captured(2)],
    "types": lambda ndd: [
        (t.name, t.bits, t.bytes, t.kind.name, t.exponent_bits, t.significand_bits)
        for t in (ndd.bool, ndd.uint16, ndd.int64, ndd.float16, ndd.bfloat16, ndd.float32, ndd.InterpType)
    ],
    "modes": lambda ndd: [(mode.name, mode.value) for mode in (*ndd.EvalMode, ndd.EvalMode.current())],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    agree(PROGRAMS[name])


@pytest.mark.parametrize("batch_size", [None, 2, 3, 4])
@pytest.mark.parametrize("pad_last_batch", [False, True])
@pytest.mark.parametrize("sharding", [{}, {"num_shards": 3, "shard_id": 1}, {"num_shards": 3, "stick_to_shard": True}])
def test_epochs(files, batch_size, pad_last_batch, sharding):
    def program(ndd):
        reader = ndd.readers.File(files=files, pad_last_batch=pad_last_batch, **sharding)
        return [[labels.evaluate() for _, labels in reader.next_epoch(batch_size=batch_size)] for _ in range(4)]

    agree(program)


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_lone_output_is_in_a_tuple_only_in_an_epoch(tmp_path, batch_size):
    for index in range(4):
        np.save(tmp_path / f"{index}.npy", A[index])

    def program(ndd):
        looped, called = (ndd.readers.Numpy(file_root=str(tmp_path), max_batch_size=batch_size) for _ in range(2))
        return [list(looped.next_epoch(batch_size=batch_size)), called(batch_size=batch_size)]

    agree(program)


def test_epochs_that_are_made_ahead(files):
    def program(ndd):
        reader = ndd.readers.File(files=files, num_shards=2)
        epochs = [reader.next_epoch(batch_size=2) for _ in range(3)]
        return [[labels.evaluate() for _, labels in epoch] for epoch in epochs]

    agree(program)


def test_image_job(photos, files):
    def program(ndd):
        results = [ndd.imread(files[1]), ndd.imread(files[1:3]).shape]
        for jpegs, labels in ndd.readers.File(file_root=str(photos)).next_epoch(batch_size=4):
            images = ndd.decoders.image(jpegs, jpeg_fancy_upsampling=True)
            results.append([ndd.crop_mirror_normalize(images, crop=[8, 8]).evaluate(), labels.evaluate()])
        return results

    agree(program)


@pytest.mark.parametrize(
    "path",
    [
        *("Tensor", "Batch", "Device", "EvalContext", "EvalMode", "ExternalSource", "Stream", "ThreadPool"),
        *("readers.File", "random.RNG", "checkpoint.Checkpoint", "math"),
    ],
)
def test_members(path):
    ours, theirs = stoker.dynamic, dali
    for name in path.split("."):
        ours, theirs = getattr(ours, name), getattr(theirs, name)
    reserved = {"cache_results", "cached_results"}  # DALI documents them as doing nothing yet
    assert {name for name in dir(theirs) if not name.startswith("_")} - set(dir(ours)) <= reserved


def test_every_name_that_is_not_an_operator():
    operators = set(dir(importlib.import_module("nvidia.dali.fn")))
    names = {
        name
        for name, value in vars(dali).items()
        if not name.startswith("_") and name not in operators
        if "dynamic" in (value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", ""))
    }
    assert "as_batch" in names
    assert names <= set(dir(stoker.dynamic))
