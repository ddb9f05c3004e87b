import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, noise


@pytest.mark.parametrize("shape", [(2, 700, 1), (3, 130, 7), (3, 5, 8), (2, 2, 600)])
def test_long_and_short_rows_are_padded_flipped_and_normalised(shape):
    mean = np.arange(shape[2], dtype=np.float32)

    def reference(sample):
        return np.pad(sample - mean, ((1, 1), (2, 2), (0, 0)), constant_values=-1)[:, ::-1]

    padding = {"crop": [shape[0] + 2, shape[1] + 4], "out_of_bounds_policy": "pad", "fill_values": -1}
    graph = calling("crop_mirror_normalize", mean=mean.tolist(), mirror=1, output_layout="HWC", **padding)
    # Given one fill value and a mean for each channel, DALI pads with whatever lies next in memory.
    check_operator(graph, Data([noise(shape, "int16")], "HWC"), reference=reference, dali=None, empty=False)


def test_an_empty_sample_is_all_padding():
    graph = calling("crop", crop=[2, 3], out_of_bounds_policy="pad", fill_values=9)
    data = Data([noise((0, 0, 2))], "HWC")
    check_operator(graph, data, reference=lambda _: np.full((2, 3, 2), 9, np.uint8), dali=None, empty=False)


def test_too_many_dimensions():
    assert_refused(calling("flip"), Data([noise((1,) * 7)], "ABEFHWC"), saying="at most 6 dimensions")
