"""fn.warp_affine and fn.rotate, against SciPy and DALI."""

import numpy as np
import pytest
from scipy import ndimage
from support.check import DALI, EXACT, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, noise

from stoker.types import DALIDataType, DALIInterpType

NN, LINEAR = DALIInterpType.INTERP_NN, DALIInterpType.INTERP_LINEAR
PLANE = np.float32([[0.913, 0.317, -2.13], [-0.271, 1.093, 0.71]])
SPACE = np.float32([[0.9131, 0.2173, 0.1, -1.13], [-0.1717, 1.0931, 0.2137, 0.31], [0.0513, -0.1139, 0.8, 0.71703]])


def warped(image, matrix, size=None, order=1, fill=None, dtype=None):
    size, dtype = size or image.shape[:-1], np.dtype(dtype or image.dtype)
    centres = np.indices(size)[::-1].reshape(len(size), -1) + 0.5
    points = (matrix[:, :-1] @ centres + matrix[:, -1:] - 0.5)[::-1]
    border = {"mode": "nearest"} if fill is None else {"mode": "grid-constant", "cval": fill}
    planes = [ndimage.map_coordinates(p, points, float, order, **border) for p in np.moveaxis(image, -1, 0) * 1.0]
    result = np.stack(planes, axis=-1).reshape(*size, -1)
    return (result if dtype.kind == "f" else np.rint(result)).astype(dtype)


def small(data):
    """Values that float32 blends to within a level."""
    return Data(
        [s // 2**17 if s.dtype == np.int32 else s // 16 if s.itemsize == 2 else s for s in data.samples], data.layout
    )


@pytest.mark.parametrize("fill", [None, 42])
@pytest.mark.parametrize("interp", [NN, LINEAR])
@pytest.mark.parametrize(
    ("layout", "dtype", "channels"),
    [
        *(("HWC", "uint8", channels) for channels in (1, 2, 3, 4, 5)),
        *(("HWC", dtype, 3) for dtype in ("int16", "uint16", "int32", "float32")),
        *(("DHWC", dtype, channels) for dtype in ("uint8", "float32") for channels in (1, 3)),
    ],
)
def test_warp_affine(layout, dtype, channels, interp, fill):
    matrix = PLANE if layout == "HWC" else SPACE
    check_operator(
        calling("warp_affine", matrix=matrix, interp_type=interp, fill_value=fill),
        small(images(layout, dtype, channels)),
        reference=lambda image: warped(image, matrix, order=int(interp), fill=fill),
        tolerance=DALI if interp == LINEAR else EXACT,
        dali=None if dtype == "uint16" else DALI,
    )


@pytest.mark.parametrize("fill", [None, 7])
@pytest.mark.parametrize("interp", [NN, LINEAR])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("uint8", 4), ("float32", 1)])
def test_every_path_agrees_on_edges_thin_images_and_wild_matrices(dtype, channels, interp, fill):
    generator = np.random.default_rng(1)
    sizes = [(1, 1), (1, 9), (9, 1), (2, 2), (2, 3), (0, 4), *generator.integers(2, 40, (18, 2))]
    matrices = [generator.integers(-4, 5, (2, 3)) / 4 * [1, 1, 8] for _ in range(12)]
    matrices += [
        generator.normal(size=(2, 3)) * scale for scale in (1e-9, 0.3, 1, 1, 1, 3, 9, 1e4, 1e9, 1e20, 1e37, 1e38)
    ]
    samples = Data([noise((*size, channels), dtype, seed) for seed, size in enumerate(sizes)], "HWC")
    graph = calling("warp_affine", "matrix", size=(23, 29), interp_type=interp, fill_value=fill)
    check_operator(graph, samples, floats(*np.clip(matrices, -3e38, 3e38)), dali=None, empty=False)


@pytest.mark.parametrize(("source", "target"), [("uint8", "FLOAT"), ("float32", "UINT8"), ("float32", "INT16")])
def test_output_type_and_size(source, target):
    dtype = DALIDataType[target]
    check_operator(
        calling("warp_affine", "size", matrix=PLANE.ravel().tolist(), dtype=dtype, fill_value=7.6),
        images(dtype=source),
        floats([4.5, 7.2], [20, 3], [1, 31]),
        empty=False,
    )


