import ctypes
import functools
import io
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.buckets import faulty_bucket
from support.check import EXACT, check_operator
from support.mutations import mutations
from support.pipelines import environment, run

import stoker
import stoker.dynamic as ndd
from stoker._data.batch import Batch
from stoker._device.driver import get_gpu
from stoker._device.lane import Lane
from stoker._operators.arrays import to_gpu
from stoker._operators.arrays.npy import read_headers
from stoker.errors import SampleError

TYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "?"]


def make(shape, dtype="f4", order="C"):
    values = np.random.default_rng(sum(shape)).integers(100, size=(2, *shape))
    return np.asarray(values[0] + 1j * values[1] if "c" in dtype else values[0], dtype, order)


def encode(array, version=None):
    np.lib.format.write_array(file := io.BytesIO(), array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x02\x00" + len(text).to_bytes(4, "little") + text.encode() + data


def save(folder, arrays):
    for i, array in enumerate(arrays):
        (folder / f"{i}.npy").write_bytes(array if isinstance(array, bytes) else encode(array))
    return str(folder)


def as_tensor(array):
    array = np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
    return array.astype(array.dtype.newbyteorder("="))


def reader(root, **arguments):
    return lambda api: api.fn.readers.numpy(file_root=root, device=api.device, **arguments)


def assert_equal(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, as_tensor(theirs), strict=True)


def check_reader(folder, arrays, expected=None, dali=EXACT, **arguments):
    outputs = check_operator(reader(save(folder, arrays), **arguments), batch_size=len(arrays), dali=dali)
    assert_equal(outputs[0].samples, expected or arrays)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_in_either_order(tmp_path, dtype):
    arrays = [make((3, 4, 5), dtype), make((9, 40, 13), dtype, "F"), make((1, 1, 1), dtype)]
    check_reader(tmp_path, arrays)
    files = list(map(encode, arrays))
    # DALI's decoder asks for a GPU when it meets Fortran order.
    check_operator(lambda api, x: api.fn.decoders.numpy(x), files[::2], **DECODED, dali=EXACT)
    check_operator(lambda api, x: api.fn.decoders.numpy(x), files, **DECODED, dali=None)


DECODED = {"reference": lambda file: as_tensor(np.load(io.BytesIO(file))), "empty": "not a .npy file"}


@pytest.mark.parametrize("shapes", [[(), ()], [(0, 3), (2, 0), (2, 2)], [(1, 2) * 4, (2, 1) * 4], [(3000,), (5,)]])
def test_odd_shapes(tmp_path, shapes):
    check_reader(tmp_path, list(map(make, shapes)), dali=None)


@pytest.mark.parametrize("types", [(">i2", "<i2"), (">f4", ">f4"), (">u8", "<u8"), ("<c8", ">c8"), (">c16", "<c16")])
@pytest.mark.parametrize("rows", [2, 700])
def test_what_dali_refuses(tmp_path, types, rows):
    arrays = [make((rows, 3, 2), types[0], "F"), make((2, 5, 1), types[1]), make((rows, 2, 3), types[1], "F")]
    files = [encode(array, (major, 0)) for major, array in enumerate(arrays, 1)]
    check_reader(tmp_path, files, arrays, dali=None)
    check_reader(tmp_path, files, [array[1:, 1:] for array in arrays], dali=None, roi_start=[1, 1, 0])
    check_operator(lambda api, x: api.fn.decoders.numpy(x), files, **DECODED, dali=None)


def test_headers_that_other_writers_make(tmp_path):
    data = np.arange(6, dtype="<i2").reshape(2, 3)
    texts = [
        '{"shape":(2L,3L,),"fortran_order":False,"descr":"<i2"}',
        "{'descr': 'i2', 'fortran_order': False, 'shape': ( 2 , 3 ) , }" + " " * 9000 + "\n",
    ]
    files = [with_header(text, data.tobytes()) for text in texts]
    check_reader(tmp_path, files, [data, data], dali=None)
    assert_equal(run(lambda api, x: api.fn.decoders.numpy(x), files)[0].samples, [data, data])


def test_the_decoder_converts_mixed_types():
    arrays = [np.array([-3.5, 2.25, 300.0]), np.array([7, 256], "i2"), np.array([9], "u1")]
    check_operator(
        lambda api, x: api.fn.decoders.numpy(x, dtype=api.types.UINT8),
        list(map(encode, arrays)),
        reference=lambda file: np.load(io.BytesIO(file)).clip(0, 255).astype("u1"),
        dali=EXACT,
        empty="not a .npy file",
    )


@pytest.mark.parametrize(
    ("arguments", "reference"),
    [
        ({"roi_start": [1, 2, 3], "roi_end": [4, 5, 9]}, lambda a: a[1:4, 2:5, 3:9]),
        ({"roi_start": [2, 1], "roi_shape": [3, 4], "roi_axes": [-1, 0]}, lambda a: a[1:5, :, 2:5]),
        ({"rel_roi_start": 0.25, "rel_roi_shape": 0.5, "roi_axes": [0]}, lambda a: a[3:8]),
        ({"rel_roi_end": [0.35, 1.0, 1.0]}, lambda a: a[:4]),
        ({"roi_start": [3], "roi_end": [3], "roi_axes": [1]}, lambda a: a[:, 3:3]),
        (
            {"roi_start": [-2, 8, 0], "roi_end": [3, 99, 2], "out_of_bounds_policy": "trim_to_shape"},
            lambda a: a[:3, 8:, :2],
        ),
        (
            {"roi_start": [-1, 2, -3], "roi_end": [12, 4, 2], "out_of_bounds_policy": "pad", "fill_value": 7.0},
            lambda a: np.pad(a[:, 2:4, :2], [(1, 2), (0, 0), (3, 0)], constant_values=7),
        ),
        (
            {"roi_start": [20, -9, 0], "roi_shape": 2, "out_of_bounds_policy": "pad"},
            lambda a: np.zeros((2, 2, 2), "i8"),
        ),
    ],
)
def test_regions(tmp_path, arguments, reference):
    arrays = [make((10, 40, 30), "i8"), make((10, 60, 20), "i8", "F"), make((10, 9, 9), "i8")]
    check_reader(tmp_path, arrays, list(map(reference, arrays)), **arguments)


def test_a_region_for_each_sample(tmp_path):
    root, starts = save(tmp_path, arrays := [make((50, 60)), make((9, 8))]), np.array([[40, 7], [0, 3]], "i4")

    def graph(api, start):
        return api.fn.readers.numpy(file_root=root, device=api.device, roi_start=start, roi_shape=[4, 5])

    found = check_operator(graph, list(starts), on_host=True, empty=False, dali=EXACT)[0].samples
    assert_equal(found, [arrays[0][40:44, 7:12], arrays[1][:4, 3:8]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"roi_shape": [3, 9]}, r"out of bounds for 0\.npy"),
        ({"roi_start": 2, "roi_end": 1}, "cannot end before"),
        ({"roi_start": [1, 1, 1]}, "must have 2 values"),
        ({"roi_start": 1, "roi_axes": [0, -2]}, "different axes"),
        ({"rel_roi_end": float("nan")}, "finite"),
        ({"roi_end": 1, "roi_shape": 1}, "cannot be used together"),
        ({"roi_shape": 2**39, "out_of_bounds_policy": "pad"}, "no memory can hold"),
        ({"file_filter": "*.npz"}, "no files found"),
    ],
)
def test_bad_arguments(tmp_path, arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        run(reader(save(tmp_path, [make((4, 4))]), **arguments), batch_size=1)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (encode(np.array([{}], object)), "pickled"),
        (encode(np.zeros(2, [("a", "i4")])), "structured"),
        (encode(np.array(["text"])), "'<U4'"),
        (encode(make((2000,)))[:-1], "cut short.*8000 bytes from offset 128"),
        (encode(make((2,)))[:50], "ends within its header"),
        (
            with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': (0, {2**40}, {2**40})}}"),
            "no file can hold",
        ),
        (with_header("{'descr': '<f4', 'shape': (1,)}"), "damaged"),
        (b"PK\3\4", "npz"),
        (encode(make((2,), "i4")), "array of int32, but others .* of float32"),
        (encode(make((2, 2))), "2-dimensional"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_alone(tmp_path, file, cause):
    with pytest.raises(SampleError, match=rf"0\.npy \(sample 0\).*{cause}") as caught:
        run(reader(save(tmp_path, [file, make((3,)), make((4,))])), batch_size=3)
    assert len(caught.value.failures) == 1


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_bad_file_can_be_skipped(tmp_path, device):
    root = save(tmp_path, [make((2000,)), encode(make((2000,)))[:-4], make((3000,))])
    found = run(reader(root, roi_start=5), device=device, batch_size=3, on_error="skip")[0].samples
    assert_equal(found, [make((2000,))[5:], make((3000,))[5:]])


def test_the_ways_to_name_files(tmp_path):
    names = ["a.npy", "z.npy", "a/e.npy", "s/b c.npy", "s-1/d.npy"]
    for i, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, np.full(2000, i))
    (tmp_path / "list.txt").write_text("\n".join(names))
    (tmp_path / "windows.txt").write_text("\r\n\r\n".join(names), encoding="utf-16")
    with faulty_bucket("s3") as bucket:
        for arguments, dali in [
            ({"file_root": str(tmp_path)}, EXACT),
            ({"file_root": str(tmp_path), "files": names, "use_o_direct": True}, None),
            ({"file_list": str(tmp_path / "list.txt")}, EXACT),
            ({"file_list": str(tmp_path / "windows.txt")}, None),
            ({"file_root": bucket.upload(tmp_path), "roi_shape": 2}, None),
            ({"file_list": f"{bucket.upload(tmp_path)}/list.txt"}, None),
        ]:
            graph = reader(arguments.pop("file_root", None), **arguments)
            assert [sample[-1] for sample in check_operator(graph, batch_size=5, dali=dali)[0].samples] == [*range(5)]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_dynamic_mode_and_serialising(tmp_path, device):
    root = save(tmp_path, arrays := [make((40, 40)), make((5, 6))])
    reader = ndd.readers.Numpy(file_root=root, device=device, roi_start=ndd.tensor([1, 2]))
    (batch,) = next(reader.next_epoch(batch_size=2))
    assert_equal(map(np.asarray, batch.cpu().tensors), expected := [array[1:, 2:] for array in arrays])
    read = stoker.ops.NumpyReader(file_root=root, device=device, roi_start=[1, 2])
    with stoker.Pipeline.deserialize(stoker.pipeline_def(lambda: read())(batch_size=2).serialize()) as pipe:
        assert_equal(map(np.array, pipe.run()[0].as_cpu()), expected)


@pytest.fixture
def copies(monkeypatch):
    """The sizes of the copies that are queued on streams."""
    sizes, start = [], Lane.__init__

    class Watched:
        def __init__(self, stream):
            self.stream = stream

        def __getattr__(self, name):
            return getattr(self.stream, name)

        def copy(self, target, source, size):
            sizes.append(size)
            return self.stream.copy(target, source, size)

    def watch(lane, *arguments, **keywords):
        start(lane, *arguments, **keywords)
        lane.stream = Watched(lane.stream)

    monkeypatch.setattr(Lane, "__init__", watch)
    return sizes


@pytest.mark.parametrize(
    ("setting", "sizes"), [("4k", [4096] * 9 + [3136]), ("16k", [16384, 16384, 7232]), ("", [40_000])]
)
def test_uploads_come_in_chunks(tmp_path, monkeypatch, copies, setting, sizes):
    monkeypatch.setattr(to_gpu, "_open_cufile", lambda: None)
    monkeypatch.setattr(to_gpu, "_STAGING_BYTES", 16384 if setting else 1 << 26)
    root = save(tmp_path, arrays := [make((7000,)), make((3000,))])
    with environment(DALI_GDS_CHUNK_SIZE=setting):
        assert_equal(run(reader(root), device="gpu", batch_size=2)[0].samples, arrays)
    assert copies[: len(sizes)] == sizes


@pytest.mark.parametrize("fault", [None, "driver_open", "handle_register", "read", "short"])
def test_cufile_reads_in_chunks_and_any_failure_falls_back(tmp_path, monkeypatch, fault):
    """With a stand-in for the library, which needs special drivers."""
    real, sizes = pytest.importorskip("cuda.bindings.cufile"), []

    def read(descriptor, base, size, offset, start):
        sizes.append(size)
        data = np.frombuffer(os.pread(descriptor, size // (2 if fault == "short" else 1), offset), np.uint8)
        get_gpu(0).copy(base + start, data.ctypes.data, len(data))
        get_gpu(0).synchronize()
        return len(data)

    functions = {
        "driver_open": lambda: None,
        "handle_register": lambda address: ctypes.c_int.from_address(address + 8).value,
        "handle_deregister": lambda handle: None,
        "read": read,
    }
    functions[str(fault)] = lambda *arguments: 1 / 0
    fake = SimpleNamespace(**functions, descr_dtype=real.descr_dtype, FileHandleType=real.FileHandleType)
    monkeypatch.setitem(sys.modules, "cuda.bindings.cufile", fake)
    monkeypatch.setattr(os, "O_DIRECT", 0)
    monkeypatch.setattr(to_gpu, "_KERNEL_DRIVER", str(tmp_path))
    monkeypatch.setattr(to_gpu, "_open_cufile", to_gpu._open_cufile.__wrapped__)
    root = save(tmp_path, arrays := [make((2500,)), make((1500,))])
    with environment(DALI_GDS_CHUNK_SIZE="8k"):
        assert_equal(run(reader(root), device="gpu", batch_size=2)[0].samples, arrays)
    assert fault or set(sizes) == {8192, 1808, 6000}


def cufile_takes(cufile, folder):
    with tempfile.NamedTemporaryFile(dir=folder) as file, get_gpu(0).current():
        nothing = SimpleNamespace(sizes=np.zeros(1, int), offsets=np.zeros(1, int), starts=np.zeros(1, int))
        try:
            return to_gpu._read_file(cufile, file.name, nothing, np.arange(0), 0)
        except (cufile.cuFileError, OSError):
            return False


@pytest.mark.gpu
def test_the_real_cufile_reads_a_batch(tmp_path, monkeypatch):
    """Without the kernel's driver, cuFile takes the same calls and goes through host memory."""
    cufile = pytest.importorskip("cuda.bindings.cufile")
    monkeypatch.chdir(tmp_path)  # it writes a log
    monkeypatch.setattr(to_gpu, "_KERNEL_DRIVER", str(tmp_path))
    monkeypatch.setattr(to_gpu, "_open_cufile", functools.cache(to_gpu._open_cufile.__wrapped__))
    with get_gpu(0).current():
        assert to_gpu._open_cufile() is cufile
    usable = [folder for folder in (tmp_path, "/dev/shm") if cufile_takes(cufile, folder)]
    if not usable:
        pytest.skip("cuFile refuses these file systems")
    outcomes, read = [], to_gpu.DirectStorage.read
    monkeypatch.setattr(to_gpu.DirectStorage, "read", lambda *given: outcomes.append(read(*given)) or outcomes[-1])
    with tempfile.TemporaryDirectory(dir=usable[0]) as folder, environment(DALI_GDS_CHUNK_SIZE="64k"):
        root = save(Path(folder), arrays := [make((250_000,)), make((1501,))])
        assert_equal(run(reader(root), device="gpu", batch_size=2)[0].samples, arrays)
    assert outcomes[0]


SEEDS = [encode(make((2, 3), "<i2")), encode(make((3, 1, 2), ">c8", "F"), (2, 0)), encode(make((), "?"), (3, 0))]


@settings(max_examples=600)
@given(st.one_of([mutations(seed, b"0123456789(),'-L ") for seed in SEEDS]))
def test_a_mutated_header_is_refused_or_fits_its_bounds(file):
    header = read_headers(Batch.from_samples([np.frombuffer(file, np.uint8).copy()]))[0]
    if not header["error"]:
        assert header["data_offset"] <= len(file)
        assert 0 <= header["count"] == np.prod(header["shape"][: header["ndim"]].astype(object)) <= 2**56


@settings(max_examples=200)
@given(st.one_of([mutations(seed, b"0123456789<>fiuc") for seed in SEEDS]))
def test_a_mutated_file_is_refused_or_read_as_numpy_reads_it(file):
    try:
        found = np.asarray(ndd.decoders.numpy(np.frombuffer(file, np.uint8)))
    except SampleError:
        return
    assert found.nbytes <= len(file)
    try:
        expected = np.load(io.BytesIO(file))
    except Exception:  # it is stricter about spelling
        return
    assert (found.shape, found.tobytes()) == (as_tensor(expected).shape, as_tensor(expected).tobytes())
