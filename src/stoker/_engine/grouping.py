"""Plans several batches in one pass, and cuts the result.

Planning costs about the same for any number of samples, and a sample's values follow from its ticket and its position
alone. So where Python is what holds a pipeline back, neighbouring batches are computed as one.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from time import perf_counter

import numpy as np

from stoker import _settings
from stoker._data.batch import Batch
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._device.usage import Usage
from stoker._engine.evaluate import as_output, run_nodes
from stoker._feeds.feed import Step
from stoker._graph.graph import Graph
from stoker._graph.operator import is_built_in
from stoker._graph.stacking import Stacked
from stoker._operators.readers.reader import Reader
from stoker._operators.tensor.join import copy_scattered

_MOST_SAMPLES, _MOST_BATCHES = 1024, 32  # in a group. With more, planning is no longer what takes the time
_MOST_HOST_BYTES, _MOST_DEVICE_BYTES = 160 << 20, 2500 << 20  # that a group may take. Pinning a gigabyte takes a second
_DEVICE_SHARE = 1 / 32  # of what is free, if that is less
_OUTGROWN = 2  # times those, past which a group is given up
_BOUND_BY_PLANNING = 0.3  # the lanes' CPU time in Python, as a share of the time that passes
_ALIGNMENT = 64  # that JAX and TensorFlow ask of an array


class PutBack(Exception):
    """A batch of a group that took too much memory. It is computed alone, once the caller has come near it."""


def can_group(graph: Graph) -> bool:
    """Not where the user's code runs, since it would see the difference."""
    return all(
        is_built_in(type(operator := node.operator))
        and operator.is_pure
        and not operator.preserve
        and operator.is_stateful == isinstance(operator, Reader)
        and not (operator.mixes_samples and node.branch)
        for node in graph.nodes
    )


class GroupSize:
    """Stays at 1, which takes the least memory, until planning proves to be a large part of the pipeline's time."""

    def __init__(self, resources: Resources, lanes: int, is_allowed: bool) -> None:
        chosen = _settings.BATCHES_PER_PLAN.get() if is_allowed else 1
        self.batches, self.is_settled = chosen or 1, bool(chosen)
        self._gpu = resources.gpu
        self._most_bytes = (math.inf, math.inf)  # on the host, and on the device
        self._window, self._count = max(lanes, 3), 0
        self._began, self._planning_seconds, self._was_bound = perf_counter(), 0.0, False
        self._largest = np.ones(3)  # of any batch: its samples, host bytes and device bytes

    def allowance(self) -> Usage:
        """For a group."""
        return Usage(False, *self._most_bytes)

    def observe(self, samples: int, usage: Usage, cpu_seconds: float) -> None:
        """Takes what one batch cost its lane. Lanes race on this, harmlessly."""
        self._largest = np.maximum(self._largest, (samples, usage.host_bytes, usage.device_bytes))
        self._count += 1
        self._planning_seconds += cpu_seconds - usage.native_seconds
        if self._count % self._window:
            return
        now = perf_counter()
        # Two windows in a row, and not the first, which compiles kernels.
        is_bound = self._count > self._window and self._planning_seconds > _BOUND_BY_PLANNING * (now - self._began)
        if is_bound and self._was_bound:
            self._settle()
        self._began, self._planning_seconds, self._was_bound = now, 0.0, is_bound

    def _settle(self) -> None:
        """By now a training step has taken the memory that it needs."""
        on_device = min(self._gpu.free_bytes() * _DEVICE_SHARE if self._gpu else math.inf, _MOST_DEVICE_BYTES)
        fitting = (np.array([_MOST_SAMPLES, _MOST_HOST_BYTES, on_device]) / self._largest).min()
        self._most_bytes = _OUTGROWN * _MOST_HOST_BYTES, _OUTGROWN * on_device
        self.batches, self.is_settled = int(np.clip(fitting, 1, _MOST_BATCHES)), True

    def start_again(self) -> None:
        """For when the samples have grown."""
        self.batches, self.is_settled, self._was_bound = 1, False, False

    def shrink(self) -> None:
        """A group that fails is computed again batch by batch, so bad files or scarce memory call for smaller ones."""
        if not _settings.BATCHES_PER_PLAN.get():
            self.batches = -(-self.batches * 3 // 4) if self.batches > 3 else max(self.batches - 1, 1)


def evaluate_together(stacked: Stacked, lane: Lane, steps: Sequence[Step]) -> list[list[Batch]]:
    """Each step's outputs, as `evaluate` would give them."""
    cuts = list(pairwise(accumulate((len(step.positions) for step in steps), initial=0)))
    positions = np.concatenate([step.positions for step in steps])
    tickets = {node: np.concatenate([step.tickets[node] for step in steps]) for node in steps[0].tickets}
    graph = stacked.graph
    values = run_nodes(graph, lane, positions, tickets, cuts=cuts)
    lane.charge_to(None)
    wholes = [as_output(lane, values[graph.resolve(edge)], edge) for edge in graph.outputs]
    has_gaps, columns = [not whole.is_contiguous for whole in wholes], []
    for output, copy in stacked.places:
        first = copy * len(positions)
        parts = (wholes[output].part(first + begin, first + end) for begin, end in cuts)
        columns.append([_exportable(lane, part, has_gaps[output]) for part in parts])
    return list(map(list, zip(*columns, strict=True)))


def _exportable(lane: Lane, part: Batch, has_gaps: bool) -> Batch:
    """A batch of one shape must be one aligned tensor."""
    if (part.addresses.item(0) % _ALIGNMENT or (has_gaps and not part.is_contiguous)) and part.is_uniform:
        return copy_scattered(lane, part, part.gpu is not None)
    return part
