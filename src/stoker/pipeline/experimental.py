"""`pipeline_def`, with debug mode."""

from collections.abc import Callable
from typing import Any

from stoker.pipeline._definition import make_decorator as _make_decorator

__all__ = ["pipeline_def"]


def pipeline_def(
    fn: Callable[..., Any] | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Like `stoker.pipeline_def`, and also takes `debug`.

    With `debug=True` the function is called again by each `run`, and `node.get()` inside it gives that node's batch.
    """
    decorate = _make_decorator({"debug": False, "enable_conditionals": enable_conditionals, **pipeline_kwargs})
    return decorate if fn is None else decorate(fn)
