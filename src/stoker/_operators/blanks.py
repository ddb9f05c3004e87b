"""A decoder's on_error="blank"."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stoker._data.batch import Batch, FailedSource
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker.errors import SampleError

LONE_SIDE = 256  # of a blank picture that has no good one to take its size from


def on_error(blank: str, remark: str = "") -> Arg:
    text = f'With "blank", a bad file gives {blank}, which dynamic mode lists in `batch.failed`.{remark}'
    return Arg(str, "raise", text, choices=("raise", "blank"))


def decode_or_blank(
    call: Call,
    files: Batch,
    decode: Callable[[Call, Batch], Sequence[Batch]],
    all_blank: Callable[[], Sequence[Batch]],
) -> list[Batch]:
    """A good sample of the batch is decoded in a bad one's place, and zeros of its shape become the first output.

    Later steps then work on the blank as on that sample. `all_blank` gives the outputs if there is no good one.
    """
    call.lane.flush()  # so that an earlier operator's failure is not taken for ours
    is_bad, own_call, own_files = np.zeros(len(files), bool), call, files
    while True:
        try:
            outputs = decode(own_call, own_files)
            call.lane.flush()
            break
        except SampleError as error:
            places = [failure.sample for failure in error.failures]
            if is_bad[places].all():
                raise
            is_bad[places] = True
        if is_bad.all():
            outputs = all_blank()
            break
        stand_ins = np.where(is_bad, is_bad.argmin(), np.arange(len(files)))
        own_call = replace(call, per_sample={name: each.select(stand_ins) for name, each in call.per_sample.items()})
        own_files = files.select(stand_ins)
    if not is_bad.any():
        return list(outputs)

    def names(index: int) -> str:
        return FailedSource(files.source(index)) if is_bad[index] else files.source(index)

    first, *others = outputs
    return [batch.replace(sources=names) for batch in (_zeroed(call, first, is_bad), *others)]


def black_image_files(count: int) -> Batch:
    data = b"P5 %d %d 255\n" % (LONE_SIDE, LONE_SIDE) + bytes(LONE_SIDE**2)
    return Batch.from_samples([np.frombuffer(data, np.uint8)]).select(np.zeros(count, np.int64))


def _zeroed(call: Call, batch: Batch, is_bad: np.ndarray) -> Batch:
    blanks = call.allocate(batch.shapes[is_bad], batch.dtype)
    if not call.on_gpu:
        for index in range(len(blanks)):
            blanks.sample(index)[...] = 0
    elif size := int(blanks.sample_bytes.sum()):
        call.lane.enqueue(call.lane.stream.zero(int(blanks.addresses[0]), size))
    addresses = batch.addresses.copy()
    addresses[is_bad] = blanks.addresses
    return batch.replace(addresses=addresses, owners=(*batch.owners, *blanks.owners))
