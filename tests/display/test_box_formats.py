"""Boxes whose values fit both conventions are drawn as their operator wrote them."""

import numpy as np
import pytest

from stoker import fn, types
from stoker._data.batch import Batch
from stoker._display.box_formats import find_box_format
from stoker._display.drawing import COLORS
from stoker._display.samples import Tiles

BOX = np.float32([[0.25, 0.25, 0.5, 0.5]])


def coco(**options):
    return fn.readers.coco(file_root=".", annotations_file="boxes.json", **options)


def batches(*samples):
    image = Batch.from_samples([np.full((256, 256, 3), 100, np.uint8)], "HWC")
    return [image, *(Batch.from_samples([sample]) for sample in samples)]


@pytest.mark.parametrize(
    ("graph", "form"),
    [
        (lambda: coco()[1], "xywh"),
        (lambda: fn.pad(coco(ltrb=True)[1]).gpu(), "ltrb"),
        (lambda: fn.readers.coco(file_root=".", preprocessed_annotations="saved")[1], None),
        (lambda: fn.bb_flip(types.Constant(BOX)), "xywh"),
        (lambda: fn.random_bbox_crop(types.Constant(BOX))[2], "ltrb"),
        (lambda: fn.random_bbox_crop(types.Constant(BOX), bbox_layout="xyWH")[2], "xywh"),
        (lambda: fn.bbox_rotate(types.Constant(BOX), angle=1, input_shape=[8, 8]), "ltrb"),
        (lambda: coco()[1] * 2, None),
    ],
)
def test_the_operator_tells_the_format(graph, form):
    assert find_box_format(graph()._edge) == form


@pytest.mark.parametrize(("override", "right"), [(None, 191), ("ltrb", 128)])
def test_the_reader_comes_before_the_guess_and_the_user_before_both(override, right):
    (image,) = Tiles(batches(BOX), 1, [node._edge for node in coco()[:2]], override).images
    assert (image[100, right] == COLORS[0]).all()


def test_a_polygon_has_its_boxs_colour():
    vertices = np.float32([[0.1, 0.8], [0.9, 0.8], [0.5, 0.9]])
    (image,) = Tiles(batches(BOX, np.int32([3]), np.int32([[0, 0, 3]]), vertices), 1).images
    assert (image[204, 128] == COLORS[3]).all()
