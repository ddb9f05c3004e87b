import gzip
import importlib
import pickle
import zlib

import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import run
from support.records import dali_tool, example, failures, outputs_of, read_all, tfrecord_bytes, write

import stoker
import stoker.dynamic as ndd
from stoker.tfrecord import FixedLenFeature, VarLenFeature, float32, int64, string

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

IMAGES = [np.random.default_rng(size).bytes(size) for size in (1, 0, 3071, 3072, 20_001)]
EXAMPLES = [
    {"image": image, "label": 1 - n << 15 * n, "grid": [1, -2, 3, n], "boxes": [0.5] * (2 * n) or {"float_list": {}}}
    for n, image in enumerate(IMAGES)
]
SAMPLES = [(row["image"], row["label"]) for row in EXAMPLES]
FEATURES = {"image": FixedLenFeature((), string, ""), "label": FixedLenFeature((), int64, -1)}


@pytest.fixture
def records():
    return [tfrecord_bytes([example(row)]) for row in EXAMPLES]


def every_kind(api, **arguments):
    tf = importlib.import_module(api.fn.__name__.removesuffix("fn") + "tfrecord")
    features = {
        "image": tf.FixedLenFeature([], tf.string, ""),
        "label": tf.FixedLenFeature([1], tf.int64, -1),
        "grid": tf.FixedLenFeature([2, 2], tf.int64, -1),
        "boxes": tf.VarLenFeature([2], tf.float32, 0.0),
    }
    others = {"label": tf.FixedLenFeature((), tf.int64, 0), "grid": tf.VarLenFeature(tf.int64, 0)}
    return sum((outputs_of(api, "tfrecord", features=some, **arguments) for some in (features, others)), ())


@pytest.mark.parametrize("packed", [True, False])
def test_against_dali(tmp_path, packed):
    payloads = [example(row, packed) for row in EXAMPLES]
    paths = [write(tmp_path / str(n), tfrecord_bytes(part)) for n, part in enumerate([payloads[:2], payloads[2:]])]
    indices = [dali_tool("tfrecord2idx", path, f"{path}.idx") for path in paths]
    check_operator(lambda api: every_kind(api, path=paths, index_path=indices), batch_size=7, dali=EXACT)
    assert read_all("tfrecord", path=paths, features=FEATURES) == SAMPLES


def test_a_file_that_the_tfrecord_library_wrote(tmp_path):
    writer = pytest.importorskip("tfrecord.writer").TFRecordWriter(path := str(tmp_path / "a"))
    for image, label in SAMPLES:
        writer.write({"image": (image, "byte"), "label": (label, "int")})
    writer.close()
    assert read_all("tfrecord", path=path, features=FEATURES) == SAMPLES


def test_every_front_end_gives_a_dict(tmp_path, records):
    arguments = {"path": write(tmp_path / "a", b"".join(records)), "features": FEATURES}
    for read in (stoker.fn.readers.tfrecord, lambda **given: stoker.ops.readers.TFRecord(**given)()):
        with (pipe := stoker.Pipeline(2, 1, None)):
            outputs = read(**arguments)
            pipe.set_outputs(outputs["label"])
        assert list(outputs) == ["image", "label"]
        assert stoker.Pipeline.deserialize(pipe.serialize()).run()[0].as_array().tolist() == [1, 0]
    batch = next(ndd.readers.TFRecord(**arguments).next_epoch(batch_size=2))
    assert list(batch) == ["image", "label"] and np.asarray(batch["label"].tensors[0]) == 1
    assert list(ndd.readers.TFRecord(path=arguments["path"], features={"label": FEATURES["label"]})()) == ["label"]
    assert stoker.backend.tfrecord.Feature is stoker.tfrecord.Feature
    assert pickle.loads(pickle.dumps(FEATURES)) == FEATURES


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_compressed_files(tmp_path, records, compress):
    with pytest.warns(UserWarning, match="expanded"):
        assert (
            read_all("tfrecord", path=write(tmp_path / "a", compress(b"".join(records))), features=FEATURES) == SAMPLES
        )


def test_a_length_that_looks_like_compression_is_not(tmp_path):
    image = bytes(0x9C78 - len(example({"image": bytes(40_000), "label": 1})) + 40_000)
    data = tfrecord_bytes([example({"image": image, "label": 1})])
    assert data[:2] == zlib.compress(b"")[:2]
    assert read_all("tfrecord", path=write(tmp_path / "a", data), features=FEATURES) == [(image, 1)]


