"""Picking slices along one axis. See take.h."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.call import Call
from stoker._operators.border import Border
from stoker._operators.tensor.join import widest_unit

TAKE = ElementKernel(_native.take, Kernel("_operators/tensor/take.cu", "take"))


def take_listed(call: Call, data: Batch, axis: int, indices: np.ndarray, lengths: np.ndarray) -> Batch:
    """`indices` holds each sample's, one sample after another. They must be inside the axis."""
    jobs = np.zeros(len(data), _native.TAKE_JOB)
    if len(indices):
        jobs["indices"] = call.table(indices.astype(np.int64)) + offsets_of(lengths)[0] * 8
    return _take(call, jobs, data, axis, lengths)


def take_window(call: Call, data: Batch, axis: int, anchors: np.ndarray, lengths: np.ndarray, border: Border) -> Batch:
    """The window may reach outside the axis, unless that is empty."""
    jobs = np.zeros(len(data), _native.TAKE_JOB)
    jobs["anchor"], jobs["border"] = anchors, border
    return _take(call, jobs, data, axis, lengths)


def _take(call: Call, jobs: np.ndarray, data: Batch, axis: int, lengths: np.ndarray) -> Batch:
    shapes = data.shapes.copy()
    shapes[:, axis] = lengths
    output = call.allocate(shapes, data.dtype, data.layout)
    inner = shapes[:, axis + 1 :].prod(axis=1) * data.itemsize
    jobs["unit"] = unit = widest_unit(inner | data.addresses | output.addresses)
    jobs["source"], jobs["output"], jobs["count"] = data.addresses, output.addresses, output.sample_bytes // unit
    jobs["extent"], jobs["length"], jobs["inner"] = data.shapes[:, axis], lengths, inner // unit
    call.lane.keep(data.owners)
    TAKE.run(call.lane, jobs, call.on_gpu)
    return output
