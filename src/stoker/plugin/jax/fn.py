"""The operators that need JAX."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from stoker._graph.tracing import trace as _trace
from stoker.plugin.jax._function import JaxFunction as _Declared

__all__ = ["jax_function"]


def jax_function(
    function: Callable[..., Any] | None = None,
    num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None,
    sharding: Any = None,
    device: str | None = None,
    preserve: bool = True,
) -> Any:
    """Decorates a function of JAX arrays, so that it can be called on the nodes of a pipeline.

    Args:
        function: It is called once for each batch, with arrays whose first axis counts the samples. So the samples of
            an input must have one shape.
        num_outputs: How many arrays it returns: several as a tuple, and none as None.
        output_layouts: The layout of a sample of every output, or one for each. By default an output has the layout
            of the input in the same place, if they have as many dimensions.
        sharding: A `NamedSharding` with one device in this process. The function then gets global arrays.
        device: "cpu" or "gpu". By default, that of the inputs.
        preserve: Calls the function even if nothing uses its outputs.
    """
    arguments = dict(locals())
    if function is None:
        return lambda function: jax_function(**arguments | {"function": function})

    @functools.wraps(function, updated=())
    def call(*inputs: Any) -> Any:
        return _trace(_Declared, inputs, arguments, "jax_function")

    return call
