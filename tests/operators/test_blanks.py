"""on_error="blank" on the decoders of sounds, videos and arrays. tests/engine/test_bad_samples.py has the images."""

import io
from pathlib import Path

import numpy as np
import pytest
from support.sounds import clips, wav
from support.videos import numbers_in, write_video

import stoker.dynamic as ndd

BAD = b"<html>Not found</html>"


def files(*contents):
    return ndd.batch([np.frombuffer(data, np.uint8) for data in contents])


def arrays(batch):
    return [np.array(sample) for sample in batch.cpu()]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_a_bad_sound_is_silence_with_the_length_and_rate_of_a_good_one():
    good, rates = [wav(clips(length, channels=1)[0], 8000, "i2") for length in (800, 400)], np.float32([4e3, 2e3, 0])
    sounds, found_rates = ndd.decoders.audio(
        files(BAD, *good), on_error="blank", downmix=True, sample_rate=ndd.as_batch(rates)
    )
    expected, _ = ndd.decoders.audio(files(*good), downmix=True, sample_rate=ndd.as_batch(rates[1:]))
    assert sounds.failed == found_rates.failed == [0]
    assert [sound.tolist() for sound in arrays(sounds)] == [[0] * 200, *(sound.tolist() for sound in arrays(expected))]
    assert arrays(found_rates) == [2000, 2000, 8000]


@pytest.mark.parametrize(("options", "shape"), [({}, (16000, 1)), ({"downmix": True, "sample_rate": 800}, (800,))])
def test_with_no_good_sound_each_is_a_second_of_silence(options, shape):
    sounds, rates = ndd.decoders.audio(files(BAD, b""), on_error="blank", **options)
    assert [(sound.shape, sound.any()) for sound in arrays(sounds)] == [(shape, False)] * 2
    assert sounds.failed == [0, 1] and arrays(rates) == [shape[0]] * 2


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_bad_or_short_video_is_black(tmp_path, device):
    video = Path(write_video(tmp_path / "a.mp4", "vp9", 6, (32, 48))).read_bytes()
    starts = ndd.as_batch(np.int32([0, 2, 9, 4]))
    clips = ndd.decoders.video(
        files(BAD, video, video, video), start_frame=starts, sequence_length=2, on_error="blank", device=device
    )
    assert clips.failed == [0, 2]
    assert [(clip.shape, clip.any()) for clip in arrays(clips)[::2]] == [(arrays(clips)[1].shape, False)] * 2
    assert [numbers_in(clip) for clip in arrays(clips)[1::2]] == [[2, 3], [4, 5]]


@pytest.mark.parametrize(("options", "count"), [({}, 1), ({"sequence_length": 3}, 3), ({"frames": [4, 0]}, 2)])
def test_with_no_good_video_each_has_the_frames_that_were_asked_for(options, count):
    clips = ndd.decoders.video(files(BAD), on_error="blank", **options)
    assert [(clip.shape, clip.any()) for clip in arrays(clips)] == [((count, 256, 256, 3), False)]
    assert (clips.failed, clips.layout) == ([0], "FHWC")


def test_a_bad_array_is_zeros_and_leaves_the_good_one_whole():
    good = npy(np.int16([[1, 2, 3]]))
    decoded = ndd.decoders.numpy(files(good, good[:-1], BAD), on_error="blank")
    assert (decoded.failed, decoded.dtype) == ([1, 2], ndd.int16)
    assert [array.tolist() for array in arrays(decoded)] == [[[1, 2, 3]], [[0, 0, 0]], [[0, 0, 0]]]
    lone = ndd.decoders.numpy(files(BAD), on_error="blank", dtype=ndd.float32)
    assert (lone.failed, lone.dtype, arrays(lone)[0].shape) == ([0], ndd.float32, (0,))
