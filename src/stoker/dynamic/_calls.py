"""Records one call of an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stoker._caller import user_frame
from stoker._engine.dynamic.capture import KeyStream
from stoker._engine.dynamic.recording import Invocation, Value, run
from stoker._engine.state import Edit, KeepsState
from stoker._graph.node import CallSite
from stoker._graph.operator import REGISTRY, Operator
from stoker._operators.python.external_source import ExternalSource
from stoker.dynamic import _checks
from stoker.dynamic._base import wrap
from stoker.dynamic._context import SYNC_MODES, THREAD, put_off, workers
from stoker.dynamic._generators import RNG, keys_of


def call(declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], spelling: str) -> Any:
    """Gives a Tensor or a Batch, a tuple of them, or None for an operator with no outputs. It uses `keywords` up."""
    frame, _ = user_frame(3)
    place = spelling, frame.f_code.co_filename, frame.f_lineno
    try:
        keys = _key_stream(keywords) if declaration.is_random else None
        (form, size, is_batch, gpu, _, _), operands = _checks.check(declaration, inputs, keywords, place)
        ticket = _ticket(form.operator) if declaration.is_stateful else None
    except (TypeError, ValueError, OverflowError) as error:
        raise CallSite(*place).blame(error) from None
    values = submit(Invocation(form, operands, size, gpu, keys.draw() if keys else 0, ticket), keys)
    if len(values) == 1:
        return wrap(values[0], is_batch)
    return tuple([wrap(value, is_batch) for value in values]) or None


def apply(operator_name: str, spelling: str, *inputs: Any, **keywords: Any) -> Any:
    return call(REGISTRY[operator_name], inputs, keywords, spelling)


def submit(invocation: Invocation, keys: KeyStream | None = None) -> list[Value]:
    pool, is_impure = workers(), invocation.form.is_impure
    values = invocation.record(pool)
    if (capture := THREAD.capture) is not None and not is_impure:
        capture.observe(invocation, values, keys)
    if is_impure or THREAD.modes[-1] in SYNC_MODES:
        run(invocation, pool)
    else:
        put_off(invocation, pool)
    return values


def _ticket(operator: Operator) -> Edit:
    if isinstance(operator, ExternalSource):
        raise TypeError(f"it works only in a pipeline. In dynamic mode, {operator.remedy_in_dynamic_mode}.")
    assert isinstance(operator, KeepsState) and operator.shared_history
    return operator.shared_history.advance()


def _key_stream(keywords: dict[str, Any]) -> KeyStream:
    if keywords.pop("seed", None) is not None:
        raise TypeError("there is no 'seed' in dynamic mode. Pass rng=ndd.random.RNG(seed), made once, instead.")
    rng = keywords.pop("rng", None)
    if rng is not None and not isinstance(rng, RNG):
        raise TypeError(f"'rng' must be an ndd.random.RNG, not {type(rng).__name__}.")
    return keys_of(rng)
