"""Copies of whole batches, within and between devices."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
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
