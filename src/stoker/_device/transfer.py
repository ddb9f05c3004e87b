"""Copies of whole batches, within and between devices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.driver import Gpu
from stoker._device.lane import Lane, Place
from stoker._device.memory import Buffer


def pack_on_host(lane: Lane, batch: Batch, place: Place = "host") -> Batch:
    """A contiguous copy of a host batch."""
    packed = lane.allocate(batch.shapes, batch.dtype, batch.layout, place)
    packed.sources = batch.sources
    lane.keep(batch.owners)
    lane.submit(_native.copy_samples(packed.addresses, np.ascontiguousarray(batch.addresses), batch.sample_bytes))
    return packed


def copy_batch(lane: Lane, batch: Batch, to_gpu: bool) -> Batch:
    """A contiguous copy on either device."""
    if batch.gpu is None and not to_gpu:
        return pack_on_host(lane, batch)
    if batch.gpu is None and not (batch.is_contiguous and _is_pinned(lane, batch)):
        batch = pack_on_host(lane, batch, "pinned")
    place: Place = "device" if to_gpu else "pinned"
    copy = lane.allocate(batch.shapes, batch.dtype, batch.layout, place)
    copy.sources = batch.sources
    lane.keep(batch.owners)
    for first, size in contiguous_runs(batch):
        lane.enqueue(lane.stream.copy(int(copy.addresses[first]), int(batch.addresses[first]), size), not to_gpu)
    return copy


Head = Callable[[Lane, Batch], Any]
"""Work on a batch that needs none of an operator's arguments, and so can be done on the reader's lane."""


@dataclass
class Mirror:
    """An owner through which a reader offers to send its block to the GPU as soon as it is read, gaps and all."""

    host: Buffer
    device: Buffer | None
    gpu: Gpu | None
    request: Callable[[Head | None], None]  # asks for later batches to be sent, and perhaps worked on
    head_start: Any = None  # what that work gave


def _mirror_of(lane: Lane, batch: Batch) -> Mirror | None:
    mirror = batch.owners[-1] if batch.owners else None
    return mirror if isinstance(mirror, Mirror) and mirror.gpu is lane.gpu and not mirror.host.exported else None


def head_start(lane: Lane, batch: Batch, work: Head) -> Any:
    """What `work` gave for this very batch, if its reader ran it. Also asks the reader to upload later ones."""
    if (mirror := _mirror_of(lane, batch)) is None:
        return None
    mirror.request(work if lane.is_callers else None)  # a lane that runs ahead gains nothing by it
    addresses, shapes, result = mirror.head_start or (None, None, None)
    return result if addresses is batch.addresses and shapes is batch.shapes else None


def addresses_on_gpu(lane: Lane, batch: Batch) -> np.ndarray:
    """Where a host batch's samples can be read on the GPU, uploading them if their reader has not."""
    mirror = _mirror_of(lane, batch)
    if mirror and mirror.device and _lies_in(batch, mirror.host):
        return batch.addresses + (mirror.device.address - mirror.host.address)
    return copy_batch(lane, batch, to_gpu=True).addresses


def contiguous_runs(batch: Batch) -> list[tuple[int, int]]:
    """The first sample and the bytes of each stretch of samples that lie one after another."""
    if not len(batch):
        return []
    sizes = batch.sample_bytes
    if batch.is_contiguous:
        return [(0, int(batch.addresses[-1] - batch.addresses[0] + sizes[-1]))]
    firsts = np.flatnonzero(np.r_[True, batch.addresses[1:] != (batch.addresses + sizes)[:-1]])
    return list(zip(firsts.tolist(), np.add.reduceat(sizes, firsts).tolist(), strict=True))


def _is_pinned(lane: Lane, batch: Batch) -> bool:
    """For a contiguous batch."""
    block = batch.owners[0] if batch.owners and len(batch) else None
    if not (isinstance(block, Buffer) and block.pool is lane.resources.pools["pinned"]):
        return False
    return block.address <= int(batch.addresses[0]) and int(batch.addresses[-1]) < block.address + block.size


def _lies_in(batch: Batch, block: Buffer) -> bool:
    return len(batch) > 0 and bool(
        block.address <= batch.addresses.min() and batch.addresses.max() < block.address + block.size
    )
