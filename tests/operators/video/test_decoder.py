"""fn.decoders.video and fn.experimental.inputs.video."""

from pathlib import Path

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import run
from support.videos import numbers_in, write_video

import stoker
import stoker.dynamic as ndd
from stoker import fn


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    paths = [write_video(folder / f"{n}.mp4", "vp9", n, size) for n, size in [(6, (32, 48)), (15, (48, 64))]]
    return [Path(path).read_bytes() for path in paths]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [list(range(6)), list(range(15))]),
        ({"stride": 5}, [[0, 5], [0, 5, 10]]),
        ({"start_frame": 4, "sequence_length": 3, "fill_value": [9, 8, 7]}, [[4, 5, -1], [4, 5, 6]]),
        ({"start_frame": 4, "end_frame": 8, "pad_mode": "none"}, [[4, 5], [4, 5, 6, 7]]),
        ({"frames": [13, 1, 13, 7], "pad_mode": "reflect_101"}, [[3, 1, 3, 3], [13, 1, 13, 7]]),
        ({"frames": [13, 6], "pad_mode": "reflect_1001"}, [[1, 5], [13, 6]]),
        ({"frames": [1, 7], "pad_mode": "constant"}, [[1, -1], [1, 7]]),
        ({"frames": [1, 7], "fill_value": 3}, [[1, -1], [1, 7]]),
        ({"start_frame": 4, "end_frame": 7, "pad_mode": "constant"}, [[4, 5, -1], [4, 5, 6]]),
        ({"frames": [20], "pad_mode": "repeat"}, [[5], [14]]),
    ],
)
def test_choosing_frames(files, arguments, expected):
    (output,) = check_operator(
        lambda api, data: api.fn.decoders.video(data, device=api.decoder_device, **arguments), files, empty="is empty"
    )
    assert list(map(numbers_in, output.samples)) == expected


def test_tags_need_not_be_utf8(files):
    assert b"Lavf" in files[0]
    (frames,) = run(lambda api, data: fn.decoders.video(data), [files[0].replace(b"Lavf", b"L\xe4\xfcf")])
    assert numbers_in(frames.samples[0]) == list(range(6))


def test_frames_for_each_sample(files):
    def graph(api, data, frames, starts):
        return fn.decoders.video(data, frames=frames), fn.decoders.video(data, start_frame=starts, stride=starts)

    listed, spaced = run(graph, files, [np.int32([5]), np.int32([14, 0])], [np.int32(2), np.int32(6)])
    assert list(map(numbers_in, listed.samples + spaced.samples)) == [[5], [14, 0], [2, 4], [6, 12]]
    with pytest.raises(RuntimeError, match=r"'frames' must be whole numbers.*sample 1"):
        run(graph, files, [np.int32([5]), np.int32([-1])], [np.int32(2)] * 2)
    with pytest.raises(RuntimeError, match="'stride' must be from 1"):
        run(graph, files, [np.int32([5])] * 2, [np.int32(0)] * 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start_frame": 6}, "sample 0: frame 6 was asked for, and it has only 6"),
        ({"frames": [1, 9], "pad_mode": "none"}, "frame 9 was asked for"),
        ({"frames": [1, 9]}, "frame 9 was asked for, and it has only 6.*pass pad_mode"),
        ({"start_frame": 3, "end_frame": 3}, "must be greater"),
        ({"sequence_length": 10**9}, "can be added as padding"),
        ({"frames": [1], "stride": 2}, "cannot be used together"),
        ({"fill_value": 256}, "from 0 to 255"),
    ],
)
def test_bad_choices(files, arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        run(lambda api, data: fn.decoders.video(data, **arguments), files)


def test_dynamic_mode(files):
    assert numbers_in(ndd.decoders.video(np.frombuffer(files[1], np.uint8), stride=7)) == [0, 7, 14]


@pytest.mark.parametrize(("policy", "device"), [("partial", "cpu"), ("pad", "mixed")])
def test_fed_videos_come_in_batches_of_clips(files, policy, device):
    @stoker.pipeline_def(batch_size=3, num_threads=2)
    def pipeline():
        return fn.experimental.inputs.video(name="video", sequence_length=4, last_sequence_policy=policy, device=device)

    with stoker.Pipeline.deserialize(pipeline().serialize()) as pipe:
        for data in (files[1], b"not a video", files[0]):
            pipe.feed_input("video", np.frombuffer(data, np.uint8)[None])

        def next_batch():
            return [numbers_in(clip) for clip in pipe.run()[0].as_cpu()]

        blank = [-1] * (policy == "pad")
        assert next_batch() == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
        assert next_batch() == [[12, 13, 14, *blank]]
        with pytest.raises(RuntimeError, match=r"cannot decode fed video 1 .*not a video"):
            pipe.run()
        assert next_batch() == [[0, 1, 2, 3], [4, 5, *blank * 2]]
        with pytest.raises(RuntimeError, match="no data was fed"):
            pipe.run()
        with pytest.raises((ValueError, RuntimeError), match="one video at a time"):
            pipe.feed_input("video", [np.frombuffer(data, np.uint8) for data in files])


@pytest.mark.parametrize("length", [{"end_frame": 8}, {"sequence_length": 4}])
def test_the_last_frame_repeats_unless_other_padding_is_asked_for(files, length):
    (output,) = check_operator(
        lambda api, data: api.fn.decoders.video(data, device=api.decoder_device, start_frame=4, **length),
        files,
        dali=None,
        empty="is empty",
    )
    assert list(map(numbers_in, output.samples)) == [[4, 5, 5, 5], [4, 5, 6, 7]]
