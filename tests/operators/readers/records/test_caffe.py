import os

import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import run
from support.records import failures, message, outputs_of, read_all, write_lmdb

import stoker.dynamic as ndd

lmdb = pytest.importorskip("lmdb")

IMAGE = {"data_type": 4, "string_data": [b"abc"]}


def ints(*values):
    return {"data_type": 2, "int32_data": values}


def floats(*values):
    return {"float_data": values}


def write_tensors(path, *records):
    return write_lmdb(path, [message("TensorProtos", protos=tensors) for tensors in records])


@pytest.mark.parametrize("arguments", [{}, {"image_available": False}, {"label_available": False}])
def test_caffe_against_dali(tmp_path, arguments):
    sized = {"channels": 3, "height": 9, "width": 9}
    datums = [{"data": b"a" * 9000, "label": -7, "encoded": True}, {"data": b"abc", **sized}, {"label": 2}]
    values = [message("Datum", **datum) for datum in datums]
    paths = [write_lmdb(tmp_path / "a", values[:2]), write_lmdb(tmp_path / "b", values[2:])]
    outputs = check_operator(lambda api: outputs_of(api, "caffe", path=paths, **arguments), batch_size=3, dali=EXACT)
    if "image_available" not in arguments:
        assert [sample.tobytes() for sample in outputs[0].samples] == [datum.get("data", b"") for datum in datums]


@pytest.mark.parametrize("flag", [{"encoded": False}, {}])
def test_raw_pixels_are_stored_channel_by_channel(tmp_path, flag):
    planes = np.arange(24, dtype=np.uint8).reshape(3, 2, 4)
    path = write_lmdb(tmp_path / "a", [message("Datum", data=planes.tobytes(), channels=3, height=2, width=4, **flag)])

    def graph(api):
        images, _ = api.fn.readers.caffe(path=path)
        return images, api.fn.flip(images), api.fn.reshape(images, shape=[3, 2, 4], layout="CHW")

    images, flipped, reshaped = run(graph, batch_size=1)
    assert images.layout == "CHW" and images.samples[0].tolist() == reshaped.samples[0].tolist() == planes.tolist()
    assert flipped.samples[0].tolist() == planes[..., ::-1].tolist()
    image, _ = ndd.readers.Caffe(path=path)()
    assert image.layout == "CHW" and np.asarray(image).tolist() == planes.tolist()


@pytest.mark.parametrize("options", [{}, {"subdir": False}, {"lib_version": 1}])
def test_a_deep_tree_with_a_history(tmp_path, options):
    if "lib_version" in options and not hasattr(lmdb.Environment, "lib_version"):
        pytest.skip("needs LMDB 1.0")
    random, path = np.random.default_rng(0), str(tmp_path / "a")
    keys = [random.bytes(random.integers(1, 400)) for _ in range(400)]
    with lmdb.open(path, sync=False, **options) as database:
        for step in (1, 3, 7):
            with database.begin(write=True) as work:
                for key in keys[::step]:
                    work.put(key, message("Datum", data=random.bytes(random.choice([5, 900, 5000])), label=step))
                work.delete(keys[step + 1])
        assert database.stat()["depth"] >= 3
        with database.begin() as work:
            values = [value for _, value in work.cursor()]
    assert [message("Datum", data=data, label=label) for data, (label,) in read_all("caffe", path=path)] == values


def test_bad_datums_fail_alone(tmp_path):
    raw = {"channels": 1, "height": 2, "width": 2, "encoded": False}
    datums = [{"data": b"a"}, {"data": b"a", **raw}, {"float_data": [1]}, {"data": b"abcd", **raw}, {"data": b"b"}]
    path = write_lmdb(tmp_path / "a", [*(message("Datum", **datum) for datum in datums), b"\x22\x7f"])
    found = failures("caffe", 6, path=path)
    assert list(found) == [1, 2, 3, 5]
    for row, cause in {1: "shape [1, 2, 2]", 2: "float_data", 3: "raw pixels", 5: "not a Caffe Datum"}.items():
        assert found[row].startswith(f"{path} at key {row:08}: the record at offset ") and cause in found[row]


def test_a_cut_database_is_reported(tmp_path):
    path = write_lmdb(tmp_path / "a", [message("Datum", data=bytes(9000))] * 2)
    os.truncate(f"{path}/data.mdb", os.path.getsize(f"{path}/data.mdb") - 4096)
    assert list(failures("caffe", 2, path=path)) == [1]
    os.truncate(f"{path}/data.mdb", 8192)
    with pytest.raises(ValueError, match=r"data\.mdb', offset 8192: .* cut short"):
        read_all("caffe", path=path)
    with pytest.raises(FileNotFoundError, match=r"data\.mdb' does not exist"):
        read_all("caffe", path=tmp_path)


@pytest.mark.parametrize(
    ("tensors", "arguments", "expected"),
    [
        ([IMAGE, ints(-3)], {}, (b"abc", [-3])),
        ([{"data_type": 3, "byte_data": b"\1\2", "dims": [1, 1, 2]}, floats(3)], {}, ([[[1, 2]]], [3])),
        ([{"data_type": 3, "byte_data": b"\1\2", "dims": [2, 1]}], {"label_type": 4}, ([[[1]], [[2]]],)),
        ([floats(1, 2)], {"label_type": 2, "num_labels": 2, "image_available": False}, ([1, 2],)),
        (
            [IMAGE, ints(1), floats(0.5, 2), {"data_type": 10, "int64_data": [1 << 40]}, ints(1, 2, 3, 4)],
            {"additional_inputs": 2, "bbox": True},
            (b"abc", [1], [0.5, 2], [1 << 40], [1, 2, 3, 4]),
        ),
    ],
)
def test_caffe2_against_dali(tmp_path, tensors, arguments, expected):
    path = write_tensors(tmp_path / "a", tensors, tensors)
    check_operator(lambda api: outputs_of(api, "caffe2", path=path, **arguments), batch_size=3, dali=EXACT)
    assert read_all("caffe2", path=path, **arguments) == [expected] * 2


def test_sparse_labels(tmp_path):
    path = write_tensors(tmp_path / "a", [IMAGE, ints(3, 1), floats(0.5, 2)], [IMAGE, ints(), floats()])
    for label_type, expected in {1: [0, 1, 0, 1], 3: [0, 2, 0, 0.5]}.items():
        found = read_all("caffe2", path=path, label_type=label_type, num_labels=4)
        assert found == [(b"abc", expected), (b"abc", [0] * 4)]
    assert "below num_labels=3" in failures("caffe2", 2, path=path, label_type=1, num_labels=3)[0]


def test_bad_tensors_fail_alone(tmp_path):
    good = [IMAGE, ints(1)]
    path = write_tensors(tmp_path / "a", good, [IMAGE], [IMAGE, ints(1, 2)], [ints(1)] * 2, [IMAGE, floats(1)], good)
    found = failures("caffe2", 6, path=path)
    assert list(found) == [1, 2, 3, 4]
    for row, cause in enumerate(["1 tensor(s)", "2 value(s)", "INT32 for its image", "type FLOAT, unlike"], 1):
        assert cause in found[row]
