"""How a reader comes to send its files to the GPU, and start work on them, before a decoder asks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.driver import Gpu
from stoker._device.lane import Lane
from stoker._device.memory import Buffer
from stoker._device.transfer import copy_batch

Head = Callable[[Lane, Batch], Any]
"""Work on a batch that needs none of an operator's arguments, and so can be done on the reader's lane."""


@dataclass
class EarlyUpload:
    """An owner through which a reader offers to send its block to the GPU as soon as it is read, gaps and all."""

    host: Buffer
    device: Buffer | None
    gpu: Gpu | None
    request: Callable[[Head | None], None]  # asks for later batches to be sent, and perhaps worked on
    head_start: Any = None  # what that work gave


def _offer_of(lane: Lane, batch: Batch) -> EarlyUpload | None:
    offer = batch.owners[-1] if batch.owners else None
    return offer if isinstance(offer, EarlyUpload) and offer.gpu is lane.gpu and not offer.host.exported else None


def upload_later_batches(lane: Lane, batch: Batch, work: Head | None = None) -> None:
    """Asks the batch's reader to send its files on as soon as they are read, and to run `work` on them."""
    if offer := _offer_of(lane, batch):
        offer.request(work if lane.is_callers else None)  # a lane that runs ahead gains nothing by it


def head_start(lane: Lane, batch: Batch) -> Any:
    """What such work gave for this very batch, if its reader ran it."""
    if (offer := _offer_of(lane, batch)) is None or offer.head_start is None:
        return None
    addresses, shapes, result = offer.head_start
    return result if addresses is batch.addresses and shapes is batch.shapes else None


def addresses_on_gpu(lane: Lane, batch: Batch) -> np.ndarray:
    """Where a host batch's samples can be read on the GPU, uploading them if their reader has not."""
    offer = _offer_of(lane, batch)
    if offer and offer.device and len(batch):
        block = offer.host
        if _native.all_between(batch.addresses, block.address, block.address + block.size):
            addresses = batch.addresses.copy()
            _native.shift_by(addresses, offer.device.address - block.address)
            return addresses
    return copy_batch(lane, batch, to_gpu=True).addresses
