"""Every clip holds the right frames, whatever the codec, the container and the timestamps."""

from pathlib import Path

import numpy as np
import pytest
from support.check import DALI, Tolerance, check_operator
from support.pipelines import run
from support.videos import av, decode_all, numbered_frame, numbers_in, remux, write_video

import stoker
from stoker import fn, types


def read_all(path, device="cpu", batch_size=3, **arguments):
    """An epoch's clips, frame numbers and times."""

    @stoker.pipeline_def(batch_size=batch_size, num_threads=2, seed=1)
    def pipeline():
        return tuple(
            fn.readers.video(
                filenames=path,
                device=device,
                name="clips",
                enable_frame_num="sequence",
                enable_timestamps=True,
                **arguments,
            )
        )

    with pipeline() as pipe:
        size = pipe.epoch_size("clips")
        batches = [
            [np.array(output.as_cpu().as_array()) for output in pipe.run()] for _ in range(-(-size // batch_size))
        ]
    return [np.concatenate(parts)[:size] for parts in zip(*batches, strict=True)]


def check_clips(path, shown, times=None):
    for length, stride, step, shuffle, batch_size in [
        (1, 1, 1, True, 2),
        (4, 3, 5, True, 2),
        (5, 1, 5, False, 1),
        (3, 2, 7, False, 3),
    ]:
        clips, numbers, found_times = read_all(
            path, "cpu", batch_size, sequence_length=length, stride=stride, step=step, random_shuffle=shuffle
        )
        starts = range(0, len(shown) - (length - 1) * stride, step)
        assert sorted(numbers.tolist()) == [list(range(s, s + length * stride, stride)) for s in starts]
        assert [numbers_in(clip) for clip in clips] == np.array(shown)[numbers].tolist()
        if times is not None:
            np.testing.assert_allclose(found_times, (np.array(times)[numbers] - times[0]) / 25, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    """h264.mp4 h264.mkv h264.avi h264.ts h264.flv h264.h264 h264-open.mp4 h264-open.mkv h264-open.avi h264-refresh.mp4
    hevc.mp4 hevc.mkv hevc.ts vp8.webm vp9.webm vp9.mp4 vp9.avi av1.mp4 av1.webm mjpeg.avi mjpeg.mkv mjpeg.mp4
    mjpeg.mjpeg mpeg4.avi mpeg4.mp4 mpeg2.mpg""".split(),  # noqa: SIM905
)
def test_any_start_stride_and_step(tmp_path, name):
    check_clips(write_video(tmp_path / name, name.partition(".")[0]), range(40), range(40))


@pytest.mark.parametrize("name", ["h264.mp4", "h264-open.mkv", "hevc.mp4", "vp9.webm", "mjpeg.avi"])
def test_a_variable_rate_with_dropped_frames_and_a_late_start(tmp_path, name):
    start = 0 if name.endswith("avi") else 500  # AVI cannot start late
    times = np.r_[start, np.random.default_rng(0).choice([1, 1, 1, 2, 9], 29)].cumsum().tolist()
    check_clips(write_video(tmp_path / name, name.partition(".")[0], times=times), range(30), times)


def test_an_edit_list_hides_the_first_frames(tmp_path):
    check_clips(remux(write_video(tmp_path / "whole.mp4"), tmp_path / "trimmed.mp4", shift=5), range(5, 40))


@pytest.mark.parametrize(("codec", "dropped"), [("h264", 3), ("h264-open", 9), ("hevc", 4)])
def test_a_recording_that_starts_inside_a_gop(tmp_path, codec, dropped):
    path = remux(write_video(tmp_path / "whole.ts", codec), tmp_path / "cut.ts", slice(dropped, None))
    shown = numbers_in(decode_all(path))
    assert 20 < len(shown) < 40 - dropped + 1
    check_clips(path, shown)


def test_recordings_joined_end_to_end_with_another_size(tmp_path):
    parts = [write_video(tmp_path / f"{n}.ts", count=n, size=size) for n, size in [(20, (64, 96)), (15, (96, 128))]]
    (tmp_path / "joined.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    check_clips(str(tmp_path / "joined.ts"), [*range(20), *range(15)])


def test_joined_videos_whose_times_overlap(tmp_path):
    with av.open(write_video(tmp_path / "whole.mp4")) as old, av.open(path := str(tmp_path / "joined.mp4"), "w") as new:
        stream, latest = new.add_stream_from_template(old.streams.video[0]), -np.inf
        for number, packet in enumerate(packet for packet in old.demux(video=0) if packet.size):
            early = int(0.1 / packet.time_base) * (number >= 24)
            packet.dts = latest = max(packet.dts - early, latest + 1)  # as the ffmpeg command mends them
            packet.pts, packet.stream = max(packet.pts - early, latest), stream
            new.mux(packet)
    check_clips(path, range(40))


def test_a_repeated_timestamp_leaves_the_others_as_they_are(tmp_path):
    times = [0, 1, 2, 10, 10, 11, 30, 31, 32, 50, 51, 52]
    even, path = write_video(tmp_path / "even.webm", "vp9", len(times)), str(tmp_path / "uneven.webm")
    with av.open(even) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for time, packet in zip(times, old.demux(video=0), strict=False):
            packet.pts, packet.dts, packet.stream = 40 * time, 40 * time, stream
            new.mux(packet)
    check_clips(path, range(len(times)), times)


def test_a_palette_holds_for_every_frame(tmp_path):
    palette = np.arange(255, -1, -1, dtype=np.uint8).repeat(4).reshape(256, 4)
    with av.open(path := str(tmp_path / "indexed.avi"), "w") as container:
        stream = container.add_stream("rawvideo", 25, width=96, height=64, pix_fmt="pal8")
        for number in range(20):
            places = 255 - numbered_frame(number, 64, 96)[..., 1]
            container.mux(stream.encode(av.VideoFrame.from_ndarray((places, palette), format="pal8")))
    check_clips(path, range(20))


def check_seeks(path):
    """Shuffled single frames, against FFmpeg playing the file from the start."""
    clips, numbers, _ = read_all(path, batch_size=1, sequence_length=1, random_shuffle=True)
    np.testing.assert_array_equal(clips[numbers[:, 0].argsort(), 0], decode_all(path))


@pytest.mark.parametrize("name", ["rpza.mov", "qtrle.mov", "msvideo1.avi", "zmbv.avi", "gif.gif", "gif.mov"])
def test_seeks_in_codecs_that_repaint_part_of_a_canvas(tmp_path, name):
    path = write_video(tmp_path / name, name.partition(".")[0], 20)
    clips, numbers, _ = read_all(path, batch_size=1, sequence_length=1, random_shuffle=True)
    in_order = read_all(path, batch_size=1, sequence_length=20)[0][0]
    np.testing.assert_array_equal(clips[:, 0], in_order[numbers[:, 0]])
    assert numbers_in(in_order) == numbers_in(decode_all(path)) == list(range(20))


def test_seeks_in_a_file_that_marks_every_frame_as_a_key(tmp_path):
    check_clips(write_video(tmp_path / "video.avi", "h263p", 20), range(20))


@pytest.mark.parametrize(("codec", "suffix"), [("smc", "mov"), ("msrle", "avi"), ("rawvideo", "avi")])
def test_seeks_past_colour_tables_and_new_palettes(tmp_path, codec, suffix):
    with av.open(path := str(tmp_path / f"video.{suffix}"), "w") as container:
        stream = container.add_stream(codec, 25, {"g": "6"}, width=96, height=64, pix_fmt="pal8")
        for number in range(26):
            palette = np.random.default_rng(number // 10).integers(0, 256, (256, 4), np.uint8)
            places = numbered_frame(number // 2, 64, 96)[..., 1] // 32
            places[40:60, 3 * number : 3 * number + 12] = np.random.default_rng(number).integers(0, 4, (20, 12))
            container.mux(stream.encode(av.VideoFrame.from_ndarray((places, palette), format="pal8")))
        container.mux(stream.encode())
    check_seeks(path)


COLORS = [
    ("h264", "yuv420p", (66, 98), None),
    ("h264", "yuv420p", (64, 96), (1, 1)),
    ("h264", "yuv420p", (64, 96), (1, 2)),
    ("h264", "yuv422p", (63, 96), (5, 2)),
    ("h264", "yuv444p", (63, 97), None),
    ("hevc", "yuv420p10le", (64, 96), (9, 1)),
    ("vp9", "yuv420p", (65, 99), None),
    ("vp9", "yuv440p", (65, 99), None),
    ("mjpeg", "yuvj420p", (65, 99), None),
    ("png", "rgb24", (33, 47), None),
]


@pytest.mark.parametrize(("codec", "pixels", "size", "tags"), COLORS)
def test_colours_and_odd_sizes(tmp_path, codec, pixels, size, tags):
    path = write_video(
        tmp_path / ("video.mov" if codec == "png" else "video.mkv"),
        codec,
        3,
        size,
        pixels=pixels,
        tags=tags,
        crf="1",
        qmax="2",
    )
    (output,) = check_operator(
        lambda api, files: api.fn.decoders.video(files, device=api.decoder_device),
        [Path(path).read_bytes()],
        dali=None,
        empty=False,
    )
    expected = np.stack([numbered_frame(number, *size) for number in range(3)])
    assert output.layout == "FHWC"
    error = np.abs(output.samples[0].astype(int) - expected)
    # A wrong matrix or range is off by 5 or more throughout the coloured band.
    assert error[:, size[0] // 2 + 4 :].mean() <= (0 if codec == "png" else 1.5)


def exact_rgb(frame):
    """BT.601 in floats, with chroma interpolated between the centres of its samples."""
    y, *chroma = (np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width].astype(float) for p in frame.planes)
    for axis, extent in enumerate(y.shape):
        places = np.arange(extent) / 2 - 0.25
        chroma = [np.apply_along_axis(lambda v, at=places: np.interp(at, range(len(v)), v), axis, c) for c in chroma]
    y, (u, v) = (y - 16) / 219, ((plane - 128) / 224 for plane in chroma)
    red, blue = y + 1.402 * v, y + 1.772 * u
    return np.rint(255 * np.dstack([red, (y - 0.299 * red - 0.114 * blue) / 0.587, blue])).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("size", "dali"), [((64, 96), DALI), ((35, 51), None)])
def test_the_conversion_is_the_standard_one(tmp_path, size, dali):
    path = write_video(tmp_path / "video.webm", "vp9", 2, size)
    with av.open(path) as container:
        expected = np.stack([exact_rgb(frame) for frame in container.decode(video=0)])
    check_operator(
        lambda api, files: api.fn.decoders.video(files, device=api.decoder_device),
        [Path(path).read_bytes()],
        reference=lambda _: expected,
        tolerance=Tolerance(1, 0),
        dali=dali,
        empty=False,
    )


def test_ycgco_is_converted_and_an_unknown_matrix_refused(tmp_path):
    def decode(matrix):
        with av.open(path := str(tmp_path / "video.mkv"), "w") as container:
            stream = container.add_stream("ffv1", 25, width=16, height=16, pix_fmt="yuv444p")
            stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 2
            planes = np.uint8([100, 128 + 20, 128 - 30]).repeat(256).reshape(3, 16, 16)
            container.mux([*stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv444p")), *stream.encode()])
        return read_all(path, batch_size=1, sequence_length=1)[0]

    assert (decode(8) == [100 - 20 - 30, 100 + 20, 100 - 20 + 30]).all()  # Y - Cg + Co, Y + Cg, Y - Cg - Co
    with pytest.raises(RuntimeError, match=r"video\.mkv.*matrix 14.*image_type"):
        decode(14)


def test_ycbcr_is_what_is_stored(tmp_path):
    path = write_video(tmp_path / "video.mp4", count=2, pixels="yuv444p")
    with av.open(path) as container:
        expected = np.stack([frame.to_ndarray().transpose(1, 2, 0) for frame in container.decode(video=0)])
    (output,) = run(
        lambda api: fn.readers.video(filenames=path, sequence_length=2, image_type=types.YCbCr), batch_size=1
    )
    np.testing.assert_array_equal(output.samples[0], expected)
