"""A decoder's on_error="blank"."""

from collections.abc import Callable

import numpy as np

from stoker._data.batch import Batch, FailedSource
from stoker._graph.call import Call
from stoker.errors import SampleError

_LONE_BLANK = b"P5 256 256 255\n"  # the header of a file to stand in when no file of the batch can


def decode_or_blank(call: Call, files: Batch, decode: Callable[[Batch], Batch]) -> Batch:
    """A bad file gives a black image, sized as a good one of its batch, so that later steps work on it as on that."""
    lane = call.lane
    lane.flush()  # so that an earlier operator's failure is not taken for ours
    is_bad, attempt = np.zeros(len(files), bool), files
    while True:
        try:
            images = decode(attempt)
            lane.flush()
            break
        except SampleError as error:
            places = [failure.sample for failure in error.failures]
            if is_bad[places].all():
                raise
            is_bad[places] = True
            attempt = _with_stand_ins(files, is_bad)
    if not is_bad.any():
        return images
    blanks = call.allocate(images.shapes[is_bad], images.dtype)
    if call.on_gpu:
        lane.enqueue(lane.stream.zero(int(blanks.addresses[0]), int(blanks.sample_bytes.sum())))
    else:
        for index in range(len(blanks)):
            blanks.sample(index)[...] = 0
    addresses = images.addresses.copy()
    addresses[is_bad] = blanks.addresses
    names = files.sources or (lambda index: "")
    return images.replace(
        addresses=addresses,
        owners=(*images.owners, *blanks.owners),
        sources=lambda index: FailedSource(names(index)) if is_bad[index] else names(index),
    )


def _with_stand_ins(files: Batch, is_bad: np.ndarray) -> Batch:
    if not is_bad.all():
        return files.select(np.where(is_bad, is_bad.argmin(), np.arange(len(files))))
    blank = np.frombuffer(_LONE_BLANK + bytes(256 * 256), np.uint8)
    return Batch.from_samples([blank]).select(np.zeros(len(files), np.int64))
