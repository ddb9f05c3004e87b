"""fn.gaussian_blur and fn.laplacian: filters that are a symmetric window along each axis in turn."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.checks import count_given
from stoker._operators.filters.convolution import Convolution, plan_convolution
from stoker._operators.filters.stencil import LinearFilter, filtered_type, spatial_axes

_LARGEST_GAUSSIAN = 8191
_GAUSSIAN_LIMIT = f"the window, which is about 6 * sigma by default, can be at most {_LARGEST_GAUSSIAN} wide"
_TAPS = np.arange(_LARGEST_GAUSSIAN // 2 + 1.0)[:, None, None]  # along the first axis, so that inner loops are long
_NEGLIGIBLE_SIGMAS = 6  # further out, weights are under float32's precision
_LARGEST_LAPLACIAN = 23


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
        return (self._plan if call.per_sample else self._known_plan)(call, images).run(call, images)

    def _plan(self, call: Call, images: Batch) -> Convolution:
        rank = len(spatial_axes(images))
        sigmas = self._values(call, "sigma", rank, np.float32)
        sizes = self._values(call, "window_size", rank, np.int64)
        is_given = sigmas > 0
        are_usual = np.count_nonzero(is_given & (sigmas < 1e30)) == sigmas.size
        if not are_usual:
            require((sigmas >= 0) & (sigmas < 1e30), "'sigma' must be finite, and zero or more", sigmas)
        radii = self._radii(sizes, sigmas)
        if not are_usual:
            require(
                is_given | (sizes > 0),
                "'sigma' must be above zero where there is no 'window_size'",
                np.broadcast_to(sigmas, np.broadcast_shapes(sigmas.shape, sizes.shape)),
            )
            sigmas = np.where(is_given, sigmas, 0.3 * (radii - 1) + 0.8)
        return plan_convolution(call, images, *_gaussians(radii, sigmas), filtered_type(images, self.dtype))

    _known_plan = remembered(_plan)

    def _values(self, call: Call, name: str, rank: int, kind: type) -> np.ndarray:
        """As `call.vectors`, but a value for all samples, or for all axes, is not repeated."""
        values = call.vectors(name) if name in call.per_sample else np.array(getattr(self, name), kind, ndmin=2)
        return values if values.shape[1] in (1, rank) else call.vectors(name, rank)

    @staticmethod
    def _radii(sizes: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        is_odd = (sizes > 0) & (sizes & 1 == 1)
        radii = sizes >> 1
        if np.count_nonzero(is_odd) < sizes.size:
            require(is_odd | (sizes == 0), "'window_size' must be odd and positive", sizes)
            radii = np.where(is_odd, radii, np.ceil(3 * sigmas))
        require(radii <= _LARGEST_GAUSSIAN // 2, _GAUSSIAN_LIMIT, 2 * radii + 1)
        return radii


def _gaussians(radii: np.ndarray, sigmas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The radii that count, and the weights."""
    sigmas = sigmas.astype(np.float64)
    radii = np.floor(np.minimum(radii, _NEGLIGIBLE_SIGMAS * sigmas))
    taps = _TAPS[: int(radii.max(initial=0)) + 1]
    weights = np.exp(-0.5 * (taps / sigmas) ** 2) * (taps <= radii)
    weights /= 2 * weights.cumsum(axis=0)[-1] - 1  # unlike sum's, its rounding ignores the padding
    return radii.astype(np.int64), weights.transpose(1, 2, 0)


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
        first, *others = self._plan(call, images)
        total = first.run(call, images)
        for derivative in others:
            total = derivative.run(call, images, total)
        return total

    @remembered
    def _plan(self, call: Call, images: Batch) -> tuple[Convolution, ...]:
        rank, dtype = len(spatial_axes(images)), filtered_type(images, self.dtype)
        derivative = self._radii(call, "window_size", rank, smallest=3)
        smoothing = self._radii(call, "smoothing_size", rank, smallest=1) if "smoothing_size" in self.given else None
        scales = call.vectors("scale", rank)
        terms = []
        for axis in range(rank):
            radii = derivative[:, [axis] * rank] if smoothing is None else smoothing.copy()
            radii[:, axis] = derivative[:, axis]
            weights = _binomial_windows((1,))[radii]
            scale = 4.0 ** (1 - radii.sum(axis=1)) if self.normalized_kernel else scales[:, axis]
            weights[:, axis] = _binomial_windows((1, -2, 1))[radii[:, axis]]
            weights[:, -1] *= scale[:, None]
            output_type = dtype if axis == rank - 1 else DALIDataType.FLOAT
            terms.append(plan_convolution(call, images, radii, weights, output_type))
        return tuple(terms)

    @staticmethod
    def _radii(call: Call, name: str, rank: int, smallest: int) -> np.ndarray:
        sizes = call.vectors(name, rank)
        is_valid = (sizes >= smallest) & (sizes <= _LARGEST_LAPLACIAN) & (sizes % 2 == 1)
        require(is_valid, f"'{name}' must be odd, from {smallest} to {_LARGEST_LAPLACIAN}", sizes)
        return sizes // 2
