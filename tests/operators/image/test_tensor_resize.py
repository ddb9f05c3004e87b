import numpy as np
import pytest
from support.check import ROUNDING, check_operator
from support.pipelines import run
from support.samples import assert_refused, calling, floats, images, noise

from stoker.types import DALIDataType, DALIInterpType


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize(
    ("layout", "arguments"),
    [
        ("HWC", {"sizes": [5, 20, 3]}),
        ("HWC", {"sizes": [0, 20, 3]}),
        ("HWC", {"sizes": [20, 5], "axis_names": "WH", "mode": "not_larger"}),
        ("HWC", {"sizes": [6, 6, 3], "mode": "not_smaller", "max_size": 9}),
        ("HWC", {"sizes": [6], "axes": [1], "interp_type": DALIInterpType.INTERP_CUBIC}),
        ("HWC", {"sizes": [5], "axes": [-1], "dtype": DALIDataType.FLOAT}),
        ("CHW", {"scales": [1, 0.47, -1.3], "size_rounding": "truncate"}),
        ("CHW", {"scales": 0.63, "axes": [1, 2], "size_rounding": "ceil", "alignment": [0, 1]}),
        ("CHW", {"scales": 0.63, "axes": [1, 2], "subpixel_scale": False, "antialias": False}),
        ("FHWC", {"scales": [2, 1], "axis_names": "HW", "roi_start": [1, 6], "roi_end": [5, 2]}),
        ("DHWC", {"sizes": [3, 4, 5], "axes": [0, 1, 2]}),
        ("DHWC", {"scales": [2, 0.5], "axis_names": "DW"}),
        ("HW", {"scales": [0.5, 0], "mode": "stretch"}),
    ],
)
def test_against_dali(layout, arguments, dtype):
    check_operator(calling("tensor_resize", **arguments), images(layout, dtype), across_devices=ROUNDING, empty=False)


def test_halving_a_signal_without_antialiasing_averages_pairs():
    samples = [noise(10, "f4"), noise(64, "f4")]
    graph = calling("tensor_resize", "scales", antialias=False)
    check_operator(
        graph, samples, floats([0.5], [0.5]), reference=lambda x, _: (x[::2] + x[1::2]) / 2, tolerance=ROUNDING
    )


def test_four_axes_at_once():
    graph = calling("tensor_resize", scales=2, interp_type=DALIInterpType.INTERP_NN)
    check_operator(graph, images("FHWC"), reference=lambda x: np.kron(x, np.ones((2,) * 4, np.uint8)), dali=None)


def test_refusals():
    assert_refused(calling("tensor_resize", sizes=[1, 2]), images(), saying="'sizes' must have 3 values")
    assert_refused(calling("tensor_resize", scales=np.inf), images(), saying="a count of pixels")
    with pytest.raises(ValueError, match="needs 'sizes'"):
        run(calling("tensor_resize", scales=2, mode="not_larger"), images())
