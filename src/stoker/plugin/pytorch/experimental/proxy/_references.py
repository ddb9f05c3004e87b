"""What a Dataset gets from the proxy, and what collating makes of that.

A reference carries the pipeline's inputs with it, so they reach the main process in the DataLoader's own order, by its
own queue, and a worker needs no connection to the server.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from stoker.plugin.pytorch._tensors import torch

_ALIGNMENT = 16


class Proxy:
    """Takes one sample of each of the pipeline's inputs, and gives a reference to each of its outputs."""

    def __init__(self, names: Sequence[str], num_outputs: int) -> None:
        self.names, self.num_outputs, self.token = tuple(names), num_outputs, uuid.uuid4().int

    def __call__(self, *sample: Any, **samples: Any) -> Any:
        if len(sample) == len(self.names) == 1 and not samples:
            samples = {self.names[0]: sample[0]}
        elif sample or samples.keys() != set(self.names):
            raise TypeError(
                f"The proxy takes the pipeline's inputs, {list(self.names)}, by name if there are several. "
                f"It got {len(sample)} by position, and {list(samples)}."
            )
        run = DALIPipelineRunRef(None, {name: [_as_array(name, value)] for name, value in samples.items()})
        references = tuple(DALIOutputSampleRef(self, run, index, 0) for index in range(self.num_outputs))
        return references if len(references) > 1 else references[0]


@dataclass(eq=False)
class DALIPipelineRunRef:
    """One run of the pipeline: its inputs, and later its outputs or its error."""

    batch_id: Any
    inputs: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    parts: Sequence[DALIPipelineRunRef] = field(default=(), repr=False)  # kept alive, as their ids are the batch_id
    token: int = field(default=0, repr=False)
    is_submitted: bool = field(default=False, repr=False)
    outcome: Any = field(default=None, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self.batch_id, self.token, {name: _packed(arrays) for name, arrays in self.inputs.items()})


@dataclass(eq=False)
class DALIOutputSampleRef:
    """Stands for one sample of an output."""

    proxy: Proxy = field(repr=False)
    pipe_run_ref: DALIPipelineRunRef
    output_idx: int
    sample_idx: int


@dataclass(eq=False)
class DALIOutputBatchRef:
    """Stands for a batch of an output, until `DALIServer.produce_data` replaces it."""

    pipe_run_ref: DALIPipelineRunRef
    output_idx: int


_RUNS: WeakValueDictionary[tuple[int, ...], DALIPipelineRunRef] = WeakValueDictionary()


def is_one_output(samples: Sequence[Any]) -> bool:
    return all(isinstance(sample, DALIOutputSampleRef) for sample in samples) and (
        len({(sample.proxy.token, sample.output_idx) for sample in samples}) == 1
    )


def collate(samples: Sequence[DALIOutputSampleRef], *, collate_fn_map: Any = None) -> DALIOutputBatchRef:
    """The outputs of the same calls are collated one by one, and share a run."""
    if not is_one_output(samples):
        raise TypeError("In one place of a batch, every sample must be the same output of the same proxy.")
    parts, proxy = [sample.pipe_run_ref for sample in samples], samples[0].proxy
    key = tuple(map(id, parts))
    if (run := _RUNS.get(key)) is None:
        inputs = {name: [part.inputs[name][0] for part in parts] for name in proxy.names}
        run = _RUNS[key] = DALIPipelineRunRef((os.getpid(), key[0]), inputs, parts, proxy.token)
    return DALIOutputBatchRef(run, samples[0].output_idx)


torch.utils.data._utils.collate.default_collate_fn_map[DALIOutputSampleRef] = collate


def _as_array(name: str, value: Any) -> Any:
    """Host data is copied, since the Dataset may write to it again before the batch is collated."""
    if isinstance(value, str | os.PathLike):
        value = os.fsencode(value)
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(bytes(value), np.uint8)
    if isinstance(value, torch.Tensor) and (value.is_cuda or value.dtype == torch.bfloat16):
        return value.detach() if value.is_cuda else value.detach().clone()
    if hasattr(value, "__cuda_array_interface__"):
        return value
    array = np.asarray(value.detach() if isinstance(value, torch.Tensor) else value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"The input {name!r} takes an array, an image, numbers, bytes or a path, not {value!r:.60}.")
    is_untyped = isinstance(value, float | list | tuple) and not isinstance(value, np.generic)
    if is_untyped and array.dtype == np.float64:
        return array.astype(np.float32)
    return array if isinstance(array.base, bytes) else array.copy()  # a PIL image gives a copy already


def _packed(arrays: list[Any]) -> tuple[Any, list[Any]]:
    """Into one tensor, which a worker sends through shared memory rather than a pipe."""
    if len(arrays) == 1 or not all(isinstance(array, np.ndarray) for array in arrays):
        return None, arrays
    offsets = np.cumsum([0] + [array.nbytes + -array.nbytes % _ALIGNMENT for array in arrays]).tolist()
    block = torch.empty(offsets.pop(), dtype=torch.uint8, device="cpu")
    places = [(array.shape, array.dtype, offset) for array, offset in zip(arrays, offsets, strict=True)]
    for target, array in zip(_views(block, places), arrays, strict=True):
        target[...] = array
    return block, places


def _views(block: Any, places: list[Any]) -> list[Any]:
    if block is None:
        return places
    memory = block.numpy()
    return [np.ndarray(shape, dtype, memory, offset) for shape, dtype, offset in places]


def _unpacked(batch_id: Any, token: int, packed: dict[str, Any]) -> DALIPipelineRunRef:
    return DALIPipelineRunRef(batch_id, {name: _views(*arrays) for name, arrays in packed.items()}, token=token)
