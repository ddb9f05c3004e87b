"""Files that were cut short are refused, and their near misses are not."""

import io
import json
import struct

import numpy as np
import pytest
from support.pipelines import run
from support.sounds import as_ffmpeg_decodes, chunk, clips, encoded, flac, muxed, wav

from stoker import dynamic as ndd
from stoker.errors import SampleError

soundfile = pytest.importorskip("soundfile")

SOUND = clips(48000)[0] / 2
ID3V1 = b"TAG" + b"A title".ljust(125, b"\0")
APE = b"\1\0\0\0\0\0\0\0Title\0x" + b"APETAGEX" + struct.pack("<4I8x", 2000, 47, 1, 0)
SOUNDFILE_KINDS = [
    *(("WAV", codec) for codec in ("PCM_16", "FLOAT", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610", "G721_32")),
    *((name, "PCM_16") for name in ("WAVEX", "RF64", "W64", "AIFF", "AU", "NIST", "SVX", "AVR", "MAT5", "MPC2K")),
    ("AIFF", "ULAW"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]
FRAGMENTS = {"movflags": "empty_moov", "frag_duration": "500000"}
FFMPEG_KINDS = {
    "aac": lambda: muxed(SOUND, "adts", "aac"),
    "mp2": lambda: muxed(SOUND, "mp2", "mp2"),
    "streamed mp3": lambda: muxed(SOUND, "mp3", "libmp3lame", piped=True),
    "fragmented m4a": lambda: muxed(SOUND, "mp4", "aac", **FRAGMENTS),
    "webm": lambda: muxed(SOUND, "webm", "libopus"),
    "streamed webm": lambda: muxed(SOUND, "webm", "libopus", piped=True),
    "mka": lambda: muxed(SOUND, "matroska", "flac"),
    "caf": lambda: muxed(SOUND, "caf", "pcm_s16le"),
    "flac": lambda: muxed(SOUND, "flac", "flac"),
    "streamed flac": lambda: muxed(SOUND, "flac", "flac", piped=True),
    "12-bit flac": lambda: flac((SOUND[:2560] * 2048).astype(int), 12),
    "flac in ogg": lambda: muxed(SOUND, "ogg", "flac"),
    "avi": lambda: muxed(SOUND, "avi", "libmp3lame"),
    "flv": lambda: muxed(SOUND, "flv", "aac"),
    "transport stream": lambda: muxed(SOUND, "mpegts", "aac"),
    "voc": lambda: muxed(SOUND, "voc", "pcm_s16le"),
}


def decoded(data, **options):
    return run(lambda api, x: api.fn.decoders.audio(x, downmix=True, **options)[0], [data])[0].samples[0]


def assert_cut(data):
    with pytest.raises(SampleError, match=r"cut short.*allow_truncated=True"):
        decoded(data)


def cuts_of(data):
    return [data[: len(data) * eighths // 8 + 1] for eighths in (4, 5, 7)]


@pytest.mark.parametrize("kind", SOUNDFILE_KINDS, ids="-".join)
def test_a_cut_file_is_refused_or_gives_what_soundfile_gives(kind):
    data = encoded(SOUND, *kind)
    for whole in (data, data + ID3V1, data + APE + ID3V1):
        np.testing.assert_allclose(decoded(whole), soundfile.read(io.BytesIO(data))[0], atol=1e-6)
    for cut in [*cuts_of(data), data[:-3]]:
        assert_cut(cut)
        np.testing.assert_allclose(decoded(cut, allow_truncated=True), soundfile.read(io.BytesIO(cut))[0], atol=1e-6)


@pytest.mark.parametrize("kind", FFMPEG_KINDS)
def test_a_cut_file_is_refused_or_gives_its_start(kind):
    data = FFMPEG_KINDS[kind]()
    whole = decoded(data)
    assert len(whole) == len(as_ffmpeg_decodes(data))
    np.testing.assert_array_equal(decoded(data + APE + ID3V1), whole)
    for cut in cuts_of(data):
        assert_cut(cut)
        start = decoded(cut, allow_truncated=True)
        assert len(whole) / 5 < len(start) < len(whole)
        np.testing.assert_allclose(start[:-1024], whole[: len(start) - 1024], atol=1e-6)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("wav", "pcm_s16le", {}),
        ("wav", "pcm_mulaw", {}),
        ("wav", "adpcm_ms", {}),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("w64", "pcm_s16le", {}),
        ("aiff", "pcm_s16be", {}),
        ("au", "pcm_s16be", {}),
        ("caf", "pcm_s16le", {}),
        ("flac", "flac", {}),
        ("ogg", "libopus", {}),
    ],
    ids=str,
)
def test_a_file_that_was_written_to_a_pipe_is_whole(container, codec, options):
    expected, piped = (muxed(SOUND, container, codec, piped=piped, **options) for piped in (False, True))
    assert len(decoded(expected)) >= len(SOUND)
    for data in (piped, piped + ID3V1):
        np.testing.assert_array_equal(decoded(data), decoded(expected))


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_compressed_wav_with_a_placeholder_for_its_length_is_whole(length):
    data = encoded(SOUND, "WAV", "ULAW")
    field = data.index(b"data") + 4
    np.testing.assert_array_equal(decoded(data[:field] + struct.pack("<I", length) + data[field + 4 :]), decoded(data))


def test_a_cut_is_not_hidden_by_a_long_header_or_a_large_length():
    assert_cut(wav(SOUND, before=chunk(b"LIST", bytes(9000)))[:-5000])
    assert_cut(wav(SOUND, data_size=3_000_000_000))
    for lost in (1, 8, 36, 44):
        assert_cut(wav(SOUND)[:-lost])


def test_what_follows_the_samples_is_not_sound():
    data = encoded(SOUND, "W64", "PCM_16")
    assert len(decoded(data + b"junk".ljust(16) + struct.pack("<Q", 64) + bytes(40))) == len(SOUND)
    assert len(decoded(wav(SOUND, after=chunk(b"LIST", bytes(100)))[:-50])) == len(SOUND)
    for data in (muxed(SOUND, "ipod", "aac"), muxed(SOUND, "webm", "libopus"), encoded(SOUND, "OGG", "VORBIS")):
        for trailer in (bytes(100), b"written by a phone"):
            np.testing.assert_array_equal(decoded(data + trailer), decoded(data))


def test_sound_that_looks_like_a_tag_is_kept():
    assert len(decoded(encoded(SOUND, "AU", "ULAW")[:-128] + ID3V1)) == len(SOUND)


@pytest.mark.parametrize("codec", ["VORBIS", "OPUS"])
def test_ogg_that_is_cut_between_pages(codec):
    data = encoded(SOUND, "OGG", codec)
    cut = data[: data.rindex(b"OggS")]
    assert_cut(cut)
    assert_cut(cut + encoded(SOUND, "OGG", codec))


def test_flac_that_is_cut_between_frames():
    data = flac((SOUND[:2560] * 2048).astype(int), 12)
    assert_cut(data[:-392])
    assert len(decoded(data[:-392], allow_truncated=True)) == 2304


def with_claim(header, frames):
    """100 whole frames after one that says how many there are."""
    size = 144  # at 32 kbit/s and 32 kHz
    head = b"\xff\xfb\x18\x00".ljust(36, b"\0")
    fields = {b"Xing": struct.pack(">3I", 3, frames, 101 * size), b"VBRI": struct.pack(">6x2I", 101 * size, frames)}
    return (head + header + fields[header]).ljust(size, b"\0") + head.ljust(size, b"\0") * 100


@pytest.mark.parametrize("header", [b"Xing", b"VBRI"])
@pytest.mark.parametrize("frames", [100, 101], ids=["exact", "itself counted"])
def test_mp3_that_is_cut_between_frames(header, frames):
    data = with_claim(header, frames)
    assert len(decoded(data)) >= 99 * 1152
    for lost in (1, 50):
        assert_cut(data[: -144 * lost])


def test_m4a_that_lost_its_index():
    cut = cuts_of(muxed(SOUND, "ipod", "aac"))[0]
    assert_cut(cut)
    with pytest.raises(SampleError, match="cut short, and none of it can be decoded"):
        decoded(cut, allow_truncated=True)


@pytest.mark.parametrize("kind", ["aac", "webm", "streamed webm", "flac", "12-bit flac", "flac in ogg"])
def test_a_hole_is_not_passed_over(kind):
    data = FFMPEG_KINDS[kind]()
    middle = len(data) // 2
    with pytest.raises(SampleError, match=r"damaged|cut short"):
        decoded(data[:middle] + bytes(700) + data[middle + 700 :])


def test_the_reader_and_dynamic_mode_allow_a_cut_too(tmp_path):
    cut = wav(SOUND)[: 44 + 2000]
    (tmp_path / "cut.wav").write_bytes(cut)
    (manifest := tmp_path / "all.json").write_text(json.dumps({"audio_filepath": "cut.wav"}))

    def read(**options):
        return run(lambda api: api.fn.readers.nemo_asr(manifest_filepaths=manifest, **options)[0], batch_size=1)

    with pytest.raises(SampleError, match=r"cut\.wav.*allow_truncated"):
        read()
    np.testing.assert_allclose(read(allow_truncated=True)[0].samples[0], SOUND[:1000], atol=1e-4)
    assert ndd.decoders.audio(np.frombuffer(cut, np.uint8), allow_truncated=True)[0].shape == (1000, 1)
