import io
import sys
from pathlib import Path

import numpy as np
import pytest
from support.check import DALI, HAS_DALI, Tolerance, assert_close, check_operator
from support.pipelines import run, run_dali
from support.sounds import chunk, clips, encoded, wav

import stoker
from stoker import _native, fn
from stoker._device import early_upload
from stoker._operators.audio import compressed, pcm, sndfile
from stoker._operators.audio.decoded import AudioRequest
from stoker.errors import SampleError

AUDIO = Tolerance(1, 1e-3)
SPEECH = clips(4000, channels=2)[0]


def decoder(dtype="FLOAT", **options):
    return lambda api, x: tuple(api.fn.decoders.audio(x, dtype=getattr(api.types, dtype), **options))


def decoded(data, **options):
    return run(decoder(**options), [data])[0].samples[0]


@pytest.mark.parametrize("encoding", ["u1", "i2", "i3", "i4", "f4", "f8"])
@pytest.mark.parametrize("downmix", [False, True])
def test_wav(encoding, downmix):
    originals = [clips(length, channels=count)[0] for length, count in ((3001, 1), (2500, 2), (7, 6), (0, 2))]
    files = [wav(clip, 8000 + i, encoding, extensible=i == 2) for i, clip in enumerate(originals)]
    answers = {
        file: (clip.mean(axis=1) if downmix else clip, np.float32(8000 + i))
        for i, (file, clip) in enumerate(zip(files, originals, strict=True))
    }
    check_operator(
        decoder(downmix=downmix),
        files,
        reference=lambda file: answers[file.tobytes()],
        tolerance=Tolerance(0, {"u1": 0.03, "i2": 1e-4}.get(encoding, 1e-6)),
        empty=False,
    )


@pytest.mark.parametrize("encoding", ["u1", "i2", "i3", "i4", "f4"])
@pytest.mark.parametrize(("dtype", "bits"), [("INT16", 15), ("INT32", 31)])
@pytest.mark.parametrize("downmix", [False, True])
def test_integers_fill_their_range(encoding, dtype, bits, downmix):
    file = wav(SPEECH, encoding=encoding)
    dali = None if encoding == "f4" and not downmix else Tolerance(1 if bits == 15 else 256, 0)  # it gives -1, 0 and 1
    found = check_operator(decoder(dtype, downmix=downmix), [file], empty=False, dali=dali)[0].samples[0]
    np.testing.assert_allclose(found / 2**bits, decoded(file, downmix=downmix), atol=2.0**-14)


def moved(**options):
    def graph(api, files):
        samples, rates = decoder(**options)(api, files)
        return samples.gpu() if api.device == "gpu" else samples, rates

    return graph


def files_of_integers():
    """Of odd lengths, so that packing them leaves samples at every alignment."""
    return [
        wav(clips(length, channels=channels)[0], 8000, encoding, after=b"x" * channels)
        for encoding in ("u1", "i2", "i3", "i4")
        for length, channels in ((2501, 1), (90, 2), (7, 3), (0, 1))
    ]


@pytest.mark.parametrize(
    "options", [{}, {"downmix": True}, {"dtype": "INT16"}, {"sample_rate": 6000}, {"on_error": "blank"}], ids=str
)
def test_a_move_to_the_gpu_changes_no_sample(options):
    check_operator(moved(**options), files_of_integers(), empty=False, dali=None)


def test_a_move_to_the_gpu_with_other_kinds_of_file_among_them():
    for other in (wav(SPEECH[:9], encoding="f4"), encoded(SPEECH, "FLAC", "PCM_16")):
        check_operator(moved(), [wav(SPEECH), other], empty=False, dali=None)


@pytest.mark.parametrize(("channels", "options"), [(8, {}), (1, {"memory_limit": "64M"})])
def test_files_stay_on_the_host_if_they_are_larger_or_memory_is_limited(monkeypatch, channels, options):
    monkeypatch.setattr(pcm, "addresses_on_gpu", None)
    files = [wav(clips(500, channels=channels)[0])]
    assert_close(run(moved(downmix=True), files, device="gpu", **options), run(moved(downmix=True), files))


