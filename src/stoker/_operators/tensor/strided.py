"""Plain copies through a `Gather`, in rows as long as they can be."""

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.call import Call
from stoker._operators.tensor.gather import Gather


def copy_strided(call: Call, gather: Gather, output: Batch, fill: np.ndarray | float = 0.0) -> None:
    with_long_rows(gather).write(call, output, fill=fill)


def with_long_rows(gather: Gather) -> Gather:
    """Axes that are read whole and in order join the axis before them."""
    if gather.shapes.shape[1] == 1:
        return gather
    shapes, strides, begin, end = (
        np.concatenate([np.full((len(table), 1), leading), table], axis=1)
        for table, leading in ((gather.shapes, 1), (gather.strides, 0), (gather.begin, 0), (gather.end, 1))
    )
    kept = []
    for axis in range(shapes.shape[1] - 1, 0, -1):
        extent, outer = shapes[:, axis], axis - 1
        whole = (begin[:, axis] == 0) & (end[:, axis] == extent)
        if (whole & ((strides[:, outer] == extent * strides[:, axis]) | (shapes[:, outer] == 1))).all():
            for table in (shapes, begin, end):
                table[:, outer] *= extent
            strides[:, outer] = strides[:, axis]
        else:
            kept.append(axis)
    axes = [0, *kept[::-1]]
    if kept and (shapes[:, 0] == 1).all() and (end[:, 0] > begin[:, 0]).all():
        del axes[0]
    tables = (table[:, axes] for table in (shapes, strides, begin, end))
    return Gather(gather.source, gather.addresses, *tables)


def broadcast(call: Call, batch: Batch, shapes: np.ndarray) -> Batch:
    """Repeats samples along their axes of extent 1. They must have the rank of `shapes`, and otherwise match them."""
    if batch.shapes.tobytes() == shapes.tobytes():
        return batch
    strides = Gather.of(batch).strides * (batch.shapes == shapes)
    output = call.allocate(shapes, batch.dtype)
    copy_strided(call, Gather(batch, batch.addresses, shapes, strides, np.zeros_like(shapes), shapes), output)
    return output


def with_rank(batch: Batch, ndim: int) -> Batch:
    """Adds leading axes of extent 1, as NumPy does to broadcast."""
    return batch.replace(shapes=np.c_[np.ones((len(batch), ndim - batch.ndim), np.int64), batch.shapes], layout="")
