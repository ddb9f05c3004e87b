"""The `pipeline_def` decorator."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from stoker.pipeline._pipeline import Pipeline

_PIPELINE_PARAMETERS = frozenset(inspect.signature(Pipeline).parameters)


def pipeline_def(
    fn: Callable[..., Any] | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Turns a function that calls operators and returns their outputs into one that returns a `Pipeline`.

    `Pipeline`'s arguments may be given to the decorator, or to each call, which takes precedence. If the function has a
    parameter of the same name, it receives the value too.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Pipeline]:
        parameters = inspect.signature(function).parameters

        @functools.wraps(function)
        def create(*args: Any, **kwargs: Any) -> Pipeline:
            if kwargs.pop("enable_conditionals", enable_conditionals):
                raise NotImplementedError("enable_conditionals=True is not supported yet.")
            settings = {name: value for name, value in kwargs.items() if name in _PIPELINE_PARAMETERS}
            own = {name: value for name, value in kwargs.items() if name in parameters or name not in settings}
            pipeline = Pipeline(**(pipeline_kwargs | settings))
            with pipeline:
                outputs = function(*args, **own)
                pipeline.set_outputs(
                    *(outputs if isinstance(outputs, tuple | list) else () if outputs is None else [outputs])
                )
            return pipeline

        return create

    return decorate if fn is None else decorate(fn)
