import itertools

import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images, noise

from stoker.types import DALIDataType


@pytest.mark.parametrize("perm", list(itertools.permutations(range(4))))
def test_every_order(perm):
    check_operator(calling("transpose", perm=perm), images("FHWC"), reference=lambda x: x.transpose(perm), dali=EXACT)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("perm", [(2, 0, 1), (1, 2, 0), (1, 0, 2), (2, 1, 0)])
def test_samples_of_several_tiles(perm, dtype):
    shapes = [(50, 70, 3), (3, 45, 67), (2, 40, 4), (4, 1, 2), (33, 2, 131), (1, 1, 1)]
    samples = [noise(shape, dtype) for shape in shapes]
    check_operator(calling("transpose", perm=perm), samples, reference=lambda x: x.transpose(perm), dali=EXACT)


@pytest.mark.parametrize("shape", [(), (5,), (1, 5, 1), (2, 1, 3, 2, 2, 3, 2, 2, 2)])
def test_axes_are_reversed_by_default(shape):
    check_operator(calling("transpose"), [noise(shape)], reference=np.transpose, dali=None, empty=False)


@pytest.mark.parametrize(
    ("arguments", "layout"), [({}, "CWH"), ({"transpose_layout": False}, "HWC"), ({"output_layout": "abc"}, "abc")]
)
def test_layouts(arguments, layout):
    (output,) = check_operator(calling("transpose", **arguments), images(), reference=np.transpose, dali=EXACT)
    assert output.layout == layout


@pytest.mark.parametrize("after", ["flip", "cast", "crop_mirror_normalize", "resize"])
def test_steps_after_a_fused_transposition(after):
    arguments = {"cast": {"dtype": DALIDataType.FLOAT}, "resize": {"size": [4, 5]}}.get(after, {})

    def graph(api, x):
        return calling(after, **arguments)(api, api.fn.transpose(api.fn.crop(x, crop=[6, 7]), perm=[2, 0, 1]))

    check_operator(graph, images(), empty=False)


def test_refusals():
    assert_refused(calling("transpose", perm=[0, 1]), images(), saying="each of the input's 3 axes")
    assert_refused(calling("transpose", perm=[0, 1, 1]), images(), saying="more than once")
    assert_refused(calling("transpose"), Data([noise((2,) * 9)]), saying="at most 8")
