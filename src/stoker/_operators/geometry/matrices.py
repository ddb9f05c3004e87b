"""Matrices as arguments and as inputs."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.call import Call, require
from stoker._operators.tensor.gather import convert
from stoker._operators.tensor.late_checks import check_values_later

INVERT = ElementKernel(_native.invert_matrices, Kernel("_operators/geometry/points.cu", "invert_matrices"))
_FINITE, _INVERTIBLE = "the matrix must be finite", "with inverse_map=False, the matrix must have an inverse"


def as_floats(call: Call, batch: Batch) -> Batch:
    return batch if batch.dtype == DALIDataType.FLOAT else convert(call, batch, DALIDataType.FLOAT)


def rotations(degrees: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    """(N, 2, 2) turns from x towards y, or (N, 3, 3) right-handed turns about `axes`."""
    require(np.isfinite(degrees), "'angle' must be finite", degrees)
    # Radians in float32 settle on which side of a diagonal 45 degrees falls, and so rotate's size, as in DALI.
    radians = (degrees.astype(np.float32) * np.float32(np.pi / 180)).astype(np.float64)
    cos, sin = np.cos(radians), np.sin(radians)
    if axes is None:
        return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
    if axes.shape[1] != 3:
        raise ValueError(f"'axis' must have 3 values, (x, y, z), not {axes.shape[1]}.")
    lengths = np.linalg.norm(axes.astype(np.float64), axis=1, keepdims=True)
    require((lengths > 0) & (lengths < np.inf), "'axis' must be finite, and not zero", axes)
    units, cos, sin = (axes / lengths)[:, None, :], cos[:, None, None], sin[:, None, None]
    return cos * np.eye(3) + sin * np.cross(np.eye(3), units) + (1 - cos) * units.transpose(0, 2, 1) * units


def affine(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (N, n, n + 1) transforms that have these linear parts, and take the points `source` to `target`."""
    return np.concatenate([linear, target[:, :, None] - linear @ source[:, :, None]], axis=2)


def set_matrices(call: Call, jobs: np.ndarray, given: Batch | None, shape: tuple[int, int], invert: bool) -> None:
    """Gives warp jobs their matrices, from the input `given` or else from the argument `matrix`."""
    is_argument = "matrix" in call.per_sample or bool(call.node.operator.constants.get("matrix"))
    if is_argument == (given is not None):
        raise ValueError("give the matrix once: either as 'matrix', or as the second input.")
    size, batch = shape[0] * shape[1], call.per_sample.get("matrix", given)
    rule = f"the matrix must be {shape[0]}x{shape[1]} for this input"
    if batch is not None:
        require(batch.shapes == shape if batch.ndim == 2 else batch.volumes == size, rule, batch.shapes)
    if given is not None and call.on_gpu:
        stored = as_floats(call, given)
        check_values_later(call, stored, lambda values: _require_finite(values.reshape(-1, size), _FINITE))
        if invert:
            inverses = call.allocate(stored.shapes, DALIDataType.FLOAT)
            INVERT.run(call.lane, _inverse_jobs(stored, inverses, shape), on_gpu=True)
            check_values_later(call, inverses, lambda values: _require_finite(values.reshape(-1, size), _INVERTIBLE))
            stored = inverses
        jobs["stored_matrix"] = stored.addresses
        return
    if given is None:
        matrices = call.vectors("matrix")
    else:
        matrices = call.readable(given).replace(shapes=given.volumes[:, None]).dense().astype(np.float32)
    if matrices.shape[1] != size:
        raise ValueError(f"{rule}, but has {matrices.shape[1]} values.")
    _require_finite(matrices, _FINITE)
    jobs["matrix"][:, :size] = _inverted(matrices, shape) if invert else matrices


def _require_finite(matrices: np.ndarray, rule: str) -> None:
    require(np.isfinite(matrices), rule, matrices)


def _inverted(matrices: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """By the kernel's own arithmetic, so that it makes no difference where the matrices were."""
    source, inverses = Batch.from_dense(matrices), np.empty(matrices.shape, np.float32)
    INVERT.on_cpu(_inverse_jobs(source, Batch.from_dense(inverses), shape)).run_here()
    require(np.isfinite(inverses), _INVERTIBLE, matrices)
    return inverses


def _inverse_jobs(source: Batch, output: Batch, shape: tuple[int, int]) -> np.ndarray:
    jobs = np.zeros(len(source), _native.INVERSE_JOB)
    jobs["count"], jobs["source"], jobs["output"] = 1, source.addresses, output.addresses
    jobs["rows"], jobs["columns"] = shape
    return jobs
