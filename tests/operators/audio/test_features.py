import numpy as np
import pytest
from support.check import HAS_DALI, Tolerance, assert_close, check_operator
from support.pipelines import Data, run, run_dali
from support.sounds import clips

CLOSE = Tolerance(0, 1e-5)


def spectra(*shapes):
    rng = np.random.default_rng(1)
    return [rng.random(shape, np.float32) ** 8 for shape in shapes]


@pytest.mark.parametrize("border", ["zero", "clamp", "reflect"])
@pytest.mark.parametrize(("source", "target"), [("f4", "f4"), ("i2", "f4"), ("f8", "f8"), ("f4", "i2")])
def test_preemphasis(border, source, target):
    def reference(x, coefficient):
        before = np.r_[{"zero": 0, "clamp": x[0], "reflect": x[1]}[border], x[:-1]]
        result = x - np.float64(coefficient) * before
        return (result.round() if target == "i2" else result).astype(target)

    def graph(api, x, coefficient):
        dtype = getattr(api.types, {"f4": "FLOAT", "f8": "FLOAT64", "i2": "INT16"}[target])
        return api.fn.preemphasis_filter(x, preemph_coeff=coefficient, border=border, dtype=dtype)

    samples = [(clip * 9000).astype(source) for clip in clips(2, 5000, 77)]
    check_operator(graph, samples, np.float32([0.97, 0.5, 0]), reference=reference, tolerance=Tolerance(1, 1e-6))


@pytest.mark.parametrize("border", ["zero", "clamp", "reflect"])
@pytest.mark.parametrize(
    ("shape", "layout", "axis"),
    [
        ((300, 2), "", 0),
        ((300, 1), "", 0),
        ((300, 1, 1), "", 0),
        ((2, 300), "", 1),
        ((90, 80), "", 1),
        ((2, 9, 3), "", 1),
        ((2, 5), "tc", 0),
    ],
    ids=str,
)
def test_preemphasis_keeps_channels_apart(border, shape, layout, axis):
    def reference(x):
        before = np.r_[int(border == "reflect"), : shape[axis] - 1]
        shares = np.float32([0.97 * (border != "zero" or time > 0) for time in range(shape[axis])])
        return x - (x.take(before, axis).swapaxes(axis, -1) * shares).swapaxes(axis, -1)

    check_operator(
        lambda api, x: api.fn.preemphasis_filter(x, border=border),
        Data(spectra(shape, shape), layout),
        reference=reference,
        dali=CLOSE if 1 in shape else None,  # it filters all the channels as one row
        empty=False,
    )


