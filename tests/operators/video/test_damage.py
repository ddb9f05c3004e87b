"""A bad file is named, costs only its own samples, and never hangs."""

import os
import wave
from pathlib import Path

import numpy as np
import pytest
from support.pipelines import environment, run
from support.videos import av, numbers_in, write_video

import stoker
from stoker import fn
from stoker.errors import SampleError


def sound(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(800))


def cut(path, codec="h264", **muxing):
    data = Path(write_video(path, codec, muxing=muxing)).read_bytes()
    path.write_bytes(data[: len(data) * 3 // 4])


def playlist(path):
    path.write_text("ffconcat version 1.0\nfile good.mp4\n")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing.mp4", lambda path: None, "there is no such file"),
        ("empty.mp4", Path.touch, "it is empty"),
        ("page.mp4", lambda path: path.write_text("<html>404</html>"), "it is not a video"),
        ("pipe.mp4", os.mkfifo, "it is not a regular file"),
        ("sound.avi", sound, "it is not a video"),
        ("list.ffconcat", playlist, "it is not a video"),
        ("cut.mp4", lambda path: cut(path, "mjpeg"), "it is not a video.*header is damaged or missing"),
        ("cut.mov", lambda path: cut(path, "mjpeg", movflags="faststart"), "it is cut short"),
        ("cut.mkv", cut, "it is cut short"),
        ("cut.avi", lambda path: cut(path, "mjpeg"), "it is cut short"),
    ],
)
def test_a_file_that_cannot_be_indexed_is_one_bad_sample(tmp_path, name, make, cause):
    paths = [tmp_path / name, write_video(tmp_path / "good.mp4", count=4)]
    make(paths[0])

    def graph(api):
        return tuple(fn.readers.video(filenames=paths, labels=[5, 6], sequence_length=2))

    with pytest.raises(SampleError, match=rf"cannot decode .*{name} \(sample 0\): {cause}"):
        run(graph, batch_size=3)
    clips, labels = run(graph, batch_size=3, on_error="skip")
    assert (list(map(numbers_in, clips.samples)), np.ravel(labels.samples).tolist()) == ([[0, 1], [2, 3]], [6, 6])


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("codec", ["h264", "vp9"])
def test_damage_costs_only_the_rest_of_its_gop(tmp_path, codec, device):
    path = Path(write_video(tmp_path / "video.mp4", codec, 36))
    with av.open(str(path)) as container:
        packet = list(container.demux(video=0))[17]
    data = bytearray(path.read_bytes())
    data[packet.pos + (codec == "h264") * 5 : packet.pos + packet.size] = bytes(packet.size - (codec == "h264") * 5)
    path.write_bytes(data)
    pipeline = stoker.pipeline_def(lambda: fn.readers.video(filenames=path, sequence_length=4, device=device))
    with pipeline(batch_size=9, num_threads=2, on_error="skip") as pipe:
        clips = [numbers_in(clip) for clip in pipe.run()[0].as_cpu()]
        assert "it is damaged at or before frame" in pipe.errors[0].cause
    assert clips == [list(range(start, start + 4)) for start in (0, 4, 8, 12, 24, 28, 32)]


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mkv", "vp9.webm", "h264.avi", "mjpeg.avi"])
def test_mutated_files_decode_or_fail_by_name(tmp_path, name):
    paths = [write_video(tmp_path / name, name.partition(".")[0], 14)]
    rng = np.random.default_rng(0)
    for number in range(24):
        data = np.fromfile(paths[0], np.uint8)
        data[rng.integers(0, len(data), 6)] = rng.integers(0, 256, 6)
        paths.append(tmp_path / f"mutant-{number}")
        data.tofile(paths[-1])
    pipeline = stoker.pipeline_def(lambda: fn.decoders.video(fn.readers.file(files=paths)[0], frames=[0, 13]))
    with (
        environment(STOKER_MAX_IMAGE_PIXELS=1 << 16),
        pipeline(batch_size=25, num_threads=2, on_error="skip", exec_async=False) as pipe,
    ):
        (clips,) = pipe.run()
        assert len(clips) + len(pipe.errors) == 25 and numbers_in(clips.at(0)) == [0, 13]
        assert all("mutant" in error.source for error in pipe.errors)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_what_a_transport_stream_has_lost_costs_the_rest_of_its_gop(tmp_path, codec):
    path = Path(write_video(tmp_path / "video.ts", codec, 36))
    with av.open(str(path)) as container:
        start = list(container.demux(video=0))[14].pos
    data = path.read_bytes()
    path.write_bytes(data[:start] + data[start + 188 :])
    pipeline = stoker.pipeline_def(lambda: fn.readers.video(filenames=path, sequence_length=1, name="clips"))
    with pipeline(batch_size=34, num_threads=2, on_error="skip") as pipe:
        shown = {numbers_in(clip)[0] for clip in pipe.run()[0]}
        assert "it is damaged" in pipe.errors[0].cause
    assert shown >= {*range(7), *range(24, 34)} and not shown & {15, 16}


def test_a_jpeg_frame_that_breaks_off_is_not_given(tmp_path):
    path = Path(write_video(tmp_path / "video.avi", "mjpeg", 4))
    with av.open(str(path)) as container:
        packet = list(container.demux(video=0))[2]
    data, end = bytearray(path.read_bytes()), packet.pos + packet.size
    data[end - 100 : end] = b"\xff\xd9".ljust(100, b"\0")
    with pytest.raises(SampleError, match="damaged at or before frame 2"):
        run(lambda api, data: fn.decoders.video(data), [bytes(data)])
    assert numbers_in(run(lambda api, data: fn.decoders.video(data, frames=[1, 3]), [bytes(data)])[0].samples[0]) == [
        1,
        3,
    ]


def test_the_limit_on_pixels(tmp_path):
    data = Path(write_video(tmp_path / "video.mp4", count=1)).read_bytes()
    with environment(STOKER_MAX_IMAGE_PIXELS=1000), pytest.raises(SampleError, match="STOKER_MAX_IMAGE_PIXELS"):
        run(lambda api, data: fn.decoders.video(data), [data])
