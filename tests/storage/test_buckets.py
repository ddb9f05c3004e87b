"""Paths in buckets, against moto and gcp-storage-emulator."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import records
from support.buckets import gcs_bucket, moto_bucket
from support.check import assert_close
from support.pipelines import run

import stoker.dynamic as ndd
from stoker import _storage, tfrecord
from stoker.errors import SampleError

ODD_NAMES = ["a b+c.jpg", "100%25.jpg", "what?#.jpg", "grüß 猫.jpg", "[x]{y}~*&=.jpg", "deep//er.jpg"]


@pytest.fixture(scope="module", params=[moto_bucket, gcs_bucket])
def bucket(request):
    with request.param() as bucket:
        yield bucket


def read(count, **arguments):
    files, labels = run(lambda api: api.fn.readers.file(**arguments), batch_size=count)
    return [(file.tobytes(), int(label[0])) for file, label in zip(files.samples, labels.samples, strict=True)]


def test_a_bucket_is_read_as_the_same_folder_is(bucket, tmp_path):
    for name in ["b/1.jpg", "b/z/2.JPG", "b-1/3.png", "a/4.jpg", "a/notes.txt", ".cache/5.jpg", "a/__MACOSX/6.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "a/empty.jpg").touch()
    (tmp_path / "list.csv").write_text('file,label\n"b/1.jpg",4\n./b/../a/4.jpg,9\nb\\z\\2.JPG,1\n')
    root = bucket.upload(tmp_path)
    for arguments in [
        lambda root: {"file_root": root},
        lambda root: {"file_root": root + "/", "dir_filters": ["b*"], "random_shuffle": True},
        lambda root: {"file_list": f"{root}/list.csv"},
        lambda root: {"file_list": tmp_path / "list.csv", "file_root": root},
        lambda root: {"file_list": f"{root}/list.csv", "file_root": tmp_path},
        lambda root: {"files": [f"{root}/a/4.jpg", tmp_path / "b/1.jpg"]},
    ]:
        assert read(7, **arguments(root)) == read(7, **arguments(str(tmp_path)))


def test_odd_keys_are_listed_and_read(bucket):
    names = ODD_NAMES if bucket.url.startswith("s3") else ODD_NAMES[:-1]  # the emulator's files cannot hold the last
    for name in names:
        bucket.put(f"odd/x/{name}", name.encode())
    assert read(len(names), file_root=f"{bucket.url}/odd") == [(n, 0) for n in sorted(map(str.encode, names))]


def test_a_listing_of_2500_objects_is_complete(bucket):
    names = [f"x/{i:04}.jpg" for i in range(2500)]
    for name in names:
        bucket.put(f"many/{name}", b"1")
    for root, listed in [("many", names), ("many/x", [name[2:] for name in names])]:
        table, _ = _storage.list_directory(
            f"{bucket.url}/{root}", file_filters=None, dir_filters=None, case_sensitive=False
        )
        assert list(map(table.name, range(len(table)))) == listed


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_images_are_decoded_as_from_a_disk(bucket, tmp_path, device):
    for i in range(2):
        Image.fromarray(np.random.default_rng(i).integers(256, size=(16, 24, 3), dtype="u1")).save(
            tmp_path / f"{i}.jpg"
        )
    root = bucket.upload(tmp_path)

    def decoded(root):
        def graph(api):
            return api.fn.decoders.image(api.fn.readers.file(file_root=root)[0], device=api.decoder_device)

        return run(graph, device=device, batch_size=2, batches=4)[0].samples

    np.testing.assert_array_equal(decoded(root), expected := decoded(tmp_path))
    np.testing.assert_array_equal(np.asarray(ndd.imread(f"{root}/1.jpg", device=device).cpu()), expected[1])


@pytest.mark.parametrize("reader", ["webdataset", "tfrecord", "mxnet"])
def test_records_are_read_as_from_a_disk(bucket, tmp_path, monkeypatch, reader):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    images = [np.random.default_rng(i).bytes(9000 * i + 1) for i in range(8)]
    if reader == "webdataset":
        shard = records.tar_bytes({f"{i}.jpg": image for i, image in enumerate(images)})
    elif reader == "tfrecord":
        shard = records.tfrecord_bytes(records.example({"image": image}) for image in images)
    else:
        shard = b"".join(records.recordio_record(image, [1.0]) for image in images)
    bucket.put(reader, shard)
    path, features = f"{bucket.url}/{reader}", {"image": tfrecord.FixedLenFeature((), tfrecord.string, "")}
    arguments = {"webdataset": {"paths": path, "ext": "jpg"}, "tfrecord": {"path": path, "features": features}}
    assert [sample[0] for sample in records.read_all(reader, **arguments.get(reader, {"path": path}))] == images


def test_coco_is_read_as_from_a_disk(bucket, tmp_path):
    images = [{"id": i, "file_name": f"{i}.jpg", "width": 9, "height": 9} for i in range(3)]
    boxes = [{"id": i, "image_id": i, "category_id": 5, "bbox": [i, 1, 2, 3], "iscrowd": 0} for i in range(3)]
    (tmp_path / "a.json").write_text(json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 5}]}))
    for i in range(3):
        (tmp_path / f"{i}.jpg").write_text(f"image {i}")

    def outputs(root):
        return run(lambda api: api.fn.readers.coco(file_root=root, annotations_file=f"{root}/a.json"), batch_size=3)

    assert_close(outputs(bucket.upload(tmp_path)), outputs(tmp_path))


def test_an_open_object_behaves_as_a_file(bucket):
    data, path = np.random.default_rng(0).bytes(400_000), f"{bucket.url}/big.bin"
    bucket.put("big.bin", data)
    bucket.put("big.gz", gzip.compress(data))
    bucket.put("empty", b"")
    with _storage.open_binary(path) as file:
        assert file.read(10) == data[:10]
        assert (file.seek(-5, os.SEEK_END), file.read(99), file.read()) == (399_995, data[-5:], b"")
        assert (file.seek(60_000), file.read(200_000), file.read()) == (60_000, data[60_000:260_000], data[260_000:])
        assert (file.seek(10**9), file.read(1), file.seek(0), file.read()) == (10**9, b"", 0, data)
    with _storage.open_binary(f"{bucket.url}/big.gz") as file:
        assert gzip.GzipFile(fileobj=file).read() == data
    with _storage.open_binary(f"{bucket.url}/empty") as file:
        assert file.read() == b""
    before = _storage.stat(path)
    bucket.put("big.bin", data[::-1])
    assert before.size == _storage.stat(path).size == len(data)
    assert before.stamp != _storage.stat(path).stamp


def test_what_is_missing_is_named(bucket):
    bucket.put("here.jpg", b"1")
    with pytest.raises(SampleError, match=r"gone\.jpg \(sample 1\): there is no such object") as caught:
        read(2, file_root=bucket.url, files=["here.jpg", "gone.jpg"])
    assert len(caught.value.failures) == 1
    for arguments, message in [
        ({"file_root": f"{bucket.url}/gone"}, "no files found in"),
        ({"file_root": f"{bucket.url}-gone"}, "data-gone.*there is no such"),
        ({"file_list": f"{bucket.url}/gone.txt"}, "gone.txt' does not exist"),
        ({"file_root": Path(bucket.url)}, "pathlib.Path drops the second slash"),
    ]:
        with pytest.raises(FileNotFoundError, match=message):
            read(1, **arguments)
    with pytest.raises(FileNotFoundError, match="gone"):
        _storage.stat(f"{bucket.url}/gone")


def test_a_forked_child_reads_after_its_parent_has(bucket):
    bucket.put("forked/a.jpg", b"content")
    program = f"""
import os, signal, stoker

def read():
    with stoker.pipeline_def(lambda: stoker.fn.readers.file(file_root="{bucket.url}/forked")[0])(
        batch_size=2, num_threads=1, device_id=None, exec_async=False
    ) as pipe:
        return pipe.run()[0].at(0).tobytes()

assert read() == b"content"
if not os.fork():
    signal.alarm(60)
    assert read() == b"content"
else:
    assert os.wait()[1] == 0 and read() == b"content"
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
