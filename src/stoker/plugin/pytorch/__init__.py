"""Iterators that give a pipeline's batches as PyTorch tensors."""

from stoker.plugin.base_iterator import LastBatchPolicy
from stoker.plugin.pytorch._iterators import DALIClassificationIterator, DALIGenericIterator, DALIRaggedIterator
from stoker.plugin.pytorch._tensors import feed_ndarray, to_torch_type

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "LastBatchPolicy",
    "feed_ndarray",
    "to_torch_type",
]
