import numpy as np
import pytest
from scipy import stats
from support.check import check_operator
from support.pipelines import Data, run

from stoker import dynamic as ndd

CLASSES = [np.int32([index]) for index in range(5)]


def mix(name, images, labels, **options):
    def graph(api, *inputs):
        return tuple(getattr(api.fn, name)(*inputs, **options))

    outputs = check_operator(graph, images, labels, dali=None, empty=False, alone=False)
    return [np.array(data.samples) for data in outputs]


@pytest.mark.parametrize(("dtype", "output"), [("u1", "u1"), ("u1", "f4"), ("f4", "f4"), ("i2", "i2"), ("f2", "f4")])
def test_mixup_blends_images_as_it_does_labels(dtype, output):
    images = np.random.default_rng(0).integers(0, 256, (5, 9, 31, 3)).astype(dtype)
    mixed, labels = mix("mixup", Data(list(images), "HWC"), CLASSES, num_classes=5, dtype=np.dtype(output))
    assert (mixed.dtype, labels.dtype, len(set(labels.diagonal()))) == (output, np.float32, 5)
    np.testing.assert_allclose(labels.sum(axis=1), 1, atol=1e-6)
    expected = np.tensordot(labels.astype(float), images, 1)
    np.testing.assert_allclose(mixed, expected, atol=1e-4 + 0.5 * (output != "f4"))


@pytest.mark.parametrize(
    ("layout", "shape", "dtype"),
    [
        ("HWC", (20, 30, 3), "u1"),
        ("CHW", (3, 20, 30), "f4"),
        ("FHWC", (2, 9, 8, 3), "f2"),
        ("CDHW", (2, 8, 9, 7), "i8"),
    ],
)
def test_cutmix_pastes_one_box_and_labels_its_area(layout, shape, dtype):
    images = Data([np.full(shape, index, dtype) for index in range(5)], layout)
    mixed, labels = mix("cutmix", images, CLASSES, num_classes=5)
    for index, (image, label) in enumerate(zip(mixed, labels, strict=True)):
        np.testing.assert_allclose(np.bincount(image.astype(int).ravel(), minlength=5) / image.size, label, atol=1e-6)
        pasted = np.argwhere(image != index)
        sides = np.ptp(pasted, axis=0) + 1
        assert len(pasted) == sides.prod()
        assert all(side == extent for side, extent, axis in zip(sides, shape, layout, strict=True) if axis in "FC")


def test_soft_labels_and_smoothing():
    soft = np.random.default_rng(0).dirichlet([1] * 7, 5)
    shares, labels = mix("mixup", list(np.eye(5, dtype=np.float32)), list(soft), label_smoothing=0.1)
    np.testing.assert_allclose(labels, 0.9 * shares @ soft + 0.1 / 7, atol=1e-6)


def test_shares_follow_alpha_and_probability():
    images, classes = [np.zeros(1)] * 2000, [np.int64(index % 2) for index in range(2000)]
    (labels,) = run(lambda api, *x: api.fn.mixup(*x, num_classes=2, alpha=2.0, probability=0.6)[1], images, classes)
    shares = np.array(labels.samples)[range(2000), classes]
    assert (shares < 1).mean() == pytest.approx(0.6, abs=0.04)
    assert stats.kstest(shares[shares < 1], stats.beta(2, 2).cdf).pvalue > 1e-3


def test_dynamic_mode():
    images = ndd.as_batch([np.full((8, 8, 1), value, np.uint8) for value in (0, 1)])
    mixed, labels = ndd.cutmix(images, ndd.as_batch(CLASSES[:2]), num_classes=2)
    for image, label in zip(mixed, labels, strict=True):
        assert np.asarray(image).mean() == pytest.approx(np.asarray(label)[1])


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ((2, 3), {"num_classes": 9}, "Resize or crop"),
        ((2, 2), {}, "'num_classes' is needed"),
        ((2, 2), {"num_classes": 4}, r"fn.mixup .* from 0 to 3, but sample 1 has 4"),
    ],
)
def test_refusals(device, sizes, options, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda api, *x: tuple(api.fn.mixup(*x, device=device, **options)), list(map(np.zeros, sizes)), CLASSES[3:])
