"""XviD's packed bitstream, as in UCF101: a B-frame shares the next frame's packet, and a placeholder follows."""

from fractions import Fraction

import pytest
from support.pipelines import run
from support.videos import av, numbers_in, write_video

_FRAME_START = b"\0\0\1\xb6"
_SAYS_PACKED = b"\0\0\1\xb2DivX503b1393p\0\0\1\xb2XviD0047"


def header_bits(frame):
    return f"{int.from_bytes(frame.partition(_FRAME_START)[2][:5]):040b}"


def placeholder(frame):
    """A P-frame with the same time and its markers, which is not coded."""
    bits = header_bits(frame)
    time = bits[bits.index("0", 2) :][:8]
    return _FRAME_START + int(f"01{time}00".ljust(16, "1"), 2).to_bytes(2)


def pack(source, target):
    with av.open(source) as old, av.open(target, "w") as new:
        stream, groups = new.add_stream_from_template(old.streams.video[0]), []
        for frame in filter(None, map(bytes, old.demux(video=0))):
            if not header_bits(frame).startswith("10"):
                groups.append([])
            groups[-1].append(frame)
        packets = []
        for first, *b_frames in groups:
            if header_bits(first).startswith("00"):
                first = first.replace(_FRAME_START, _SAYS_PACKED + _FRAME_START)
            packets += [first + b_frames[0], *b_frames[1:], placeholder(first)] if b_frames else [first]
        for time, data in enumerate(packets):
            packet = av.Packet(len(data))
            packet.update(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 25), _SAYS_PACKED in data
            packet.pts = packet.dts = time
            new.mux(packet)
    return target


@pytest.mark.parametrize("b_frames", ["1", "2"])
def test_every_clip_holds_the_right_frames(tmp_path, b_frames):
    path = pack(write_video(tmp_path / "plain.avi", "mpeg4", bf=b_frames), str(tmp_path / "packed.avi"))

    def read(api):
        return api.fn.readers.video(filenames=[path], sequence_length=3, stride=2, step=1, random_shuffle=True)

    clips = run(read, batch_size=1, batches=36)[0].samples
    assert sorted(map(numbers_in, clips)) == [[start, start + 2, start + 4] for start in range(36)]
