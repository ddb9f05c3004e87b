"""The formats that PyAV decodes."""

import sys

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import run
from support.sounds import as_ffmpeg_decodes, clips, flac, muxed, wav

from stoker._operators.audio import compressed
from stoker._operators.audio.decoded import AudioRequest
from stoker.errors import SampleError

pytest.importorskip("av")
pytest.importorskip("soundfile")

SOUND = clips(9000, channels=2)[0] / 2
KINDS = {
    "m4a": lambda: muxed(SOUND, "ipod", "aac"),
    "aac": lambda: muxed(SOUND, "adts", "aac"),
    "tagged aac": lambda: muxed(SOUND, "adts", "aac", write_id3v2="1"),
    "alac": lambda: muxed(SOUND, "ipod", "alac"),
    "webm": lambda: muxed(SOUND, "webm", "libopus", 48000),
    "video": lambda: muxed(SOUND, "mp4", "aac", video=True),
    "mp3 in matroska": lambda: muxed(SOUND, "matroska", "libmp3lame", video=True),
    "5.1": lambda: muxed(clips(3000, channels=6)[0], "ipod", "aac", 48000),
    "7.1": lambda: muxed(clips(3000, channels=8)[0], "ipod", "aac", 48000),
}


def decoder(dtype="FLOAT", **options):
    return lambda api, x: tuple(api.fn.decoders.audio(x, dtype=getattr(api.types, dtype), **options))


def decoded(data, **options):
    return run(decoder(**options), [data])[0].samples[0]


@pytest.mark.parametrize("kind", KINDS)
def test_against_ffmpeg(kind):
    data = KINDS[kind]()
    found, rates = check_operator(decoder(), [data, wav(SOUND)], empty=False, dali=None)
    np.testing.assert_array_equal(found.samples[0], as_ffmpeg_decodes(data))
    assert rates.samples[0] == (48000 if kind in ("webm", "5.1", "7.1") else 16000)


@pytest.mark.parametrize("kind", ["m4a", "video", "webm"])
def test_the_encoders_delay_is_removed(kind):
    found = decoded(KINDS[kind]())
    assert len(SOUND) <= len(found) < len(SOUND) + 1024
    assert np.abs(found[: len(SOUND)] - SOUND).mean() < 0.05


@pytest.mark.parametrize(
    "options", [{"downmix": True}, {"dtype": "INT16"}, {"dtype": "INT32"}, {"sample_rate": 11025}], ids=str
)
def test_options_act_as_on_a_wav_of_the_same_samples(options):
    data = KINDS["m4a"]()
    expected = decoded(wav(as_ffmpeg_decodes(data), encoding="f4"), **options)
    np.testing.assert_array_equal(decoded(data, **options), expected)


@pytest.mark.parametrize("bits", [12, 20, 32])
def test_flac_of_any_width_is_exact(bits):
    samples = np.random.default_rng(0).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), 768)
    data = flac(samples, bits)
    np.testing.assert_array_equal(decoded(data, dtype="INT32")[:, 0], samples << 32 - bits)
    np.testing.assert_array_equal(decoded(data)[:, 0], np.float32(samples / 2 ** (bits - 1)))


def test_an_excerpt_is_that_part_of_the_whole():
    data = muxed(clips(160000, channels=2)[0], "ipod", "alac")
    whole = as_ffmpeg_decodes(data)
    for start, duration in ((0, 0.25), (0.256, 9), (9.75, 1), (11, 1)):
        excerpt = compressed.decode(data, AudioRequest(start=start, duration=duration)).samples
        np.testing.assert_array_equal(excerpt, whole[int(start * 16000) :][: int(duration * 16000)])


def test_a_video_with_no_sound_fails_alone():
    with pytest.raises(SampleError, match="a video with no sound") as caught:
        run(decoder(), [wav(SOUND), muxed(None, "mp4", None, video=True)])
    assert [failure.sample for failure in caught.value.failures] == [1]


def test_joined_aac_must_keep_its_channels():
    stereo, mono = KINDS["aac"](), muxed(clips(3000)[0], "adts", "aac")
    assert len(decoded(stereo + stereo)) == 2 * len(decoded(stereo))
    with pytest.raises(SampleError, match="different rates or channels"):
        decoded(stereo + mono)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    (tmp_path / "other.wav").write_bytes(wav(SOUND))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SampleError, match="it is text, not audio"):
        decoded(b"ffconcat version 1.0\nfile other.wav\n")


def test_without_pyav(monkeypatch):
    files = KINDS["m4a"](), flac(np.zeros(256, int), 12)
    monkeypatch.setitem(sys.modules, "av", None)
    for data in files:
        with pytest.raises(Exception, match=r"needs av.*pip install .*audio"):
            decoded(data)
    with pytest.raises(SampleError, match="damaged"):
        decoded(b"RIFF\0\0\0\0WAVE" + bytes(range(99)))


@pytest.mark.parametrize("kind", ["m4a", "aac", "webm"])
def test_damaged_files_decode_or_fail_by_name(kind):
    rng, whole, outcomes = np.random.default_rng(0), np.frombuffer(KINDS[kind](), np.uint8), set()
    for _ in range(60):
        file = whole.copy()
        file[rng.integers(-700, 700, 3)] = rng.choice([0, 1, 128, 255], 3)
        try:
            outcomes.add(decoded(file.tobytes(), allow_truncated=True).ndim)
        except SampleError:
            outcomes.add("refused")
    assert outcomes == {2, "refused"}