def test_missing_features_get_their_defaults(tmp_path):
    path = write(tmp_path / "a", tfrecord_bytes([example({"other": 1}), example({"s": b"x", "f": [1.0, 2.0], "v": 4})]))
    features = {"s": FixedLenFeature((), string, "no"), "f": FixedLenFeature([2], float32, [np.inf, 5])}
    features["v"] = VarLenFeature(int64, 7)
    assert read_all("tfrecord", path=path, features=features) == [(b"no", [np.inf, 5], []), (b"x", [1, 2], [4])]
    assert "lacks 'v'" in failures("tfrecord", 2, path=path, features={"v": FixedLenFeature((), int64)})[0]
    with pytest.warns(UserWarning, match="no record of a batch has the feature 'lable'"):
        reader = ndd.readers.TFRecord(path=path, features={"lable": FixedLenFeature((), int64, -1)})
        assert np.asarray(reader(batch_size=2)["lable"].tensors[1]) == -1


def test_a_feature_of_several_strings(tmp_path):
    writer = pytest.importorskip("tfrecord.writer").TFRecordWriter(path := str(tmp_path / "a"))
    for names in ([b"cat", b"", b"zebra"], [b"ox"], [], [b"", b""]):
        writer.write({"names": (names, "byte")})
    writer.write({"other": (1, "int")})
    writer.close()
    found = failures("tfrecord", 5, path=path, features={"names": FixedLenFeature((), string, "")})
    assert list(found) == [0, 3] and path in found[0] and "3 strings for 'names', not one. Read them with" in found[0]
    expected = [[list(b"cat\0\0"), [0] * 5, list(b"zebra")], [list(b"ox")], [], [[], []], []]
    arguments = {"path": path, "features": {"names": VarLenFeature(string, "")}}
    (names,) = run(lambda api: outputs_of(api, "tfrecord", **arguments), batch_size=5)
    assert [sample.tolist() for sample in names.samples] == expected
    samples = ndd.readers.TFRecord(**arguments).next_epoch()
    assert [np.asarray(sample["names"]).tolist() for sample in samples] == expected


def test_only_the_bad_records_fail_and_each_says_why(tmp_path, records):
    flipped = bytearray(records[4])
    flipped[9999] ^= 1
    bad = [example({"label": 1.0}), example({"label": [1, 2]}), b"\xff\xff"]
    parts = [records[0], bytes(flipped), *(tfrecord_bytes([payload]) for payload in bad), records[1]]
    found = failures("tfrecord", 6, path=(path := write(tmp_path / "a", b"".join(parts))), features=FEATURES)
    assert list(found) == [1, 2, 3, 4]
    for row, cause in enumerate(["wrong CRC", "as float32, not as int64", "2 value(s)", "not a tf.train.Example"], 1):
        assert cause in found[row] and path in found[row] and f"offset {sum(map(len, parts[:row]))} " in found[row]


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("kept", [5, 100])
def test_a_cut_record_names_its_file_and_offset(tmp_path, records, kept, indexed):
    path, start = write(tmp_path / "a", b"".join(records)), sum(map(len, records[:4]))
    index = dali_tool("tfrecord2idx", path, f"{path}.idx") if indexed else None
    write(tmp_path / "a", b"".join(records)[: start + kept])
    with pytest.warns(UserWarning, match=f"cut short, in the record at offset {start}"):
        found = failures("tfrecord", 5, path=path, index_path=index, features=FEATURES)
    assert list(found) == [4] and path in found[4] and f"offset {start}" in found[4]


def test_a_damaged_length_is_reported(tmp_path, records):
    path = write(tmp_path / "a", records[0] + b"\xff" + records[1][1:] + records[2])
    with pytest.raises(ValueError, match=f"offset {len(records[0])}: .* wrong CRC"):
        read_all("tfrecord", path=path, features=FEATURES)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: FixedLenFeature([-1], int64, 0), "Use VarLenFeature"),
        (lambda: FixedLenFeature([1 << 40], int64, 0), "cannot have the shape"),
        (lambda: FixedLenFeature(3, int64, 0), "list of whole numbers"),
        (lambda: FixedLenFeature([2], string, ""), "one string"),
        (lambda: FixedLenFeature([], stoker.types.UINT8, 0), "tfrecord.int64"),
        (lambda: FixedLenFeature([], int64, 0.5), "cannot be the default"),
        (lambda: FixedLenFeature([3], float32, [1, 2]), "cannot be the default"),
        (lambda: VarLenFeature([0], int64, 0), "cannot have the shape"),
        (lambda: stoker.fn.readers.tfrecord(path="a", features={"a": int}), "must be a dict"),
        (lambda: stoker.fn.readers.tfrecord(path=["a", "b"], index_path="a", features=FEATURES), "index for each"),
    ],
)
def test_bad_arguments(make, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        make()
