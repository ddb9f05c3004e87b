"""fn.transforms, fn.coord_transform and fn.coord_flip."""

import numpy as np
import pytest
from support.check import DALI, ROUNDING, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, ints, noise

from stoker.types import DALIDataType

COS, SIN = 3**0.5 / 2, 0.5
EXAMPLES = [
    ("translation", {"offset": (3, -4)}, [[1, 0, 3], [0, 1, -4]]),
    ("scale", {"scale": (2, 3), "center": (1, 2)}, [[2, 0, -1], [0, 3, -4]]),
    ("scale", {"scale": 2, "ndim": 3}, np.eye(3, 4) * 2),
    ("rotation", {"angle": 30, "center": (2, 0)}, [[COS, -SIN, 2 - 2 * COS], [SIN, COS, -1]]),
    ("rotation", {"angle": 120, "axis": (2, 2, 2)}, [[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]]),
    ("shear", {"shear": (1, 2, 3, 4, 5, 6)}, [[1, 1, 2, 0], [3, 1, 4, 0], [5, 6, 1, 0]]),
    ("shear", {"angles": (45, -45), "center": (1, 2)}, [[1, 1, -2], [-1, 1, 1]]),
    ("crop", {"from_start": (3, 1), "from_end": (1, 2), "to_end": 4}, [[-2, 0, 6], [0, 4, -4]]),
    ("crop", {"from_start": (3, 1), "from_end": (1, 2), "absolute": True}, [[0.5, 0, -0.5], [0, 1, -1]]),
]


def check_on_cpu(graph, *inputs, **options):
    return check_operator(graph, *inputs, on_host=True, empty=False, tolerance=ROUNDING, **options)


def some(*shape):
    return [noise(shape, "float32", seed) / 100 + 0.1 for seed in range(3)]


def product(*matrices):
    squares = [np.vstack([matrix, np.eye(len(matrix) + 1)[-1]]) for matrix in matrices]
    return np.linalg.multi_dot(squares)[:-1].astype(np.float32)


@pytest.mark.parametrize(("name", "options", "matrix"), EXAMPLES)
def test_each_transform_alone_and_after_another(name, options, matrix):
    name, matrix = f"transforms.{name}", np.float32(matrix)
    check_on_cpu(calling(name, **options), reference=lambda: matrix, batch_size=2)
    others = some(*matrix.shape)
    check_on_cpu(calling(name, **options), others, reference=lambda other: product(matrix, other))
    check_on_cpu(calling(name, reverse_order=True, **options), others, reference=lambda other: product(other, matrix))


@pytest.mark.parametrize("reverse", [False, True])
def test_combine(reverse):
    check_on_cpu(
        calling("transforms.combine", reverse_order=reverse),
        *(some(2, 3)[shift:] + some(2, 3)[:shift] for shift in range(3)),
        reference=lambda *steps: product(*(steps if reverse else steps[::-1])),
    )


@pytest.mark.parametrize("by_frame", [False, True])
@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("translation", {"offset": (3,)}),
        ("scale", {"scale": (3,), "center": (3,)}),
        ("rotation", {"angle": (), "axis": (3,), "center": (3,)}),
        ("shear", {"angles": (3, 2)}),
        ("crop", {"from_start": (3,), "to_end": (3,)}),
    ],
)
def test_arguments_vary_by_sample_or_frame(name, shapes, by_frame):
    values = [
        Data([np.stack(some(*shape)[:count]) for count in (2, 3, 1)], "F" + "*" * len(shape))
        if by_frame
        else some(*shape)
        for shape in shapes.values()
    ]
    check_on_cpu(calling(f"transforms.{name}", *shapes), *values)
    (output,) = check_on_cpu(calling(f"transforms.{name}", *shapes), some(3, 4), *values)
    assert output.layout == "F" * by_frame + "**"


def points(ndim, dtype="float32"):
    return [noise((count, ndim), dtype, count) for count in (5, 1, 700)]


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (2, 2), (3, 2), (4, 4), (6, 5)])
def test_coord_transform(rows, columns):
    check_operator(
        calling("coord_transform", "M", "T"),
        points(columns),
        some(rows, columns),
        some(rows),
        reference=lambda x, m, t: x @ m.T + t,
        tolerance=ROUNDING,
    )


@pytest.mark.parametrize(
    "options", [{}, {"M": 2}, {"T": 3}, {"MT": 0.5}, {"M": [1, 2, 3], "T": 1}, {"MT": np.float32(some(2, 4)[0])}]
)
@pytest.mark.parametrize("dtype", ["FLOAT", "UINT8"])
def test_coord_transform_of_colours(options, dtype):
    check_operator(calling("coord_transform", dtype=DALIDataType[dtype], **options), images())


def test_coord_transform_by_frame():
    matrices = Data([np.stack(some(2, 4)[:count]) for count in (2, 3, 2)], "F**")
    check_operator(calling("coord_transform", "MT"), images("FHWC", "int16"), matrices, dali=DALI)


@pytest.mark.parametrize("layout", ["", "x", "yx", "zxy"])
def test_coord_flip(layout):
    letters = layout or "xy"

    def reference(x, flip_y, center_x):
        centres, flips = {"x": center_x, "y": 0.5, "z": 7}, {"x": 1, "y": flip_y, "z": 1}
        return np.stack([2 * centres[k] - x[:, i] if flips[k] else x[:, i] for i, k in enumerate(letters)], axis=1)

    graph = calling("coord_flip", "flip_y", "center_x", layout=layout, flip_z=1, center_z=7)
    check_operator(graph, points(len(letters)), ints(0, 1, 1), floats(1, 2, 3), reference=reference)


def test_a_missing_coordinate_does_not_spread():
    (output,) = run(calling("coord_flip"), floats([[0.25, np.nan]]))
    np.testing.assert_array_equal(output.samples[0], [[0.75, np.nan]])


@pytest.mark.parametrize(
    ("graph", "inputs", "saying"),
    [
        (calling("transforms.rotation", angle=3), some(3, 4), "of 2 and of 3 dimensions"),
        (calling("transforms.scale", scale=2), some(3, 3), "n rows and n"),
        (calling("transforms.scale", scale=2, ndim=10**9), some(2, 3), "from 1 to 64"),
        (calling("transforms.shear", shear=(1, 2, 3)), some(2, 3), "2 values for the plane"),
        (calling("transforms.shear", angles=(1, 91)), some(2, 3), "between -90 and 90"),
        (calling("transforms.crop", from_end=(1, 0)), some(2, 3), "must differ"),
        (calling("coord_transform", M=[1, 2, 3]), points(2), "must have 2 columns"),
        (calling("coord_transform", T=[1, 2, 3]), points(2), "'T' must have 2 values"),
        (calling("coord_transform"), [noise((2, 2)), noise((2, 3))], "must have 2 coordinates"),
        (calling("coord_flip"), points(4), "coordinates 'xyz'"),
    ],
)
def test_mistakes_are_refused(graph, inputs, saying):
    assert_refused(graph, inputs, saying=saying)
