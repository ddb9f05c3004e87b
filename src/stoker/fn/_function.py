"""The function that stands for an operator."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from stoker._graph.arguments import REQUIRED
from stoker._graph.operator import Operator
from stoker._graph.tracing import trace


def make_function(declaration: type[Operator], name: str) -> tuple[str, Callable[..., Any]]:
    spelling = f"fn.{name}"

    def function(*inputs: Any, **arguments: Any) -> Any:
        return trace(declaration, inputs, arguments, spelling)

    function.__name__ = function.__qualname__ = spelling.rpartition(".")[2]
    function.__doc__ = declaration.describe()
    function.__signature__ = signature_of(declaration)  # type: ignore[attr-defined]
    return function.__name__, function


def signature_of(declaration: type[Operator]) -> Signature:
    parameters = [
        Parameter(declared.name, Parameter.POSITIONAL_ONLY, default=None if declared.optional else Parameter.empty)
        for declared in declaration.inputs
    ]
    if declaration.variadic:
        parameters[-1] = Parameter(parameters[-1].name, Parameter.VAR_POSITIONAL)
    defaults = {"device": None, "name": None} | {name: arg.default for name, arg in declaration.arguments.items()}
    for name, default in defaults.items():
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=Parameter.empty if default is REQUIRED else default)
        )
    return Signature(parameters)
