import numpy as np
import pytest
from scipy import stats
from support.check import check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images

UNLIKELY = 1e-4


def drawn(name, value, count=200_000, **arguments):
    return run(calling(f"noise.{name}", **arguments), [np.full(count, value, np.float32)])[0].samples[0]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "float32"])
@pytest.mark.parametrize(
    ("name", "argument"), [("gaussian", "stddev"), ("salt_and_pepper", "prob"), ("shot", "factor")]
)
def test_devices_agree_and_zero_changes_nothing(name, argument, dtype):
    data = Data([(sample // 2).astype(dtype) for sample in images().samples], "HWC")
    (found,) = check_operator(calling(f"noise.{name}", argument), data, floats(0.9, 0, 0.5), dali=None)
    assert [np.array_equal(a, b) for a, b in zip(found.samples, data.samples, strict=True)] == [False, True, False]
    if dtype != "float16" and name != "shot":  # DALI refuses the one, and gives zeros for the other
        check_operator(calling(f"noise.{name}", **{argument: 0.0}), data, reference=lambda sample: sample)


def test_gaussian_noise_is_normal_and_independent():
    values = (drawn("gaussian", 10, mean=-3.0, stddev=2.0) - 7) / 2
    assert stats.kstest(values, "norm").pvalue > UNLIKELY
    assert 4 < np.abs(values).max() < 6
    for lag in (1, 2, 4):
        assert stats.pearsonr(values[lag:], values[:-lag]).pvalue > UNLIKELY
        assert stats.pearsonr(values[lag:] ** 2, values[:-lag] ** 2).pvalue > UNLIKELY


def test_integers_are_clamped_and_samples_differ():
    first, second = run(calling("noise.gaussian", stddev=20.0), [np.full(999, 250, np.uint8)] * 2)[0].samples
    assert first.min() > 128
    assert 0.35 < (first == 255).mean() < 0.48
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("mean", [0.1, 5, 23.5, 24, 300, 1e6])
def test_shot_noise_is_poisson(mean):
    events = drawn("shot", 2 * mean, factor=2.0) / 2
    assert (events == events.round()).all()
    edges = np.unique(stats.poisson.ppf(np.linspace(0.001, 0.999, 40), mean))
    expected = np.diff([0, *stats.poisson.cdf(edges, mean), 1]) * len(events)
    assert stats.chisquare(np.bincount(np.searchsorted(edges, events)), expected).pvalue > UNLIKELY


def test_shot_noise_of_odd_values():
    values = np.array([-5, 0, np.inf, np.nan, 1e30], np.float32)
    expected = np.array([0, 0, np.inf, np.nan, 1e30], np.float32)
    check_operator(calling("noise.shot"), [values], reference=lambda _: expected, dali=None, empty=False)


def test_the_shares_of_salt_and_pepper():
    values = drawn("salt_and_pepper", 0, prob=0.2, salt_vs_pepper=0.25, per_channel=True)
    counts = [(values == value).sum() for value in (0, 1, -1)]
    assert stats.chisquare(counts, np.array([0.8, 0.05, 0.15]) * len(values)).pvalue > UNLIKELY
    assert set(drawn("salt_and_pepper", 0, 99, prob=1.0, salt_val=7.5, pepper_val=2.0, per_channel=True)) == {7.5, 2}


@pytest.mark.parametrize("layout", ["", "HWC", "CHW", "FCHW"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_channels_are_replaced_together_unless_asked(layout, per_channel):
    data = Data([np.ones_like(sample) for sample in images(layout or "HWC", "int16").samples], layout)
    (found,) = check_operator(calling("noise.salt_and_pepper", prob=0.5, per_channel=per_channel), data, dali=None)
    for sample in found.samples:
        assert set(sample.ravel()) == {-32768, 1, 32767}
        assert (sample == sample.take([0], layout.find("C"))).all() != per_channel


def test_refusals():
    assert_refused(calling("noise.salt_and_pepper", prob=1.5), images(), saying="between 0 and 1")
    assert_refused(calling("noise.gaussian", stddev=float("nan")), images(), saying="must be finite")
    assert_refused(calling("noise.shot"), images(dtype="bool"), saying="not booleans")
