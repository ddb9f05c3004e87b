"""What the sliding-window operators share: finding the axes to filter, and describing them to the kernels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel
from stoker._graph.call import Call
from stoker._operators.border import Border
from stoker._operators.filters.bands import BandKernel
from stoker._operators.frames import FrameOperator, Frames
from stoker._operators.layouts import MOST_BANDS, MOST_COLORS, guess_layout, labelled, unclear_layout

_THIN = 2  # data that is this many times as high and wide as its last axis is long may be an image with many bands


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
            f"as in 'HWC' or 'FCHW', but has {found}. Name its axes with fn.reshape(data, layout=...)."
        )
    return range(first, first + len(letters))


def stencil_jobs(images: Batch, axes: range) -> np.ndarray:
    """Jobs with a window of one pixel. `axes` become the last of (depth, height, width)."""
    if len(images) and images.is_uniform:
        return np.frombuffer(_job_bytes(tuple(images.shapes[0].tolist()), axes) * len(images), _native.STENCIL_JOB)
    return _jobs_for(images.shapes, axes)


@lru_cache(maxsize=64)
def _job_bytes(shape: tuple[int, ...], axes: range) -> bytearray:
    return bytearray(_jobs_for(np.array([shape]), axes).tobytes())


def _jobs_for(shapes: np.ndarray, axes: range) -> np.ndarray:
    jobs = np.zeros(len(shapes), _native.STENCIL_JOB)
    jobs["extent"] = jobs["window"] = 1
    jobs["extent"][:, -len(axes) :] = shapes[:, axes.start : axes.stop]
    jobs["output_extent"], jobs["channels"] = jobs["extent"], shapes[:, axes.stop :].prod(axis=1)
    jobs["count"] = shapes.prod(axis=1)
    return jobs


class Pass(NamedTuple):
    """A kernel's work on a batch, but for its addresses, so that it can be remembered."""

    kernel: ElementKernel | BandKernel
    jobs: np.ndarray

    def run(self, call: Call, source: Batch, output: Batch, **fields: np.ndarray | int) -> Batch:
        jobs = self.jobs
        if not jobs.flags.writeable:
            jobs = np.frombuffer(bytearray(jobs.view(np.uint8)), jobs.dtype)  # NumPy would copy it field by field
        jobs["source"], jobs["source_type"] = source.addresses, kernel_type(source.dtype)
        jobs["output"], jobs["output_type"] = output.addresses, kernel_type(output.dtype)
        for name, values in fields.items():
            jobs[name] = values
        self.kernel.run(call.lane, jobs, call.on_gpu)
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


class LinearFilter(StencilOperator):
    """Also filters signals and volumes, so the axes of data with no layout are spatial unless they are plainly not."""

    def rank_asked(self, call: Call, inputs: Sequence[Batch]) -> int | None:
        """How many axes the arguments have values for, if they say."""
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Any) -> Any:
        data, *others = inputs
        if data.layout or data.ndim < 3 or (rank := self.rank_asked(call, inputs)) == data.ndim:
            return super().execute(call, *inputs)
        if rank in (2, 3):
            data = labelled(data, has_depth=rank == 3)
        elif data.ndim == 3:
            data = data.replace(layout=_image_or_volume(data))
        return super().execute(call, data, *others).replace(layout="")


def _image_or_volume(data: Batch) -> str:
    layout, (rows, columns, last) = guess_layout(data.shapes), data.shapes.T
    longest, sides = last.max(initial=0), np.minimum(rows, columns)
    if layout == "CHW" or (longest <= MOST_COLORS and (longest % 2 or longest < sides.max(initial=0))):
        return layout
    # Other operators take many bands for channels. Square slices speak for a volume.
    has_many_bands = layout == "HWC" and longest > MOST_BANDS and (columns != last).any()
    if has_many_bands or (longest <= MOST_BANDS and (sides >= _THIN * longest).any()):
        raise unclear_layout(data)
    return "DHW"