def short_time_spectra(x, window_length=512, window_step=256, nfft=None, power=2, layout="ft", **options):
    window = options.get("window_fn", np.sin(np.pi * (np.arange(window_length) + 0.5) / window_length) ** 2)
    if options.get("center_windows", True):
        mode = "reflect" if options.get("reflect_padding", True) else "constant"
        x = np.pad(x, (window_length // 2, window_length - window_length // 2), mode)
    x = np.pad(x, (0, max(window_length - len(x), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(x, window_length)[::window_step]
    result = np.abs(np.fft.rfft(frames * np.array(window), nfft)) ** power
    return (result.T if layout == "ft" else result).astype(np.float32)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nfft": 512, "window_length": 400, "window_step": 160},
        {"nfft": 512, "window_length": 399, "window_step": 160, "layout": "tf", "power": 1},
        {"window_length": 400, "window_step": 160, "reflect_padding": False},
        {"window_length": 45, "window_step": 70, "layout": "tf"},
        {"window_length": 551, "window_step": 220},
        {"nfft": 28, "window_length": 5, "window_step": 50, "window_fn": [1.0, -2.0, 3.0, 4.0, 0.5], "power": 1},
        {"nfft": 2048, "window_length": 1200, "window_step": 700},
        {"nfft": 8192, "window_length": 2000, "window_step": 2500},
        {"nfft": 16384, "window_length": 3000, "window_step": 2500, "layout": "tf"},
        {"window_length": 4, "window_step": 99},
    ],
    ids=str,
)
def test_spectrogram(options):
    check_operator(
        lambda api, x: api.fn.spectrogram(x, **options),
        clips(5300, 1, 130, 1600),
        reference=lambda x: short_time_spectra(x, **options),
        tolerance=CLOSE,
    )


def test_windows_that_are_not_centred():
    options = {"window_length": 64, "window_step": 16, "center_windows": False}
    for lengths, comparison in (((64, 79, 80, 900, 50), {}), ((1, 20), {"dali": None})):  # DALI refuses the last two
        check_operator(
            lambda api, x: api.fn.spectrogram(x, **options),
            clips(*lengths),
            reference=lambda x: short_time_spectra(x, **options),
            tolerance=CLOSE,
            **comparison,
        )


def test_every_small_transform_length():
    def graph(api, x):
        return tuple(api.fn.spectrogram(x, window_length=length, window_step=40) for length in range(1, 66))

    samples = clips(400)
    expected = [Data([short_time_spectra(samples[0], length, 40)], "ft") for length in range(1, 66)]
    assert_close(run(graph, samples), expected, CLOSE)


def test_blocks_take_several_long_frames_in_turn(monkeypatch):
    monkeypatch.setattr("stoker._operators.audio.spectrogram._SCRATCH_VALUES", 25000)

    def graph(api, x):
        return api.fn.spectrogram(x.gpu() if api.device == "gpu" else x, nfft=10000, window_step=300)

    assert_close(run(graph, clips(1300, 700), device="gpu"), run(graph, clips(1300, 700)))


def test_a_channel_axis_of_one_is_allowed():
    first, second = clips(700, 900)
    found = run(lambda api, x: api.fn.spectrogram(x), [first[:, None], second[None]])
    assert_close(found, run(lambda api, x: api.fn.spectrogram(x), [first, second]))


@pytest.mark.parametrize("options", [{}, {"nfft": 16, "power": 1}, {"axis": 0, "nfft": 64}, {"axis": 0}], ids=str)
def test_power_spectrum(options):
    def reference(x):
        spectrum = np.fft.rfft(x.astype(float), options.get("nfft"), options.get("axis", -1))
        return (np.abs(spectrum) ** options.get("power", 2)).astype(np.float32)

    check_operator(
        lambda api, x: api.fn.power_spectrum(x, **options),
        spectra((8, 32), (5, 21)),
        reference=reference,
        tolerance=CLOSE,
        empty=False,
        on_host=True,
    )


def mel_matrix(bins, nfilter, sample_rate, freq_low=0, freq_high=None, mel_formula="slaney", normalize=True):
    hertz = np.linspace(freq_low, freq_high or sample_rate / 2, 1_000_001)
    slaney = np.where(hertz < 1000, hertz * 3 / 200, 15 + 27 * np.log(np.maximum(hertz, 1) / 1000) / np.log(6.4))
    mels = 2595 * np.log10(1 + hertz / 700) if mel_formula == "htk" else slaney
    edges = np.interp(np.linspace(mels[0], mels[-1], nfilter + 2), mels, hertz)[:, None]
    f = np.linspace(0, sample_rate / 2, bins)
    rising, falling = (f - edges[:-2]) / (edges[1:-1] - edges[:-2]), (edges[2:] - f) / (edges[2:] - edges[1:-1])
    return np.minimum(rising, falling).clip(0) * (2 / (edges[2:] - edges[:-2]) if normalize else 1)


@pytest.mark.parametrize(
    ("data", "axis"),
    [
        (Data(spectra((129, 30), (129, 1), (129, 7)), "ft"), 0),
        (Data(spectra((30, 129), (3, 129)), "tf"), 1),
        (Data(spectra((2, 129, 9), (3, 129, 4))), 1),
    ],
)
@pytest.mark.parametrize(
    "options",
    [
        {"nfilter": 80, "sample_rate": 16000},
        {"nfilter": 23, "sample_rate": 44100, "freq_low": 300, "freq_high": 7000, "mel_formula": "htk"},
        {"nfilter": 10, "sample_rate": 8000, "freq_low": 1200, "normalize": False},
    ],
    ids=str,
)
def test_mel_filter_bank(data, axis, options):
    matrix = mel_matrix(129, **options)
    check_operator(
        lambda api, x: api.fn.mel_filter_bank(x, **options),
        data,
        reference=lambda x: np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis).astype(np.float32),
        tolerance=CLOSE,
    )


@pytest.mark.parametrize(
    "options", [{}, {"cutoff_db": -30.0}, {"multiplier": 20.0, "reference": 0.25, "cutoff_db": -120.0}], ids=str
)
def test_to_decibels(options):
    def reference(x):
        ratios = x.astype(float) / options.get("reference", x.max() or 1)
        with np.errstate(divide="ignore"):
            levels = options.get("multiplier", 10) * np.log10(ratios.clip(0))
        return levels.clip(options.get("cutoff_db", -200)).astype(np.float32)

    samples = [*spectra((80, 90), (3, 5)), np.zeros((4, 4), np.float32), np.float32([[-1, 1e-41, 3e-39]])]
    check_operator(
        lambda api, x: api.fn.to_decibels(x, **options),
        Data(samples, "ft"),
        reference=reference,
        tolerance=Tolerance(0, 1e-6),
        dali=None,  # its reciprocal of the last sample's peak overflows
    )
    if HAS_DALI:
        graph = lambda api, x: api.fn.to_decibels(x, **options)  # noqa: E731
        assert_close(run(graph, samples[:-1]), run_dali(graph, samples[:-1]), CLOSE)


@pytest.mark.parametrize(("kind", "normalize"), [(1, False), *((k, n) for k in (2, 3, 4) for n in (False, True))])
@pytest.mark.parametrize(("axis", "count", "lifter"), [(0, 13, 0.0), (1, 50, 22.0)])
def test_mfcc(kind, normalize, axis, count, lifter):
    dct = pytest.importorskip("scipy.fft").dct

    def reference(x):
        terms = dct(np.moveaxis(x, axis, -1), kind, norm="ortho" if normalize else None)[..., :count]
        gains = 1 + lifter / 2 * np.sin(np.pi * (np.arange(terms.shape[-1]) + 1) / (lifter or 1))
        return np.moveaxis(terms * gains / (1 if normalize else 2), -1, axis).astype(np.float32)

    check_operator(
        lambda api, x: api.fn.mfcc(x, axis=axis, n_mfcc=count, dct_type=kind, normalize=normalize, lifter=lifter),
        spectra((40, 11), (40, 3)) if axis == 0 else spectra((11, 40), (3, 40)),
        reference=reference,
        tolerance=CLOSE,
    )


@pytest.mark.parametrize(("layout", "nfft"), [("ft", 512), ("tf", 400), ("ft", 441)])
def test_the_chain_to_log_mel_is_the_same_fused_or_not(layout, nfft):
    def graph(api, x):
        power = api.fn.spectrogram(
            api.fn.preemphasis_filter(x), nfft=nfft, window_length=400, window_step=160, layout=layout
        )
        return api.fn.to_decibels(api.fn.mel_filter_bank(power, sample_rate=16000, nfilter=80), cutoff_db=-80)

    samples = [*clips(6000, 90, 2560), np.zeros(900, np.float32)]
    (result,) = check_operator(graph, samples, dali=Tolerance(0, 1e-3))
    np.testing.assert_allclose(result.samples[-1], -80, rtol=1e-6)


@pytest.mark.gpu
def test_a_full_batch_of_long_clips_is_the_same_on_both_devices():
    def graph(api, x):
        x = api.fn.preemphasis_filter(x.gpu() if api.device == "gpu" else x)
        power = api.fn.spectrogram(x, nfft=512, window_length=400, window_step=160)
        return api.fn.to_decibels(api.fn.mel_filter_bank(power, sample_rate=16000, nfilter=80), cutoff_db=-80)

    samples = clips(*range(30_000, 222_000, 3000))
    assert_close(run(graph, samples, device="gpu", batches=4), run(graph, samples, batches=4))


@pytest.mark.parametrize(
    ("name", "options", "sample", "message"),
    [
        ("spectrogram", {"nfft": 256}, np.zeros(9, "f4"), "at least 'window_length'"),
        ("spectrogram", {"nfft": 2**40}, np.zeros(9, "f4"), "at most"),
        ("spectrogram", {"window_fn": [1.0]}, np.zeros(9, "f4"), "has 1 weights"),
        ("spectrogram", {}, np.zeros((9, 2), "f4"), "downmix=True"),
        ("spectrogram", {}, np.zeros(9, "i2"), "must be float32"),
        ("power_spectrum", {}, np.zeros(0, "f4"), "must not be empty"),
        ("mel_filter_bank", {"freq_low": 30000}, np.zeros(9, "f4"), "must be below"),
        ("mel_filter_bank", {}, np.zeros((1, 9), "f4"), "at least 2 frequencies"),
        ("mel_filter_bank", {}, np.zeros((), "f4"), "frequency axis"),
        ("to_decibels", {"multiplier": 0}, np.zeros(9, "f4"), "other than 0"),
        ("mfcc", {"dct_type": 1, "normalize": True}, np.zeros(9, "f4"), "cannot be used"),
        ("mfcc", {"dct_type": 1}, np.zeros(1, "f4"), "more than one band"),
        ("mfcc", {"axis": 1}, np.zeros(9, "f4"), "out of range"),
    ],
)
def test_refusals(name, options, sample, message):
    with pytest.raises((RuntimeError, ValueError, TypeError), match=message):
        run(lambda api, x: getattr(api.fn, name)(x, **options), [sample])
