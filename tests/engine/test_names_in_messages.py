"""A file's name stays text in errors, warnings and logs: it cannot colour the terminal, or start a line."""

import warnings

import pytest
from pipeline.driving import make

import stoker
import stoker.dynamic as ndd
from stoker import plugin_manager, tfrecord
from stoker.errors import StokerError

NAME = "a\x1b[2J\nb\r\u202ec"
SHOWN = r"a\x1b[2J\nb\r\u202ec"
GRAPHS = {
    "image": lambda fn, path: fn.decoders.image(fn.readers.file(files=[path])[0]),
    "mixed": lambda fn, path: fn.decoders.image(fn.readers.file(files=[path])[0], device="mixed"),
    "audio": lambda fn, path: fn.decoders.audio(fn.readers.file(files=[path])[0]),
    "video": lambda fn, path: fn.readers.video(filenames=[path], sequence_length=2),
    "numpy": lambda fn, path: fn.readers.numpy(files=[path]),
    "fits": lambda fn, path: fn.experimental.readers.fits(files=[path]),
    "tar": lambda fn, path: fn.readers.webdataset(paths=[path], ext="jpg"),
    "mxnet": lambda fn, path: fn.readers.mxnet(path=[path]),
    "caffe": lambda fn, path: fn.readers.caffe(path=path),
    "coco": lambda fn, path: fn.readers.coco(file_root=".", annotations_file=path),
    "nemo": lambda fn, path: fn.readers.nemo_asr(manifest_filepaths=[path]),
    "root": lambda fn, path: fn.readers.file(file_root=path),
    "sequence": lambda fn, path: fn.readers.sequence(file_root=path, sequence_length=2),
    "reshape": lambda fn, path: fn.reshape(fn.readers.file(files=[path])[0], shape=[7]),
    "tfrecord": lambda fn, path: fn.readers.tfrecord(
        path=path, features={"x": tfrecord.FixedLenFeature([], tfrecord.int64, 0)}
    )["x"],
}


def check(*messages):
    text = "\n".join(map(str, messages))
    assert SHOWN in text and text.count("[2J") == text.count(SHOWN), text


@pytest.mark.parametrize("state", ["missing", "damaged", "folder"])
@pytest.mark.parametrize("graph", GRAPHS)
def test_errors_and_warnings(tmp_path, graph, state):
    path = tmp_path / NAME
    if state == "damaged":
        path.write_bytes(b"not what it should be " * 50)
    elif state == "folder":
        path.mkdir()
    with warnings.catch_warnings(record=True) as caught, pytest.raises(StokerError) as error:
        warnings.simplefilter("always")
        make(stoker, lambda fn: GRAPHS[graph](fn, str(path))).run()
    check(error.value, error.value.__cause__, *(warning.message for warning in caught))


def test_the_log_and_the_limit(tmp_path, caplog):
    path = tmp_path / NAME
    path.write_text("no image")
    pipe = make(stoker, lambda fn: GRAPHS["image"](fn, path), on_error="skip", max_errors=0)
    with pytest.raises(StokerError) as error:
        pipe.run()
    check(error.value)
    check(caplog.text)
    assert pipe.errors[0].source == str(path)


@pytest.mark.parametrize(
    "use",
    [
        lambda path: ndd.imread(path).evaluate(),
        lambda path: ndd.checkpoint.Checkpoint().load(path),
        plugin_manager.load_library,
        plugin_manager.load_directory,
    ],
)
def test_outside_a_pipeline(tmp_path, use):
    (tmp_path / NAME).write_text("nonsense")
    with pytest.raises(StokerError) as error:
        use(str(tmp_path / NAME))
    check(error.value)
