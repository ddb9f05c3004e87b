"""The function that stands for an operator."""

from collections.abc import Callable
from typing import Any

from stoker._graph.operator import Operator
from stoker._graph.signatures import signature_of
from stoker._graph.tracing import trace


def make_function(declaration: type[Operator], name: str) -> tuple[str, Callable[..., Any]]:
    spelling = f"fn.{name}"

    def function(*inputs: Any, **arguments: Any) -> Any:
        return trace(declaration, inputs, arguments, spelling)

    function.__name__ = function.__qualname__ = spelling.rpartition(".")[2]
    function.__doc__ = declaration.describe()
    function.__signature__ = signature_of(declaration)  # type: ignore[attr-defined]
    return function.__name__, function
