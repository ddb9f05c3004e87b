import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

EXAMPLES = Path(__file__).parents[2] / "examples"
DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]


def load(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


def first_batch(pipeline, *arguments, batch_size, **options):
    with pipeline(*arguments, batch_size=batch_size, num_threads=2, seed=3, **options) as pipe:
        return [output.as_cpu().as_array() for output in pipe.run()]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("ssd_detection", "step 2: images (8, 3, 300, 300), targets (8, 8732, 4)"),
        ("medical_segmentation", "step 2: scans (4, 1, 32, 32, 32), labels (4, 1, 32, 32, 32)"),
        ("multi_crop", "step 1: 8 views, from (8, 3, 224, 224) down to (8, 3, 96, 96)"),
    ],
)
def test_runs_with_no_arguments(name, line, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert line in capsys.readouterr().out


@pytest.mark.parametrize("device", DEVICES)
def test_ssd_targets_lie_on_their_objects(tmp_path, device):
    example = load("ssd_detection")
    batch = first_batch(example.ssd_pipeline, *example.generate(tmp_path, 16), device, batch_size=16)
    assert (batch[2].max(axis=1) == 0).sum() == 4  # the pictures with no objects
    for picture, targets, classes in zip(*batch, strict=True):
        pixels = picture.transpose(1, 2, 0) * example.STD + example.MEAN
        for label in set(classes) - {0}:
            ((x, y, width, height),) = np.unique(targets[classes == label], axis=0) * example.SIDE
            coloured = (np.ptp(pixels, axis=2) > 25) & (pixels.argmax(axis=2) == label - 1)
            inside = ndimage.binary_opening(coloured, np.ones((12, 12)))  # JPEG leaves fringes around the other object
            rows, columns = np.nonzero(inside)
            found = [columns.min(), rows.min(), columns.max(), rows.max()]
            np.testing.assert_allclose(found, [x - width / 2, y - height / 2, x + width / 2, y + height / 2], atol=10)


@pytest.mark.parametrize("device", DEVICES)
def test_labels_stay_on_their_lesions(tmp_path, device):
    example = load("medical_segmentation")
    batch = first_batch(
        example.segmentation_pipeline, example.generate(tmp_path), device, batch_size=8, lesion_share=1.0
    )
    assert sorted(batch[1].max(axis=(1, 2, 3, 4))) == [1] * 4 + [2] * 4
    for scan, labels in zip(*batch, strict=True):
        assert len(np.unique(labels)) == 2
        bright, lesion = scan > labels.max() / 2, labels > 0
        assert (bright & lesion).sum() / (bright | lesion).sum() > 0.8


@pytest.mark.parametrize("device", DEVICES)
def test_views_differ_but_show_one_picture(tmp_path, device):
    example = load("multi_crop")
    views = first_batch(example.multi_crop_pipeline, example.generate(tmp_path, 8), device, batch_size=8)
    runs_across = np.array([view.std(axis=2).mean(axis=(1, 2)) > view.std(axis=3).mean(axis=(1, 2)) for view in views])
    assert (runs_across == runs_across[0]).all() and runs_across[0].sum() == 4
    assert len({sample.tobytes() for view in views for sample in view}) == 64
