"""fn.gaussian_blur and fn.laplacian: filters that are a symmetric window along each axis in turn."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.checks import count_given
from stoker._operators.filters.bands import convolution_kernel
from stoker._operators.filters.stencil import LinearFilter, filtered_type, run_stencil, spatial_axes, stencil_jobs

SEPARABLE = ElementKernel(_native.separable, Kernel("_operators/filters/linear.cu", "separable"))
_LARGEST_GAUSSIAN = 8191
_NEGLIGIBLE_SIGMAS = 6  # further out, weights are under float32's precision
_LARGEST_LAPLACIAN = 23


class Windows(NamedTuple):
    radii: np.ndarray  # (samples, axes)
    weights: np.ndarray  # (samples, axes, taps), from the middle outwards


def convolve(call: Call, images: Batch, windows: Windows, dtype: DALIDataType, addend: Batch | None = None) -> Batch:
    """Filters from the outermost axis inwards, with float32 between the passes, and adds `addend`."""
    axes = spatial_axes(images)
    weights = np.ascontiguousarray(windows.weights, np.float32)
    tables = call.table(weights) + 4 * weights.shape[2] * np.arange(windows.radii.size).reshape(windows.radii.shape)

    def jobs_for(column: int | None, row: int | None) -> np.ndarray:
        """Columns that are filtered alone see what follows their axis as one long row."""
        jobs = stencil_jobs(images, axes[column or 0 : (column if row is None else row) + 1])
        if row is None:
            jobs["extent"][:, 1], jobs["extent"][:, 2] = images.shapes[:, axes[column]], 1
            jobs["output_extent"] = jobs["extent"]
        else:
            jobs["row_weights"], jobs["anchor"][:, 2] = tables[:, row], windows.radii[:, row]
        if column is None:
            jobs["column_weights"] = call.table(np.ones(1, np.float32))
        else:
            jobs["column_weights"], jobs["anchor"][:, 1] = tables[:, column], windows.radii[:, column]
        jobs["window"] = 2 * jobs["anchor"] + 1
        return jobs

    def run(source: Batch, column: int | None, row: int | None) -> Batch:
        jobs, is_last = jobs_for(column, row), last in (column, row)
        output_type = dtype if is_last else DALIDataType.FLOAT
        tiled = call.on_gpu and column != last and convolution_kernel(jobs, source, output_type)
        if tiled is None and row is not None:
            return run(run(source, column, None), row, None)
        if is_last and addend is not None:
            jobs["addend"] = addend.addresses
        output = call.allocate(images.shapes, output_type, images.layout)
        return run_stencil(call, tiled or SEPARABLE, jobs, source, output)

    last = len(axes) - 1
    if not last:
        return run(images, 0, None) if call.on_gpu else run(images, None, 0)
    return run(run(images, 0, None) if last == 2 else images, last - 1, last)


class SeparableFilter(LinearFilter):
    inputs = (Input("input", "Signals, images, volumes or sequences. Every axis but 'F' and 'C' is filtered."),)
    dtype = Arg(DALIDataType, None, "The output's type: FLOAT, or by default the input's.")

    def rank_asked(self, call: Call, inputs: Sequence[Batch]) -> int | None:
        most = max(count_given(call, name) for name in ("sigma", "window_size", "smoothing_size", "scale"))
        return most if most > 1 else None


class GaussianBlur(SeparableFilter, name="gaussian_blur"):
    """Blurs with a Gaussian window. Edges are mirrored, without repeating the outermost pixel.

    Give `sigma`, `window_size` or both: one value, or one for each spatial axis, outermost first. They may vary
    by frame.
    """

    sigma = Arg(
        float, (0.0,), "The standard deviation. 0 stands for 0.3 * (radius - 1) + 0.8.", many=True, per_sample=True
    )
    window_size = Arg(int, (0,), "The odd width. 0 stands for 2 * ceil(3 * sigma) + 1.", many=True, per_sample=True)

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        rank = len(spatial_axes(images))
        sigmas, sizes = call.vectors("sigma", rank), call.vectors("window_size", rank)
        require((sigmas >= 0) & (sigmas < 1e30), "'sigma' must be finite, and zero or more", sigmas)
        require((sizes == 0) | ((sizes > 0) & (sizes % 2 == 1)), "'window_size' must be odd and positive", sizes)
        require((sigmas > 0) | (sizes > 0), "'sigma' must be above zero where there is no 'window_size'", sigmas)
        radii = np.where(sizes > 0, sizes // 2, np.ceil(3 * sigmas))
        rule = f"the window, which is about 6 * sigma by default, can be at most {_LARGEST_GAUSSIAN} wide"
        require(radii <= _LARGEST_GAUSSIAN // 2, rule, 2 * radii + 1)
        sigmas = np.where(sigmas > 0, sigmas, 0.3 * (radii - 1) + 0.8)
        radii = np.minimum(radii, _NEGLIGIBLE_SIGMAS * sigmas).astype(np.int64)
        taps = np.arange(radii.max(initial=0) + 1)
        weights = np.exp(-0.5 * (taps / sigmas[..., None]) ** 2) * (taps <= radii[..., None])
        weights /= 2 * weights.cumsum(axis=2)[..., -1:] - 1  # unlike sum's, its rounding ignores the padding
        return convolve(call, images, Windows(radii, weights), filtered_type(images, self.dtype))


@cache
def _binomial_windows(seed: tuple[int, ...]) -> np.ndarray:
    """Row r is the outer half of `seed`, smoothed until its radius is r."""
    table = np.zeros((_LARGEST_LAPLACIAN // 2 + 1,) * 2)
    window = np.array(seed)
    for radius in range(len(seed) // 2, len(table)):
        table[radius, : radius + 1] = window[radius:]
        window = np.convolve(window, [1, 2, 1])
    return table


class Laplacian(SeparableFilter, name="laplacian"):
    """Sums the second derivatives along the spatial axes, each smoothed along the other axes, with Sobel's windows.

    Sizes and scales are one value, or one for each spatial axis, outermost first. They may vary by frame. Integer
    outputs are clamped, so ask for FLOAT to keep the negative values of an unsigned image.
    """

    window_size = Arg(int, (3,), "The derivative's width: odd, from 3 to 23.", many=True, per_sample=True)
    smoothing_size = Arg(
        int,
        None,
        "The smoothing's width: odd, from 1 (none) to 23. By default, that of the derivative being smoothed.",
        many=True,
        per_sample=True,
    )
    scale = Arg(float, (1.0,), "A factor for each derivative.", many=True, per_sample=True)
    normalized_kernel = Arg(bool, False, "Scales each derivative so that its smoothing has a gain of 1.")

    def check(self) -> None:
        if self.normalized_kernel and "scale" in self.given:
            raise ValueError("'scale' cannot be used with normalized_kernel=True. Give only one of them.")

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        rank, dtype = len(spatial_axes(images)), filtered_type(images, self.dtype)
        derivative = self._radii(call, "window_size", rank, smallest=3)
        smoothing = self._radii(call, "smoothing_size", rank, smallest=1) if "smoothing_size" in self.given else None
        scales = call.vectors("scale", rank)
        total = None
        for axis in range(rank):
            radii = derivative[:, [axis] * rank] if smoothing is None else smoothing.copy()
            radii[:, axis] = derivative[:, axis]
            weights = _binomial_windows((1,))[radii]
            scale = 4.0 ** (1 - radii.sum(axis=1)) if self.normalized_kernel else scales[:, axis]
            weights[:, axis] = _binomial_windows((1, -2, 1))[radii[:, axis]]
            weights[:, -1] *= scale[:, None]
            total = convolve(
                call, images, Windows(radii, weights), dtype if axis == rank - 1 else DALIDataType.FLOAT, total
            )
        assert total is not None
        return total

    @staticmethod
    def _radii(call: Call, name: str, rank: int, smallest: int) -> np.ndarray:
        sizes = call.vectors(name, rank)
        is_valid = (sizes >= smallest) & (sizes <= _LARGEST_LAPLACIAN) & (sizes % 2 == 1)
        require(is_valid, f"'{name}' must be odd, from {smallest} to {_LARGEST_LAPLACIAN}", sizes)
        return sizes // 2
