"""The few things that differ between a pipeline's nodes and dynamic mode's data."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from stoker import dynamic, fn
from stoker._graph.conditionals.runtime import convert
from stoker._graph.node import CallSite
from stoker._graph.operator import REGISTRY
from stoker._graph.tracing import TRACES, DataNode, trace
from stoker.dynamic._base import Data
from stoker.dynamic._calls import call


def is_traced(value: Any) -> bool:
    return isinstance(value, DataNode) or (bool(TRACES.stack) and not isinstance(value, Data))


def is_computed(value: Any) -> bool:
    """Whether it comes from operators, rather than being a plain value."""
    return isinstance(value, DataNode | Data)


def operators_for(data: Any) -> Any:
    return fn if is_traced(data) else dynamic


def as_data(data: Any) -> Any:
    """In dynamic mode, an array is one sample."""
    return data if is_computed(data) or is_traced(data) else dynamic.as_tensor(data)


def on_cpu(value: Any) -> Any:
    return value.cpu() if is_computed(value) else value


def device_of(data: Any) -> Any:
    return data.device if is_computed(data) else "cpu"


def placed(value: Any, device: Any) -> Any:
    if isinstance(value, Data):
        return value.to_device(device)
    return value.gpu() if device == "gpu" else value


def run_operator(name: str, spelling: str, like: Any, /, *inputs: Any, **arguments: Any) -> Any:
    """Calls any operator, in the mode of `like`."""
    return (trace if is_traced(like) else call)(REGISTRY[name], inputs, arguments, spelling)


def constant(value: np.ndarray, like: Any) -> Any:
    return trace(REGISTRY["_constant"], (), {"value": value}, "auto_aug") if is_traced(like) else dynamic.tensor(value)


def pick(table: np.ndarray, index: Any, what: str, spelling: str) -> Any:
    """`table[index]` for each sample. An index outside the table is an error that speaks of `what`."""
    return run_operator("_pick", spelling, index, on_cpu(index), table=table, what=what)


def draw(name: str, spelling: str, like: Any, seed: Any, **arguments: Any) -> Any:
    """Calls a random operator, for as many samples as `like` has."""
    if is_traced(like):
        return run_operator(name, spelling, like, seed=seed, **arguments)
    rng = _generator_for(int(seed)) if isinstance(seed, Integral) else seed
    return run_operator(name, spelling, like, rng=rng, batch_size=getattr(like, "batch_size", None), **arguments)


def _generator_for(seed: int) -> dynamic.random.RNG:
    """It moves on with the default generator, so that each call draws anew, and `set_seed` and checkpoints cover it."""
    rng, default = dynamic.random.RNG(seed), dynamic.random.get_default_rng()
    rng.advance(default.draws)
    default.advance(1)
    return rng


def with_branches(function: Callable[..., Any], like: Any) -> Any:
    """A user's function, able to branch on nodes."""
    return convert(function) if is_traced(like) else function


def refusal(spelling: str, message: str, kind: type[Exception] = ValueError) -> Exception:
    """The error for a bad call, with the user's line."""
    return CallSite.here(spelling).blame(kind(message))


def whole_number(spelling: str, name: str, value: Any, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        limits = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise refusal(spelling, f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)
