"""Checks a call's operands and where it runs, unless its line has made a like call before."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._engine.dynamic.exposure import copy_of
from stoker._engine.dynamic.plans import Form
from stoker._engine.dynamic.recording import Value
from stoker._graph.operator import Operator
from stoker._graph.tracing import DataNode
from stoker.dynamic import _base, _convert
from stoker.dynamic._base import is_batched, on_host, value_of
from stoker.dynamic._context import whole_number, workers
from stoker.dynamic._device import DeviceLike, gpu_number
from stoker.dynamic._forms import PLAIN, Place, form_of, frozen

# Then all verdicts are forgotten. It is well under the number of forms that are kept, so a line that is still in use
# renews its form before it can lose it.
_MOST_FRESH_CHECKS = 256


class Verdict(NamedTuple):
    """What holds for every call with the same line and arguments, whose operands have the same sizes and devices."""

    form: Form
    size: int
    is_batch: bool
    gpu: int | None  # the one that it needs, for its operands or for its results
    operands_gpu: int | None
    asked_gpu: int | None  # what its `device` meant, if it had one


class _KnownVerdicts(threading.local):
    def __init__(self) -> None:
        self.verdicts: dict[tuple[Any, ...], Verdict] = {}
        self.fresh_checks = 0


_KNOWN = _KnownVerdicts()


def check(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], place: Place
) -> tuple[Verdict, list[Value]]:
    """Also gives the operands. It uses `keywords` up."""
    device, verdicts = keywords.pop("device", None), _KNOWN.verdicts
    start = (declaration, place, device is None)
    name, seen = _native.name_call(start, inputs, keywords, _base.KINDS, _base.value_of, PLAIN, frozen)
    verdict = verdicts.get(name)
    # What "gpu" means depends on the thread's current device.
    if verdict is not None and (device is None or gpu_number(device, verdict.operands_gpu) == verdict.asked_gpu):
        return verdict, seen

    verdict, operands = _check_afresh(declaration, inputs, keywords, device, place)
    _KNOWN.fresh_checks += 1
    if _KNOWN.fresh_checks % _MOST_FRESH_CHECKS == 0:
        verdicts.clear()
    if name is not None and operands == seen:  # or else a tensor was read as a constant, which its name leaves out
        verdicts[name] = verdict
    return verdict, operands


def constant(tensor: _base.Data) -> np.ndarray:
    return on_host(tensor).sample(0).copy()


def _check_afresh(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], device: DeviceLike, place: Place
) -> tuple[Verdict, list[Value]]:
    count = keywords.pop("batch_size", None)
    if count is not None and (type(count) is not int or count < 0):
        count = whole_number("batch_size", count, 0)
    if keywords.pop("name", None) is not None:
        raise TypeError("only a pipeline's operators have a 'name'. Leave it out.")
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    given = [data if isinstance(data, _base.Data) else _input(data) for data in inputs]
    input_devices = tuple(["cpu" if value_of(data).gpu is None else "gpu" for data in given])
    per_sample = _split_arguments(declaration, keywords)
    given += per_sample.values()

    found_gpu = None
    for data in given:
        value = value_of(data)
        if is_batched(data):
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
    form = form_of(declaration, place, asked, input_devices, keywords, tuple(per_sample))

    operands = [copy_of(value_of(data), workers()) if value_of(data).exposed else value_of(data) for data in given]
    size, needed_gpu = 1 if count is None else count, found_gpu if gpu is None else gpu
    return Verdict(form, size, count is not None, needed_gpu, found_gpu, gpu), operands


def _input(data: Any) -> _base.Data:
    if isinstance(data, DataNode):
        raise TypeError("it was given a node of a pipeline, which holds no data. Use fn's operators in a pipeline.")
    return _convert.private(data)


def _split_arguments(declaration: type[Operator], keywords: dict[str, Any]) -> dict[str, _base.Data]:
    """Takes out the arguments that become operands, and leaves plain values."""
    per_sample = {}
    for name, value in keywords.items():
        if isinstance(value, _base.Data):
            if value_of(value).gpu is not None:
                raise ValueError(f"'{name}' is on the GPU, and arguments are read on the CPU. Call .cpu() on it.")
            argument = declaration.arguments.get(declaration.renamed.get(name, name))
            if is_batched(value) or (argument is not None and argument.per_sample):
                per_sample[name] = value
            else:
                keywords[name] = constant(value)
        elif type(value) in (list, tuple) and not _base.KINDS.isdisjoint(map(type, value)):
            if any(is_batched(item) for item in value):
                raise TypeError(f"'{name}' is a list that holds a batch. Join its items with ndd.stack.")
            keywords[name] = [constant(item).tolist() if isinstance(item, _base.Data) else item for item in value]
    for name in per_sample:
        del keywords[name]
    return per_sample
