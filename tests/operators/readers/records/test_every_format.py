"""What the readers of containers have in common: indices, checkpoints, buckets, uploads and mutated files."""

import io
import os
import shutil
import tarfile
import tracemalloc
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import records
from support.buckets import faulty_bucket
from support.check import assert_close
from support.pipelines import run
from support.records import dali_tool, outputs_of, read_all, reading, write
from typer.testing import CliRunner

import stoker
import stoker.dynamic as ndd
from stoker._device import early_upload
from stoker._storage.formats import cache as index_cache
from stoker._storage.formats import tar, webdataset
from stoker._storage.formats.container import open_container
from stoker._tools.cli import app
from stoker.errors import SampleError
from stoker.tfrecord import FixedLenFeature, VarLenFeature, int64, string

IMAGES = [bytes([65 + number]) * (1 + 700 * number) for number in range(6)]
FEATURES = {"image": FixedLenFeature((), string, ""), "label": VarLenFeature(int64, 0)}
INDEXED = ["webdataset", "tfrecord", "mxnet"]
READERS = [*INDEXED, "caffe", "caffe2"]
FIXTURE = Path(__file__).parents[3] / "fixtures/record-index-v1.bin"


def write_set(reader, path, images=IMAGES):
    if reader == "webdataset":
        members = {f"é {n}.{ext}": data for n, i in enumerate(images) for ext, data in (("jpg", i), ("cls", b"1"))}
        return write(path, records.tar_bytes(members))
    if reader == "tfrecord":
        return write(path, records.tfrecord_bytes(records.example({"image": i, "label": [1, 300]}) for i in images))
    if reader == "mxnet":
        return write(path, b"".join(records.recordio_record(image, [1.0, 2.0]) for image in images))
    tensors = ([{"data_type": 4, "string_data": [i]}, {"data_type": 2, "int32_data": [1]}] for i in images)
    values = [records.message("TensorProtos", protos=pair) for pair in tensors]
    if reader == "caffe":
        values = [records.message("Datum", data=image, label=1) for image in images]
    path.unlink(missing_ok=True)
    return records.write_lmdb(path, values, subdir=False, lock=False)


def arguments_for(reader, path, index=None):
    if reader == "webdataset":
        return {"paths": path, "index_paths": index, "ext": ["jpg", "cls"]}
    return (
        {"path": path}
        | ({"index_path": index} if index else {})
        | ({"features": FEATURES} if reader == "tfrecord" else {})
    )


def images_in(reader, path, index=None):
    return [sample[0] for sample in read_all(reader, **arguments_for(reader, path, index))]


