"""fn.decoders.inflate."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import Kernel
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.checks import require_bytes
from stoker._operators.ragged import listed_argument, places_within

_KERNEL = Kernel("_operators/arrays/lz4.cu", "inflate", threads=32)
_CAUSES = {  # by InflateStatus
    1: "is damaged, or is not an LZ4 block (with lz4.block.compress, pass store_size=False)",
    2: "holds more bytes than 'shape' and 'dtype' have room for",
    3: "holds fewer bytes than 'shape' and 'dtype' need: it is cut short, or they are not its own",
}


class Inflate(Operator, name="decoders.inflate"):
    """Decompresses LZ4 blocks, which have no frame and no stored size.

    A sample is one block; or, with `chunk_offsets` or `chunk_sizes`, several, which are stacked along a new first axis.
    A block that holds more or less than `shape` is a bad sample.
    """

    inputs = (Input("input", "Compressed bytes, as one-dimensional uint8 arrays."),)
    shape = Arg(int, REQUIRED, "The shape of one decompressed chunk.", many=True, per_sample=True)
    dtype = Arg(DALIDataType, DALIDataType.UINT8, "The type of its elements.")
    layout = Arg(str, "", "Its layout.")
    chunk_offsets = Arg(
        int, None, "Where each chunk starts. By default, where the one before ends.", many=True, per_sample=True
    )
    chunk_sizes = Arg(
        int, None, "Each chunk's bytes. By default, those up to the next, or to the end.", many=True, per_sample=True
    )
    sequence_axis_name = Arg(str, "F", "The letter that the axis of chunks adds to `layout`.")
    algorithm = Arg(str, "LZ4", 'Only "LZ4".')
    check_output_size = hint(bool, False, "sizes are always checked")

    def check(self) -> None:
        if self.algorithm.upper() != "LZ4":
            raise ValueError(f"'algorithm' must be 'LZ4', not {self.algorithm!r}.")
        if len(self.sequence_axis_name) != 1:
            raise ValueError(f"'sequence_axis_name' must be one letter, not {self.sequence_axis_name!r}.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        packed, shapes, layout = inputs[0], call.vectors("shape"), self.layout
        require_bytes(packed, "LZ4 blocks")
        require(shapes >= 0, "'shape' cannot be negative", shapes, packed.sources)
        if layout and len(layout) != shapes.shape[1] and len(packed):
            raise ValueError(f"'layout' is {layout!r}, but 'shape' has {shapes.shape[1]} dimension(s).")
        counts, offsets, sizes = self._chunks(call, packed)
        if self.given & {"chunk_offsets", "chunk_sizes"}:
            shapes, layout = np.c_[counts, shapes], layout and self.sequence_axis_name + layout
        output = call.allocate(shapes, self.dtype, layout)
        if not len(sizes):
            return output

        samples, numbers = places_within(counts)
        statuses = call.allocate(np.array([[len(sizes)]]), DALIDataType.INT32)
        jobs = np.empty(len(sizes), _native.INFLATE_JOB)
        jobs["source"], jobs["source_size"] = packed.addresses[samples] + offsets, sizes
        jobs["target_size"] = output.sample_bytes[samples] // counts[samples]
        jobs["target"] = output.addresses[samples] + numbers * jobs["target_size"]
        jobs["status"] = statuses.addresses[0] + 4 * np.arange(len(sizes))
        if call.on_gpu:
            _KERNEL.launch(call.lane, call.table(jobs), 0, len(jobs), len(jobs))
            statuses = copy_batch(call.lane, statuses, to_gpu=False)
        else:
            call.lane.submit(_native.inflate(jobs))

        def find_causes() -> dict[int, str]:
            codes = statuses.sample(0)
            return {int(samples[i]): f"chunk {numbers[i]} {_CAUSES[codes[i]]}" for i in np.flatnonzero(codes)[::-1]}

        call.check_later("inflate", find_causes, packed.sources)
        return output

    def _chunks(self, call: Call, packed: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How many chunks each sample has; and the offsets and sizes of all of them."""
        lengths = packed.volumes
        lists = {name: self._listed(call, name) for name in ("chunk_offsets", "chunk_sizes") if name in self.given}
        if not lists:
            return np.ones_like(lengths), np.zeros_like(lengths), lengths
        counts, offsets = lists.get("chunk_offsets") or lists["chunk_sizes"]
        size_counts, sizes = lists.get("chunk_sizes") or lists["chunk_offsets"]
        both = np.c_[counts, size_counts]
        require(counts == size_counts, "'chunk_offsets' and 'chunk_sizes' must be equally long", both, packed.sources)
        samples, numbers = places_within(counts)
        ends = lengths[samples]
        if "chunk_offsets" not in lists:
            starts = offsets_of(sizes)[0]
            offsets = starts - starts[np.arange(len(sizes)) - numbers]
        elif "chunk_sizes" not in lists:
            sizes = np.where(numbers == counts[samples] - 1, ends, np.roll(offsets, -1)) - offsets
        outside = np.flatnonzero((offsets < 0) | (offsets > ends) | (sizes < 0) | (sizes > ends - offsets))
        if len(outside):
            causes = {
                int(samples[i]): f"chunk {numbers[i]}, of {sizes[i]} bytes at {offsets[i]}, is not within its {ends[i]}"
                for i in outside[::-1]
            }
            raise call.fail("inflate", causes, packed.sources)
        return counts, offsets, sizes

    def _listed(self, call: Call, name: str) -> tuple[np.ndarray, np.ndarray]:
        """How many values each sample has, and all the values."""
        values, counts = listed_argument(call, name)
        if values.dtype.kind not in "iu":
            raise TypeError(f"'{name}' must hold integers, not {values.dtype}.")
        return counts, values.astype(np.int64)
