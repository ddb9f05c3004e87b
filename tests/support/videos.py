"""Videos whose frames show their own number."""

from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")

_BITS = 8
_PIXELS = {
    "mjpeg": "yuvj420p",
    "png": "rgb24",
    "qtrle": "rgb24",
    "zmbv": "bgr0",
    "gif": "rgb8",
    "rpza": "rgb555le",
    "msvideo1": "rgb555le",
}
_ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast", "x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"}),
    "h264-open": ("libx264", {"x264-params": "keyint=10:min-keyint=10:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}),
    "h264-refresh": ("libx264", {"x264-params": "keyint=8:bframes=0:intra-refresh=1:scenecut=0"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "keyint=10:log-level=none:pools=none"}),
    "vp8": ("libvpx", {"g": "12", "cpu-used": "8", "auto-alt-ref": "1", "lag-in-frames": "8"}),
    "vp9": ("libvpx-vp9", {"g": "12", "cpu-used": "8", "crf": "10"}),
    "av1": ("libsvtav1", {"g": "12", "preset": "12", "svtav1-params": "lp=1"}),
    "mjpeg": ("mjpeg", {}),
    "mpeg4": ("mpeg4", {"g": "12", "bf": "2"}),
    "mpeg2": ("mpeg2video", {"g": "12", "bf": "2"}),
    "png": ("png", {}),
    **{name: (name, {"g": "6"}) for name in ("rpza", "qtrle", "msvideo1", "zmbv", "gif", "h263p", "wmv2", "ffv1")},
    "raw": ("rawvideo", {}),
}


def numbered_frame(number, height, width):
    """Stripes for the number's bits, over a band of smooth colour."""
    frame = np.empty((height, width, 3), np.uint8)
    frame[:] = (40 + 170 * (number >> np.arange(width) * _BITS // width & 1))[:, None]
    rows, columns = np.mgrid[height // 2 : height, :width]
    frame[height // 2 :] = np.dstack(
        [60 + columns * 120 // width, 40 + rows * 150 // height, 0 * rows + 60 + number % 99]
    )
    return frame


def numbers_in(clip):
    """What each frame shows; -1 for a frame of one colour."""
    clip = np.asarray(clip)
    columns = (2 * np.arange(_BITS) + 1) * clip.shape[2] // (2 * _BITS)
    numbers = (clip[:, clip.shape[1] // 4, columns, 1] > 125) @ (1 << np.arange(_BITS))
    return np.where((clip == clip[:, :1, :1]).all(axis=(1, 2, 3)), -1, numbers).tolist()


def write_video(
    path, codec="h264", count=40, size=(64, 96), times=None, pixels=None, tags=None, muxing=None, turn=None, **options
):
    """`times` are in 25ths of a second. `tags` are FFmpeg's numbers for the matrix and the range.

    `turn` is degrees anticlockwise, and whether to mirror left to right after that.
    """
    encoder, defaults = _ENCODERS[codec]
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(encoder, 25, defaults | options)
        context = stream.codec_context
        context.height, context.width = size
        context.pix_fmt = pixels or _PIXELS.get(codec, "yuv420p")
        context.thread_count = 1
        if turn:
            stream.set_display_rotation(*turn)
        if tags:
            context.colorspace, context.color_range = tags
        for number, time in enumerate(range(count) if times is None else times):
            frame = av.VideoFrame.from_ndarray(numbered_frame(number, *size), format="rgb24")
            if tags:
                frame = frame.reformat(format=context.pix_fmt, dst_colorspace=tags[0], dst_color_range=tags[1])
            frame.pts, frame.time_base = time, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def remux(source, target, keep=slice(None), shift=0):
    """Copies some packets, `shift` frames earlier."""
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux(video=0) if packet.size][keep]:
            ticks = int(Fraction(shift, 25) / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - ticks, packet.dts - ticks, stream
            new.mux(packet)
    return str(target)


def decode_all(path):
    """The frames as FFmpeg gives them when it plays the file from the start."""
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
