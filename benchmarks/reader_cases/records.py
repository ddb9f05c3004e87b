"""The container formats, written by the tests' own writers, with indices from `stoker index`."""

import importlib
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SAMPLES_IN_A_SHARD = 1000


def _writers(*needed: str) -> Any:
    """An ImportError for one of the `needed` modules skips the case."""
    for module in needed:
        importlib.import_module(module)
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    return importlib.import_module("support.records")


def _indexed(paths: list[str]) -> list[str]:
    subprocess.run([sys.executable, "-m", "stoker", "index", *paths], check=True, capture_output=True)
    return [str(Path(path).with_suffix(".idx")) for path in paths]


def _shards(images: list[bytes]) -> Iterator[range]:
    return (
        range(len(images))[start : start + SAMPLES_IN_A_SHARD] for start in range(0, len(images), SAMPLES_IN_A_SHARD)
    )


def _case(reader: str, **arguments: Any) -> dict[str, Any]:
    return {"reader": f"readers.{reader}", "arguments": arguments, "train": True}


def write_webdataset_alone(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    writers, paths = _writers(), []
    for shard in _shards(images):
        members = {}
        for n in shard:
            members |= {f"{n:08}.jpg": images[n], f"{n:08}.cls": b"%03d" % labels[n]}
        paths.append(writers.write(folder / f"{shard.start}.tar", writers.tar_bytes(members, tarfile.USTAR_FORMAT)))
    return _case("webdataset", paths=paths, ext=["jpg", "cls"])


def write_webdataset(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    arguments = write_webdataset_alone(folder, images, labels)["arguments"]
    return _case("webdataset", **arguments, index_paths=_indexed(arguments["paths"]))


def write_tfrecord(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    writers, paths = _writers("google.protobuf", "google_crc32c"), []
    for shard in _shards(images):
        examples = (writers.example({"image": images[n], "label": labels[n]}) for n in shard)
        paths.append(writers.write(folder / f"{shard.start}.tfrecord", writers.tfrecord_bytes(examples)))
    return _case("tfrecord", path=paths, index_path=_indexed(paths), features=None)


def write_mxnet(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    writers = _writers()
    path = writers.write(folder / "all.rec", b"".join(map(writers.recordio_record, images, labels)))
    return _case("mxnet", path=path, index_path=_indexed([path]))


def write_caffe(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    message = _writers("google.protobuf").message
    values = (message("Datum", data=i, label=n, encoded=True) for i, n in zip(images, labels, strict=True))
    return _case("caffe", path=_writers("lmdb").write_lmdb(folder, values))


def write_caffe2(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    message = _writers("google.protobuf").message
    values = (
        message("TensorProtos", protos=[{"data_type": 4, "string_data": [i]}, {"data_type": 2, "int32_data": [n]}])
        for i, n in zip(images, labels, strict=True)
    )
    return _case("caffe2", path=_writers("lmdb").write_lmdb(folder, values))


def adapt(library: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    if "features" not in arguments:
        return arguments
    tf = importlib.import_module(f"{library.__name__}.tfrecord")
    features = {"image": tf.FixedLenFeature((), tf.string, ""), "label": tf.FixedLenFeature([1], tf.int64, -1)}
    return arguments | {"features": features}


CASES = {
    "webdataset": write_webdataset,
    "webdataset-no-index": write_webdataset_alone,
    "tfrecord": write_tfrecord,
    "mxnet": write_mxnet,
    "caffe": write_caffe,
    "caffe2": write_caffe2,
}