def test_plain_files_are_converted_on_the_gpu_from_the_readers_own_upload(tmp_path, monkeypatch):
    for number, clip in enumerate(clips(2501, 90, 7, 333, 4000)):
        (tmp_path / f"{number}.wav").write_bytes(wav(clip))

    def graph(api):
        return moved(downmix=True)(api, api.fn.readers.file(file_root=str(tmp_path), file_filters=["*.wav"])[0])

    expected, packed = run(graph, batch_size=3, batches=16), []
    monkeypatch.setattr(_native, "convert_pcm", None)
    copy_batch = early_upload.copy_batch
    monkeypatch.setattr(
        early_upload, "copy_batch", lambda *given, **named: packed.append(1) or copy_batch(*given, **named)
    )
    assert_close(run(graph, batch_size=3, batches=16, device="gpu"), expected)
    assert len(packed) < 16


@pytest.mark.parametrize(
    "options",
    [
        {"data_size": 0},
        {"data_size": 0xFFFFFFFF},
        {"data_size": 0x7FFFF000},
        {"data_size": SPEECH.size * 2 + 36},
        {"before": chunk(b"LIST", b"odd"), "after": chunk(b"id3 ", b"x" * 40)},
    ],
    ids=["no length", "largest length", "sox's length", "header counted in", "other chunks"],
)
def test_streamed_and_annotated_wav(options):
    np.testing.assert_array_equal(decoded(wav(SPEECH, **options)), decoded(wav(SPEECH)))


def test_a_chunk_after_no_samples_is_not_sound():
    assert decoded(wav(SPEECH[:0], after=chunk(b"LIST", b"INFO"))).shape == (0, 2)


@pytest.mark.parametrize(
    ("container", "subtype", "error"),
    [
        ("FLAC", "PCM_16", 1e-4),
        ("FLAC", "PCM_24", 1e-6),
        ("WAV", "ULAW", 0.02),
        ("RF64", "PCM_16", 1e-4),
        ("OGG", "VORBIS", 0.1),
        ("OGG", "OPUS", 0.15),
        ("MP3", "MPEG_LAYER_III", 0.1),
    ],
)
def test_other_formats_beside_wav(container, subtype, error):
    files, dali = [encoded(SPEECH / 2, container, subtype), wav(SPEECH)], None if container == "MP3" else DALI
    found = check_operator(decoder(), files, empty=False, dali=dali)[0].samples[0]
    assert np.abs(found * 2 - SPEECH).mean() < error
    whole = check_operator(decoder("INT16"), files, empty=False, dali=dali)[0].samples[0]
    np.testing.assert_allclose(whole / 32768, found, atol=1e-4)


def flac_claiming(frames):
    file = bytearray(encoded(SPEECH, "FLAC", "PCM_16"))
    file[21:26] = (file[21] >> 4 << 36 | frames).to_bytes(5)
    return bytes(file)


def test_streamed_flac():
    np.testing.assert_array_equal(decoded(flac_claiming(0)), decoded(flac_claiming(len(SPEECH))))


