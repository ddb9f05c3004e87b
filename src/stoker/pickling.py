"""How parallel sources are sent to spawned workers."""

from collections.abc import Callable
from typing import Any, TypeVar

__all__ = ["pickle_by_value"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def pickle_by_value(fun: _Function) -> _Function:
    """Sends a module's function as code, so that workers need not import the module.

    Lambdas, closures and the functions of the main script or a notebook are sent so anyway.
    """
    fun.__qualname__ = f"<locals>.{fun.__name__}"  # what cannot be found by its name is pickled by value
    return fun
