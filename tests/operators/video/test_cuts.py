"""A file that is cut short is a bad sample or, with allow_truncated, its whole frames. It never ends in a wrong one."""

from pathlib import Path

import numpy as np
import pytest
from support.pipelines import run
from support.videos import av, numbers_in, write_video

import stoker
import stoker.dynamic as ndd
from stoker import fn

MUXING = {"mp4": {"movflags": "faststart"}, "mov": {"movflags": "frag_keyframe+empty_moov"}}


def decode(data, **arguments):
    return np.array(ndd.decoders.video(np.frombuffer(data, np.uint8), **arguments).cpu())


def write_cut(path, spoilt=9):
    """The whole file, and its bytes up to the last quarter of one packet."""
    codec, _, suffix = path.name.partition(".")
    data = Path(write_video(path, codec, 14, muxing=MUXING.get(suffix))).read_bytes()
    with av.open(str(path)) as container:
        packets = [bytes(packet) for packet in container.demux(video=0)]
    end = 0
    for packet in packets[: spoilt + 1]:  # containers change a packet's start, and may split it
        end = data.index(packet[-len(packet) // 4 :][:12], end) + 1
    return data, data[:end]


@pytest.mark.parametrize(
    "name",
    """gif.gif mjpeg.mjpeg mjpeg.avi mjpeg.nut h264.h264 h264.ts h264.m2ts h264.flv h264.avi h264.mkv h264.mp4 h264.mov
    hevc.hevc hevc.ts hevc.nut mpeg2.m2v mpeg2.mpg mpeg4.avi vp9.ivf av1.obu wmv2.wmv raw.y4m""".split(),  # noqa: SIM905
)
def test_a_cut_within_a_frame(tmp_path, name):
    data, cut = write_cut(tmp_path / name)
    whole = decode(data)
    assert numbers_in(whole) == list(range(14))
    with pytest.raises(RuntimeError, match=r"it is cut short.*allow_truncated=True"):
        decode(cut)
    frames = decode(cut, allow_truncated=True)
    assert 7 <= len(frames) <= 9
    np.testing.assert_array_equal(frames, whole[: len(frames)])


@pytest.mark.parametrize("name", ["gif.gif", "mjpeg.mjpeg", "h264.h264", "hevc.hevc", "h264.ts", "mpeg2.m2v"])
def test_padding_after_a_whole_file_is_no_cut(tmp_path, name):
    data, _ = write_cut(tmp_path / name)
    np.testing.assert_array_equal(decode(data + bytes(301)), decode(data))


def test_a_gif_needs_no_trailer(tmp_path):
    data, _ = write_cut(tmp_path / "gif.gif")
    np.testing.assert_array_equal(decode(data[:-1]), decode(data))


def test_a_cut_within_the_first_frame_leaves_nothing(tmp_path):
    with pytest.raises(RuntimeError, match=r"cut short.*None of its frames is whole"):
        decode(write_cut(tmp_path / "gif.gif", 0)[1], allow_truncated=True)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("name", ["mjpeg.mjpeg", "mjpeg.mp4"])
def test_readers_and_inputs(tmp_path, name, device):
    path = tmp_path / name
    path.write_bytes(write_cut(path)[1])
    reading = {"filenames": [path, write_video(tmp_path / "good.mp4", count=4)], "sequence_length": 4, "device": device}
    with pytest.raises(RuntimeError, match=rf"{name}.*cut short.*allow_truncated=True for the 9 frame"):
        run(lambda api: fn.readers.video(**reading), batch_size=1)

    @stoker.pipeline_def(batch_size=3, num_threads=2)
    def pipeline():
        return (
            fn.readers.video(**reading, pad_sequences=True, allow_truncated=True),
            fn.experimental.inputs.video(name="fed", sequence_length=4, allow_truncated=True),
        )

    with pipeline() as pipe:
        pipe.feed_input("fed", np.fromfile(path, np.uint8)[None])
        read, fed = ([numbers_in(clip) for clip in output.as_cpu()] for output in pipe.run())
    assert read[:2] == fed[:2] == [[0, 1, 2, 3], [4, 5, 6, 7]] and (read[2], fed[2]) == ([8, -1, -1, -1], [8])
