"""Data from Python, as the start of a pipeline."""

from inspect import Parameter, Signature
from typing import Any

from stoker._graph.tracing import trace
from stoker._operators.python import external_source as _declaration

__all__ = ["external_source"]

_Declared = _declaration.ExternalSource


def external_source(source: Any = None, num_outputs: int | None = None, **arguments: Any) -> Any:
    nodes = trace(_Declared, (), {"source": source, "num_outputs": num_outputs, **arguments}, "fn.external_source")
    return nodes if num_outputs is None or isinstance(nodes, list) else [nodes]


def _signature() -> Signature:
    positional = ("source", "num_outputs")
    defaults = {"device": "cpu", "name": None} | {name: arg.default for name, arg in _Declared.arguments.items()}
    return Signature(
        [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in positional]
        + [
            Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name])
            for name in defaults
            if name not in positional
        ]
    )


external_source.__doc__ = _Declared.describe()
external_source.__signature__ = _signature()  # type: ignore[attr-defined]


def __getattr__(name: str) -> Any:
    if name != "ExternalSource":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from stoker.ops import ExternalSource  # on first use, since `fn` imports this module

    return ExternalSource
