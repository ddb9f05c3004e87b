"""What is drawn for each kind of output."""

import numpy as np
import pytest

from stoker._data.batch import Batch
from stoker._display.contact_sheet import contact_sheet
from stoker._display.drawing import COLORS
from stoker._display.samples import Tiles

GRAY = np.full((128, 256, 3), 100, np.uint8), "HWC"


def draw(*outputs, **options):
    pairs = [output if isinstance(output, tuple) else (output, "") for output in outputs]
    return Tiles([Batch.from_samples([sample], layout) for sample, layout in pairs], 1, **options)


@pytest.mark.parametrize(
    ("box", "form"),
    [
        ([0.25, 0.5, 0.75, 0.75], None),
        ([64, 64, 192, 96], None),
        ([64, 64, 128, 32], None),
        ([0.25, 0.5, 0.5, 0.25], "xywh"),
    ],
)
def test_boxes_in_every_convention(box, form):
    (image,) = draw(GRAY, np.float32([box, [0, 0, 0, 0]]), box_format=form).images
    rows, columns = np.nonzero((image == COLORS[0]).all(axis=2))
    np.testing.assert_allclose([columns.min(), rows.min(), columns.max(), rows.max()], [64, 64, 192, 96], atol=1)


def test_a_box_has_its_labels_colour():
    tiles = draw(GRAY, np.float32([[0.25, 0.5, 0.75, 0.75]]), np.int32([2]))
    assert tiles.notes[2] == "the boxes' labels"
    assert (tiles.images[0][80, 192] == COLORS[2]).all()


def test_masks_tint_and_a_second_image_stands_beside():
    mask = np.zeros((128, 256), np.uint8)
    mask[:10] = 2
    (image,) = draw(GRAY, (mask, "HW"), GRAY).images
    assert image.shape == (128, 514, 3)
    assert (image[:10, :256] == 50 + COLORS[1] // 2).all()
    assert (image[10:, :256] == 100).all()


def test_polygons():
    (image,) = draw(GRAY, np.int32([[1, 0, 3]]), np.float32([[0, 0], [256, 0], [0, 128]])).images
    assert (image[0] == COLORS[1]).all()
    assert (image[100, 200] == 100).all()


@pytest.mark.parametrize(
    ("layout", "chosen"), [("FHWC", [0, 3, 7, 10]), ("CFHW", [0, 3, 7, 10]), ("DHWC", [2, 4, 6, 8])]
)
def test_frames_and_slices(layout, chosen):
    planes = np.broadcast_to(np.arange(11, dtype=np.uint8)[:, None, None, None] * 20, (11, 16, 16, 3))
    (image,) = draw((np.moveaxis(planes, 3, layout.index("C")), layout)).images
    assert (image[64, 64::130, 0] // 20).tolist() == chosen


@pytest.mark.parametrize("layout", ["ft", "tf"])
def test_low_frequencies_are_at_the_bottom(layout):
    power = np.zeros((64, 30), np.float32)
    power[0] = 1
    (image,) = draw((power if layout == "ft" else power.T, layout)).images
    assert image[-1].min() > image[:-2].max()


def test_a_waveform_reaches_its_amplitude():
    (image,) = draw(np.sin(np.arange(8000, dtype=np.float32)) / 2).images
    assert np.flatnonzero(image.any(axis=(1, 2)))[[0, -1]].tolist() == [32, 95]


@pytest.mark.parametrize("dtype", [np.float16, np.bool_, np.int64, np.float32])
@pytest.mark.parametrize(
    ("shape", "layout"), [((0, 5, 3), "HWC"), ((1, 9000, 2), "HWC"), ((0, 4), "ft"), ((9, 9), ""), ((3, 9, 9), "")]
)
def test_odd_samples_are_drawn_without_complaint(shape, layout, dtype):
    values = np.resize(np.array([np.nan, np.inf, -3, 1] if np.dtype(dtype).kind == "f" else [0, 1], dtype), shape)
    with np.errstate(all="raise", under="ignore"):
        tiles = draw((values, layout), np.array(-1.5))
    assert contact_sheet(tiles.images).startswith(b"\x89PNG")
