"""Samples that have been found in their files, and are converted on whichever device wants them."""

from dataclasses import dataclass

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType
from stoker._device.early_upload import addresses_on_gpu, upload_later_batches
from stoker._device.kernels import ELEMENTS_PER_TILE, Kernel
from stoker._device.lane import Lane
from stoker._device.transfer import copy_batch
from stoker._graph.call import Call, Deferred

TO_FLOATS = Kernel("_operators/audio/pcm.cu", "pcm_to_floats")


@dataclass
class StoredSamples(Deferred):
    """A move to the GPU sends plain WAV files as they are where that is no more bytes, which spares the CPU a pass."""

    jobs: np.ndarray
    plain_files: Batch | None  # if every job's samples lie in its file
    shapes: np.ndarray
    dtype: DALIDataType
    sources: Sources | None
    layout = ""

    def materialize(self, call: Call) -> Batch:
        lane, jobs, files = call.lane, self.jobs, self.plain_files
        # The files take device memory beside their floats, for which a limit may have no room.
        if not call.on_gpu or files is None or lane.resources.budget or not _native.expands_integers(jobs):
            output = self.allocate_on_host(lane)
            lane.submit(_native.convert_pcm(jobs))
            return copy_batch(lane, output, to_gpu=True) if call.on_gpu else output
        upload_later_batches(lane, files)
        output = call.allocate(self.shapes, self.dtype)
        output.sources = self.sources
        jobs["source"] += addresses_on_gpu(lane, files) - files.addresses
        jobs["output"] = output.addresses
        TO_FLOATS.launch_tiles(lane, call.table(jobs), jobs["count"], ELEMENTS_PER_TILE)
        return output

    def allocate_on_host(self, lane: Lane) -> Batch:
        """Pinned, so that a move to the GPU is a single copy. The jobs are pointed at it."""
        output = lane.allocate(self.shapes, self.dtype, "", "pinned" if lane.gpu else "host")
        output.sources, self.jobs["output"] = self.sources, output.addresses
        return output
