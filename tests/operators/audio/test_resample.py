import json

import numpy as np
import pytest
from support.check import HAS_DALI, Tolerance, check_operator
from support.pipelines import Data, run, run_dali
from support.sounds import clips, wav

from stoker import dynamic as ndd

TYPES = {"f4": "FLOAT", "i1": "INT8", "u1": "UINT8", "i2": "INT16", "u2": "UINT16"}
RATES = [(48000, 16000), (44100, 16000), (22050, 16000), (192000, 11025), (44101, 16000), (16000, 15999), (1000, 7.1)]
RATES += [(out_rate, in_rate) for in_rate, out_rate in RATES[:5]]


def tones(shares, rate, nyquist, seconds):
    """One for each share of `nyquist`."""
    return [np.sin(2 * np.pi * share * nyquist / rate * np.arange(int(seconds * rate)) + 1) for share in shares]


def middle(clip):
    return clip[len(clip) // 4 : -len(clip) // 4]


def resampled(samples, **options):
    return run(lambda api, x: api.fn.audio_resample(x, **options), [clip.astype("f4") for clip in samples])[0].samples


def forms(in_rate, out_rate, length):
    """Each way to ask for the change, with the rate that it really gives."""
    wanted = round(length * out_rate / in_rate)
    return [
        ({"in_rate": in_rate, "out_rate": out_rate}, float(np.float32(out_rate))),
        ({"scale": out_rate / in_rate}, in_rate * float(np.float32(out_rate / in_rate))),
        ({"out_length": wanted}, in_rate * wanted / length),
    ]


@pytest.mark.parametrize(("in_rate", "out_rate"), RATES)
def test_the_pass_band_is_flat_and_has_no_images(in_rate, out_rate):
    shares, nyquist = np.linspace(0, 0.9, 19), min(in_rate, out_rate) / 2
    samples = tones(shares, in_rate, nyquist, 200 / nyquist)
    for options, rate in forms(in_rate, out_rate, len(samples[0])):
        for found, exact in zip(
            resampled(samples, **options), tones(shares, rate, nyquist, 201 / nyquist), strict=True
        ):
            assert np.abs(middle(found - exact[: len(found)])).max() < 2e-4, options


@pytest.mark.parametrize(("in_rate", "out_rate"), [pair for pair in RATES if pair[0] > 1.1 * pair[1]])
def test_the_stop_band_is_under_80_decibels(in_rate, out_rate):
    shares = np.r_[np.linspace(1.1, 1.2, 21), np.linspace(1.2, in_rate / out_rate, 30)]
    samples = tones(shares, in_rate, out_rate / 2, 400 / out_rate)
    for options, _ in forms(in_rate, out_rate, len(samples[0])):
        assert max(np.abs(middle(clip)).max() for clip in resampled(samples, **options)) < 1e-4, options


def test_quality_trades_the_stop_band():
    samples = tones(np.linspace(1.4, 3, 20), 48000, 8000, 0.05)
    for quality, decibels in ((0, -35), (25, -60), (100, -105)):
        found = resampled(samples, scale=1 / 3, quality=quality)
        assert max(np.abs(middle(clip)).max() for clip in found) < 10 ** (decibels / 20)


def noise_outside_the_transition(length, channels, in_rate, out_rate):
    """Good filters differ between 0.9 and 1.1 of the lower rate's half, and nowhere else."""
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.2, (length, channels)), axis=0)
    spectrum[np.abs(np.fft.rfftfreq(length, min(in_rate, out_rate) / 2 / in_rate) - 1) < 0.15] = 0
    return (np.fft.irfft(spectrum, length, axis=0) * np.hanning(length)[:, None]).astype(np.float32)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("in_rate", "out_rate"), RATES)
