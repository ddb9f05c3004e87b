import numpy as np
import pytest
from scipy import stats
from support.boxes import assert_same_distribution, draw
from support.check import check_operator
from support.pipelines import run


def check_random(graph, *inputs, **options):
    return check_operator(graph, *inputs, dali=None, on_host=True, empty=False, **options)


@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.2, 0.2), (0.5, 3), (2, 5), (400, 0.7)])
def test_beta(alpha, beta):
    (draws,) = check_random(
        lambda api: api.fn.random.beta(alpha=alpha, beta=beta, shape=[1500], dtype=api.types.FLOAT64), batch_size=3
    )
    assert stats.kstest(np.ravel(draws.samples), stats.beta(alpha, beta).cdf).pvalue > 1e-3


def test_beta_with_tiny_parameters_gives_the_two_ends():
    (draws,) = draw(lambda api: api.fn.random.beta(alpha=1e-30, beta=3e-30))
    assert set(np.ravel(draws)) == {0, 1}
    assert np.mean(draws) == pytest.approx(0.25, abs=0.04)


def test_choice_of_rows_with_chances_for_each_sample():
    rows = [np.int16([[1, 2], [3, 4], [5, 6]]), np.int16([[7, 8], [9, 10]])]
    chances = [np.float32([0.25, 0, 0.75]), np.float32([0, 1])]
    (draws,) = check_random(lambda api, a, p: api.fn.random.choice(a, p=p, shape=[40, 50]), rows, chances)
    for found, choices, wanted in zip(draws.samples, rows, chances, strict=True):
        assert (found.shape, found.dtype) == ((40, 50, 2), np.int16)
        shares = [(found == row).all(axis=2).mean() for row in choices]
        assert shares == pytest.approx(wanted, abs=0.03) and sum(shares) == 1


@pytest.mark.parametrize("arguments", [(5, None), ([0.5, 2.5, 7.0], [0.1, 0.6, 0.3])])
def test_choice_is_dalis(arguments):
    assert_same_distribution(
        lambda api: api.fn.random.choice(arguments[0], p=arguments[1]), features=lambda x: [x, x.itemsize, x.ndim]
    )


def test_choice_of_filters_drives_resize():
    def graph(api, image):
        kind = api.fn.random.choice([api.types.INTERP_NN, api.types.INTERP_LINEAR])
        return api.fn.resize(image, size=[1, 4], interp_type=kind)

    (images,) = draw(graph, np.uint8([[[0], [200]]]), count=30)
    assert {tuple(image.ravel()) for image in images} == {(0, 0, 200, 200), (0, 50, 150, 200)}


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda api: api.fn.random.choice(0), "at least one choice"),
        (lambda api: api.fn.random.choice(2.5), "must be whole"),
        (lambda api: api.fn.random.choice(3, p=[0.5, 0.5]), "a value for each choice"),
        (lambda api: api.fn.random.choice(2, p=[0.5, 0.7]), "total 1"),
        (lambda api: api.fn.random.beta(alpha=float("nan")), "above zero"),
        (lambda api: api.fn.roi_random_crop(crop_shape=[9], roi_start=[0], roi_end=[1], in_shape=[5]), "as large as"),
        (lambda api: api.fn.roi_random_crop(crop_shape=[2], roi_start=[0, 0], roi_end=[1]), "has 2 values"),
    ],
)
def test_refusals(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(graph, batch_size=1)


def test_roi_crop_takes_every_best_place():
    def graph(api, data):
        return api.fn.roi_random_crop(data, crop_shape=[4, 4], roi_start=[1, 1], roi_shape=[2, 6])

    (anchors,) = check_random(graph, [np.zeros((5, 8))] * 60)
    assert set(map(tuple, anchors.samples)) == {(y, x) for y in (0, 1) for x in (1, 2, 3)}


@pytest.mark.parametrize("in_shape", [None, [12, 30]])
def test_roi_crop_is_dalis(in_shape):
    assert_same_distribution(
        lambda api: api.fn.roi_random_crop(crop_shape=[9, 4], roi_start=[2, 5], roi_end=[6, 25], in_shape=in_shape),
        features=lambda anchor: [*anchor, anchor.itemsize],
    )


@pytest.mark.parametrize(("shape", "layout"), [((5, 8, 3), "HWC"), ((3, 5, 8), "CHW"), ((2, 5, 8, 3), "FHWC")])
def test_a_flat_roi_window_is_over_height_and_width(shape, layout):
    def graph(api):
        image = api.types.Constant(np.zeros(shape, np.uint8), layout=layout)
        return api.fn.roi_random_crop(image, crop_shape=[4, 4], roi_start=[1, 1], roi_shape=[2, 6])

    (anchors,) = run(graph, batch_size=60)
    assert set(map(tuple, anchors.samples)) == {(y, x) for y in (0, 1) for x in (1, 2, 3)}
    if layout == "HWC":
        assert_same_distribution(graph, features=lambda anchor: [*anchor, anchor.itemsize])


def test_crop_generator_passes_over_leading_channels():
    def graph(api, shapes):
        return tuple(api.fn.random_crop_generator(shapes))

    np.testing.assert_equal(run(graph, [np.int64([3, 50, 40])]), run(graph, [np.int64([50, 40])]))


def test_crop_generator():
    def graph(api, shapes):
        return tuple(api.fn.random_crop_generator(shapes, random_area=[0.2, 0.6]))

    shapes = [np.int64([100, 200, 3]), np.int64([50, 40])] * 5
    anchors, sizes = (np.array(data.samples) for data in check_random(graph, shapes))
    extents = np.array([shape[:2] for shape in shapes])
    assert (anchors >= 0).all() and (anchors + sizes <= extents).all()
    assert (np.abs(sizes.prod(axis=1) / extents.prod(axis=1) - 0.4) < 0.22).all()
    assert_same_distribution(graph, shapes[0], features=lambda anchor, size: [*anchor, *size, size.itemsize])
