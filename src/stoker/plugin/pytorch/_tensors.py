"""Turns stoker's tensors and batches into PyTorch's."""

from typing import Any

import numpy as np

from stoker._data.batch import batch_of
from stoker._device.export import dense_capsule
from stoker.types import DALIDataType

try:
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError("stoker.plugin.pytorch needs PyTorch: pip install torch", name="torch") from None

to_torch_type = {
    DALIDataType.BOOL: torch.bool,
    DALIDataType.UINT8: torch.uint8,
    DALIDataType.UINT16: torch.uint16,
    DALIDataType.UINT32: torch.uint32,
    DALIDataType.UINT64: torch.uint64,
    DALIDataType.INT8: torch.int8,
    DALIDataType.INT16: torch.int16,
    DALIDataType.INT32: torch.int32,
    DALIDataType.INT64: torch.int64,
    DALIDataType.BFLOAT16: torch.bfloat16,
    DALIDataType.FLOAT16: torch.float16,
    DALIDataType.FLOAT: torch.float32,
    DALIDataType.FLOAT64: torch.float64,
}


def feed_ndarray(dali_tensor: Any, arr: torch.Tensor, cuda_stream: Any = None) -> torch.Tensor:
    """Copies a tensor, or a batch of samples of one shape, into `arr` and returns `arr`.

    Args:
        dali_tensor: The source.
        arr: A tensor of the same shape and type, on any device.
        cuda_stream: The stream for a copy within the GPU, as a `torch.cuda.Stream` or a raw handle.
            The default is PyTorch's current stream. The copy is complete on return.
    """
    is_batch = hasattr(dali_tensor, "is_dense_tensor")
    source = as_dense(dali_tensor, None, "dali_tensor") if is_batch else torch.from_dlpack(dali_tensor)
    if source.dtype != arr.dtype or source.shape != arr.shape:
        raise ValueError(
            f"feed_ndarray: the source is {source.dtype} of shape {list(source.shape)}, but arr is {arr.dtype} of "
            f"shape {list(arr.shape)}. Make arr with the source's shape and to_torch_type[source.dtype]."
        )
    if not (source.is_cuda and arr.is_cuda):
        arr.detach().copy_(source)
        return arr
    stream = _as_stream(cuda_stream, arr.device)
    with torch.cuda.stream(stream):
        arr.detach().copy_(source)
    stream.synchronize()
    return arr


def _as_stream(stream: Any, device: torch.device) -> torch.cuda.Stream:
    if stream is None:
        return torch.cuda.current_stream(device)
    if isinstance(stream, torch.cuda.Stream):
        return stream
    for attribute in ("ptr", "handle", "value"):  # CuPy, stoker and Numba, ctypes
        stream = getattr(stream, attribute, stream)
    return torch.cuda.ExternalStream(int(stream), device) if stream else torch.cuda.default_stream(device)


def as_dense(batch: Any, samples: int | None, name: str) -> torch.Tensor:
    """The first `samples` (None for all) as one tensor, which shares the batch's memory if that is in one piece."""
    if (capsule := dense_capsule(batch_of(batch))) or batch.is_dense_tensor():
        tensor = torch.from_dlpack(capsule or batch.as_tensor())
        return tensor if samples is None else tensor[:samples]
    tensors = as_list(batch, samples or None, name)
    for i, tensor in enumerate(tensors):
        if tensor.shape != tensors[0].shape:
            raise ValueError(
                f"{name!r} cannot be one tensor: sample 0 has shape {list(tensors[0].shape)} and sample {i} has "
                f"{list(tensor.shape)}. Resize, crop or pad them, or use DALIRaggedIterator with SPARSE_LIST_TAG."
            )
    return torch.stack(tensors)[:samples]


def as_list(batch: Any, samples: int | None, name: str) -> list[torch.Tensor]:
    return [torch.from_dlpack(batch[i]) for i in range(len(batch))[:samples]]


def as_sparse_coo(batch: Any, samples: int | None, name: str) -> torch.Tensor:
    """A sparse tensor indexed by sample and then by position, as large in each dimension as the largest sample."""
    tensors = as_list(batch, samples or None, name)
    extents = [max(extent) for extent in zip(*(tensor.shape for tensor in tensors), strict=True)]
    shape = [len(tensors[:samples]), *extents]
    # A sample's indices are those of a 1 x ... block, moved to the sample's row.
    blocks = [np.indices((1, *tensor.shape)).reshape(len(shape), tensor.numel()) for tensor in tensors]
    for row, block in enumerate(blocks):
        block[0] = row
    stored = sum(tensor.numel() for tensor in tensors[:samples])
    values = torch.cat([tensor.reshape(-1) for tensor in tensors])[:stored]
    indices = torch.from_numpy(np.concatenate(blocks, axis=1)[:, :stored]).to(values.device)
    return torch.sparse_coo_tensor(indices, values, shape, check_invariants=False)
