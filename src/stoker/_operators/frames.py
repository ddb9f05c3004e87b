"""Applies an operator on single images to each frame of a sequence, with arguments that may vary by frame."""

from dataclasses import replace
from typing import Any

import numpy as np

from stoker._data.batch import Batch, offsets_of
from stoker._graph.call import Call, require
from stoker._graph.operator import Operator


class FrameOperator(Operator):
    """Implements `compute`, which never sees a sequence: frames reach it as samples, and nothing is copied.

    An argument or a further input whose layout starts with "F" (see `per_frame`) has a value for each frame, or one for
    all of them. Any other is repeated over its sample's frames.
    """

    def compute(self, call: Call, *inputs: Any) -> Any:
        """As `execute`, for one output, which must be newly allocated. By default it is `plan` and then `run`."""
        return super().execute(call, *inputs)[0]

    def execute(self, call: Call, *inputs: Any) -> Any:
        if not (inputs and inputs[0].layout.startswith("F")):
            for name, values in call.per_sample.items():
                if values.layout.startswith("F"):
                    raise ValueError(f"'{name}' has a value for each frame, but the input's layout has no leading 'F'.")
            return self.compute(call, *inputs)
        sequences, *others = map(call.concrete, inputs)
        frames = Frames(sequences.shapes[:, 0])
        per_frame = {name: frames.spread(values, f"'{name}'") for name, values in call.per_sample.items()}
        unfolded = replace(call, positions=frames.of_samples(call.positions), per_sample=per_frame)
        spread = [frames.spread(other, f"input {number}") for number, other in enumerate(others, 1)]
        return frames.fold(unfolded.concrete(self.compute(unfolded, frames.spread(sequences, "the input"), *spread)))


class Frames:
    """The frames of a batch of sequences, in order. A sequence with none gets one empty frame, to carry its shape."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts
        places = np.maximum(counts, 1)
        self.firsts, total = offsets_of(places)
        self.samples = np.repeat(np.arange(len(counts)), places)
        self.numbers = np.arange(total) - self.firsts[self.samples]

    def of_samples(self, values: np.ndarray) -> np.ndarray:
        return values[self.samples]

    def spread(self, batch: Batch, what: str) -> Batch:
        """A sample for each frame."""
        repeated = batch.select(self.samples)
        if not batch.layout.startswith("F"):
            return repeated
        given = batch.shapes[:, 0]
        rule = f"{what} must have one entry, or one for each frame of the input"
        require((given == self.counts) | (given == 1), rule, given, batch.sources)
        shapes = repeated.shapes[:, 1:].copy()
        steps = np.where(repeated.shapes[:, 0] > 1, shapes.prod(axis=1) * batch.itemsize, 0)
        if shapes.shape[1]:
            shapes[repeated.shapes[:, 0] == 0, int(batch.layout[1:].startswith("C") and shapes.shape[1] > 1)] = 0
        return repeated.replace(
            addresses=repeated.addresses + steps * self.numbers, shapes=shapes, layout=batch.layout[1:]
        )

    def fold(self, frames: Batch) -> Batch:
        """Sequences again, from a contiguous batch with a sample for each frame."""
        firsts = frames.select(self.firsts)
        alike = frames.shapes == firsts.shapes[self.samples]
        require(alike, "the frames of a sequence must come out with one shape", frames.shapes, frames.sources)
        layout = f"F{frames.layout}" if frames.layout else ""
        return firsts.replace(shapes=np.c_[self.counts, firsts.shapes], layout=layout)