def stoker_index(*arguments, status=0):
    result = CliRunner().invoke(app, ["index", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def indexed(path):
    stoker_index(path, "-o", f"{path}.idx", "--force")
    return f"{path}.idx"


@pytest.mark.parametrize("reader", READERS)
def test_a_cached_index_is_used_until_its_file_changes(tmp_path, cache, reader):
    path = write_set(reader, tmp_path / "a")
    os.utime(path, (1, 1))  # or else it could be rewritten within one tick of the file system's clock
    assert images_in(reader, path) == IMAGES
    (entry,) = (cache / "indices").iterdir()
    first = entry.stat().st_ino
    assert images_in(reader, path) == IMAGES and entry.stat().st_ino == first
    entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert images_in(reader, path) == IMAGES
    assert images_in(reader, write_set(reader, tmp_path / "a", IMAGES[::-1])) == IMAGES[::-1]


def test_reading_needs_no_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", write(tmp_path / "a file", b""))
    path = write_set("tfrecord", tmp_path / "a")
    assert images_in("tfrecord", path) == IMAGES
    with pytest.raises(ValueError, match="Set STOKER_CACHE_DIR"):
        images_in("tfrecord", write(tmp_path / "b", zlib.compress(Path(path).read_bytes())))


def test_the_stored_form_of_a_cached_index(tmp_path, monkeypatch):
    """If this fails, entries that users have would be misread: raise the version, and add a fixture for it."""
    path = write(
        tmp_path / "a", records.tar_bytes({"a.jpg": b"1", "b.jpg": b"22", "a.cls": b"3"}, tarfile.USTAR_FORMAT)
    )
    container = open_container(path, tar.is_plain, print)
    with container.open() as file:
        assert index_cache.dumps(webdataset.scan(container, file), "stamp") == FIXTURE.read_bytes()
    assert index_cache.loads(FIXTURE.read_bytes(), "stamp")["samples"].tolist() == [0, 1, 0]
    assert index_cache.loads(FIXTURE.read_bytes(), "another stamp") is None
    monkeypatch.setattr(index_cache, "VERSION", 2)
    assert index_cache.loads(FIXTURE.read_bytes(), "stamp") is None


@pytest.mark.parametrize("reader", INDEXED)
def test_a_stale_index_is_noticed(tmp_path, reader):
    index = indexed(path := write_set(reader, tmp_path / "a"))
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert images_in(reader, path, index) == IMAGES
    for images in (IMAGES[::-1], IMAGES[:4]):
        with pytest.raises(ValueError, match=r"a\.idx' is stale.*stoker index"):
            images_in(reader, write_set(reader, tmp_path / "a", images), index)
    with pytest.raises(ValueError, match=r"leaves out the last .* may be stale.*allow_partial_index=True"):
        images_in(reader, write_set(reader, tmp_path / "a", [*IMAGES, b"new"]), index)
    with pytest.raises(ValueError, match=r"lists none of the records|expected v1\.1"):
        images_in(reader, path, write(tmp_path / "empty", b""))
    with pytest.raises(ValueError, match="not swapped"):
        images_in(reader, path, path)


@pytest.mark.filterwarnings("ignore:.*is cut short")
@pytest.mark.parametrize("reader", INDEXED)
@pytest.mark.parametrize("is_cut", [False, True])
def test_an_index_that_ends_early_is_a_subset_only_if_asked(tmp_path, reader, is_cut):
    index = indexed(write_set(reader, tmp_path / "a"))
    path = write_set(reader, tmp_path / "a", [*IMAGES, b"last" * 3000])
    if is_cut:
        os.truncate(path, Path(path).read_bytes().index(b"lastlast") + 100)
    with pytest.raises(ValueError, match="allow_partial_index=True"):
        images_in(reader, path, index)
    samples = read_all(reader, allow_partial_index=True, **arguments_for(reader, path, index))
    assert [sample[0] for sample in samples] == IMAGES


@pytest.mark.parametrize("reader", INDEXED)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_that_windows_saved(tmp_path, reader, encoding):
    index = Path(indexed(path := write_set(reader, tmp_path / "a")))
    index.write_text(index.read_text("utf-8").replace("\n", " \n\n").rstrip(), encoding, newline="\r\n")
    assert images_in(reader, path, index) == IMAGES
    index.write_text("v1.2 1\n" * (reader == "webdataset") + "\n0 1.5\n")
    with pytest.raises(ValueError, match=r"a\.idx', line [23]: expected .* found '0 1\.5'"):
        images_in(reader, path, index)


@pytest.mark.parametrize(("reader", "tool"), [("webdataset", "wds2idx"), ("tfrecord", "tfrecord2idx")])
def test_the_command_writes_what_dalis_tools_do(tmp_path, reader, tool):
    path = write_set(reader, tmp_path / "a")
    assert Path(indexed(path)).read_bytes() == Path(dali_tool(tool, path, tmp_path / "theirs")).read_bytes()


def test_the_command_names_its_files_and_replaces_nothing_unasked(tmp_path):
    paths = [
        write_set(reader, tmp_path / name) for reader, name in zip(INDEXED, ["a.tar", "b.0", "c.rec"], strict=True)
    ]
    assert "6 RecordIO samples" in stoker_index(*paths)
    assert sorted(path.name for path in tmp_path.glob("*.idx")) == ["a.idx", "b.0.idx", "c.idx"]
    assert (tmp_path / "c.idx").read_text().startswith("0\t0\n1\t44\n")
    stoker_index(*paths, "-o", tmp_path / "new")
    assert len(list((tmp_path / "new").iterdir())) == 3
    (tmp_path / "a.idx").write_text("mine")
    assert "--force" in stoker_index(paths[0], status=1)
    assert "would replace" in stoker_index(paths[0], "-o", paths[0], "--force", status=1)
    assert "not a tar, TFRecord or RecordIO" in stoker_index(tmp_path / "c.idx", status=1)
    assert "does not exist" in stoker_index(tmp_path / "nothing", status=1)
    for path in paths:
        os.truncate(path, 2000)
        assert "cut short" in stoker_index(path, "--force", status=1)


@pytest.mark.parametrize("reader", READERS)
def test_a_checkpoint_follows_its_data_set(tmp_path, reader):
    def make(path, index=None):
        name = {"tfrecord": "TFRecord", "mxnet": "MXNet"}.get(reader, reader.capitalize())
        return getattr(ndd.readers, name)(random_shuffle=True, **arguments_for(reader, path, index))

    def image(sample):
        return np.asarray(sample["image" if reader == "tfrecord" else 0]).tobytes()

    first = make(path := write_set(reader, tmp_path / "a"))
    seen, state = [image(first()) for _ in range(2)], first.get_state()
    moved = shutil.copy(path, tmp_path / "renamed")
    second = make(moved, indexed(moved) if reader in INDEXED else None)
    second.set_state(state)
    assert sorted(seen + [image(second()) for _ in range(4)]) == IMAGES
    with pytest.raises(ValueError, match="another data set"):
        make(write_set(reader, tmp_path / "b", IMAGES[::-1])).set_state(state)


@pytest.mark.parametrize("reader", READERS)
def test_a_run_goes_on_past_a_cut_file(tmp_path, reader):
    images = [*IMAGES, b"last" * 3000]
    path = write_set(reader, tmp_path / "a", images)
    os.truncate(path, Path(path).read_bytes().index(images[-1]) + 100)
    with (pipe := stoker.Pipeline(7, 1, None, on_error="replace")), warnings.catch_warnings(action="ignore"):
        pipe.set_outputs(outputs_of(stoker, reader, **arguments_for(reader, path))[0])
        found = [np.array(sample).tobytes() for sample in pipe.run()[0]]
    assert len(found) == 7 and set(found) == set(IMAGES)


@pytest.mark.parametrize("reader", READERS)
def test_outputs_are_the_callers_and_uniform_ones_are_dense(tmp_path, reader):
    with reading(reader, 3, **arguments_for(reader, write_set(reader, tmp_path / "a"))) as pipe:
        kept = [pipe.run() for _ in range(6)]
    assert [np.array(sample).tobytes() for images, _ in kept for sample in images] == IMAGES * 3
    assert kept[0][0].as_reshaped_tensor([2103]).shape() == [2103] and kept[0][1].is_dense_tensor()
    with reading(reader, 2, **arguments_for(reader, write_set(reader, tmp_path / "b", [b"ab" * 999] * 2))) as pipe:
        assert pipe.run()[0].is_dense_tensor()


def test_both_kinds_of_shuffle_go_together(tmp_path):
    arguments = arguments_for("mxnet", write_set("mxnet", tmp_path / "a"))
    epoch = read_all("mxnet", random_shuffle=True, shuffle_after_epoch=True, **arguments)
    assert sorted(image for image, _ in epoch) == IMAGES


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_from_a_bucket(tmp_path, scheme):
    (folder := tmp_path / "set").mkdir()
    for reader in READERS:
        (folder / reader).mkdir()
        path = write_set(reader, folder / reader / "data.mdb")
        if reader in INDEXED:
            indexed(path)
    write(folder / "packed", zlib.compress((folder / "tfrecord/data.mdb").read_bytes()))
    with faulty_bucket(scheme) as bucket:
        root = bucket.upload(folder)
        for reader in READERS:
            path = f"{root}/{reader}" + "/data.mdb" * (reader in INDEXED)
            for index in {None, f"{path}.idx" if reader in INDEXED else None}:
                assert images_in(reader, path, index) == IMAGES
        with pytest.warns(UserWarning, match="expanded"):
            assert images_in("tfrecord", [f"{root}/packed", f"{root}/tfrecord/data.mdb"]) == IMAGES * 2
        with pytest.raises(FileNotFoundError, match="nothing"):
            images_in("mxnet", f"{root}/nothing")


@pytest.mark.parametrize(("reader", "comment"), [*((reader, b"") for reader in READERS), ("mxnet", b"magic")])
def test_images_reach_the_gpu_in_the_block_that_they_were_read_into(tmp_path, monkeypatch, reader, comment):
    """Unless a RecordIO record had to be joined, which is after that block was sent."""
    pixels, file = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8), io.BytesIO()
    comment = comment and b"".join(records.RECORDIO_MAGIC + b"." for _ in range(4))
    pytest.importorskip("PIL.Image").fromarray(pixels).save(file, "JPEG", comment=comment)
    arguments = arguments_for(reader, write_set(reader, tmp_path / "a", [file.getvalue()] * 2))
    uploads, copy_batch = [], early_upload.copy_batch
    monkeypatch.setattr(
        early_upload, "copy_batch", lambda *given, **more: uploads.append(1) or copy_batch(*given, **more)
    )

    def graph(api):
        return api.fn.decoders.image(outputs_of(api, reader, **arguments)[0], device=api.decoder_device)

    options = {"batch_size": 2, "batches": 8}
    assert_close(run(graph, device="gpu", **options), run(graph, **options))
    assert (len(uploads) >= 8) == bool(comment)


EDITS = st.lists(
    st.tuples(
        st.integers(0, 1 << 16),
        st.sampled_from([0, 1, 1, 4, 1 << 20]),
        st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\0", b"9" * 17, b"\xff\xff\xff\x7f", b" "]),
    ),
    min_size=1,
    max_size=3,
)
MUTATING = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
SMALL = [b"1", b"22" + records.RECORDIO_MAGIC * 2, b"1234" + records.RECORDIO_MAGIC]


def mutated(data, edits):
    """Edits fall near bytes that are not zero, since padding is most of these files. Most keep the length."""
    data = bytearray(data)
    for place, removed, inserted in edits:
        busy = np.flatnonzero(np.frombuffer(bytes(data) + b"!", np.uint8))
        start = busy[place // 2 % len(busy)] + place % 2
        data[start : start + (len(inserted) if removed == 1 else removed)] = inserted
    return bytes(data)


def survives(reader, path, index=None):
    """Gives the images, or else an error that names a file. Anything unforeseen is a plain StokerError."""
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore"), reading(reader, 4, **arguments_for(reader, path, index)) as pipe:
            return [np.array(sample).tobytes() for sample in pipe.run()[0]]
    except (ValueError, SampleError) as error:
        assert os.path.dirname(path) in str(error)
        return []
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 32 << 20


@pytest.mark.parametrize("reader", READERS)
@MUTATING
@given(edits=EDITS, with_index=st.booleans())
def test_mutated_files(tmp_path_factory, reader, edits, with_index):
    path = Path(write_set(reader, tmp_path_factory.mktemp("set") / "a", SMALL))
    index = indexed(path) if with_index and reader in INDEXED else None
    images = survives(reader, write(path, mutated(path.read_bytes(), edits)), index)
    assert reader != "tfrecord" or set(images) <= set(SMALL)


@pytest.mark.parametrize("reader", INDEXED)
@MUTATING
@given(edits=EDITS)
def test_mutated_indices(tmp_path_factory, reader, edits):
    index = Path(indexed(path := write_set(reader, tmp_path_factory.mktemp("set") / "a", SMALL)))
    assert set(survives(reader, path, write(index, mutated(index.read_bytes(), edits)))) <= {*SMALL, b""}


@pytest.mark.parametrize("reader", ["tfrecord", "caffe", "caffe2"])
@MUTATING
@given(edits=EDITS)
def test_mutated_messages_in_sound_containers(tmp_path_factory, reader, edits):
    tensors = [{"data_type": 3, "byte_data": b"abcd", "dims": [2, 2]}, {"float_data": [1]}]
    sound = {
        "tfrecord": records.example({"image": b"abcd", "label": [1, -300], "other": 0.5}),
        "caffe": records.message("Datum", data=b"abcd", label=-1, channels=1, height=2, width=2, encoded=False),
        "caffe2": records.message("TensorProtos", protos=tensors),
    }[reader]
    values, path = [sound, mutated(sound, edits)], tmp_path_factory.mktemp("set") / "a"
    path = write(path, records.tfrecord_bytes(values)) if reader == "tfrecord" else records.write_lmdb(path, values)
    assert survives(reader, path)[:1] in ([], [b"abcd"])
