"""The `pipeline_def` decorator."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from stoker._graph.conditionals import with_conditionals
from stoker.pipeline._core import as_outputs
from stoker.pipeline._debug import DebugPipeline
from stoker.pipeline._pipeline import Pipeline

_PIPELINE_PARAMETERS = frozenset(inspect.signature(Pipeline).parameters)

_DEFAULTS = "_pipeline_defaults"


def pipeline_def(
    fn: Callable[..., Any] | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Turns a function that calls operators and returns their outputs into one that returns a `Pipeline`.

    `Pipeline`'s arguments may be given to the decorator, or to each call, which takes precedence. If the function has a
    parameter of the same name, it receives the value too.
    """
    if "debug" in pipeline_kwargs:
        raise TypeError("'debug' is an argument of stoker.pipeline.experimental.pipeline_def. Use that decorator.")
    decorate = make_decorator({"enable_conditionals": enable_conditionals, **pipeline_kwargs})
    return decorate if fn is None else decorate(fn)


def _traced(define: Callable[[], Any], **settings: Any) -> Pipeline:
    if settings.pop("debug", False):
        return DebugPipeline(define, **settings)
    pipeline = Pipeline(**settings)
    with pipeline:
        pipeline.set_outputs(*as_outputs(define()))
    return pipeline


def make_decorator(
    defaults: dict[str, Any], make: Callable[..., Pipeline] = _traced
) -> Callable[[Callable[..., Any]], Callable[..., Pipeline]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Pipeline]:
        parameters = inspect.signature(function).parameters

        @functools.wraps(function)
        def create(*args: Any, **kwargs: Any) -> Pipeline:
            if kwargs.get("debug") is False and "debug" not in parameters and "debug" not in defaults:
                del kwargs["debug"]  # programs pass it whichever decorator they chose
            given = {name: value for name, value in kwargs.items() if name in _PIPELINE_PARAMETERS or name in defaults}
            own = {name: value for name, value in kwargs.items() if name in parameters or name not in given}
            settings = defaults | given
            body = with_conditionals(function) if settings.pop("enable_conditionals") else function
            return make(functools.partial(body, *args, **own), **settings)

        vars(create)[_DEFAULTS] = defaults
        return create

    return decorate


def defaults_of(function: Any) -> dict[str, Any] | None:
    """The arguments that `pipeline_def` was given, or None if it did not make the function."""
    return getattr(function, _DEFAULTS, None)
