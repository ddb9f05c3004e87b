"""fn.experimental.median_blur, dilate and erode: filters that pick one of the values in a window."""

from typing import ClassVar

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.border import Border
from stoker._operators.class_ids import KeepsIds
from stoker._operators.filters.bands import maximum_kernel, median_kernel
from stoker._operators.filters.stencil import Pass, StencilOperator, parse_border, stencil_jobs
from stoker._operators.layouts import find_spatial, labelled

MAXIMUM = ElementKernel(_native.window_maximum, Kernel("_operators/filters/rank.cu", "window_maximum"))
MEDIAN = ElementKernel(_native.window_median, Kernel("_operators/filters/rank.cu", "window_median"))
_LARGEST_MEDIAN = 255  # the CPU counts taps in 16 bits
_BEYOND_ANY_IMAGE = 2**31


class RankFilter(StencilOperator, KeepsIds):
    inputs = (Input("input", "Images or sequences of any type, with channels first, last or absent."),)
    reverses_order: ClassVar[bool] = False

    def describe_images(self, images: Batch) -> tuple[np.ndarray, str]:
        """Gives the jobs and the output's layout."""
        spatial = find_spatial(labelled(images, ("HW", "HWC", "FHWC")).layout, images.ndim)
        if spatial.ndim != 2:
            raise ValueError(f"the input must hold images, not volumes, but has the layout '{images.layout}'.")
        jobs = stencil_jobs(images, range(spatial.first, spatial.first + 2))
        # The bits to flip in positive and in negative values, so that they sort as unsigned numbers.
        sign, kind = 1 << (8 * images.itemsize - 1), numpy_dtype(images.dtype).kind
        flips = np.array((0, 0) if kind in "ub" else (sign, sign if kind == "i" else 2 * sign - 1), np.uint64)
        jobs["flips"] = (~flips if self.reverses_order else flips).view(np.int64)
        return jobs, spatial.layout


class MedianBlur(RankFilter, name="experimental.median_blur"):
    """Replaces each value by the median of a window around it, channel by channel. Edge pixels repeat."""

    window_size = Arg(int, (3, 3), "The window's (width, height): odd, up to 255.", many=True, per_sample=True)

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        groups, layout = self._plan(call, images)
        output = call.allocate(images.shapes, images.dtype, layout)
        for samples, median in groups:
            median.run(call, images.select(samples), output.select(samples))
        return output

    @remembered
    def _plan(self, call: Call, images: Batch) -> tuple[tuple[tuple[np.ndarray, Pass], ...], str]:
        """On the GPU, each size of window has a kernel of its own."""
        jobs, layout = self.describe_images(images)
        sizes = call.vectors("window_size", 2)
        is_valid = (sizes > 0) & (sizes <= _LARGEST_MEDIAN) & (sizes % 2 == 1)
        require(is_valid, f"'window_size' must be odd, from 1 to {_LARGEST_MEDIAN}", sizes)
        jobs["window"][:, 1:], jobs["anchor"][:, 1:], jobs["border"] = sizes[:, ::-1], sizes[:, ::-1] // 2, Border.CLAMP
        if not call.on_gpu:
            return ((np.arange(len(jobs)), Pass(MEDIAN, jobs)),), layout
        windows, groups = sizes @ [1, _LARGEST_MEDIAN + 1], []
        for window in np.unique(windows).tolist():
            samples = np.flatnonzero(windows == window)
            alike = jobs.take(samples)
            tiled = median_kernel(alike, images, *divmod(window, _LARGEST_MEDIAN + 1))
            groups.append((samples, Pass(tiled or MEDIAN, alike)))
        return tuple(groups), layout


class Morphology(RankFilter):
    mask_size = Arg(int, (3, 3), "The rectangle's (width, height). May vary by frame.", many=True, per_sample=True)
    anchor = Arg(
        int,
        (-1, -1),
        "The (x, y) in the rectangle that lies over the output pixel; -1 is the middle. May vary by frame.",
        many=True,
        per_sample=True,
    )
    iterations = Arg(int, 1, "Grows the rectangle to the reach of this many repeats.", minimum=0)
    border_mode = Arg(
        str,
        "constant",
        'What lies outside: nothing that counts ("constant"), "replicate", "reflect", "reflect_101" or "wrap".',
    )

    def check(self) -> None:
        parse_border("border_mode", self.border_mode)

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        passes, layout = self._plan(call, images)
        for maximum in passes:
            images = maximum.run(call, images, call.allocate(images.shapes, images.dtype, layout))
        return images

    @remembered
    def _plan(self, call: Call, images: Batch) -> tuple[tuple[Pass, ...], str]:
        jobs, layout = self.describe_images(images)
        sizes, anchors = call.vectors("mask_size", 2), call.vectors("anchor", 2)
        require(sizes > 0, "'mask_size' must be positive", sizes)
        require((anchors >= -1) & (anchors < sizes), "'anchor' must be inside the mask, or -1", anchors)
        anchors = np.where(anchors < 0, sizes // 2, anchors)
        # A reach of twice the image's size already sees all that any border can show.
        reaches = np.minimum([anchors, sizes - 1 - anchors], _BEYOND_ANY_IMAGE)[..., ::-1]
        before, after = np.minimum(reaches * min(self.iterations, _BEYOND_ANY_IMAGE), 2 * jobs["extent"][:, 1:])
        border = parse_border("border_mode", self.border_mode)
        # A repeated edge pixel is in the window anyway, so it changes nothing.
        jobs["border"] = Border.CLAMP if border == Border.CONSTANT else border
        jobs["anchor"][:, 1:], jobs["window"][:, 1:] = before, before + after + 1
        if kernel := maximum_kernel(jobs, images) if call.on_gpu else MAXIMUM:
            return (Pass(kernel, jobs),), layout
        # Where threads share nothing, an axis at a time takes fewer reads.
        down, across = jobs, jobs.copy()
        down["anchor"][:, 2], down["window"][:, 2] = across["anchor"][:, 1], across["window"][:, 1] = 0, 1
        return tuple(Pass(maximum_kernel(axis, images) or MAXIMUM, axis) for axis in (down, across)), layout


class Dilate(Morphology, name="experimental.dilate"):
    """Replaces each value by the largest in a rectangle around it, channel by channel."""


class Erode(Morphology, name="experimental.erode"):
    """Replaces each value by the smallest in a rectangle around it, channel by channel."""

    reverses_order = True
