"""Frames come upright, as FFmpeg's autorotate gives them."""

from pathlib import Path

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import run
from support.videos import av, remux, write_video

import stoker
import stoker.dynamic as ndd
from stoker import fn


def decode(path, **arguments):
    return np.array(ndd.decoders.video(np.fromfile(path, np.uint8), **arguments))


@pytest.mark.parametrize("mirrors", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize(("name", "size"), [("h264.mp4", (48, 64)), ("vp9.mkv", (71, 37))])
def test_the_eight_turns(tmp_path, name, size, degrees, mirrors):
    codec = name.partition(".")[0]
    stored = decode(write_video(tmp_path / f"plain-{name}", codec, 3, size))
    path = write_video(tmp_path / name, codec, 3, size, turn=(degrees, mirrors))
    expected = np.rot90(stored, degrees // 90, axes=(1, 2))[:, :, :: -1 if mirrors else 1]
    check_operator(
        lambda api, files: api.fn.decoders.video(files, device=api.decoder_device),
        [Path(path).read_bytes()],
        reference=lambda _: expected,
        dali=None,
        empty=False,
    )
    np.testing.assert_array_equal(decode(path, adjust_orientation=False), stored)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("adjusts", [True, False])
def test_every_operator(tmp_path, device, adjusts):
    path = write_video(tmp_path / "phone.mov", "hevc", 4, turn=(-90,), pixels="yuv420p10le")
    expected = np.rot90(decode(path, adjust_orientation=False), -adjusts, axes=(1, 2))
    options = {"sequence_length": 5} | ({} if adjusts else {"adjust_orientation": False})

    @stoker.pipeline_def(batch_size=1, num_threads=2)
    def pipeline():
        reading = {"filenames": path, "device": device, **options}
        fed_on = "mixed" if device == "gpu" else "cpu"
        return (
            fn.readers.video(**reading, pad_sequences=True),
            fn.readers.video_resize(**reading, pad_sequences=True, resize_shorter=64),
            fn.experimental.readers.video(**reading, pad_mode="constant"),
            fn.experimental.inputs.video(name="fed", device=fed_on, last_sequence_policy="pad", **options),
        )

    with pipeline() as pipe:
        pipe.feed_input("fed", np.fromfile(path, np.uint8)[None])
        for output in pipe.run():
            np.testing.assert_array_equal(output.as_cpu().at(0), [*expected, 0 * expected[0]])


def test_a_trimmed_video_whose_first_frames_are_hidden(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", turn=(90,))
    np.testing.assert_array_equal(decode(remux(whole, tmp_path / "trimmed.mp4", shift=5)), decode(whole)[5:])
    assert decode(whole).shape == (40, 96, 64, 3)


def test_a_turn_that_the_codec_carries(tmp_path):
    plain = write_video(tmp_path / "plain.ts", count=14)
    with av.open(plain) as old, av.open(path := str(tmp_path / "turned.ts"), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        marker = av.BitStreamFilterContext("h264_metadata=display_orientation=insert:rotate=90", old.streams.video[0])
        for packet in (marked for each in old.demux(video=0) if each.size for marked in marker.filter(each)):
            packet.stream = stream
            new.mux(packet)
    with av.open(path) as container:
        quarters = next(container.decode(video=0)).rotation // 90
    assert quarters % 2
    np.testing.assert_array_equal(decode(path, start_frame=3), np.rot90(decode(plain)[3:], quarters, axes=(1, 2)))


def test_an_oblique_turn_is_refused(tmp_path):
    path = write_video(tmp_path / "tilted.mp4", count=2, turn=(30,))
    with pytest.raises(RuntimeError, match=r"tilted\.mp4.*no multiple of 90.*adjust_orientation=False"):
        run(lambda api: fn.readers.video(filenames=path, sequence_length=2), batch_size=1)
    assert decode(path, adjust_orientation=False).shape == (2, 64, 96, 3)