def test_against_soxr(in_rate, out_rate, channels):
    soxr, length = pytest.importorskip("soxr"), int(1200 * max(in_rate / out_rate, 1))

    def reference(x):
        wanted = int(np.ceil(len(x) * float(np.float32(out_rate)) / in_rate))
        return soxr.resample(np.pad(x, ((0, length), (0, 0))), in_rate, float(np.float32(out_rate)), "VHQ")[:wanted]

    check_operator(
        lambda api, x: api.fn.audio_resample(x, in_rate=in_rate, out_rate=out_rate),
        Data([noise_outside_the_transition(n, channels, in_rate, out_rate) for n in (length, length // 3)], "tc"),
        reference=reference,
        tolerance=Tolerance(0, 3e-4),
        dali=None,
    )


@pytest.mark.parametrize("quality", [0, 50, 100])
@pytest.mark.parametrize("channels", [None, 3])
def test_each_clip_has_its_own_rate(channels, quality):
    samples = clips(1200, 3, 500, 100, 2600, 1, 1200, channels=channels)
    (found,) = check_operator(
        lambda api, x, rate: api.fn.audio_resample(x, in_rate=rate, out_rate=16000, quality=quality),
        samples,
        np.float32([8000, 22050, 44100, 16000, 17000.3, 48000, 8000]),
        dali=None,
    )
    assert [len(clip) for clip in found.samples] == [2400, 3, 182, 100, 2448, 1, 2400]
    np.testing.assert_array_equal(found.samples[3], samples[3])


def test_a_clip_that_is_shared_among_threads_has_no_seams():
    (clip,) = tones([0.5], 44100, 8000, 20)
    for options, rate in forms(44100, 16000, len(clip))[:2]:
        (found,), (exact,) = resampled([clip], **options), tones([0.5], rate, 8000, 21)
        assert np.abs(found - exact[: len(found)])[50:-50].max() < 1e-4


def test_an_empty_clip_has_no_other_length():
    graph = lambda api, x: api.fn.audio_resample(x, out_length=123)  # noqa: E731
    check_operator(graph, clips(400, 90), dali=None, empty="must be 0 for an empty clip")


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
@pytest.mark.parametrize("options", [{"scale": 1.25}, {"out_length": 777}, {"in_rate": 44100, "out_rate": 16000}])
def test_low_tones_have_dalis_length_and_timing(options):
    def graph(api, x):
        return api.fn.audio_resample(x, **options)

    samples = [(clip * np.hanning(len(clip))).astype("f4") for clip in tones([0.05, 0.2], 1, 0.5, 1001)]
    np.testing.assert_allclose(run(graph, samples)[0].samples, run_dali(graph, samples)[0].samples, atol=1e-3)


def test_the_decoder_the_reader_and_dynamic_mode_all_remove_a_high_tone(tmp_path):
    file = wav(0.9 * tones([1.5], 44100, 8000, 0.1)[0], 44100, "f4")
    (tmp_path / "tone.wav").write_bytes(file)
    (manifest := tmp_path / "all.json").write_text(json.dumps({"audio_filepath": "tone.wav"}))
    decoded = run(lambda api, x: api.fn.decoders.audio(x, sample_rate=16000, downmix=True)[0], [file])
    read = run(lambda api: api.fn.readers.nemo_asr(manifest_filepaths=manifest, sample_rate=16000)[0], batch_size=1)
    dynamic = ndd.decoders.audio(np.frombuffer(file, np.uint8), sample_rate=16000.0, downmix=True)[0]
    for clip in (decoded[0].samples[0], read[0].samples[0], np.asarray(dynamic)):
        assert len(clip) == 1600
        assert np.abs(middle(clip)).max() < 1e-4


def test_channels_are_not_taken_for_time():
    def resample(shape, layout):
        return run(lambda api, x: api.fn.audio_resample(x, scale=2), Data([np.zeros(shape, "f4")], layout))

    for shape, layout in (((1, 900), ""), ((2, 900), ""), ((2, 9), "ct")):
        with pytest.raises(RuntimeError, match=r"must be \(time, channels\).*ranspose"):
            resample(shape, layout)
    for shape, layout in (((2, 900), "tf"), ((30, 900), ""), ((1, 6), "")):
        assert resample(shape, layout)[0].samples[0].shape == (2 * shape[0], shape[1])


def in_range_of(values, dtype):
    if dtype == "f4":
        return values.astype(dtype)
    return ((values + 1) / 2 if dtype[0] == "u" else values).dot(np.iinfo(dtype).max).round().astype(dtype)


@pytest.mark.parametrize("source", ["f4", "u1", "i2"])
@pytest.mark.parametrize("target", TYPES)
def test_resampling_maps_one_type_s_range_to_the_other_s(source, target):
    def reference(x):
        values = x.astype(float) / (1 if source == "f4" else np.iinfo(source).max)
        return in_range_of(values * 2 - 1 if source[0] == "u" else values, target)

    def graph(scale):
        return lambda api, x: api.fn.audio_resample(x, scale=scale, dtype=getattr(api.types, TYPES[target]))

    samples = [in_range_of(clip, source) for clip in clips(70, 40)]
    check_operator(graph(1.0), samples, reference=reference, tolerance=Tolerance(1, 1e-6))
    check_operator(graph(2.0), samples, dali=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give both"),
        ({"in_rate": 1}, "give both"),
        ({"scale": 1, "out_length": 4}, "cannot be used together"),
        ({"scale": 0}, "must be a positive number"),
        ({"scale": float("nan")}, "must be a positive number"),
        ({"scale": 1e30}, "may hold at most"),
        ({"out_length": -1}, "must not be negative"),
        ({"scale": 1, "quality": 101}, "from 0 to 100"),
    ],
)
def test_resampling_refusals(options, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        run(lambda api, x: api.fn.audio_resample(x, **options), clips(10))


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_vanishing_scale_leaves_one_silent_sample(device):
    def graph(api, x):
        return api.fn.audio_resample(x.gpu() if device == "gpu" else x, scale=1e-30)

    np.testing.assert_allclose(run(graph, [np.float32([0.5, 1, 1])], device=device)[0].samples[0], [0], atol=1e-6)
