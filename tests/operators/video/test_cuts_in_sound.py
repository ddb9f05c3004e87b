"""A cut that falls in another stream's packet is a cut too."""

import io

import numpy as np
import pytest
from support.videos import av, numbered_frame, numbers_in

import stoker.dynamic as ndd

FORMATS = {
    "flv": ("flv", "libx264", "aac", {}),
    "live webm": ("webm", "libvpx", "libopus", {"live": "1"}),
    "mxf": ("mxf", "mpeg2video", "pcm_s16le", {}),
    "m2ts": ("mpegts", "libx264", "mp2", {"mpegts_m2ts_mode": "1"}),
    "ts": ("mpegts", "libx264", "aac", {}),
    "nut": ("nut", "mpeg4", "mp2", {}),
    "nut with no index": ("nut", "mpeg4", "mp2", {"write_index": "0"}),
    "avi": ("avi", "mpeg4", "mp2", {}),
    "mpg": ("mpeg", "mpeg2video", "mp2", {}),
    "vob": ("vob", "mpeg2video", "mp2", {}),
    "fragmented mp4": ("mp4", "libx264", "aac", {"movflags": "frag_keyframe+empty_moov"}),
}


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def write(name, file):
    muxer, video_codec, sound_codec, options = FORMATS[name]
    with av.open(file, "w", muxer, container_options=options) as output:
        video, sound = (
            output.add_stream(video_codec, 25, width=96, height=64),
            output.add_stream(sound_codec, 48000, layout="mono"),
        )
        for number in range(20):
            picture = av.VideoFrame.from_ndarray(numbered_frame(number, 64, 96), format="rgb24")
            samples = np.random.default_rng(number).uniform(-0.5, 0.5, (1, 1920)).astype(np.float32)
            chunk = av.AudioFrame.from_ndarray(samples, "flt", "mono")
            picture.pts, chunk.pts, chunk.rate = number, number * 1920, 48000
            output.mux([*video.encode(picture), *sound.encode(chunk)])
        output.mux([*video.encode(), *sound.encode()])
    return file.getvalue()


def decode(decoder, data, **arguments):
    result = decoder(np.frombuffer(data, np.uint8), **arguments)
    return np.array((result[0] if isinstance(result, tuple) else result).cpu())


def cuts_in_sound(data):
    with av.open(io.BytesIO(data)) as container:
        packets = [bytes(packet) for packet in container.demux(audio=0) if packet.size]
    places = [data.find(packet[len(packet) // 2 :][:12]) for packet in packets[len(packets) // 2 :: 3]]
    return [data[:place] for place in places if place > 0]


@pytest.mark.parametrize("kind", [io.BytesIO, Pipe])
@pytest.mark.parametrize("name", FORMATS)
def test_video(name, kind):
    data = write(name, kind())
    whole, cuts = decode(ndd.decoders.video, data), cuts_in_sound(data)
    assert numbers_in(whole) == list(range(20)) and cuts
    if not name.startswith("nut"):  # where FFmpeg itself takes zeros for damage
        np.testing.assert_array_equal(decode(ndd.decoders.video, data + bytes(301)), whole)
    for cut in cuts:
        with pytest.raises(RuntimeError, match="cut short"):
            decode(ndd.decoders.video, cut)
    frames = decode(ndd.decoders.video, cuts[-1], allow_truncated=True)
    np.testing.assert_array_equal(frames, whole[: len(frames)])


@pytest.mark.parametrize("kind", [io.BytesIO, Pipe])
@pytest.mark.parametrize("name", ["flv", "avi"])
def test_sound_that_is_cut_within_a_frame_of_video(name, kind):
    data = write(name, kind())
    with av.open(io.BytesIO(data)) as container:
        packet = list(container.demux(video=0))[12]
        cut = data[: packet.pos + packet.size // 2]
    with pytest.raises(RuntimeError, match="cut short"):
        decode(ndd.decoders.audio, cut)
    assert 0 < len(decode(ndd.decoders.audio, cut, allow_truncated=True)) < len(decode(ndd.decoders.audio, data))


@pytest.mark.parametrize("extra", [0, 1, 4])
def test_a_transport_stream_that_is_cut_between_its_own_packets(extra):
    data = write("m2ts", io.BytesIO())
    with av.open(io.BytesIO(data)) as container:
        place = max(packet.pos or 0 for packet in container.demux(audio=0))
    with pytest.raises(RuntimeError, match="cut short"):
        decode(ndd.decoders.video, data[: (place // 192 + 1) * 192 + extra])
