"""The operators that need PyTorch."""

from typing import Any

from stoker._graph.signatures import signature_of as _signature_of
from stoker._graph.tracing import trace as _trace
from stoker.plugin.pytorch._function import TorchPythonFunction as _Declared

__all__ = ["torch_python_function"]


def torch_python_function(*inputs: Any, **arguments: Any) -> Any:
    return _trace(_Declared, inputs, arguments, "fn.torch_python_function")


torch_python_function.__doc__ = _Declared.describe()
torch_python_function.__signature__ = _signature_of(_Declared)  # type: ignore[attr-defined]
