"""fn.gaussian_blur and fn.laplacian: filters that are a symmetric window along each axis in turn."""

from collections.abc import Sequence
from dataclasses import replace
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
from stoker._graph.remembering import remembered
from stoker._operators.checks import count_given
from stoker._operators.filters.bands import BandKernel, convolution_kernel
from stoker._operators.filters.stencil import LinearFilter, filtered_type, run_stencil, spatial_axes, stencil_jobs

SEPARABLE = ElementKernel(_native.separable, Kernel("_operators/filters/linear.cu", "separable"))
_WEIGHTS = "slice_weights", "column_weights", "row_weights"
_LARGEST_GAUSSIAN = 8191
_NEGLIGIBLE_SIGMAS = 6  # further out, weights are under float32's precision
_LARGEST_LAPLACIAN = 23


class Windows(NamedTuple):
    """Where all samples, or all axes, share a window, that dimension may have one entry."""

    radii: np.ndarray  # (samples, axes)
    weights: np.ndarray  # (samples, axes, taps), from the middle outwards


class Convolution:
    """Filters from the outermost axis inwards, with float32 between the axes, and adds `addend`."""

    def __init__(self, call: Call, images: Batch, windows: Windows, dtype: DALIDataType, addend: Batch | None) -> None:
        self._call, self._images, self._dtype, self._addend = call, images, dtype, addend
        self._axes, self._radii = spatial_axes(images), windows.radii
        weights = np.ascontiguousarray(windows.weights, np.float32)
        first, step = call.table(weights), 4 * weights.shape[2]
        self._tables = np.arange(first, first + weights.nbytes, step).reshape(weights.shape[:2])

    def run(self) -> Batch:
        call, images, rank = self._call, self._images, len(self._axes)
        if not call.on_gpu:
            jobs = self._jobs(range(rank))
            if rank == 1:
                jobs["column_weights"] = call.table(np.ones(1, np.float32))
            return self._pass(SEPARABLE, jobs, images, is_last=True)
        if rank == 1:
            return self._along(0, images)
        source = self._along(0, images) if rank == 3 else images
        jobs = self._jobs(range(rank - 2, rank))
        if tiled := convolution_kernel(jobs, source, self._dtype):
            return self._pass(tiled, jobs, source, is_last=True)
        return self._along(rank - 1, self._along(rank - 2, source))

    def _jobs(self, numbers: range) -> np.ndarray:
        """For the last of the spatial axes."""
        jobs = stencil_jobs(self._images, self._axes[numbers.start :])
        for place, number in enumerate(numbers, 3 - len(numbers)):
            self._set_window(jobs, place, number)
        return jobs

    def _along(self, number: int, source: Batch) -> Batch:
        """One axis on the GPU, as columns. What follows the axis is one long row."""
        jobs, is_last = stencil_jobs(source, self._axes[number : number + 1]), number == len(self._axes) - 1
        jobs["output_extent"] = jobs["extent"] = jobs["extent"][:, [0, 2, 1]]
        self._set_window(jobs, 1, number)
        tiled = None if is_last else convolution_kernel(jobs, source, DALIDataType.FLOAT)
        return self._pass(tiled or SEPARABLE, jobs, source, is_last)

    def _set_window(self, jobs: np.ndarray, place: int, number: int) -> None:
        own = number % self._radii.shape[1]
        radii = self._radii[:, own]
        jobs["anchor"][:, place], jobs["window"][:, place] = radii, radii + radii + 1
        jobs[_WEIGHTS[place]] = self._tables[:, own]

    def _pass(self, kernel: ElementKernel | BandKernel, jobs: np.ndarray, source: Batch, is_last: bool) -> Batch:
        if is_last and self._addend is not None:
            jobs["addend"] = self._addend.addresses
        output = self._call.allocate(source.shapes, self._dtype if is_last else DALIDataType.FLOAT, source.layout)
        return run_stencil(self._call, kernel, jobs, source, output)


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
        # Constant arguments give one window for all samples.
        own = call if call.per_sample else replace(call, positions=call.positions[:1])
        windows = self._windows(own, len(spatial_axes(images)))
        return Convolution(call, images, windows, filtered_type(images, self.dtype), None).run()

    @remembered
    def _windows(self, call: Call, rank: int) -> Windows:
        sigmas, sizes = _axis_values(call, "sigma", rank), _axis_values(call, "window_size", rank)
        is_positive = sigmas > 0
        require((sigmas >= 0) & (sigmas < 1e30), "'sigma' must be finite, and zero or more", sigmas)
        require((sizes == 0) | ((sizes > 0) & (sizes & 1 == 1)), "'window_size' must be odd and positive", sizes)
        radii = np.where(sizes > 0, sizes >> 1, np.ceil(3 * sigmas))
        if radii.max(initial=0) > _LARGEST_GAUSSIAN // 2:
            rule = f"the window, which is about 6 * sigma by default, can be at most {_LARGEST_GAUSSIAN} wide"
            require(radii <= _LARGEST_GAUSSIAN // 2, rule, 2 * radii + 1)
        if np.count_nonzero(is_positive) < sigmas.size:
            require(is_positive | (sizes > 0), "'sigma' must be above zero where there is no 'window_size'", sigmas)
            sigmas = np.where(is_positive, sigmas, 0.3 * (radii - 1) + 0.8)
        sigmas = sigmas.astype(np.float64)
        radii = np.minimum(radii, _NEGLIGIBLE_SIGMAS * sigmas).astype(np.int64)
        taps = np.arange(radii.max(initial=0) + 1.0)[:, None, None]  # first, so that NumPy's inner loops are long
        is_used = taps <= radii
        weights = np.exp(-0.5 * (taps * is_used / sigmas) ** 2) * is_used  # exp is slow where it underflows
        weights /= 2 * weights.cumsum(axis=0)[-1] - 1  # unlike sum's, its rounding ignores the padding
        return Windows(radii, weights.transpose(1, 2, 0).astype(np.float32, order="C"))


def _axis_values(call: Call, name: str, rank: int) -> np.ndarray:
    """As `call.vectors`, but one value for all axes is not repeated."""
    values = call.vectors(name)
    return values if values.shape[1] == 1 else call.vectors(name, rank)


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
            output_type = dtype if axis == rank - 1 else DALIDataType.FLOAT
            total = Convolution(call, images, Windows(radii, weights), output_type, total).run()
        assert total is not None
        return total

    @staticmethod
    def _radii(call: Call, name: str, rank: int, smallest: int) -> np.ndarray:
        sizes = call.vectors(name, rank)
        is_valid = (sizes >= smallest) & (sizes <= _LARGEST_LAPLACIAN) & (sizes % 2 == 1)
        require(is_valid, f"'{name}' must be odd, from {smallest} to {_LARGEST_LAPLACIAN}", sizes)
        return sizes // 2
