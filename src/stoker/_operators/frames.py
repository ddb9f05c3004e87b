"""Applies an operator on single images to each frame of a sequence, with arguments that may vary by frame."""

from dataclasses import replace
from typing import Any

import numpy as np

from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.class_ids import KeepsIds


class FrameOperator(Operator):
    """Implements `compute`, which never sees a sequence: frames reach it as samples, and nothing is copied.

    An argument or a further input whose layout starts with "F" (see `per_frame`) has a value for each frame, or one for
    all of them. Any other is repeated over its sample's frames. Frames share their sample's entry in `call.positions`.
    """

    def compute(self, call: Call, *inputs: Any) -> Any:
        """As `execute`, for one output, which must be newly allocated. By default it is `plan` and then `run`."""
        return super().execute(call, *inputs)[0]

    def execute(self, call: Call, *inputs: Any) -> Any:
        if not (inputs and is_sequence(inputs[0])):
            others = {f"input {number}": other for number, other in enumerate(inputs[1:], 1)}
            for what, values in (others | {f"'{name}'": v for name, v in call.per_sample.items()}).items():
                if is_sequence(values):
                    raise ValueError(f"{what} has a value for each frame, but the input's layout has no leading 'F'.")
            return self.compute(call, *inputs)
        sequences, *rest = map(call.concrete, inputs)
        frames = Frames(call, sequences.shapes[:, 0])
        unfolded = frames.unfolded_call()
        spread = [frames.spread(other, f"input {number}") for number, other in enumerate(rest, 1)]
        return frames.fold(unfolded.concrete(self.compute(unfolded, frames.unfold(sequences), *spread)))


def is_sequence(batch: Batch) -> bool:
    return batch.layout.startswith("F")


class Frames:
    """The frames of a batch of sequences, in order. A sequence with none gets a stand-in, to carry its shape."""

    def __init__(self, call: Call, counts: np.ndarray) -> None:
        self.call, self.counts = call, counts
        places = np.maximum(counts, 1)
        self.firsts, total = offsets_of(places)
        self.samples = np.repeat(np.arange(len(counts)), places)
        self.numbers = np.arange(total) - self.firsts[self.samples]

    def of_samples(self, values: np.ndarray) -> np.ndarray:
        return values[self.samples]

    def unfolded_call(self) -> Call:
        """The call, with a position and arguments for each frame."""
        per_frame = {name: self.spread(values, f"'{name}'") for name, values in self.call.per_sample.items()}
        return replace(self.call, positions=self.of_samples(self.call.positions), per_sample=per_frame)

    def unfold(self, sequences: Batch) -> Batch:
        """A sample for each frame. A stand-in holds ones on the host, and anything on the GPU."""
        repeated = sequences.select(self.samples)
        lengths, shapes = repeated.shapes[:, 0], repeated.shapes[:, 1:].copy()
        volumes = shapes.prod(axis=1)
        addresses = repeated.addresses + (lengths > 1) * self.numbers * volumes * sequences.itemsize
        if not lengths.all():
            size = int(volumes[lengths == 0].max())
            if sequences.gpu is None:
                stand_in = Batch.from_dense(np.ones((1, size), numpy_dtype(sequences.dtype)))
            else:
                stand_in = self.call.lane.allocate(np.array([[size]]), sequences.dtype, place="device")
            self.call.lane.keep(stand_in)
            addresses[lengths == 0] = stand_in.addresses[0]
        return repeated.replace(addresses=addresses, shapes=shapes, layout=sequences.layout[1:])

    def spread(self, batch: Batch, what: str) -> Batch:
        """The values of an argument or a further input, for each frame."""
        if not is_sequence(batch):
            return batch.select(self.samples)
        given = batch.shapes[:, 0]
        rule = f"{what} must have one entry, or one for each frame of the input"
        require((given == self.counts) | (given == 1), rule, given, batch.sources)
        values = self.unfold(batch)
        if given.all() or not given.any():
            return values
        # A stand-in borrows a real frame's values, which pass whatever checks the operator makes.
        lender = self.firsts[given.argmax()]
        return values.select(np.where(self.of_samples(given) == 0, lender, np.arange(len(values))))

    def fold(self, frames: Batch) -> Batch:
        """Sequences again, from a contiguous batch with a sample for each frame."""
        firsts = frames.select(self.firsts)
        differs = (frames.shapes != self.of_samples(firsts.shapes)).any(axis=1)
        if differs.any():
            odd = int(differs.argmax())
            first, other = (tuple(frames.shapes[i].tolist()) for i in (odd - self.numbers[odd], odd))
            raise ValueError(
                f"the frames of a sequence must come out with one shape, but sample {self.samples[odd]} "
                f"would have {first} for frame 0 and {other} for frame {self.numbers[odd]}."
            )
        layout = "F" + (frames.layout or "*" * frames.ndim)
        return firsts.replace(shapes=np.column_stack([self.counts, firsts.shapes]), layout=layout)


class PerFrame(KeepsIds, name="per_frame"):
    """Marks the first axis as frames, so that an operator on sequences takes a value from it for each frame."""

    inputs = (
        Input("input", "Samples with at least one axis. With no layout they get 'F', then a '*' for each other."),
    )
    replace = Arg(bool, False, "Renames the first axis of a layout that does not start with 'F', instead of failing.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (batch,) = inputs
        if not batch.ndim:
            raise ValueError("the input must have an axis of frames, but its samples are scalars.")
        if batch.layout and not is_sequence(batch) and not self.replace:
            raise ValueError(
                f"the layout '{batch.layout}' does not start with 'F'. Pass replace=True to rename its first axis."
            )
        return batch.replace(layout="F" + (batch.layout[1:] or "*" * (batch.ndim - 1)))
