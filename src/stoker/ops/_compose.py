"""Several operators as one."""

from collections.abc import Callable, Iterable
from typing import Any

from stoker._graph.node import CallSite
from stoker._graph.tracing import DataNode


class Compose:
    """Calls each operator on the outputs of the one before. Keyword arguments of the call go to the first."""

    def __init__(self, op_list: Iterable[Callable[..., Any]]) -> None:
        self._steps = list(op_list)
        for place, step in enumerate(self._steps):
            if not callable(step) or isinstance(step, type):
                error = TypeError(f"entry {place} must be an operator object, such as ops.Flip(), not {step!r:.60}.")
                raise CallSite.here("ops.Compose").blame(error)

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        if arguments and not self._steps:
            error = TypeError(f"it holds no operator to take '{next(iter(arguments))}'.")
            raise CallSite.here("ops.Compose").blame(error)
        result = inputs[0] if len(inputs) == 1 else list(inputs)
        for step in self._steps:
            result = step(*inputs, **arguments)
            # Given lists of nodes, an operator returns a list for each of its outputs.
            is_one_output = not isinstance(result, list | tuple) or (_is_set(result) and any(map(_is_set, inputs)))
            inputs, arguments = (result,) if is_one_output else tuple(result), {}
        return result


def _is_set(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 1 and all(isinstance(item, DataNode) for item in value)
