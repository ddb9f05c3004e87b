"""What all warps share: their layouts, their output's size, and their table of jobs."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIInterpType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.call import Call, require
from stoker._graph.remembering import remembered, writable
from stoker._operators.class_ids import KeepsIds, filter_for_ids
from stoker._operators.frames import FrameOperator
from stoker._operators.layouts import with_layout
from stoker._operators.tensor.fills import checked_fill, clamped
from stoker._operators.tensor.gather import convert

WARP_TYPES = {  # and the file of each one's kernels
    DALIDataType.UINT8: "warp_bytes.cu",
    DALIDataType.UINT16: "warp_integers.cu",
    DALIDataType.INT16: "warp_integers.cu",
    DALIDataType.INT32: "warp_integers.cu",
    DALIDataType.FLOAT: "warp_floats.cu",
}
BORDERS = ("constant", "replicate", "reflect", "reflect_101", "wrap")  # WarpBorder in sampler.h
NEAREST_OR_LINEAR = (DALIInterpType.INTERP_NN, DALIInterpType.INTERP_LINEAR)
FILTER_HELP = "The filter. For class ids, it is always nearest."
IMAGE_LAYOUTS = ("HW", "HWC", "FHWC", "CHW", "FHW", "FCHW")
VOLUME_LAYOUTS = ("DHWC", "FDHWC", "DHW", "CDHW", "FDHW", "FCDHW")
_PIXELS_PER_TILE = 7680  # up to four of the kernel's tiles, since those at the edges are not full
MAX_EXTENT = 1 << 23  # float32 holds the centre of every pixel below this


class WarpMapping(IntEnum):
    """WarpMapping in warp.h."""

    AFFINE = 0
    VOLUME = 1
    PERSPECTIVE = 2
    TABLES = 3
    WAVES = 4
    SPHERE = 5
    JITTER = 6


@cache
def warp_kernel(source: DALIDataType, output: DALIDataType) -> ElementKernel:
    name = f"warp_{numpy_dtype(source).name}_to_{numpy_dtype(output).name}"
    return ElementKernel(_native.warp, Kernel(f"_operators/geometry/{WARP_TYPES[source]}", name), _PIXELS_PER_TILE)


def spatial_axes(layout: str) -> slice:
    return slice(int(layout.startswith("C")), len(layout) - layout.endswith("C"))


def extents_of(images: Batch) -> np.ndarray:
    """(N, 2) or (N, 3), outermost first."""
    return images.shapes[:, spatial_axes(images.layout)]


class WarpPlan(NamedTuple):
    """A job for each sample, without the addresses. If channels come first, it covers only the first of them."""

    jobs: np.ndarray
    shapes: np.ndarray
    dtype: DALIDataType

    def writable(self) -> "WarpPlan":
        return WarpPlan(writable(self.jobs), self.shapes, self.dtype)

    def run(self, call: Call, images: Batch) -> Batch:
        """The kernel writes the source's type or floats, which are then converted to any other."""
        output = call.allocate(self.shapes, _written_type(images.dtype, self.dtype), images.layout)
        jobs = writable(self.jobs)
        jobs["source"]["data"], jobs["output"] = images.addresses, output.addresses
        if images.layout.startswith("C"):
            jobs = _for_each_plane(jobs, images, output)
        warp_kernel(images.dtype, output.dtype).run(call.lane, jobs, call.on_gpu)
        return output if self.dtype == output.dtype else convert(call, output, self.dtype)


def _written_type(source: DALIDataType, wanted: DALIDataType) -> DALIDataType:
    return source if wanted == source else DALIDataType.FLOAT


