"""With DALI_EXTRA_PATH set, every image under it is decoded, on both devices."""

import os
from pathlib import Path

import numpy as np
import pytest
from support.image_files import picture, save
from support.pipelines import run
from support.programs import run_python

from stoker import _settings
from stoker.errors import SampleError

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".jp2", ".pnm", ".ppm", ".pgm", ".pbm", ".gif"}
SUFFIXES |= {".avif", ".heic", ".jxl"}
ROOT = _settings.EXTRA_PATH.get()
IMAGES = sorted(path for path in Path(ROOT).rglob("*") if path.suffix.lower() in SUFFIXES) if ROOT else []
IN_EXTRA = pytest.mark.skipif(not ROOT, reason="DALI_EXTRA_PATH is not set")


def pillow_decodes(path):
    from PIL import Image

    try:
        with Image.open(path) as image:
            return bool(image.load())
    except Exception:
        return False


@IN_EXTRA
def test_extra_path_holds_images():
    assert IMAGES, f"DALI_EXTRA_PATH is {ROOT!r}, which holds no images"


@IN_EXTRA
@pytest.mark.parametrize("path", IMAGES, ids=lambda path: os.path.relpath(path, ROOT))
def test_extra_image_decodes_alike_on_both_devices(path):
    def decode(device):
        return run(
            lambda api, data: api.fn.decoders.image(data, device=api.decoder_device), [path.read_bytes()], device=device
        )

    try:
        (image,) = decode("cpu")[0].samples
    except SampleError as error:  # such collections hold damaged files on purpose
        assert not pillow_decodes(path), error
        pytest.skip(error.failures[0].cause)
    assert image.size and image.shape[2] == 3
    np.testing.assert_array_equal(decode("gpu")[0].samples[0], image)


def test_setting_the_variable_adds_a_test_for_each_image(tmp_path):
    (tmp_path / "db").mkdir()
    for name, format in (("db/a.JPG", "JPEG"), ("b.png", "PNG")):
        (tmp_path / name).write_bytes(save(picture(), format))
    arguments = ("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "test_extra_image_")
    assert "2 passed" in run_python(*arguments, DALI_EXTRA_PATH=str(tmp_path)).stdout
