"""The operator that calls a function on PyTorch tensors."""

from contextlib import AbstractContextManager
from typing import Any

from stoker._data.batch import Batch
from stoker._operators.python.functions import Exported, UserFunction
from stoker.plugin.pytorch._tensors import torch


class TorchPythonFunction(UserFunction, name="_torch_python_function"):
    """Like `fn.python_function`, with PyTorch tensors for samples."""

    def present(self, batch: Batch, index: int) -> Any:
        return torch.from_dlpack(Exported(batch, index))

    def use_device(self, number: int) -> AbstractContextManager[Any]:
        return torch.cuda.device(number)
