from collections import Counter

import numpy as np
import pytest
from scipy import ndimage
from support.boxes import assert_same_distribution, draw
from support.check import EXACT, check_operator
from support.pipelines import run

MAP = np.int32([[1, 0, 0, 2, 0], [0, 1, 0, 2, 0], [0, 0, 0, 0, 3], [1, 1, 1, 0, 0], [0, 0, 1, 0, 2]])


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f2", "f4", "?"])
def test_the_only_foreground_pixel_is_found(dtype):
    masks = [np.zeros(shape, dtype) for shape in ((3, 4, 5), (30, 20, 19), (1, 1, 1))]
    for mask, index in zip(masks, (59, 8192, 0), strict=True):
        mask.flat[index] = 1
    check_operator(
        lambda api, mask: api.fn.segmentation.random_mask_pixel(mask, foreground=1),
        masks,
        reference=lambda mask: np.argwhere(mask)[0],
        dali=None if dtype in ("f2", "?") else EXACT,
        on_host=True,
        empty="must have a pixel",
    )


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, MAP > -9),
        ({"foreground": 1}, MAP > 0),
        ({"foreground": 1, "threshold": 1.5}, MAP > 1),
        ({"foreground": 1, "threshold": -0.5}, MAP > -9),
        ({"foreground": 1, "value": 2}, MAP == 2),
        ({"foreground": 1, "value": 0}, MAP == 0),
        ({"foreground": 1, "value": 258}, MAP > -9),
    ],
)
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_pixels_are_drawn_evenly(options, wanted, dtype):
    (pixels,) = draw(lambda api, mask: api.fn.segmentation.random_mask_pixel(mask, **options), MAP.astype(dtype))
    counts, mean = Counter(map(tuple, pixels)), len(pixels) / wanted.sum()
    assert set(counts) == set(map(tuple, np.argwhere(wanted)))
    assert max(abs(count - mean) for count in counts.values()) < 4.5 * mean**0.5


@pytest.mark.parametrize(("shape", "dtype"), [((40,), "i8"), ((9, 37), "u1"), ((4, 5, 11), "i2"), ((2, 3, 4, 5), "u4")])
def test_objects_are_scipys(shape, dtype):
    mask = np.random.default_rng(1).choice(3, shape, p=[0.25, 0.6, 0.15]).astype(dtype)
    expected = {
        (*(part.start for part in box), *(part.stop for part in box), label)
        for label in (1, 2)
        for box in ndimage.find_objects(ndimage.label(mask == label)[0])
    }
    boxes, labels = draw(
        lambda api, mask: tuple(api.fn.segmentation.random_object_bbox(mask, format="box", output_class=True)), mask
    )
    assert {(*box, int(label)) for box, label in zip(boxes, labels, strict=True)} == expected


@pytest.mark.parametrize("form", ["anchor_shape", "start_end"])
def test_the_largest_object_of_a_class(form):
    def reference(mask, classes):
        start, end = {1: ([3, 0], [5, 3]), 2: ([0, 3], [2, 4]), 7: ([0, 0], mask.shape)}[classes[0]]
        start, end = np.int32(start), np.int32(end)
        return start, end - start * (form == "anchor_shape"), classes[0] * (classes[0] != 7)

    check_operator(
        lambda api, mask, classes: tuple(
            api.fn.segmentation.random_object_bbox(mask, classes=classes, k_largest=1, format=form, output_class=True)
        ),
        [MAP, MAP[:3], MAP[:2], MAP[:0]],
        [np.int32(classes) for classes in ([1], [2, 9], [7], [7])],
        reference=reference,
        dali=EXACT,
        on_host=True,
        empty=False,
    )


@pytest.mark.parametrize(
    "options",
    [
        {"output_class": True, "foreground_prob": 0.7},
        {"ignore_class": True, "k_largest": 2},
        {"ignore_class": True, "cache_objects": True},
        {"output_class": True, "classes": [2, 1, 8], "class_weights": [3.0, 1.0, 5.0]},
        {"output_class": True, "class_weights": [1.0, 2.0, 4.0], "threshold": [2, 1]},
        {"output_class": True, "class_weights": [1.0, 2.0, 4.0], "background": 2},
        {"output_class": True, "classes": [0, 3], "foreground_prob": 0.5},
    ],
    ids=str,
)
def test_object_distribution_is_dalis(options):
    assert_same_distribution(
        lambda api, mask: tuple(api.fn.segmentation.random_object_bbox(mask, **options)),
        MAP,
        features=lambda *outputs: np.hstack(outputs),
    )


def select(ids, polygons, reindex=False):
    vertices = np.arange(24, dtype=np.float32).reshape(12, 2)

    def graph(api, *inputs):
        return tuple(api.fn.segmentation.select_masks(*inputs, reindex_masks=reindex))

    return graph, [np.int32(row) for row in ids], [np.int32(polygons)] * len(ids), [vertices] * len(ids)


@pytest.mark.parametrize("reindex", [False, True])
def test_select_masks(reindex):
    def reference(ids, polygons, vertices):
        ends = np.cumsum(polygons[ids, 2] - polygons[ids, 1])
        table = np.int32([range(len(ids)) if reindex else ids, np.r_[0, ends][:-1], ends]).T
        return table, np.concatenate([vertices[:0], *(vertices[start:end] for _, start, end in polygons[ids])])

    arguments = select([[2, 0], [], [1]], [[0, 0, 3], [1, 3, 7], [2, 7, 12]], reindex)
    check_operator(*arguments, reference=reference, dali=EXACT, on_host=True)


def test_every_polygon_of_a_mask_is_kept():
    polygons, vertices = run(*select([[0]], [[0, 0, 3], [1, 3, 7], [0, 7, 12]]))
    assert polygons.samples[0].tolist() == [[0, 0, 3], [0, 3, 8]]
    assert (vertices.samples[0][:, 0] / 2).tolist() == [0, 1, 2, 7, 8, 9, 10, 11]


@pytest.mark.parametrize(("ids", "message"), [([0, 0], "twice"), ([5], "no polygon"), ([1], "outside the vertices")])
def test_bad_selections(ids, message):
    with pytest.raises(RuntimeError, match=message):
        run(*select([ids], [[0, 0, 3], [1, 3, 13]]))
