"""A failure of the machine is an error of the run, in every reader, whatever `on_error` says."""

import errno
import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import records, sounds
from support.buckets import faulty_bucket
from support.videos import write_video
from support.waiting import settle

import stoker
from stoker import fn
from stoker.errors import SampleError, StokerError

COUNT = 4
# Makes opening a file named sample* fail with the errno in FAIL_WITH, as a lost mount does.
FAILING_OPEN = """
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int open(const char* path, int flags, int mode) {
  const char* code = getenv("FAIL_WITH");
  if (code && strstr(path, "/sample")) return errno = atoi(code), -1;
  return syscall(SYS_openat, -100, path, flags, mode);
}
int open64(const char* path, int flags, int mode) { return open(path, flags, mode); }
"""


def read_paths(paths):
    names = fn.external_source(lambda info: np.frombuffer(paths[info.idx_in_epoch % COUNT].encode(), "u1"), batch=False)
    return fn.io.file.read(names)


READERS = {
    "file": lambda paths: fn.readers.file(files=paths)[0],
    "io.file.read": read_paths,
    "numpy": lambda paths: fn.readers.numpy(files=paths),
    "webdataset": lambda paths: fn.readers.webdataset(paths=paths, ext="jpg"),
    "audio": lambda paths: fn.readers.nemo_asr(manifest_filepaths=paths[0].replace("sample0", "all")),
    "video": lambda paths: fn.readers.video(filenames=paths, sequence_length=1, step=1000),
}


def write(kind, folder, count=COUNT):
    folder.mkdir()
    paths = [folder / f"sample{i}" for i in range(count)]
    if kind == "video":
        pytest.importorskip("av")
        write_video(clip := folder.with_suffix(".mp4"))
        data = clip.read_bytes()
    elif kind == "audio":
        data = sounds.wav(np.zeros(100, np.int16))
        (folder / "all").write_text("".join(f'{{"audio_filepath": "{path}"}}\n' for path in paths))
    elif kind == "webdataset":
        data = records.tar_bytes({"0.jpg": b"1"})
    else:
        np.save(file := io.BytesIO(), np.zeros(3))
        data = file.getvalue()
    for path in paths:
        path.write_bytes(data)
    return list(map(str, paths))


def pipeline(kind, paths, on_error="skip", batch_size=2):
    define = stoker.pipeline_def(lambda: READERS[kind](paths), exec_async=False, exec_pipelined=False)
    pipe = define(batch_size=batch_size, num_threads=1, device_id=None, on_error=on_error)
    pipe.build()
    return pipe


def assert_run_fails(pipe, message):
    with pytest.raises(StokerError, match=message) as caught:
        for _ in range(COUNT):
            assert len(pipe.run()[0]) == 2
    assert not isinstance(caught.value, SampleError) and not pipe.errors


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs LD_PRELOAD and a C compiler")
def test_errors_of_the_system(tmp_path, monkeypatch):
    if "failing_open" not in os.environ.get("LD_PRELOAD", ""):
        library = tmp_path / "failing_open.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=FAILING_OPEN.encode(), check=True)
        command = [sys.executable, "-m", "pytest", "-qx", f"{__file__}::test_errors_of_the_system"]
        subprocess.run(command, env=os.environ | {"LD_PRELOAD": str(library)}, check=True)
        return
    remedies = {"ESTALE": "mount", "EIO": "mount", "ENOTCONN": "mount", "EMFILE": "ulimit", "ENOMEM": "more memory"}
    for kind in READERS:
        paths = write(kind, tmp_path / kind)
        for name, remedy in remedies.items():
            with pipeline(kind, paths, "replace" if name == "EIO" else "skip") as pipe, monkeypatch.context() as patch:
                patch.setenv("FAIL_WITH", str(getattr(errno, name)))
                assert_run_fails(pipe, f"sample.*failure of the machine.*{remedy}")


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("loss", ["gone", "emptied"])
def test_a_data_set_that_goes_away(tmp_path, kind, loss):
    paths = write(kind, tmp_path / "set", 3 * COUNT)  # a video that is already open can still be read
    with pipeline(kind, paths) as pipe:
        pipe.run()
        settle()  # or a prefetched batch could meet a set that is only partly gone
        shutil.rmtree(tmp_path / "set") if loss == "gone" else list(map(os.remove, paths))
        assert_run_fails(pipe, "Check that the data set is there")


@pytest.mark.parametrize("kind", READERS)
def test_a_whole_batch_of_missing_files_among_others_is_only_bad_samples(tmp_path, kind):
    paths = write(kind, tmp_path / "set")
    with pipeline(kind, paths) as pipe:
        list(map(os.remove, paths[2:]))
        assert [len(pipe.run()[0]) for _ in range(3)] == [2, 0, 2]
        assert len(pipe.errors) == 2


@pytest.mark.parametrize("scheme", ["s3", "gs"])
@pytest.mark.parametrize("kind", ["video", "webdataset", "numpy"])
def test_a_bucket_that_refuses_or_is_emptied(tmp_path, scheme, kind):
    write(kind, tmp_path / "set")
    with faulty_bucket(scheme) as bucket:
        root = bucket.upload(tmp_path / "set")
        paths = [f"{root}/sample{i}" for i in range(COUNT)]
        with pipeline(kind, paths) as pipe:
            bucket.server.fault = lambda request: 403 if request.key.endswith("1") else None
            assert_run_fails(pipe, "sample1.*access is denied")
        with pytest.raises(StokerError, match="access is denied"), pipeline(kind, paths) as pipe:
            pipe.run()
        bucket.server.fault = lambda request: None
        with pipeline(kind, paths) as pipe:
            bucket.server.objects.clear()
            assert_run_fails(pipe, "Check that the data set is there")


def test_a_blank_is_not_given_for_a_failure_of_the_machine(monkeypatch):
    import stoker.dynamic as ndd

    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "GIF")

    def fail(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr("PIL.Image.Image.frombytes", fail)
    with pytest.raises(StokerError, match="ulimit"):
        ndd.decoders.image(ndd.batch([np.frombuffer(file.getvalue(), "u1")]), on_error="blank").evaluate()
