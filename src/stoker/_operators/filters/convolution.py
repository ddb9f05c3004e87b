"""Filtering with a symmetric window along each axis in turn: from the outermost inwards, with float32 between them."""

from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.call import Call
from stoker._operators.filters.bands import convolution_kernel
from stoker._operators.filters.stencil import Pass, spatial_axes, stencil_jobs

SEPARABLE = ElementKernel(_native.separable, Kernel("_operators/filters/linear.cu", "separable"))
_NARROWEST_TILE = 8  # elements; in narrower rows too few of a tile's threads would have work
_WEIGHTS = "slice_weights", "column_weights", "row_weights"


class Sweep(NamedTuple):
    work: Pass
    dtype: DALIDataType  # of its output
    axes: dict[str, int]  # whose window each of the jobs' fields holds


class Convolution(NamedTuple):
    steps: tuple[Sweep, ...]
    weights: np.ndarray

    def run(self, call: Call, images: Batch, addend: Batch | None = None) -> Batch:
        samples, axes, taps = self.weights.shape
        tables = np.empty((samples, axes), np.int64)
        _native.space_evenly(tables.reshape(-1), call.table(self.weights), 4 * taps)
        for step in self.steps:
            fields = {name: tables[:, axis % axes] for name, axis in step.axes.items()}
            if addend is not None and step is self.steps[-1]:
                fields["addend"] = addend.addresses
            images = step.work.run(call, images, call.allocate(images.shapes, step.dtype, images.layout), **fields)
        return images


def plan_convolution(
    call: Call, images: Batch, radii: np.ndarray, weights: np.ndarray, dtype: DALIDataType
) -> Convolution:
    """`radii` is (samples, axes), and `weights` (samples, axes, taps) from the middle outwards.

    Where all samples, or all axes, share a window, that dimension may have one entry.
    """
    axes = spatial_axes(images)
    last = len(axes) - 1

    def with_windows(jobs: np.ndarray, places: dict[int, int]) -> dict[str, int]:
        for place, axis in places.items():
            own = radii[:, axis % radii.shape[1]]
            jobs["anchor"][:, place], jobs["window"][:, place] = own, own + own + 1
        return {_WEIGHTS[place]: axis for place, axis in places.items()}

    def source_of(axis: int) -> DALIDataType:
        return DALIDataType.FLOAT if axis else images.dtype

    def together(first: int) -> Sweep | None:
        """The axes from `first` on."""
        jobs = stencil_jobs(images, axes[first:])
        fields = with_windows(jobs, {axis + 2 - last: axis for axis in range(first, last + 1)})
        kernel = convolution_kernel(jobs, images, source_of(first), dtype) if call.on_gpu else SEPARABLE
        return None if kernel is None else Sweep(Pass(kernel, jobs), dtype, fields)

    def alone(axis: int) -> Sweep:
        """As columns: what follows the axis is one long row."""
        jobs, output = stencil_jobs(images, axes[axis : axis + 1]), dtype if axis == last else DALIDataType.FLOAT
        jobs["output_extent"] = jobs["extent"] = jobs["extent"][:, [0, 2, 1]]
        fields = with_windows(jobs, {1: axis})
        tiled = jobs["channels"].max(initial=0) >= _NARROWEST_TILE and convolution_kernel(
            jobs, images, source_of(axis), output
        )
        return Sweep(Pass(tiled or SEPARABLE, jobs), output, fields)

    # The CPU takes all the axes at once, and the GPU the last two, if a tile can hold their windows.
    first = last - 1 if call.on_gpu else 0
    final = together(first) if first >= 0 else None
    steps = (*map(alone, range(first)), final) if final else tuple(map(alone, range(last + 1)))
    return Convolution(steps, np.ascontiguousarray(weights, np.float32))
