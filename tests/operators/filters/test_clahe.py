import cv2
import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, images, noise


def dim_images(channels):
    """Tiles fit both axes of the first, one of the second, and are more than the pixels of the last."""
    shapes = [(48, 64), (30, 530), (37, 41), (2, 3)]
    return Data([noise((*shape, channels)) // (2 + number) for number, shape in enumerate(shapes)], "HWC")


def equalised(image, clip_limit=2.0):
    planes = [cv2.createCLAHE(clip_limit, (4, 3)).apply(plane) for plane in cv2.split(image)]
    return np.dstack(planes)


def equalised_lightness(image):
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    lab[..., :1] = equalised(lab[..., :1])
    return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)


def clahe(clip_limit=2.0, **arguments):
    return calling("clahe", **{"tiles_x": 4, "tiles_y": 3} | arguments, clip_limit=clip_limit)


@pytest.mark.parametrize(("channels", "limit"), [(1, 0.0), (1, 3.7), (3, 40.0)])
def test_each_channel(channels, limit):
    graph = clahe(limit, luma_only=channels == 1)
    check_operator(graph, dim_images(channels), reference=lambda image: equalised(image, limit), dali=EXACT)


def test_lightness():
    check_operator(clahe(), dim_images(3), reference=equalised_lightness, dali=EXACT)


def test_a_million_colours_give_opencvs_values():
    image = noise((1000, 1001, 3))
    np.testing.assert_array_equal(run(clahe(), Data([image], "HWC"))[0].samples[0], equalised_lightness(image))


def test_sequences_and_gray_beside_colour():
    def reference(frames):
        return np.stack([(equalised if frames.shape[-1] == 1 else equalised_lightness)(frame) for frame in frames])

    data = Data([noise((2, 9, 8, 1)), noise((1, 7, 12, 3))], "FHWC")
    check_operator(clahe(), data, reference=reference, dali=None)


def test_refusals():
    assert_refused(clahe(), images(channels=4), saying="1 or 3 channels")
    assert_refused(clahe(), images("CHW"), saying="not UINT8 with 'CHW'")
    assert_refused(clahe(), images(dtype="uint16"), saying="must be UINT8")
    with pytest.raises(ValueError, match="at most 65536 tiles"):
        run(clahe(tiles_x=10**9), images())
