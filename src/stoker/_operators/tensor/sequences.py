"""fn.element_extract and fn.sequence_rearrange."""

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.ragged import listed_argument
from stoker._operators.tensor.take import take_listed

_SEQUENCES = (Input("input", "Sequences: their first axis counts the frames."),)


def _frame_counts(data: Batch) -> np.ndarray:
    if not data.ndim or data.layout[:1] not in ("", "F"):
        found = f"its layout is '{data.layout}'" if data.layout else "it holds scalars"
        raise ValueError(f"the input must hold sequences, with no layout or one that starts with 'F', but {found}.")
    return data.shapes[:, 0]


class ElementExtract(KeepsIds, name="element_extract"):
    """Gives some frames of each sequence as separate outputs, without copying them."""

    inputs = _SEQUENCES
    element_map = Arg(int, REQUIRED, "The frame for each output.", many=True, minimum=0)

    def check(self) -> None:
        if not self.element_map:
            raise ValueError("'element_map' must give at least one frame.")

    @property
    def output_count(self) -> int:
        return len(self.element_map)

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        (data,) = inputs
        counts, last = _frame_counts(data), max(self.element_map)
        require(counts > last, f"'element_map' needs at least {last + 1} frames", counts, data.sources)
        frames = data.replace(shapes=data.shapes[:, 1:].copy(), layout=data.layout[1:])
        return [frames.replace(addresses=data.addresses + index * frames.sample_bytes) for index in self.element_map]


class SequenceRearrange(KeepsIds, name="sequence_rearrange"):
    """Gives each sequence's frames in another order. They may be repeated or left out."""

    inputs = _SEQUENCES
    new_order = Arg(int, REQUIRED, "The frame to put at each place.", many=True, per_sample=True)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        counts = _frame_counts(data)
        indices, lengths = listed_argument(call, "new_order")
        samples = np.arange(len(data)).repeat(lengths)
        wrong = ~((indices >= 0) & (indices < counts[samples]) & (indices == np.trunc(indices)))
        if wrong.any():
            sample = int(samples[wrong.argmax()])
            raise ValueError(
                f"'new_order' asks for frame {indices[wrong.argmax()]}, but "
                f"{describe_sample(sample, data.source(sample))} has {counts[sample]} frames."
            )
        return take_listed(call, data, 0, indices, lengths)
