"""A batch of records that is parsed where it was read, and what turned out to be wrong with them."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Call

_COPIED_AT_ONCE = 1 << 18  # bytes. A queued step would cost the decoder another turn without the GIL
_STALE = "the file is damaged or has changed, or its index is stale"


class Fault(IntEnum):
    """As in piece.h."""

    SOUND = 0
    NO_HEADER = 1
    OTHER_SIZE = 2
    BAD_CHECKSUM = 3
    MALFORMED = 4


_CAUSES = {
    Fault.NO_HEADER: f"has no valid header: {_STALE}",
    Fault.OTHER_SIZE: f"does not have the size that was listed: {_STALE}",
    Fault.BAD_CHECKSUM: "has a wrong CRC, so its bytes are damaged",
}


def new_pieces(*shape: int) -> np.ndarray:
    return np.zeros(shape, _native.RECORD_PIECE)


class Records:
    """Native steps narrow `pieces` to the payloads. Checks note their objections, and `raise_if_bad` reports all."""

    def __init__(self, call: Call, raw: Batch, pieces: np.ndarray, offsets: np.ndarray, payload: str) -> None:
        """`payload` says what each record should hold, as in "a Caffe Datum"."""
        self.call, self.raw, self.pieces, self._offsets, self._payload = call, raw, pieces, offsets, payload
        self._objections: dict[int, str] = {}
        self._total_bytes = _native.total_of(raw.shapes)

    def __len__(self) -> int:
        return len(self.pieces)

    def refuse(self, is_bad: np.ndarray, cause: str | Callable[[int], str]) -> None:
        """`cause` follows the words "the record at offset N"."""
        if is_bad.any():
            for row in np.flatnonzero(is_bad).tolist():
                self._objections.setdefault(row, cause if isinstance(cause, str) else cause(row))

    def commonest(self, values: np.ndarray, describe: Callable[[int], str]) -> int:
        """For what a batch must have only one of, such as a type. Records that differ are refused."""
        if not len(values) or (values == values[0]).all():
            return int(values[0]) if len(values) else 0
        is_sound = self.pieces["fault"] == Fault.SOUND
        is_sound[list(self._objections)] = False
        found, counts = np.unique(values[is_sound] if is_sound.any() else values, return_counts=True)
        usual = int(found[counts.argmax()])
        self.refuse(
            values != usual, lambda row: f"has {describe(int(values[row]))}, unlike others with {describe(usual)}"
        )
        return usual

    def causes(self) -> dict[int, str]:
        faults, causes = self.pieces["fault"], dict(self._objections)
        for row in faults.nonzero()[0].tolist():
            causes[row] = _CAUSES.get(Fault(faults[row]), f"is not {self._payload}")
        return {row: f"the record at offset {self._offsets[row]} {cause}" for row, cause in causes.items()}

    def raise_if_bad(self) -> None:
        if self._objections or np.count_nonzero(self.pieces["fault"]):
            raise self.call.fail("read", self.causes(), self.raw.sources)

    def view(self, addresses: np.ndarray, shapes: np.ndarray) -> Batch:
        """Bytes inside the records. They keep the records' owners, through which they may already be on the GPU."""
        shapes = np.ascontiguousarray(shapes[:, None] if shapes.ndim == 1 else shapes)
        raw = self.raw
        return Batch(np.ascontiguousarray(addresses), shapes, raw.dtype, raw.layout, raw.gpu, raw.owners, raw.sources)

    def detached_if_small(self, view: Batch) -> Batch:
        """Labels that a caller keeps should not keep all the images' memory."""
        sizes = view.sample_bytes
        if 8 * (total := _native.total_of(sizes)) >= self._total_bytes:
            return view
        lane = self.call.lane
        copy = lane.allocate(view.shapes, view.dtype, view.layout)
        copy.sources = view.sources
        step = _native.copy_samples(copy.addresses, view.addresses, sizes)
        (lane.submit_small if total < _COPIED_AT_ONCE else lane.submit)(step)
        lane.keep(view.owners)
        return copy

    def allocate(self, shapes: np.ndarray, dtype: DALIDataType) -> Batch:
        """Memory for an output whose values come from the records."""
        batch = self.call.allocate(shapes[:, None] if shapes.ndim == 1 else shapes, dtype)
        batch.sources = self.raw.sources
        return batch
