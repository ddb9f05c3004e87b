"""What `Pipeline.run` gives: batches, and the tensors in them."""

from stoker.tensors._lists import TensorListCPU, TensorListGPU
from stoker.tensors._tensors import TensorCPU, TensorGPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]
