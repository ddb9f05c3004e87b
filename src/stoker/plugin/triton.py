"""Marks the pipeline of a model that is to be served."""

import os
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline._definition import defaults_of

__all__ = ["autoserialize", "invoke_autoserialize"]

_Definition = TypeVar("_Definition", bound=Callable[..., Any])


def autoserialize(dali_pipeline: _Definition) -> _Definition:
    """Marks a `pipeline_def` function as the one that `invoke_autoserialize` saves. It can be called as before."""
    if defaults_of(dali_pipeline) is None:
        raise InvalidType(f"autoserialize takes a pipeline_def, not {dali_pipeline!r:.60}. Put it above @pipeline_def.")
    vars(dali_pipeline)["_is_autoserialize"] = True
    return dali_pipeline


def invoke_autoserialize(head_module: ModuleType, filename: str | os.PathLike[str]) -> None:
    """Saves the one marked pipeline of a module and its submodules, for stoker's `Pipeline.deserialize`."""
    marked = _marked_in(head_module)
    if len(marked) != 1:
        names = sorted(function.__name__ for function in marked)
        raise InvalidValue(f"{head_module.__name__} must have one function marked with autoserialize, and has {names}.")
    marked.pop()().serialize(filename=filename)


def _marked_in(module: ModuleType) -> set[Callable[..., Any]]:
    marked = set()
    for name, value in list(vars(module).items()):
        if isinstance(value, ModuleType):
            marked |= _marked_in(value) if value.__name__ == f"{module.__name__}.{name}" else set()
        elif callable(value) and getattr(value, "__dict__", {}).get("_is_autoserialize"):
            marked.add(value)
    return marked
