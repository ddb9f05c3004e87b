"""Remembers the parts of a plan that constant shapes and constant arguments decide."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.call import Deferred
from stoker._native import is_uniform

Function = TypeVar("Function", bound=Callable[..., Any])

_FEWEST_PLANS, _SAMPLES_IN_PLANS = 16, 1024  # that each operator keeps. Single requests come in many sizes
_VARIES = object()
_BATCHES = (Batch, Deferred)


class _WatchedArguments(Mapping[str, Batch]):
    """Notes whether the values of any per-sample argument were looked at."""

    def __init__(self, arguments: Mapping[str, Batch]) -> None:
        self._arguments, self.were_read = arguments, False

    def __getitem__(self, name: str) -> Batch:
        values = self._arguments[name]
        self.were_read = True
        return values

    def __contains__(self, name: object) -> bool:
        return name in self._arguments

    def __iter__(self) -> Iterator[str]:
        return iter(self._arguments)

    def __len__(self) -> int:
        return len(self._arguments)


def remembered(function: Function) -> Function:
    """For a `function(call, *facts)`, or such a method, that does not draw, allocate, queue work or read any data.

    A fact is a table with a row for each sample, a batch (of which only the shapes, type and layout may count), or
    anything hashable. The call's operator keeps the result if all samples are alike in these, and the function read no
    per-sample argument. Batches then share it, so its arrays are read-only. An error is never kept.
    """
    place = function.__code__.co_varnames.index("call")

    @wraps(function)
    def recall(*given: Any) -> Any:
        call, facts = given[place], given[place + 1 :]
        plans, key = call.node.operator.remembered_plans, _key([function, len(call.positions)], facts)
        plan = _VARIES if key is None else plans.get(key)
        if plan is _VARIES:
            return function(*given)
        if plan is None:
            arguments = _WatchedArguments(call.per_sample)
            plan = function(*given[:place], replace(call, per_sample=arguments) if arguments else call, *facts)
            if len(plans) >= max(_FEWEST_PLANS, _SAMPLES_IN_PLANS // (len(call.positions) or 1)):
                plans.clear()
            plans[key] = _VARIES if arguments.were_read else _frozen(plan)
        return plan

    return cast(Function, recall)


def writable(table: np.ndarray) -> np.ndarray:
    """A plan's table of jobs, to be completed: a copy, if it is shared. NumPy copies bytes far faster than records."""
    return table if table.flags.writeable else table.view(np.uint8).copy().view(table.dtype)


def _key(parts: list[Any], facts: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """None if the samples differ."""
    for fact in facts:
        if isinstance(fact, _BATCHES):
            parts += fact.dtype, fact.layout
            fact = fact.shapes
        if isinstance(fact, np.ndarray):
            if len(fact) > 1 and not (fact.dtype == np.int64 and is_uniform(fact)):
                return None
            fact = fact.shape, fact[:1].tobytes()
        parts.append(fact)
    return tuple(parts)


def _frozen(plan: Any) -> Any:
    if isinstance(plan, np.ndarray):
        plan.flags.writeable = False
    elif isinstance(plan, tuple):
        for part in plan:
            _frozen(part)
    return plan
