"""Giving each sample to one of several functions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker import dynamic
from stoker._graph.conditionals.runtime import choose
from stoker._graph.tracing import TRACES, DataNode
from stoker.auto_aug.core import _modes as modes
from stoker.auto_aug.core._signed_bin import SignedBin

_SPELLING = "auto_aug.select"


def select(ops: Sequence[Callable[..., Any]], selected_op_idx: Any, *op_args: Any, **op_kwargs: Any) -> Any:
    """Gives `ops[selected_op_idx](*op_args, **op_kwargs)` for each sample. Each function runs on its own samples."""
    if not len(ops):
        raise modes.refusal(_SPELLING, "'ops' is empty. Give at least one function.")
    if not modes.is_computed(selected_op_idx):
        number = modes.whole_number(_SPELLING, "'selected_op_idx'", selected_op_idx, 0, len(ops) - 1)
        return modes.with_branches(ops[number], number)(*op_args, **op_kwargs)
    index = modes.pick(np.arange(len(ops)), selected_op_idx, "'selected_op_idx'", _SPELLING)
    if isinstance(index, DataNode):
        branches = [partial(modes.with_branches(op, index), *op_args, **op_kwargs) for op in ops]
        outer = TRACES.branch
        try:
            return _trace_branches(branches, index, range(len(ops)))
        finally:
            TRACES.branch = outer  # after an error too, which would leave later nodes in a branch
    if not isinstance(index, dynamic.Batch):
        return ops[int(np.asarray(index))](*op_args, **op_kwargs)
    if not index.batch_size:
        return ops[0](*op_args, **op_kwargs)
    numbers = np.asarray(index)
    results = []
    for number in np.unique(numbers):
        places = np.flatnonzero(numbers == number)
        keywords = {key: _samples(value, places, index) for key, value in op_kwargs.items()}
        results.append((ops[number](*_samples(op_args, places, index), **keywords), len(places)))
    return _joined(results, numbers.argsort(kind="stable").argsort())


def _trace_branches(branches: Sequence[Callable[[], Any]], index: DataNode, numbers: range) -> Any:
    """Halves the functions at each step, so that a sample meets few conditions."""
    if len(numbers) == 1:
        return branches[numbers[0]]()
    half = len(numbers) // 2
    return choose(
        index < numbers[half],
        lambda: _trace_branches(branches, index, numbers[:half]),
        lambda: _trace_branches(branches, index, numbers[half:]),
        _SPELLING,
    )


def _samples(value: Any, places: np.ndarray, index: dynamic.Batch) -> Any:
    """An argument, with only those samples of each batch in it."""
    if isinstance(value, SignedBin):
        return SignedBin(*_samples((value.bin, value.sign_for(index)), places, index))
    if type(value) in (list, tuple):
        return type(value)(_samples(item, places, index) for item in value)
    if not isinstance(value, dynamic.Batch):
        return value
    if value.batch_size != index.batch_size:
        message = f"it was given batch sizes of {index.batch_size} and {value.batch_size}. They must be equal."
        raise modes.refusal(_SPELLING, message)
    return value.select(places)


def _joined(results: list[tuple[Any, int]], order: np.ndarray) -> Any:
    """One result, from each function's and the number of samples that it was given."""
    first = results[0][0]
    if type(first) in (list, tuple):
        return type(first)(_joined([(result[i], count) for result, count in results], order) for i in range(len(first)))
    parts = [list(result) if isinstance(result, dynamic.Batch) else [result] * count for result, count in results]
    samples = [sample for part in parts for sample in part]
    return dynamic.as_batch([samples[place] for place in order])
