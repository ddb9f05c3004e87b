import numpy as np
import pytest
from scipy.stats import ks_2samp
from support.check import EXACT, HAS_DALI, check_operator
from support.image_files import save
from support.pipelines import Data, run, run_dali
from support.samples import assert_refused, calling, floats, images, noise


@pytest.mark.parametrize(("rounding", "lefts"), [("round", [0, 3, 5]), ("truncate", [0, 2, 5])])
def test_places(rounding, lefts):
    graph = calling("crop", "crop_pos_x", crop=[1, 4], rounding=rounding)
    rows = Data([np.arange(9, dtype=np.uint8).reshape(1, 9, 1)] * 3, "HWC")
    (output,) = check_operator(graph, rows, floats(0, 0.5, 1), dali=EXACT, empty=False)
    assert [sample[0, 0, 0] for sample in output.samples] == lefts


@pytest.mark.parametrize("policy", ["pad", "trim_to_shape"])
@pytest.mark.parametrize("rounding", ["round", "truncate"])
def test_places_inside_and_outside(rounding, policy):
    graph = calling("crop", "crop_pos_x", crop=[1, 31], rounding=rounding, out_of_bounds_policy=policy)
    rows = Data([noise((1, width, 1)) for width in range(1, 102, 5)], "HWC")
    check_operator(graph, rows, floats(*np.arange(21) * 0.35 % 1), dali=EXACT, empty=False)


def test_sizes_are_truncated_and_zero_or_less_keeps_the_axis():
    sizes = floats(2.9, 0, -1), floats(3.5, 4, -0.5)
    (output,) = check_operator(calling("crop", "crop_h", "crop_w"), images(), *sizes, dali=EXACT, empty=False)
    assert [sample.shape[:2] for sample in output.samples] == [(2, 3), (14, 4), (7, 17)]


def test_a_flat_image_has_no_depth_to_crop():
    expected = check_operator(calling("crop", crop_d=1, crop_h=4, crop_w=5), images(), dali=EXACT, empty=False)
    with pytest.warns(UserWarning, match=r"fn\.crop .*depth has no effect"):
        (found,) = run(calling("crop", crop=[3, 4, 5]), images())
    np.testing.assert_array_equal(found.samples, expected[0].samples)


def drawn_windows(runner, height, width, **arguments):
    """Rows of (top, left, height, width), read from an image whose pixels hold their own coordinates."""
    places = np.dstack([*np.mgrid[:height, :width], np.zeros((height, width))]).astype(np.uint8)
    (output,) = runner(calling("decoders.image_random_crop", **arguments), [save(places, "BMP")] * 500)
    return np.array([(*sample[0, 0, :2], *sample.shape[:2]) for sample in output.samples], int)


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
@pytest.mark.parametrize(
    ("height", "width", "arguments"),
    [
        (30, 40, {}),
        (60, 20, {}),
        (3, 3, {}),
        (30, 40, {"random_area": [0, 0.4]}),
        (30, 40, {"random_area": [0.9, 1]}),
        (30, 40, {"random_aspect_ratio": [0.5, 3], "num_attempts": 1}),
    ],
)
def test_random_windows_have_dalis_distribution(height, width, arguments):
    ours, theirs = (drawn_windows(runner, height, width, **arguments) for runner in (run, run_dali))
    assert ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-3


@pytest.mark.parametrize(
    ("height", "width", "arguments", "size"),
    [
        (8, 200, {}, (8, 10)),
        (200, 8, {}, (10, 8)),
        (1, 9, {}, (1, 1)),
        (30, 40, {"num_attempts": 0}, (30, 40)),
        (30, 40, {"random_area": [0.5, 0.6], "random_aspect_ratio": [8, 10]}, (5, 40)),
        (30, 40, {"random_area": 0.5, "random_aspect_ratio": 1}, (24, 24)),
    ],
)
def test_when_one_size_fits_it_is_placed_anywhere(height, width, arguments, size):
    windows = drawn_windows(run, height, width, **arguments)
    assert set(map(tuple, windows[:, 2:].tolist())) == {size}
    room = np.subtract((height, width), size)
    np.testing.assert_allclose(
        [windows[:, :2].min(axis=0), windows[:, :2].max(axis=0)], [(0, 0), room], atol=0.02 * room.max()
    )


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (calling("crop", crop=[2, 2], crop_w=2), "'crop' and 'crop_w' cannot be used together"),
        (calling("crop", crop=[1, 2, 3, 4]), r"'crop' must be \(height, width\).*not 4 values"),
        (calling("crop", crop=[2, np.nan]), "count of pixels"),
        (calling("crop", crop=[2, 2], crop_pos_x=1.5), "between 0 and 1, but sample 0"),
        (calling("random_resized_crop", size=4, random_area=[1, 0.5]), "'random_area' must be a lower and an upper"),
        (calling("random_resized_crop", size=4, random_aspect_ratio=[0, 1]), "must be above zero"),
    ],
)
def test_bad_arguments(graph, message):
    assert_refused(graph, images(), saying=message)
