"""Turns a pipeline's outputs into TensorFlow's tensors, of the types and shapes that the caller declared."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._data.batch import batch_of
from stoker._data.dtypes import numpy_dtype
from stoker.errors import InvalidType, InvalidValue
from stoker.plugin._outputs import import_framework, one_tensor

tf = import_framework("tensorflow", "tensorflow", "stoker.plugin.tf")

_ALIGNMENT = 64  # TensorFlow's kernels abort on memory with less


def specs_for(count: int, dtypes: Sequence[Any], shapes: Sequence[Any] | None) -> tuple[Any, ...]:
    shapes = [None] * count if shapes is None else shapes
    if not count == len(dtypes) == len(shapes):
        raise InvalidValue(
            f"The pipeline has {count} output(s), but {len(dtypes)} type(s) and {len(shapes)} shape(s) are declared. "
            "Give a tuple with one for each output."
        )
    return tuple(tf.TensorSpec(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True))


def dense(batch: Any, spec: Any, index: int) -> Any:
    """In host memory, where tf.data and py_function keep their results."""
    _check_type(batch, spec, index)
    found = one_tensor(batch, f"Output {index}").shape()
    shape = found if spec.shape.is_compatible_with(found) else _fitted(found, spec.shape.as_list())
    if shape is None:
        raise InvalidValue(
            f"Output {index} has the shape {found}, but {spec.shape} is declared. Change the declaration or batch_size."
        )
    tensor = batch.as_reshaped_tensor(shape).as_cpu()
    if 0 in shape or tensor.data_ptr() % _ALIGNMENT:
        with tf.device("/cpu:0"):
            return tf.constant(np.array(tensor))
    return tf.experimental.dlpack.from_dlpack(tensor.__dlpack__())


def sparse_parts(batch: Any, spec: Any, index: int) -> list[np.ndarray]:
    """The indices, the values and the dense shape of a SparseTensor whose first index is the sample."""
    _check_type(batch, spec, index)
    shapes = batch_of(batch).shapes
    indices = [np.argwhere(np.ones((1, *shape), bool)) for shape in shapes]
    for row, block in enumerate(indices):
        block[:, 0] = row
    joined = np.concatenate([np.empty((0, 1 + shapes.shape[1]), np.int64), *indices])
    values = np.array(batch.as_reshaped_tensor([len(joined)]).as_cpu())
    return [joined, values, np.array([len(shapes), *shapes.max(axis=0, initial=0)])]


def _check_type(batch: Any, spec: Any, index: int) -> None:
    if (found := numpy_dtype(batch.dtype).name) != spec.dtype.name:
        raise InvalidType(f"Output {index} is {found}, but {spec.dtype.name} is declared. Declare tf.{found}, or cast.")


def _fitted(found: list[int], wanted: list[int | None]) -> list[int] | None:
    """`found` with extents of 1 dropped or added so that it matches `wanted`, or None if that cannot be done."""
    if not wanted:
        return [] if set(found) <= {1} else None
    if found and wanted[0] in (None, found[0]) and (rest := _fitted(found[1:], wanted[1:])) is not None:
        return [found[0], *rest]
    if found[:1] == [1]:
        return _fitted(found[1:], wanted)
    rest = _fitted(found, wanted[1:]) if wanted[0] == 1 else None
    return None if rest is None else [1, *rest]
