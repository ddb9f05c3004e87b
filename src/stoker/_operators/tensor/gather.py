"""A strided copy that also pads, normalises and converts, for batches of any type and rank."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, ElementKernel, Kernel
from stoker._graph.call import Call
from stoker._graph.remembering import writable
from stoker._operators.image_view import Normalization

GATHER = ElementKernel(_native.gather, Kernel("_operators/tensor/gather.cu", "gather"), ELEMENTS_PER_TEAM_TILE)
MAX_AXES = _native.GATHER_JOB["shape"].shape[0]


def strides_of(shapes: np.ndarray) -> np.ndarray:
    """Of contiguous samples, in elements."""
    strides = np.ones_like(shapes)
    strides[:, :-1] = shapes[:, :0:-1].cumprod(axis=1)[:, ::-1]
    return strides


class GatherPlan(NamedTuple):
    """The kernel's tables, without the addresses."""

    jobs: np.ndarray
    terms: np.ndarray

    def run(self, call: Call, source: Batch, addresses: np.ndarray, output: Batch) -> None:
        call.lane.keep(source.owners)
        GATHER.run(call.lane, self.completed(call, addresses, output), call.on_gpu)

    def completed(self, call: Call, addresses: np.ndarray, output: Batch) -> np.ndarray:
        jobs = writable(self.jobs)
        jobs["count"], jobs["source"], jobs["output"] = output.volumes, addresses, output.addresses
        jobs["per_channel"] += call.table(self.terms)
        return jobs


@dataclass
class Gather:
    """How to read each output element. Arrays are (N, ndim), over the output's axes."""

    source: Batch
    addresses: np.ndarray  # of the element that lands first, even if it is padding
    shapes: np.ndarray
    strides: np.ndarray  # in elements
    begin: np.ndarray  # output coordinates outside [begin, end) are padding
    end: np.ndarray

    @staticmethod
    def of(source: Batch) -> Gather:
        shapes = source.shapes
        return Gather(source, source.addresses, shapes, strides_of(shapes), np.zeros_like(shapes), shapes)

    def window(self, anchors: np.ndarray, shapes: np.ndarray) -> Gather:
        """Anchors may be negative, and windows may reach past the end."""
        addresses = self.addresses + (anchors * self.strides).sum(axis=1) * self.source.itemsize
        begin, end = (self.begin - anchors).clip(0, shapes), (self.end - anchors).clip(0, shapes)
        return Gather(self.source, addresses, shapes, self.strides, begin, end)

    def flip(self, flipped: np.ndarray) -> Gather:
        addresses = self.addresses + (flipped * (self.shapes - 1) * self.strides).sum(axis=1) * self.source.itemsize
        begin, end = (
            np.where(flipped, self.shapes - self.end, self.begin),
            np.where(flipped, self.shapes - self.begin, self.end),
        )
        return Gather(self.source, addresses, self.shapes, np.where(flipped, -self.strides, self.strides), begin, end)

    def transpose(self, order: Sequence[int]) -> Gather:
        tables = (table[:, list(order)] for table in (self.shapes, self.strides, self.begin, self.end))
        return Gather(self.source, self.addresses, *tables)

    def compute(
        self,
        call: Call,
        dtype: DALIDataType,
        layout: str,
        *,
        channel_axis: int | None = None,
        normalization: Normalization | None = None,
        fill: np.ndarray | float = 0.0,
    ) -> Batch:
        """`fill` is a number, or one for each channel."""
        output = call.allocate(self.shapes, dtype, layout)
        self.write(call, output, channel_axis=channel_axis, normalization=normalization, fill=fill)
        return output

    def write(
        self,
        call: Call,
        output: Batch,
        *,
        channel_axis: int | None = None,
        normalization: Normalization | None = None,
        fill: np.ndarray | float = 0.0,
    ) -> None:
        plan = self.plan(output.dtype, channel_axis, normalization, fill)
        plan.run(call, self.source, self.addresses, output)

    def plan(
        self,
        dtype: DALIDataType,
        channel_axis: int | None = None,
        normalization: Normalization | None = None,
        fill: np.ndarray | float = 0.0,
    ) -> GatherPlan:
        count, ndim = self.shapes.shape
        if ndim > MAX_AXES:
            raise ValueError(f"samples may have at most {MAX_AXES} dimensions here, not {ndim}.")
        mean, scale, shift = normalization or (0.0, 1.0, 0.0)
        channels = max(np.shape(term)[-1] if np.ndim(term) else 1 for term in (mean, scale, fill))
        terms = np.empty((count, channels, 3), np.float32)
        terms[..., 0], terms[..., 1], terms[..., 2] = mean, scale, fill

        jobs = np.zeros(count, _native.GATHER_JOB)
        first_axis = MAX_AXES - ndim
        jobs["shape"] = jobs["end"] = 1
        for field, table in (
            ("shape", self.shapes),
            ("stride", self.strides),
            ("begin", self.begin),
            ("end", self.end),
        ):
            jobs[field][:, first_axis:] = table
        jobs["source_type"], jobs["output_type"] = kernel_type(self.source.dtype), kernel_type(dtype)
        jobs["per_channel"] = np.arange(count) * (12 * channels)
        jobs["channel_axis"] = -1 if channel_axis is None or channels == 1 else first_axis + channel_axis
        jobs["normalizes"], jobs["shift"] = normalization is not None, shift
        return GatherPlan(jobs, terms)


def convert(call: Call, batch: Batch, dtype: DALIDataType, normalization: Normalization | None = None) -> Batch:
    """The batch in another type, whatever its rank."""
    output = call.allocate(batch.shapes, dtype, batch.layout)
    Gather.of(batch.replace(shapes=batch.volumes[:, None])).write(call, output, normalization=normalization)
    return output