@pytest.mark.parametrize("downmix", [False, True])
@pytest.mark.parametrize("dtype", ["FLOAT", "INT16"])
def test_resampling(downmix, dtype):
    def graph(api, x, rate):
        return decoder(dtype, downmix=downmix, sample_rate=rate)(api, x)

    def tone(rate):
        return (np.sin(np.arange(rate // 10)[:, None] * [900, 2000] / rate) * 0.8).astype(np.float32)

    files, targets = [wav(tone(rate), rate) for rate in (44100, 16000, 8000)], np.float32([16000, 16000, 22050])
    found, rates = check_operator(graph, files, targets, empty=False, dali=None)  # DALI's filter differs at the ends
    assert rates.samples == targets.tolist()
    for clip, rate in zip(found.samples, (16000, 16000, 22050), strict=True):
        expected = tone(rate).mean(axis=1) if downmix else tone(rate)
        np.testing.assert_allclose(clip[60:-60] / (32767 if dtype == "INT16" else 1), expected[60:-60], atol=1e-3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "the file is empty"),
        (lambda: b"<html><body>Not found", "an HTML page, not audio"),
        (lambda: b"\0\0\0\x20ftypM4A " + bytes(range(99)), "it has no index"),
        (lambda: wav(SPEECH)[:5000], "cut short"),
        (lambda: wav(SPEECH, 0), "a rate of 0 Hz"),
        (lambda: wav(SPEECH, 2**32 - 1), "a rate of 4,294,967,295 Hz"),
        (lambda: wav(SPEECH, 1), "over 256 times"),
        (lambda: flac_claiming(2**36 - 1), "cannot hold"),
        (lambda: flac_claiming(9000), "cut short|damaged"),
        (lambda: flac_claiming(4000)[:3000], "cut short|damaged"),
    ],
)
def test_a_bad_file_fails_alone(make, cause):
    with pytest.raises(SampleError, match=cause) as caught:
        run(decoder(sample_rate=16000), [wav(SPEECH), make(), wav(SPEECH)])
    assert [failure.sample for failure in caught.value.failures] == [1]


def test_a_clip_beyond_the_limit_is_refused():
    with pytest.raises(SampleError, match="split it into shorter files"):
        run(decoder(sample_rate=1e30), [wav(SPEECH)])


def test_damaged_headers_decode_or_fail_by_name():
    pytest.importorskip("soundfile")
    rng, whole, outcomes = np.random.default_rng(0), wav(SPEECH[:40], encoding="i3", extensible=True), set()
    for _ in range(150):
        file = np.frombuffer(whole, np.uint8)[: rng.choice([len(whole), rng.integers(1, len(whole))])].copy()
        file[rng.integers(0, min(len(file), 68), 2)] = rng.choice([0, 1, 3, 128, 255], 2)
        try:
            outcomes.add(decoded(file.tobytes(), sample_rate=8000).ndim)
        except SampleError:
            outcomes.add("refused")
    assert outcomes == {2, "refused"}


def test_wav_needs_no_soundfile(monkeypatch):
    monkeypatch.setitem(sys.modules, "soundfile", None)
    sndfile._sound_file.cache_clear()
    assert decoded(wav(SPEECH)).shape == SPEECH.shape
    with pytest.raises(Exception, match=r"pip install .*audio"):
        decoded(b"fLaC" + bytes(range(99)))


def test_a_pipeline_can_skip_bad_files(tmp_path):
    for name, data in (("a", wav(SPEECH)), ("b", wav(SPEECH)[:900]), ("c", wav(SPEECH[:10]))):
        Path(tmp_path, f"{name}.wav").write_bytes(data)

    @stoker.pipeline_def(batch_size=3, num_threads=2, on_error="skip")
    def pipeline():
        return fn.decoders.audio(fn.readers.file(file_root=tmp_path)[0], downmix=True)[0]

    with pipeline() as pipe:
        assert {len(np.array(clip)) for clip in pipe.run()[0]} == {4000, 10}


def test_files_to_normalised_log_mel():
    def graph(api, files):
        audio, _ = api.fn.decoders.audio(files, downmix=True)
        audio = api.fn.preemphasis_filter(audio.gpu() if api.device == "gpu" else audio)
        power = api.fn.spectrogram(audio, nfft=512, window_length=400, window_step=160)
        mel = api.fn.mel_filter_bank(power, sample_rate=16000, nfilter=80)
        return api.fn.normalize(api.fn.to_decibels(mel, cutoff_db=-80), axes=[1])

    files = [wav(clip) for clip in clips(9000, 1700, 4100)]
    on_cpu = run(graph, files)
    assert [sample.shape for sample in on_cpu[0].samples] == [(80, 57), (80, 11), (80, 26)]
    np.testing.assert_allclose(on_cpu[0].samples[0].std(axis=1), 1, atol=1e-4)
    assert_close(run(graph, files, device="gpu"), on_cpu, Tolerance(0, 1e-5))
    if HAS_DALI:
        assert_close(on_cpu, run_dali(graph, files), AUDIO)


def streamed_mp3(rate, **options):
    """As FFmpeg writes it to a pipe, with no length. It is loud and then silent, so its bit rate may fall."""
    av, file = pytest.importorskip("av"), io.BytesIO()
    with av.open(file, "w", "mp3", {"write_xing": "0"}) as container:
        stream = container.add_stream("libmp3lame", rate, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.pad(clips(4000)[0], (0, 26000))[None], "flt", "mono")
        frame.rate = rate
        container.mux([*stream.encode(frame), *stream.encode()])
    with av.open(io.BytesIO(file.getvalue())) as container:
        return file.getvalue(), np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


@pytest.mark.parametrize("rate", [8000, 22050, 44100])
@pytest.mark.parametrize("options", [{}, {"flags": "+qscale", "global_quality": "236"}], ids=["constant", "variable"])
def test_mp3_with_no_stated_length_is_read_to_its_end(rate, options):
    pytest.importorskip("soundfile")
    data, expected = streamed_mp3(rate, **options)
    whole = decoded(data, downmix=True)
    np.testing.assert_allclose(whole, expected, atol=1e-4)
    excerpt = compressed.decode(data, AudioRequest(start=0.04, duration=0.5)).samples
    np.testing.assert_array_equal(excerpt[:, 0], whole[int(0.04 * rate) :][: rate // 2])


@pytest.mark.parametrize(
    "kind", [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("FLAC", "PCM_16")], ids="-".join
)
def test_joined_recordings_are_all_read(kind):
    first, second = (encoded(clip, *kind) for clip in clips(5000, 7000))
    tag = b"TAG".ljust(128, b"\xff") * (kind[0] == "MP3")
    np.testing.assert_array_equal(decoded(first + tag + second + tag), np.r_[decoded(first), decoded(second)])
    with pytest.raises(SampleError, match="different rates or channels"):
        decoded(first + encoded(SPEECH, *kind))


def test_rf64_that_was_written_to_a_pipe_is_read_whole():
    data = encoded(clips(5000)[0], "RF64", "PCM_16")
    whole = decoded(data)
    assert len(whole) == 5000
    np.testing.assert_array_equal(decoded(data[:20] + bytes(24) + data[44:]), whole)


def test_mp3_with_a_hole_is_refused():
    data = encoded(clips(30000)[0], "MP3", "MPEG_LAYER_III")
    middle = len(data) // 2
    with pytest.raises(SampleError, match="are not MP3 frames"):
        decoded(data[:middle] + bytes(1000) + data[middle + 1000 :])


def test_mp3_whose_decoding_stops_early_is_refused():
    data = bytearray(encoded(clips(30000)[0], "MP3", "MPEG_LAYER_III"))
    header = data.index(data[:2], 1000)
    data[header + 3] ^= 0x80  # one frame now has two channels
    with pytest.raises(SampleError, match="decoding stops after"):
        decoded(bytes(data))


@pytest.mark.parametrize("kind", [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS")], ids="-".join)
def test_an_excerpt_of_a_lossy_file_is_that_part_of_the_whole(kind):
    seconds = np.arange(8 * 16000) / 16000
    data = encoded(0.4 * np.sin(90 * seconds**2 + 500 * seconds), *kind)
    whole = compressed.decode(data, AudioRequest()).samples
    for start in (0.25, 1.5, 4.5, 6.25, 7.875):
        excerpt = compressed.decode(data, AudioRequest(start=start, duration=0.25)).samples
        np.testing.assert_allclose(excerpt, whole[int(start * 16000) :][:4000], atol=1e-5)


def test_mp3_that_does_not_start_with_a_frame():
    data = encoded(clips(30000)[0], "MP3", "MPEG_LAYER_III")
    for lead in (bytes(300), b"ID3\3\0\0\0\0\0\x0a" + bytes(700), data[-20:]):
        np.testing.assert_array_equal(decoded(lead + data), decoded(data))
    with pytest.raises(SampleError, match="damaged"):
        decoded(bytes(5000) + data)


def test_mp3_in_a_wav_file():
    av, file = pytest.importorskip("av"), io.BytesIO()
    pytest.importorskip("soundfile")
    with av.open(file, "w", "wav") as container:
        stream = container.add_stream("libmp3lame", 44100, layout="mono")
        frame = av.AudioFrame.from_ndarray(clips(30000)[0].reshape(1, -1).astype(np.float32), "fltp", "mono")
        frame.sample_rate = 44100
        container.mux([*stream.encode(frame), *stream.encode()])
    with av.open(io.BytesIO(file.getvalue())) as container:
        expected = np.concatenate([frame.to_ndarray()[0] for frame in container.decode()])
    np.testing.assert_allclose(decoded(file.getvalue(), downmix=True), expected, atol=1e-4)
