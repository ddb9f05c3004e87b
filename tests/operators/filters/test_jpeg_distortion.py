import io

import numpy as np
import pytest
from PIL import Image
from support.check import EXACT, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images, ints, noise

NAME = "jpeg_compression_distortion"


def saved_and_loaded(image, quality=50):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=int(np.clip(quality, 1, 100)))
    return np.array(Image.open(file))


@pytest.mark.parametrize("harsh", [False, True])
def test_the_pixels_are_libjpegs(harsh):
    samples = [noise((*shape, 3)) for shape in [(1, 1), (4, 4), (16, 32), (37, 53), (24, 40), (18, 130)]]
    data = Data([sample // 128 * 255 if harsh else sample for sample in samples], "HWC")
    check_operator(
        calling(NAME, "quality"), data, ints(50, 75, 1000, -5, 20, 93), reference=saved_and_loaded, dali=EXACT
    )


def test_sequences():
    check_operator(calling(NAME), images("FHWC"), reference=lambda frames: np.stack([*map(saved_and_loaded, frames)]))


def test_refusals():
    assert_refused(calling(NAME), images(channels=1), saying="3 channels")
    assert_refused(calling(NAME), images("CHW"), saying="with 'CHW'")
    assert_refused(calling(NAME), images(dtype="float32"), saying="must be UINT8")
