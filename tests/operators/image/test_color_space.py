import itertools

import numpy as np
import pytest
from support.check import DALI, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images

from stoker import types

# Black, white, red and blue.
COLORS = {
    types.RGB: [[0, 0, 0], [255, 255, 255], [255, 0, 0], [0, 0, 255]],
    types.BGR: [[0, 0, 0], [255, 255, 255], [0, 0, 255], [255, 0, 0]],
    types.YCbCr: [[16, 128, 128], [235, 128, 128], [81, 90, 240], [41, 240, 110]],
    types.GRAY: [[0], [255], [76], [29]],
}


def converting(source, target):
    return calling("color_space_conversion", image_type=source, output_type=target)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(COLORS, COLORS)), ids=lambda space: space.name)
def test_every_pair(source, target):
    count = 2 if source == types.GRAY else 4
    data = images(channels=len(COLORS[source][0]))
    data.samples[0][0, :count] = COLORS[source][:count]
    (output,) = check_operator(converting(source, target), data, dali=None if source == target else DALI)
    np.testing.assert_allclose(output.samples[0][0, :count], COLORS[target][:count], atol=1)


@pytest.mark.parametrize("data", [images("FHWC"), images("DHWC"), images("FDHWC").samples, images().samples])
def test_layouts(data):
    check_operator(converting(types.RGB, types.BGR), data, reference=lambda sample: sample[..., ::-1])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (images(dtype="float32"), "must be uint8.*fn.cast"),
        (images("CHW"), "channels last"),
        (Data([np.zeros(3, np.uint8)]), "channels last"),
        (images(channels=4), "must have 3 channel.*sample 0 has 4"),
    ],
)
def test_bad_input(data, message):
    assert_refused(converting(types.RGB, types.GRAY), data, saying=message)
