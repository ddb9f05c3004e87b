"""Iterators that give a pipeline's batches as PaddlePaddle's dense tensors, which are the caller's to keep."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._data.batch import batch_of
from stoker.errors import InvalidType, InvalidValue
from stoker.plugin._outputs import checked_names, import_framework, named, one_tensor
from stoker.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from stoker.types import DALIDataType

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "LastBatchPolicy",
    "dtype_map",
    "feed_ndarray",
    "lod_tensor_clip",
    "recursive_length",
    "to_paddle_type",
]

_paddle = import_framework("paddle", "paddlepaddle", __name__)
_core = _paddle.framework.core
_FLOATS = {"FLOAT16": "FP16", "FLOAT": "FP32", "FLOAT64": "FP64", "BFLOAT16": "BF16"}

dtype_map = {
    DALIDataType[name]: getattr(_core.VarDesc.VarType, _FLOATS.get(name, name))
    for name in ("BOOL", "UINT8", "INT8", "INT16", "INT32", "INT64", *_FLOATS)
}


def to_paddle_type(tensor: Any) -> Any:
    """Paddle's name for the element type of a tensor or a batch."""
    if tensor.dtype not in dtype_map:
        raise InvalidType(f"Paddle has no type for {tensor.dtype}. Convert it with fn.cast.")
    return dtype_map[tensor.dtype]


def feed_ndarray(dali_tensor: Any, ptr: int, cuda_stream: Any = None) -> int:
    """Copies a tensor or a batch to the address `ptr`, on the same device, and returns `ptr`."""
    dali_tensor.copy_to_external(*((ptr,) if batch_of(dali_tensor).gpu is None else (ptr, cuda_stream)))
    return ptr


def recursive_length(tensor: Any, lod_level: int) -> list[list[int]]:
    """For each of the first `lod_level` levels of a batch, the length of every sequence. The first is the batch."""
    shapes = tensor.shape()
    levels = [[n for shape in shapes for n in [shape[axis]] * math.prod(shape[:axis])] for axis in range(lod_level - 1)]
    return [[len(shapes)], *levels][:lod_level]


def lod_tensor_clip(lod_tensor: Any, size: int) -> Any:
    """The first `size` samples, in the same memory."""
    offsets = []
    for level in lod_tensor.lod():
        offsets.append(level[: size + 1])
        size = offsets[-1][-1]
    size = min(size, lod_tensor.shape()[0])
    gpu = place.gpu_device_id() if (place := lod_tensor._place()).is_gpu_place() else None
    clipped = lod_tensor._slice(0, size) if size else _copy_of(np.array(lod_tensor)[:0], gpu)
    if offsets and all(len(level) > 1 for level in offsets):  # Paddle refuses a level with no sequence
        clipped.set_lod(offsets)
    return clipped


class DALIGenericIterator(_DaliBaseIterator):
    """Gives batches as lists with one dictionary for each pipeline. `paddle.to_tensor` takes the values.

    An entry of `output_map` is a name, or a name and a level of detail (LoD). With a level of n, samples may differ in
    their first n extents: they are joined along one axis, and the tensor's `lod()` says where each sequence starts.

    The other arguments are those of `stoker.plugin.pytorch.DALIGenericIterator`.
    """

    def __init__(
        self,
        pipelines: Any,
        output_map: Sequence[str | tuple[str, int]],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        pairs = [(entry, 0) if isinstance(entry, str) else entry for entry in output_map]
        self.output_map = checked_names(output_map if isinstance(output_map, str) else [name for name, _ in pairs])
        self.normalized_map = dict(pairs)
        ending = last_batch_padded, last_batch_policy
        super().__init__(pipelines, size, reader_name, auto_reset, fill_last_batch, *ending, prepare_first_batch)
        self._fetch_first_batch()

    def _convert(self, outputs: Sequence[Any], samples: int | None) -> dict[str, Any]:
        batches = named(self.output_map, outputs)
        tensors = {name: _dense_tensor(batch, name, self.normalized_map[name]) for name, batch in batches.items()}
        return tensors if samples is None else {name: lod_tensor_clip(t, samples) for name, t in tensors.items()}


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs, which it names "data" and "label"."""

    def __init__(
        self,
        pipelines: Any,
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        given = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__(output_map=["data", "label"], **given)


def _dense_tensor(batch: Any, name: str, level: int) -> Any:
    to_paddle_type(batch)
    tensor = _joined(batch, name, level) if level else one_tensor(batch, repr(name))
    gpu = batch_of(tensor).gpu if _paddle.is_compiled_with_cuda() else None
    if 0 in tensor.shape():
        result = _copy_of(np.asarray(tensor.as_cpu()), gpu)
    else:
        result = _core.from_dlpack((tensor.as_cpu() if gpu is None else tensor).__dlpack__())
    if level:
        result.set_recursive_sequence_lengths(recursive_length(batch, level + 1)[1:])
    return result


def _joined(batch: Any, name: str, level: int) -> Any:
    shapes = batch_of(batch).shapes
    if not 0 < level <= shapes.shape[1]:
        raise InvalidValue(f"{name!r} has {shapes.shape[1]} dimension(s), so its LoD level cannot be {level}.")
    rows = shapes[:, :level].prod(axis=1)
    items = shapes[rows > 0] if rows.any() else shapes[:1]
    if len(np.unique(items[:, level:], axis=0)) > 1:
        raise InvalidValue(f"The samples of {name!r} differ beyond their first {level} extent(s). Raise its LoD level.")
    return batch.as_reshaped_tensor([rows.sum(), *items[:1, level:].ravel()])


def _copy_of(array: np.ndarray, gpu: int | None) -> Any:
    tensor = _core.LoDTensor()
    tensor.set(array, _paddle.CPUPlace() if gpu is None else _paddle.CUDAPlace(gpu))
    return tensor
