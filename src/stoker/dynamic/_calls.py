"""Records one call of an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._caller import user_frame
from stoker._engine.capture import KeyStream
from stoker._engine.exposure import copy_of
from stoker._engine.recording import Invocation, Value, run
from stoker._graph.node import CallSite
from stoker._graph.operator import REGISTRY, Operator
from stoker._graph.tracing import DataNode
from stoker.dynamic import _base, _convert
from stoker.dynamic._context import SYNC_MODES, THREAD, whole_number, workers
from stoker.dynamic._device import gpu_number
from stoker.dynamic._forms import form_of
from stoker.dynamic.random import RNG, get_default_rng


def call(declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], spelling: str) -> Any:
    """Gives a Tensor or a Batch, a tuple of them, or None for an operator with no outputs. It uses `keywords` up."""
    frame, _ = user_frame(3)
    place = spelling, frame.f_code.co_filename, frame.f_lineno
    try:
        invocation, is_batch, keys = _invocation(declaration, inputs, keywords, place)
    except (TypeError, ValueError, OverflowError) as error:
        raise CallSite(*place).blame(error) from None
    values = submit(invocation, keys)
    if len(values) == 1:
        return _convert.wrap(values[0], is_batch)
    return tuple([_convert.wrap(value, is_batch) for value in values]) or None


def apply(operator_name: str, spelling: str, *inputs: Any, **keywords: Any) -> Any:
    return call(REGISTRY[operator_name], inputs, keywords, spelling)


def submit(invocation: Invocation, keys: KeyStream | None = None) -> list[Value]:
    context, is_impure = THREAD.contexts[-1], invocation.form.is_impure
    pool = context.thread_pool._workers
    values = invocation.record(pool)
    if (capture := THREAD.capture) is not None and not is_impure:
        capture.observe(invocation, values, keys)
    if is_impure or THREAD.modes[-1] in SYNC_MODES:
        run(invocation, pool)
    else:
        context._pending.add(invocation, pool)
    return values


def _invocation(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], place: tuple[str, str, int]
) -> tuple[Invocation, bool, KeyStream | None]:
    device, count = keywords.pop("device", None), keywords.pop("batch_size", None)
    if count is not None and (type(count) is not int or count < 0):
        count = whole_number("batch_size", count, 0)
    if keywords.pop("name", None) is not None:
        raise TypeError("only a pipeline's operators have a 'name'. Leave it out.")
    keys = _key_stream(keywords) if declaration.is_random else None
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    given: list[_base.Data] = []
    input_devices: tuple[str, ...] = ()
    for data in inputs:
        given.append(data := data if isinstance(data, _base.Data) else _input(data))
        input_devices += ("cpu" if data._value.gpu is None else "gpu",)
    varying: tuple[str, ...] = ()
    if _native.holds_any(keywords, _base.KINDS):
        per_sample = _split_arguments(declaration, keywords)
        given, varying = [*given, *per_sample.values()], tuple(per_sample)

    found_gpu, operands, is_exposed = None, [], False
    for data in given:
        operands.append(value := data._value)
        is_exposed |= value.exposed
        if data._is_batch:
            if count is not None and value.count != count:
                raise ValueError(f"it was given batch sizes of {count} and {value.count}. They must be equal.")
            count = value.count
        if value.gpu is not None:
            if found_gpu is not None and value.gpu != found_gpu:
                raise ValueError(f"its inputs are on GPUs {found_gpu} and {value.gpu}. Move one with .gpu(index).")
            found_gpu = value.gpu
    gpu = found_gpu if device is None else gpu_number(device, found_gpu)
    if gpu != found_gpu and None not in (gpu, found_gpu):
        raise ValueError(f"its inputs are on GPU {found_gpu}, not {gpu}. Move them with .gpu({gpu}).")
    asked = None if device is None else "cpu" if gpu is None else "gpu"
    if declaration.operator_name == "_move":  # the one operator that takes its input from either device
        input_devices = ("gpu" if asked == "gpu" else "cpu",)
    form = form_of(declaration, place, asked, input_devices, keywords, varying)

    if is_exposed:
        operands = [copy_of(value, workers()) if value.exposed else value for value in operands]
    size = 1 if count is None else count
    ticket = form.operator.advance(size) if declaration.is_stateful else None
    invocation = Invocation(form, operands, size, found_gpu if gpu is None else gpu, keys.draw() if keys else 0, ticket)
    return invocation, count is not None, keys


def _key_stream(keywords: dict[str, Any]) -> KeyStream:
    if keywords.pop("seed", None) is not None:
        raise TypeError("there is no 'seed' in dynamic mode. Pass rng=ndd.random.RNG(seed), made once, instead.")
    rng = keywords.pop("rng", None)
    if rng is not None and not isinstance(rng, RNG):
        raise TypeError(f"'rng' must be an ndd.random.RNG, not {type(rng).__name__}.")
    return (rng or get_default_rng())._keys


def _input(data: Any) -> _base.Data:
    if isinstance(data, DataNode):
        raise TypeError("it was given a node of a pipeline, which holds no data. Use fn's operators in a pipeline.")
    return _convert.private(data)


def _split_arguments(declaration: type[Operator], keywords: dict[str, Any]) -> dict[str, _base.Data]:
    """Takes out the arguments that become operands, and leaves plain values."""
    per_sample = {}
    for name, value in keywords.items():
        if isinstance(value, _base.Data):
            if value._value.gpu is not None:
                raise ValueError(f"'{name}' is on the GPU, and arguments are read on the CPU. Call .cpu() on it.")
            argument = declaration.arguments.get(declaration.renamed.get(name, name))
            if value._is_batch or (argument is not None and argument.per_sample):
                per_sample[name] = value
            else:
                keywords[name] = constant(value)
        elif type(value) in (list, tuple) and not _base.KINDS.isdisjoint(map(type, value)):
            if any(isinstance(item, _base.Data) and item._is_batch for item in value):
                raise TypeError(f"'{name}' is a list that holds a batch. Join its items with ndd.stack.")
            keywords[name] = [constant(item).tolist() if isinstance(item, _base.Data) else item for item in value]
    for name in per_sample:
        del keywords[name]
    return per_sample


def constant(tensor: _base.Data) -> np.ndarray:
    return tensor._on_host().sample(0).copy()
