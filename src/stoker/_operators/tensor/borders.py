"""Copying windows that may reach outside their samples."""

import warnings
from collections.abc import Sequence

import numpy as np

from stoker._caller import user_frame
from stoker._data.batch import Batch, uniform_shapes
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Call, require
from stoker._graph.remembering import remembered
from stoker._native import is_uniform
from stoker._operators.border import Border
from stoker._operators.tensor.fills import clamped
from stoker._operators.tensor.gather import MAX_AXES, Gather, GatherPlan, convert
from stoker._operators.tensor.strided import with_long_rows
from stoker._operators.tensor.take import take_window
from stoker._operators.windows import Window, all_inside, is_inside

_JOINED_BELOW = 1 << 15  # elements in a sample
BORDERS = {
    "edge": Border.CLAMP,
    "clamp": Border.CLAMP,
    "reflect": Border.REFLECT_1001,
    "reflect_1001": Border.REFLECT_1001,
    "reflect_101": Border.REFLECT_101,
    "wrap": Border.WRAP,
}


def warn_of_unused_fill(fill_values: Sequence[float], policy: str) -> None:
    """Not an error, since DALI takes it."""
    if any(fill_values) and policy not in ("pad", "constant"):
        message = f''''fill_values' has no effect with out_of_bounds_policy="{policy}". Pass "pad", or leave it out.'''
        warnings.warn(message, stacklevel=user_frame()[1])


def extend(call: Call, data: Batch, window: Window, dtype: DALIDataType, policy: str) -> Batch:
    """Cuts out what lies inside, and then extends it an axis at a time, innermost first."""
    (anchors, sizes), border = window, BORDERS[policy]
    has_source = (data.volumes > 0) | ~sizes.all(axis=1)
    require(has_source, f'"{policy}" needs a sample that is not empty', data.shapes, data.sources)
    inside = is_inside(window, data.shapes) | (data.volumes == 0)[:, None]
    data = copy_window(call, data, (anchors * inside, np.where(inside, sizes, data.shapes)), dtype)
    for axis in np.flatnonzero(~inside.all(axis=0))[::-1].tolist():
        data = take_window(call, data, axis, anchors[:, axis] * ~inside[:, axis], sizes[:, axis], border)
    return data


def pad_window(call: Call, data: Batch, window: Window, dtype: DALIDataType, fill: np.ndarray) -> Batch:
    """`fill` is a column of elements of the output's type: one, or one for each sample."""
    floats, is_exact = _as_floats(call, fill, fill.dtype)
    if is_exact:
        return copy_window(call, data, window, dtype, floats)
    # The kernel takes float32, which holds a 16-bit word of any value exactly.
    words, data = fill.view(np.uint16), data if dtype == data.dtype else convert(call, data, dtype)
    count = np.full(len(data), words.shape[1])
    source = data.replace(shapes=np.c_[data.shapes, count], dtype=DALIDataType.UINT16)
    gather = Gather.of(source).window(np.c_[window[0], 0 * count], np.c_[window[1], count])
    output = gather.compute(call, DALIDataType.UINT16, data.layout, channel_axis=data.ndim, fill=words)
    return output.replace(shapes=window[1], dtype=dtype)


@remembered
def _as_floats(call: Call, fill: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, bool]:
    with np.errstate(over="ignore"):
        floats = fill.astype(np.float32)
    return floats, dtype.itemsize < 4 or np.array_equal(clamped(floats, dtype), fill, equal_nan=True)


def copy_window(call: Call, data: Batch, window: Window, dtype: DALIDataType, fill: np.ndarray | float = 0.0) -> Batch:
    offsets, plan = _plan_copy(call, data, *window, dtype, fill, data.is_contiguous)
    if plan is None:
        return data.replace(addresses=data.addresses + offsets, shapes=window[1])
    output = target = call.allocate(window[1], dtype, data.layout)
    if len(offsets) < len(output):
        target = _as_one_sample(output)
    plan.run(call, data, data.addresses[: len(offsets)] + offsets, target)
    return output


@remembered
def _plan_copy(
    call: Call,
    data: Batch,
    anchors: np.ndarray,
    sizes: np.ndarray,
    dtype: DALIDataType,
    fill: np.ndarray | float,
    is_contiguous: bool,
) -> tuple[np.ndarray, GatherPlan | None]:
    """Where each job's window starts in its sample, in bytes; and the copy, unless the windows can stay where they lie.

    Many small samples that are cut alike are one job, since their table would cost more than their copy.
    """
    is_view = dtype == data.dtype and (sizes == data.shapes)[:, 1:].all() and all_inside((anchors, sizes), data.shapes)
    may_join = is_contiguous and not is_view and len(data) > 1 and data.ndim < MAX_AXES and np.size(fill) == 1
    if may_join and all(map(is_uniform, (data.shapes, anchors, sizes))) and sizes[0].prod() < _JOINED_BELOW:
        anchors, sizes = np.r_[0, anchors[0]][None], np.r_[len(data), sizes[0]][None]
        data = _as_one_sample(data)
    gather = Gather.of(data).window(anchors, sizes)
    return gather.addresses - data.addresses, None if is_view else with_long_rows(gather).plan(dtype, fill=fill)


def _as_one_sample(batch: Batch) -> Batch:
    """For a contiguous batch of one shape."""
    return batch.replace(addresses=batch.addresses[:1], shapes=uniform_shapes((1, *batch.dense_shape)), layout="")
