"""The operator behind `data[index]`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.expressions import FROM_INPUT
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.tensor.axes import require_layout
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.strided import copy_strided

_FAR = 1 << 61  # beyond any extent, and safe to add to one


class Subscript(KeepsIds, name="_subscript"):
    """Indexes each sample as NumPy's basic indexing does."""

    inputs = (
        Input("data", "Any batch."),
        Input("bounds", "One integer for each sample, for each '?' in `index`.", optional=True, on_host=True),
    )
    variadic = True
    index = Arg(str, REQUIRED, "Items such as '2', '?', '1:?:2', '...', and '+' or '+C' for a new axis.", many=True)

    def check(self) -> None:
        if self.index.count("...") > 1:
            raise ValueError("an index may hold only one ellipsis.")
        if len({item == "+" for item in self.index if item.startswith("+")}) > 1:
            raise ValueError("either name every new axis, or none.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        data, bounds = inputs[0], iter(inputs[1:])
        gather = Gather.of(data)
        starts, counts, steps = np.zeros_like(data.shapes), data.shapes.copy(), np.ones_like(data.shapes)
        kept: list[int] = []  # the output's axes; -1 for a new one
        names, axis = "", 0
        for item in self._items(data.ndim):
            if item.startswith("+"):
                kept.append(-1)
                names += item[1:]
                continue
            numbers = [_number(call, text, bounds) for text in item.split(":")]
            if len(numbers) == 1:
                starts[:, axis], counts[:, axis] = _position(numbers[0], data, axis), 1
            else:
                if item != "::":
                    starts[:, axis], counts[:, axis], steps[:, axis] = _range(numbers, data, axis)
                kept.append(axis)
                names += data.layout[axis : axis + 1]
            axis += 1

        if any(item.startswith("+") and item != "+" for item in self.index):
            require_layout(names, len(kept))
        shapes = np.concatenate([counts, np.ones((len(data), 1), np.int64)], axis=1)[:, kept]
        layout = names if len(names) == len(kept) else ""
        if (counts == data.shapes).all() and (steps == 1).all():
            return data.replace(shapes=np.ascontiguousarray(shapes), layout=layout)
        addresses = data.addresses + (starts * gather.strides).sum(axis=1) * data.itemsize
        output = call.allocate(shapes, data.dtype, layout)
        copy_strided(call, Gather(data, addresses, counts, gather.strides * steps, gather.begin, counts), output)
        return output

    def _items(self, ndim: int) -> list[str]:
        """With a whole slice for each axis that the index leaves out."""
        used = sum(item != "..." and not item.startswith("+") for item in self.index)
        if used > ndim:
            raise ValueError(f"the index has {used} items, but the samples have only {ndim} dimensions.")
        place = self.index.index("...") if "..." in self.index else len(self.index)
        return [*self.index[:place], *["::"] * (ndim - used), *self.index[place + 1 :]]


def _number(call: Call, text: str, bounds: Iterator[Batch]) -> Any:
    if text != FROM_INPUT:
        return max(-_FAR, min(int(text), _FAR)) if text else None
    batch = next(bounds)
    if numpy_dtype(batch.dtype).kind not in "iu":
        raise TypeError(f"an index must be an integer, not {numpy_dtype(batch.dtype)}. Cast it first.")
    if batch.ndim:
        raise ValueError(f"an index must be a scalar, not a {batch.ndim}-D tensor. Pick one element, as in index[0].")
    values = call.readable(batch).dense()
    return (values.clip(0, _FAR) if values.dtype == np.uint64 else values).astype(np.int64).clip(-_FAR, _FAR)


def _position(index: Any, data: Batch, axis: int) -> np.ndarray:
    extents = data.shapes[:, axis]
    outside = (index < -extents) | (index >= extents)
    if outside.any():
        sample = int(outside.argmax())
        raise ValueError(
            f"the index {np.broadcast_to(index, extents.shape)[sample]} is out of range for axis {axis} of "
            f"{describe_sample(sample, data.source(sample))}, whose shape is {tuple(data.shapes[sample].tolist())}."
        )
    return index + (index < 0) * extents


def _range(numbers: list[Any], data: Batch, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first index, the count and the step of a slice."""
    start, stop, step = numbers
    extents = data.shapes[:, axis]
    step = np.broadcast_to(1 if step is None else step, extents.shape)
    require(step != 0, "a slice's step cannot be zero", step, data.sources)
    backward = (step < 0).astype(np.int64)

    def bound(value: Any, at_end: np.ndarray) -> np.ndarray:
        if value is None:
            return at_end * extents - backward
        return np.minimum(np.maximum(value + (value < 0) * extents, -backward), extents - backward)

    first = bound(start, backward)
    counts = np.maximum(-((first - bound(stop, 1 - backward)) // step), 0)
    return first, counts, np.where(counts > 1, step, 1)
