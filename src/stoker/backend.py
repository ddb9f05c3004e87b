"""Where older programs find the tensor classes."""

from stoker import types
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU", "types"]