@remembered
def plan_warp(
    call: Call,
    images: Batch,
    sizes: np.ndarray,
    interp_type: Any,
    fill: float | tuple[float, ...] | None,
    dtype: DALIDataType | None = None,
    border: str = "constant",
) -> WarpPlan:
    """With no mapping yet. `interp_type` is one filter or (N,). `fill` is 1 or 4 numbers; None repeats the edge."""
    if sizes.max(initial=0) > 1024:
        fits = (sizes.max(axis=1) <= MAX_EXTENT) & (sizes.prod(axis=1, dtype=np.float64) < 2**31)
        require(fits, "the output must have fewer than 2**31 pixels, and at most 2**23 a side", sizes, images.sources)
    shapes, dtype = images.shapes.copy(), images.dtype if dtype is None else dtype
    shapes[:, spatial_axes(images.layout)] = sizes
    jobs = np.zeros(len(images), _native.WARP_JOB)
    source, extents = jobs["source"], extents_of(images)
    jobs["count"], jobs["output_type"] = sizes.prod(axis=1), kernel_type(_written_type(images.dtype, dtype))
    jobs["height"], jobs["width"] = sizes[:, -2], sizes[:, -1]
    source["type"], source["filter"] = kernel_type(images.dtype), interp_type
    source["height"], source["width"] = extents[:, -2], extents[:, -1]
    source["depth"] = extents[:, 0] if extents.shape[1] == 3 else 1
    source["channels"] = images.shapes[:, -1] if images.layout.endswith("C") else 1
    source["border"] = BORDERS.index("replicate" if fill is None else border)
    if fill is not None:
        source["fill"] = _representable(fill, images.dtype)
    return WarpPlan(jobs, shapes, dtype)


def _representable(fill: Any, dtype: DALIDataType) -> Any:
    if dtype == DALIDataType.FLOAT:
        return fill
    return _whole_fill(np.asarray(fill, np.float64).tobytes(), numpy_dtype(dtype))


@lru_cache
def _whole_fill(doubles: bytes, dtype: np.dtype) -> np.ndarray:
    whole = clamped(checked_fill("fill_value", np.frombuffer(doubles), dtype), dtype)
    if (inexact := whole.astype(np.float32) != whole).any():
        raise ValueError(f"'fill_value' is {whole[inexact][0]}, but a warp fills in float32. Pass one up to 2**24.")
    return whole


def _for_each_plane(jobs: np.ndarray, images: Batch, output: Batch) -> np.ndarray:
    samples, channels = np.nonzero(np.arange(images.shapes[:, 0].max(initial=0)) < images.shapes[:, :1])
    planes = jobs[samples]
    source = planes["source"]
    source["data"] += channels * extents_of(images).prod(axis=1)[samples] * images.itemsize
    source["fill"] = source["fill"][np.arange(len(planes)), np.minimum(channels, 3), None]
    planes["output"] += channels * planes["count"] * output.itemsize
    return planes


def requested_sizes(call: Call, images: Batch, rounds: bool) -> np.ndarray:
    """The `size` argument, rounded or else truncated to whole pixels. By default, the input's size."""
    extents = extents_of(images)
    if "size" not in call.node.operator.given or not (sizes := call.vectors("size")).shape[1]:
        return extents
    if sizes.shape[1] != extents.shape[1]:
        axes = images.layout[spatial_axes(images.layout)]
        raise ValueError(f"'size' must have a value for each of the axes '{axes}', but has {sizes.shape[1]}.")
    require((sizes > 0) & (sizes <= MAX_EXTENT), "'size' must be positive, and at most 2**23", sizes, images.sources)
    return np.maximum(sizes + 0.5 * rounds, 1).astype(np.int64)


class Warp(FrameOperator, KeepsIds):
    layouts: tuple[str, ...] = IMAGE_LAYOUTS  # an input with none gets the first that has its rank

    def asks_for_depth(self, call: Call, inputs: Sequence[Batch]) -> bool:
        return False

    def checked(self, call: Call, images: Batch, *others: Batch) -> Batch:
        """The input, with a layout."""
        if images.dtype not in WARP_TYPES:
            raise TypeError(
                f"the input must be uint8, uint16, int16, int32 or float, not {images.dtype}. Convert it with fn.cast."
            )
        images = with_layout(images, self.layouts, not images.layout and self.asks_for_depth(call, others))
        if not _native.all_between(images.shapes.ravel(), 0, MAX_EXTENT + 1):
            require(images.shapes <= MAX_EXTENT, "no extent may be above 2**23", images.shapes, images.sources)
        return images

    def filter_for(self, call: Call, images: Batch, argument: str = "interp_type") -> DALIInterpType:
        return filter_for_ids(call, argument) if images.holds_ids else getattr(self, argument)

    def execute(self, call: Call, *inputs: Batch) -> Any:
        return super().execute(call, self.checked(call, *inputs), *inputs[1:])
