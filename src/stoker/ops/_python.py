"""The operators that run the user's code. Their constructors take arguments by position too."""

from collections.abc import Callable
from typing import Any

from stoker._graph.tracing import trace
from stoker._operators.python import external_source, functions
from stoker.ops._base import OperatorObject
from stoker.types import CUDAStream


class ExternalSource(OperatorObject, declaration=external_source.ExternalSource):
    def __init__(self, source: Any = None, num_outputs: int | None = None, **arguments: Any) -> None:
        super().__init__(source=source, num_outputs=num_outputs, **arguments)

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        # One object often makes several inputs for feed_input, each with a name of its own.
        arguments = self._with_kept(arguments, replaceable=("name",))
        nodes = trace(self._declaration, inputs, arguments, self._spelling)
        return [nodes] if arguments.get("num_outputs") == 1 else nodes


class FunctionObject(OperatorObject):
    def __init__(
        self,
        function: Callable[..., Any],
        num_outputs: int | None = None,
        device: str | None = None,
        batch_processing: bool | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(
            function=function, num_outputs=num_outputs, device=device, batch_processing=batch_processing, **arguments
        )


class PythonFunction(FunctionObject, declaration=functions.PythonFunction):
    @staticmethod
    def current_stream() -> CUDAStream:
        """Inside a function that runs on the GPU, the operator's stream. Elsewhere, the default stream."""
        return CUDAStream(functions.current_stream() or 0)


class DLTensorPythonFunction(FunctionObject, declaration=functions.DLTensorPythonFunction):
    def __init__(
        self,
        function: Callable[..., Any],
        num_outputs: int | None = None,
        device: str | None = None,
        synchronize_stream: bool | None = None,
        batch_processing: bool | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(
            function, num_outputs, device, batch_processing, synchronize_stream=synchronize_stream, **arguments
        )
