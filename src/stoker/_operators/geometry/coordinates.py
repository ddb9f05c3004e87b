"""fn.coord_transform and fn.coord_flip."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg, flag
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.frames import FrameOperator
from stoker._operators.table_arguments import table

POINTS = ElementKernel(_native.transform_points, Kernel("_operators/geometry/points.cu", "transform_points"))
_MAX_COORDINATES = 256


def _coordinates(call: Call, points: Batch) -> int:
    """How many each point has. A sample with no points has no say."""
    if not points.ndim:
        raise ValueError("the input's last axis must hold each point's coordinates, but its samples are scalars.")
    found, is_empty = points.shapes[:, -1], points.shapes[:, :-1].prod(axis=1) == 0
    if (found != found[0]).any():
        call.refuse_group()
    count = int(found.max() if is_empty.all() else found[is_empty.argmin()])
    require((found == count) | is_empty, f"all points must have {count} coordinates", found, points.sources)
    if count > _MAX_COORDINATES:
        raise ValueError(f"points may have at most {_MAX_COORDINATES} coordinates, on the last axis, not {count}.")
    return count


def _transform(call: Call, points: Batch, matrices: np.ndarray, dtype: DALIDataType, layout: str) -> Batch:
    count, rows, columns = matrices.shape
    shapes = points.shapes.copy()
    shapes[:, -1] = rows
    output = call.allocate(shapes, dtype, layout)
    jobs = np.zeros(count, _native.POINTS_JOB)
    jobs["count"], jobs["rows"], jobs["columns"] = shapes[:, :-1].prod(axis=1), rows, columns - 1
    jobs["source"], jobs["source_type"] = points.addresses, kernel_type(points.dtype)
    jobs["output"], jobs["output_type"] = output.addresses, kernel_type(dtype)
    jobs["matrix"] = call.table(np.ascontiguousarray(matrices, np.float32)) + np.arange(count) * (4 * rows * columns)
    POINTS.run(call.lane, jobs, call.on_gpu)
    return output


class CoordTransform(FrameOperator, name="coord_transform"):
    """Gives M @ point + T for each point, computed in float32. Points may be positions, vectors or colours."""

    inputs = (Input("input", "Points, with their n coordinates on the last axis."),)
    M = table(float, None, "An m x n matrix, or a number that scales every coordinate. It may vary by frame.")
    T = table(float, None, "m offsets, or one for all. It may vary by frame.")
    MT = table(float, None, "In place of both: M, with T as a last column. It may vary by frame.")
    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The output's type. Integers are rounded and clamped.")

    def check(self) -> None:
        self.exclusive("MT", ("M", "T"))

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (points,) = inputs
        ndim, name = _coordinates(call, points), "MT" if "MT" in self.given else "M"
        given = call.vectors(name) if name in self.given else np.ones((len(points), 1), np.float32)
        if given.shape[1] == 1:
            matrices = given[:, :, None] * np.eye(ndim, ndim + 1, dtype=np.float32)
        else:
            columns = ndim + (name == "MT")
            rule = f"'{name}' must have {columns} columns, for points with {ndim} coordinates"
            if not (columns and given.shape[1]) or given.shape[1] % columns:
                raise ValueError(f"{rule}, but has {given.shape[1]} values.")
            if name in call.per_sample and (shapes := call.per_sample[name].shapes).shape[1] > 1:
                require(shapes[:, -1] == columns, rule, shapes)
            matrices = np.zeros((len(points), given.shape[1] // columns, ndim + 1), np.float32)
            matrices[:, :, :columns] = given.reshape(len(points), -1, columns)
        if "T" in self.given:
            matrices[:, :, -1] = call.vectors("T", matrices.shape[1])
        return _transform(call, points, matrices, self.dtype, points.layout)


class CoordFlip(Operator, name="coord_flip"):
    """Mirrors points about a centre, giving floats."""

    inputs = (Input("input", "Points, with their 1 to 3 coordinates on the last axis."),)
    layout = Arg(str, "", "The order of a point's coordinates, such as 'yx'. By default 'x', 'xy' or 'xyz'.")
    flip_x = flag(1, "Whether to mirror x.")
    flip_y = flag(0, "Whether to mirror y.")
    flip_z = flag(0, "Whether to mirror z.")
    center_x = Arg(float, 0.5, "The x of the mirror.", per_sample=True)
    center_y = Arg(float, 0.5, "The y of the mirror.", per_sample=True)
    center_z = Arg(float, 0.5, "The z of the mirror.", per_sample=True)

    def check(self) -> None:
        if len(set(self.layout) & set("xyz")) != len(self.layout):
            raise ValueError(f"'layout' must be made of x, y and z, each at most once, not '{self.layout}'.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (points,) = inputs
        ndim = _coordinates(call, points)
        letters = self.layout or "xyz"[:ndim]
        if ndim and len(letters) != ndim:
            raise ValueError(f"points must have the coordinates '{letters}' on their last axis, but have {ndim}.")
        matrices = np.zeros((len(points), ndim, ndim + 1), np.float32)
        for axis, letter in enumerate(letters[:ndim]):
            flips = call.scalars(f"flip_{letter}") != 0
            matrices[:, axis, axis] = 1 - 2 * flips
            matrices[:, axis, -1] = np.where(flips, 2 * call.scalars(f"center_{letter}"), 0)
        return _transform(call, points, matrices, DALIDataType.FLOAT, points.layout)
