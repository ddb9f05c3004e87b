import numpy as np
import pytest
from support.check import Tolerance, check_operator
from support.pipelines import Data, run
from support.sounds import clips

AUDIO = Tolerance(1, 1e-3)
TYPES = {"f4": "FLOAT", "i1": "INT8", "u1": "UINT8", "i2": "INT16", "u2": "UINT16"}


def interpolated(x, step, length, lobes=16):
    offsets = np.arange(len(x)) - np.arange(length)[:, None] * step
    weights = np.sinc(offsets) * np.cos(np.pi * offsets / (2 * lobes)) ** 2 * (np.abs(offsets) < lobes)
    return (weights @ x).astype(np.float32)


@pytest.mark.parametrize("channels", [None, 2])
@pytest.mark.parametrize(("quality", "lobes"), [(50, 16), (100, 64), (25, 5)])
def test_resampling_by_rates(channels, quality, lobes):
    check_operator(
        lambda api, x, rate: api.fn.audio_resample(x, in_rate=rate, out_rate=16000, quality=quality),
        Data(clips(1200, 3, 500, 100, channels=channels), "tc" if channels else "t"),
        np.float32([8000, 22050, 44100, 16000]),
        reference=lambda x, rate: interpolated(x, float(rate) / 16000, -(-len(x) * 16000 // int(rate)), lobes),
        tolerance=Tolerance(0, 2e-3),  # the reference's window is exact, not a table
        dali=AUDIO,
    )


@pytest.mark.parametrize(("in_rate", "out_rate"), [(44100, 8000), (192000, 11025), (8000, 44100), (1000, 7.1)])
def test_long_white_noise_is_resampled_as_dali_does(in_rate, out_rate):
    noise = np.random.default_rng(0).uniform(-1, 1, (int(1500 * in_rate / out_rate), 2)).astype(np.float32)
    check_operator(
        lambda api, x: api.fn.audio_resample(x, in_rate=in_rate, out_rate=out_rate),
        [noise, noise[: len(noise) // 3]],
        dali=Tolerance(0, 1e-5),
    )


def test_resampling_by_scale_and_by_length():
    samples = clips(400, 90)
    check_operator(
        lambda api, x: api.fn.audio_resample(x, scale=1.25),
        samples,
        reference=lambda x: interpolated(x, 0.8, -(-len(x) * 5 // 4)),
        tolerance=AUDIO,
        dali=AUDIO,
    )
    check_operator(
        lambda api, x: api.fn.audio_resample(x, out_length=123),
        samples,
        reference=lambda x: interpolated(x, len(x) / 123, 123),
        tolerance=AUDIO,
        dali=AUDIO,
        empty="must be 0 for an empty clip",
    )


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
    check_operator(graph(2.0), samples)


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


def test_a_vanishing_scale_leaves_the_first_sample():
    (result,) = run(lambda api, x: api.fn.audio_resample(x, scale=1e-30), [np.float32([0.5, 1, 1])])
    np.testing.assert_allclose(result.samples[0], [0.5], atol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize(
    "options",
    [{}, {"window_length": 64, "cutoff_db": -20.0}, {"window_length": 512, "reference_power": 4e6, "cutoff_db": -10.0}],
    ids=str,
)
def test_nonsilent_region(dtype, options):
    def reference(x):
        window = min(options.get("window_length", 2048), len(x))
        power = np.convolve(x.astype(float) ** 2, np.ones(window) / window)[: len(x)]
        least = options.get("reference_power", power.max()) * 10 ** (options.get("cutoff_db", -60) / 10)
        loud = np.flatnonzero(power >= least)
        begin = max(loud[0] - window + 1, 0) if len(loud) else 0
        return np.int32(begin), np.int32(loud[-1] + 1 - begin if len(loud) else 0)

    pads = (3000, 5000), (0, 2500), (70_000, 0), (20, 30)
    samples = [np.pad(clip * 9000, pad).astype(dtype) for clip, pad in zip(clips(900, 4000, 10, 50), pads, strict=True)]
    check_operator(
        lambda api, x: tuple(api.fn.nonsilent_region(x, **options)),
        [*samples, np.zeros(3000, dtype)],
        reference=reference,
        dali=Tolerance(0, 0),
        empty=False,
    )


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_an_empty_clip_has_an_empty_region(device):
    def graph(api, x):
        return tuple(api.fn.nonsilent_region(x.gpu() if device == "gpu" else x))

    assert [output.samples[0] for output in run(graph, clips(0), device=device)] == [0, 0]
