"""Pipelines that DALI serialized give what they give in DALI."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.mutations import mutations
from support.photos import write_photos
from support.records import example, tfrecord_bytes

from stoker import Pipeline
from stoker.errors import InvalidValue, StokerError
from stoker.pipeline import _serialization

dali = pytest.importorskip("nvidia.dali")
fn, types, math = dali.fn, dali.types, dali.math

IMAGES = [np.random.default_rng(i).integers(1, 256, (4 + i, 7 - i, 3), np.uint8) for i in range(4)]
FEEDS = {"x": IMAGES, "n": [np.array(n, np.int32) for n in (0, 2, 1, 3)]}


def define(graph, **options):
    def with_inputs():
        return graph(fn.external_source(name="x", layout="HWC", dtype=types.UINT8), fn.external_source(name="n"))

    settings = {"batch_size": 4, "num_threads": 1, "device_id": None, "prefetch_queue_depth": 1} | options
    return dali.pipeline_def(with_inputs, enable_conditionals=True, **settings)()


def results(pipe, data):
    for name, samples in FEEDS.items():
        if b"\n\x01" + name.encode() + b"\x12" in data:  # DALI leaves out an input that nothing uses
            pipe.feed_input(name, samples)
    return [(batch.layout(), [np.array(sample.as_cpu()) for sample in batch]) for batch in pipe.run()]


def assert_alike(ours, theirs):
    for (layout, samples), (expected_layout, expected) in zip(ours, theirs, strict=True):
        assert layout == expected_layout
        for found, wanted in zip(samples, expected, strict=True):
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)


def compare(graph):
    data = define(graph).serialize()
    expected = results(define(graph), data)
    pipe = Pipeline.deserialize(data, prefetch_queue_depth=1)
    assert_alike(results(pipe, data), expected)
    assert_alike(results(Pipeline.deserialize(pipe.serialize()), data), expected)


def arithmetic(x, n):
    small = types.Constant(3, types.UINT8)
    return (
        *(x * 2.5 + small - True, 7 - x, -n, x / 3, x // (n + 1), x % 5, n**2, x + types.Constant(-3, types.INT8)),
        *(x == 7, x != n, x < 9, x <= 99, x > n, x >= 200, x & 5, x | n, x ^ x, x * types.Constant(2, types.FLOAT64)),
        *(math.clamp(x, n, 100), math.fpow(n, 2), math.atan2(n, x), math.sqrt(x), math.min(3, n), math.abs(-n)),
    )


def subscripts(x, n):
    return x[1], x[-1, 1:-1:2], x[n], x[n:, ::-1, n % 3], x[:, :], x[:, 0, dali.newaxis("Q")], x[dali.newaxis], x[::-2]


def constants(x, n):
    return (
        np.array([[1, 2]], np.uint8),
        np.float32(2),
        types.Constant(np.array([True, False])),
        types.Constant(1.5, shape=[2, 2], layout="HW", dtype=types.FLOAT16),
        x * np.float32([0.5, 1, 2]),
    )


def operators(x, n):
    return (
        fn.crop_mirror_normalize(x, crop=[3, 2], mirror=n % 2, mean=[1.0, 2, 3], std=64.0, output_layout="CHW"),
        fn.transpose(x, perm=[1, 0, 2]),
        fn.pad(x, axes=[], fill_value=9),
        fn.slice(x, [1], [2], axes=[1]),
        fn.cat(x, x, axis_name="W"),
        fn.color_space_conversion(x, image_type=types.RGB, output_type=types.BGR),
        fn.reductions.sum(x, axes=[0, 1], dtype=types.UINT64),
        fn.one_hot(n, num_classes=4),
        fn.lookup_table(x, keys=[1, 2], values=[0.5, 2], default_value=-1),
        fn.transforms.translation(offset=fn.stack(n, n) * 1.0),
        x.shape(),
        x.shape(dtype=types.INT32)[0],
    )


def conditions(x, n):
    if n > 0 and not n == 2:  # noqa: SIM201 - `not` is an operator of its own in the file
        y = fn.flip(x)
        if n == 3 or n > 9:
            y = x[n:]
        kind = types.Constant(1, device="cpu")
    elif n > 50:
        y, kind = x[:1], n * 9
    else:
        y, kind = x[:, ::2], -n
    return y, kind, x


@pytest.mark.parametrize("graph", [arithmetic, subscripts, constants, operators, conditions])
def test_results_are_dalis(graph):
    compare(graph)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("old_names", [False, True])
def test_readers_and_decoders(tmp_path, old_names):
    write_photos(tmp_path)
    read, decode = (fn.file_reader, fn.image_decoder) if old_names else (fn.readers.file, fn.decoders.image)

    def graph(x, n):
        files, labels = read(file_root=str(tmp_path), shard_id=1, num_shards=2, name="reader")
        return labels, files, fn.peek_image_shape(files), decode(files, output_type=types.BGR).shape()

    compare(graph)
    assert Pipeline.deserialize(define(graph).serialize()).reader_meta("reader")["epoch_size"] == 12


def test_tfrecord_features(tmp_path):
    records = [tfrecord_bytes([example({"z": [i, 2], "a": [b"ab" * i], "v": [0.5] * i})]) for i in range(1, 5)]
    starts = np.cumsum([0, *map(len, records)])
    (tmp_path / "data").write_bytes(b"".join(records))
    (tmp_path / "index").write_text("".join(f"{starts[i]} {len(record)}\n" for i, record in enumerate(records)))
    kinds = pytest.importorskip("nvidia.dali.tfrecord")
    features = {
        "z": kinds.FixedLenFeature([2], kinds.int64, -1),
        "a": kinds.FixedLenFeature((), kinds.string, ""),
        "v": kinds.VarLenFeature(kinds.float32, 0.0),
    }

    def graph(x, n):
        read = fn.readers.tfrecord(path=str(tmp_path / "data"), index_path=str(tmp_path / "index"), features=features)
        return read["v"], read["z"], read["a"]

    compare(graph)


def test_copies_between_devices():
    def graph(x, n, gpu=lambda node: node.gpu()):
        y = gpu(x)[::-1]
        if n > 1:
            y = fn.flip(gpu(x), horizontal=n % 2)
        return y, y.cpu(), gpu(n), x, (gpu(x) + n).shape()

    data, on_cpu = define(graph).serialize(), define(lambda x, n: graph(x, n, lambda node: node))
    pipe = Pipeline.deserialize(data)
    assert [edge.device for edge in pipe._pipeline_core.outputs] == ["gpu", "cpu", "gpu", "cpu", "cpu"]
    assert_alike(results(pipe, data), results(on_cpu, data))


def test_random_operators_repeat_with_the_saved_seed():
    def graph(x, n):
        if fn.random.coin_flip(probability=0.9):
            x = fn.rotate(x, angle=fn.random.uniform(range=[20, 90]), keep_size=True, interp_type=types.INTERP_NN)
        return x

    data = define(graph, seed=5).serialize()
    first, second = (results(Pipeline.deserialize(data), data) for _ in range(2))
    assert_alike(first, second)
    assert [sample.shape for sample in first[0][1]] == [image.shape for image in IMAGES]
    assert any((sample != image).any() for sample, image in zip(first[0][1], IMAGES, strict=True))


def test_the_saved_arguments_are_defaults(tmp_path):
    file = tmp_path / "model.dali"
    define(lambda x, n: x, seed=7, num_threads=3, output_dtype=types.UINT8, output_ndim=3).serialize(filename=str(file))
    pipe = Pipeline.deserialize(filename=file)
    assert (pipe.max_batch_size, pipe.num_threads, pipe.seed, pipe.device_id) == (4, 3, 7, None)
    assert (pipe.output_dtype(), pipe.output_ndim()) == ([types.UINT8.value], [3])
    assert Pipeline.deserialize(filename=file, batch_size=9).max_batch_size == 9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"ColorSpaceConversion", b"NoOperatorOfThisName", r"NoOperatorOfThisName \(test_dali_files.py:\d+\).*no such"),
        (b"ColorSpaceConversion", b"x_____PythonFunction", "never loaded from a file"),
        (b"num_classes", b"num_clauses", "unknown argument 'num_clauses'"),
        (b"mod(&0 $0:int32)", b"mod(&0 $7:int32)", "its expression"),
        (b"mod(&0 $0:int32)", b"exec(print(123))", "its expression"),
    ],
)
def test_what_cannot_be_mapped_is_named(old, new, message):
    data = define(operators).serialize()
    assert old in data
    with pytest.raises(InvalidValue, match=message):
        Pipeline.deserialize(data.replace(old, new))


def test_branches_that_are_not_merged_are_refused():
    with pytest.raises(InvalidValue, match="only the samples of one branch"):
        Pipeline.deserialize(define(lambda x, n: fn._conditional.split(x, predicate=n > 1)[0]).serialize())


def test_a_file_that_is_cut_short_never_loses_an_output():
    data = define(lambda x, n: (x, n)).serialize()
    for end in range(1, len(data)):
        with contextlib.suppress(InvalidValue):
            assert len(_serialization.load(data[:end])[2]) == 2


@pytest.fixture(scope="module")
def originals():
    def varied(x, n):
        y = x[0]
        if n > 1:
            y = x[n:, 0]
        return y * 2.5, fn.pad(x, axes=[0]), np.float32([1, 2])

    return [define(graph).serialize() for graph in (varied, lambda x, n: x[n] + 1)]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(data=st.data())
def test_a_damaged_file_runs_or_gives_one_of_our_errors(originals, data):
    damaged = data.draw(st.sampled_from(originals).flatmap(lambda file: mutations(file, b"\0\1\2\x08\x12\x7f\xff")))
    with contextlib.suppress(StokerError), Pipeline.deserialize(damaged, batch_size=4, num_threads=1) as pipe:
        assert all(len(samples) == 4 for _, samples in results(pipe, damaged))
