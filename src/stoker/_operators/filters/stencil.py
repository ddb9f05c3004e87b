"""What the sliding-window operators share: finding the axes to filter, and describing them to the kernels."""

from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel
from stoker._graph.call import Call
from stoker._operators.frames import FrameOperator, Frames


class Border(IntEnum):
    """As in stencil.h."""

    REFLECT_101 = 0
    REFLECT_1001 = 1
    WRAP = 2
    CLAMP = 3
    CONSTANT = 4


_BORDER_ALIASES = {
    "REFLECT101": "REFLECT_101",
    "REFLECT1001": "REFLECT_1001",
    "REFLECT": "REFLECT_1001",
    "REPLICATE": "CLAMP",
    "CONST": "CONSTANT",
}


def parse_border(argument: str, name: str) -> Border:
    border = Border.__members__.get(_BORDER_ALIASES.get(name.upper(), name.upper()))
    if border is None:
        known = ", ".join(repr(border.name.lower()) for border in Border)
        raise ValueError(f"'{argument}' must be one of {known}, not {name!r}.")
    return border


def spatial_axes(images: Batch) -> range:
    """Every axis but leading frames and channels, and trailing channels."""
    layout = images.layout or "?" * images.ndim
    inner = layout.lstrip("FC")
    first, letters = len(layout) - len(inner), inner.removesuffix("C")
    if not 1 <= len(letters) <= 3 or "F" in letters or "C" in letters:
        found = f"the layout '{layout}'" if images.layout else f"{images.ndim} dimension(s) and no layout"
        raise ValueError(
            "the input must have one to three spatial axes, with frames before them and channels before or after, "
            f"as in 'HWC' or 'FCHW', but has {found}."
        )
    return range(first, first + len(letters))


def stencil_jobs(images: Batch, axes: range) -> np.ndarray:
    """Jobs with a window of one pixel. `axes` become the last of (depth, height, width)."""
    jobs = np.zeros(len(images), _native.STENCIL_JOB)
    jobs["extent"] = jobs["window"] = 1
    jobs["extent"][:, -len(axes) :] = images.shapes[:, axes.start : axes.stop]
    jobs["output_extent"], jobs["channels"] = jobs["extent"], images.shapes[:, axes.stop :].prod(axis=1)
    return jobs


def run_stencil(call: Call, kernel: ElementKernel, jobs: np.ndarray, source: Batch, output: Batch) -> Batch:
    jobs["source"], jobs["source_type"] = source.addresses, kernel_type(source.dtype)
    jobs["output"], jobs["output_type"], jobs["count"] = output.addresses, kernel_type(output.dtype), output.volumes
    kernel.run(call.lane, jobs, call.on_gpu)
    return output


def filtered_type(images: Batch, dtype: DALIDataType | None) -> DALIDataType:
    if images.dtype == DALIDataType.BOOL:
        raise TypeError("the input must hold numbers, not booleans. Convert it with fn.cast first.")
    if dtype not in (None, images.dtype, DALIDataType.FLOAT):
        raise TypeError(f"'dtype' must be FLOAT or the input's type, {images.dtype.name}, not {dtype}.")
    return images.dtype if dtype is None else dtype


class StencilOperator(FrameOperator):
    """Also takes sequences whose channels come before their frames."""

    def execute(self, call: Call, *inputs: Any) -> Any:
        images, *others = inputs
        if not images.layout.startswith("CF"):
            return super().execute(call, *inputs)
        channels = Frames(call, images.shapes[:, 0])
        sequences = channels.unfold(images)
        arguments = {name: values.select(channels.samples) for name, values in call.per_sample.items()}
        unfolded = replace(call, positions=channels.of_samples(call.positions), per_sample=arguments)
        result = super().execute(unfolded, sequences, *(other.select(channels.samples) for other in others))
        return channels.fold(result).replace(layout=images.layout)
