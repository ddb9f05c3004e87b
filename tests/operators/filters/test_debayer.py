import cv2
import numpy as np
import pytest
from support.check import DALI, EXACT, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images, ints, noise

POSITIONS = ints([0, 0], [0, 1], [1, 0], [1, 1])
CODES = {"bilinear_ocv": "RGB", "edgeaware_ocv": "RGB_EA", "vng_ocv": "RGB_VNG", "gray_ocv": "GRAY"}


def mosaics(dtype="uint8"):
    return Data([noise(shape, dtype) for shape in [(12, 300), (10, 8), (14, 70), (4, 6)]], "HW")


@pytest.mark.parametrize(
    ("algorithm", "dtype"), [(name, "uint8") for name in CODES] + [(name, "uint16") for name in CODES if name[0] != "v"]
)
def test_opencvs_algorithms(algorithm, dtype):
    def reference(mosaic, position):
        pattern = [["BG", "GB"], ["GR", "RG"]][position[0]][position[1]]
        return np.atleast_3d(cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{pattern}2{CODES[algorithm]}")))

    tolerance = DALI if algorithm in ("vng_ocv", "gray_ocv") else EXACT
    # Older releases of OpenCV treat the edges otherwise in VNG, so there it is DALI that is the reference.
    reference = None if algorithm == "vng_ocv" else reference
    graph = calling("debayer", "blue_position", algorithm=algorithm)
    check_operator(graph, mosaics(dtype), POSITIONS, reference=reference, tolerance=tolerance, dali=tolerance)


@pytest.mark.parametrize("algorithm", ["default_npp", "vng_ocv"])
def test_a_flat_colour_comes_back(algorithm):
    tiles = [np.roll([[200, 90], [90, 30]], position, (0, 1)).astype(np.uint8) for position in POSITIONS]
    data = Data([np.tile(tile, (1 + 3 * number, 20)) for number, tile in enumerate(tiles)], "HW")
    graph = calling("debayer", "blue_position", algorithm=algorithm)
    check_operator(
        graph, data, POSITIONS, reference=lambda m, _: np.full((*m.shape, 3), (200, 90, 30), "u1"), dali=None
    )


def test_green_follows_edges_with_default_npp():
    stripes = np.tile((np.arange(40, dtype=np.uint16) ** 2 * 40), (8, 1))
    graph = calling("debayer", blue_position=[0, 0], algorithm="default_npp")
    (found,) = check_operator(graph, Data([stripes, stripes.T], "HW"), dali=None)
    np.testing.assert_array_equal(found.samples[0][..., 1], stripes)
    np.testing.assert_array_equal(found.samples[1][..., 1], stripes.T)


def test_a_pattern_for_each_frame():
    data = Data([noise((2, 4, 6, 1)), noise((1, 8, 4, 1))], "FHWC")
    positions = Data(ints([[0, 1], [1, 1]], [[1, 0]]), "F*")
    check_operator(calling("experimental.debayer", "blue_position"), data, positions, dali=EXACT, empty=False)


def test_refusals():
    graph = calling("debayer", blue_position=[0, 0])
    assert_refused(graph, images("HW"), saying="must be even")
    assert_refused(graph, images("HWC"), saying="one channel")
    assert_refused(graph, mosaics("float32"), saying="UINT8 or UINT16")
    assert_refused(calling("debayer", blue_position=[0, 2]), mosaics(), saying="zeros and ones")
