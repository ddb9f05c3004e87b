"""Iterators that give a pipeline's batches as PyTorch tensors."""

from stoker.ops._python import FunctionObject as _FunctionObject
from stoker.plugin.base_iterator import LastBatchPolicy
from stoker.plugin.pytorch import _function, fn
from stoker.plugin.pytorch._iterators import DALIClassificationIterator, DALIGenericIterator, DALIRaggedIterator
from stoker.plugin.pytorch._tensors import feed_ndarray, to_torch_type

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "LastBatchPolicy",
    "TorchPythonFunction",
    "feed_ndarray",
    "fn",
    "to_torch_type",
]


class TorchPythonFunction(_FunctionObject, declaration=_function.TorchPythonFunction):
    pass