@pytest.mark.parametrize("inverse_map", [True, False])
@pytest.mark.parametrize(("layout", "matrix"), [("HWC", PLANE), ("DHWC", SPACE)])
def test_the_matrix_may_be_an_input(layout, matrix, inverse_map):
    matrices = [matrix, matrix * 0.9, matrix + 0.1]
    as_input = check_operator(calling("warp_affine", inverse_map=inverse_map), images(layout), matrices)
    assert_close(as_input, run(calling("warp_affine", "matrix", inverse_map=inverse_map), images(layout), matrices))


@pytest.mark.parametrize("per_sample", [(), ("matrix",)])
def test_a_matrix_for_each_frame(per_sample):
    matrices = Data([np.stack([PLANE + 0.1 * frame for frame in range(count)]) for count in (2, 3, 2)], "F**")
    check_operator(
        calling("warp_affine", *per_sample),
        images("FHWC"),
        matrices,
        reference=lambda frames, own: np.stack(list(map(warped, frames, own))),
        tolerance=DALI,
    )


def test_channels_may_come_first():
    check_operator(
        calling("warp_affine", matrix=PLANE, fill_value=3),
        images("CHW"),
        reference=lambda image: warped(image.transpose(1, 2, 0), PLANE, fill=3).transpose(2, 0, 1),
        tolerance=DALI,
        dali=None,
    )


@pytest.mark.parametrize("options", [{}, {"keep_size": True, "fill_value": 0}, {"size": (11, 6)}])
@pytest.mark.parametrize("angles", [(10, -133, 721), (45, 135, -45), (0.02, 0.2, 46)])
def test_rotate(angles, options):
    check_operator(calling("rotate", "angle", **options), images(), floats(*angles), empty="size" not in options)


@pytest.mark.parametrize("turns", range(-1, 4))
def test_right_angles_are_exact(turns):
    check_operator(calling("rotate", angle=90 * turns), images(dtype="float32"), reference=lambda x: np.rot90(x, turns))


@pytest.mark.parametrize("layout", ["DHWC", "FDHWC"])
def test_rotate_volumes(layout):
    axes = floats([1, 2, 3], [0, 0, -2], [3, 1, -1])
    check_operator(calling("rotate", "angle", "axis", fill_value=9), images(layout), floats(70, 45, -100), axes)


def test_a_sequence_gets_one_canvas_for_all_its_angles():
    check_operator(calling("rotate", "angle"), images("FHWC"), Data(floats([0, 80], [80, 85, 3], [10, 200]), "F"))


@pytest.mark.parametrize(
    ("graph", "saying"),
    [
        (calling("warp_affine"), "give the matrix once"),
        (calling("warp_affine", matrix=SPACE), "must be 2x3"),
        (calling("warp_affine", matrix=[1, 2, 0, 2, 4, 0], inverse_map=False), "must have an inverse"),
        (calling("warp_affine", matrix=PLANE * np.nan), "must be finite"),
        (calling("warp_affine", matrix=PLANE, size=5), "each of the axes 'HW'"),
        (calling("warp_affine", matrix=PLANE, size=(0, 5)), "must be positive"),
        (calling("warp_affine", matrix=PLANE, size=(1e6, 1e6)), "fewer than"),
        (calling("rotate", angle=np.inf), "must be finite"),
    ],
)
def test_bad_arguments_are_refused(graph, saying):
    assert_refused(graph, images(), saying=saying)


def test_bad_inputs_are_refused():
    assert_refused(calling("rotate", angle=1), images("DHWC"), saying="need an 'axis'")
    assert_refused(calling("rotate", angle=1, axis=(0, 0, 0)), images("DHWC"), saying="not zero")
    assert_refused(calling("rotate", angle=1), images("CFHW"), saying="layout must be one of")
    assert_refused(calling("rotate", angle=1), images(dtype="float64"), saying="fn.cast")
    assert_refused(calling("warp_affine"), images(), [PLANE.T] * 3, saying="must be 2x3")
