"""Linear colour steps that are described but not yet computed, so that neighbours share one pass."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, ElementKernel, Kernel
from stoker._graph.call import Call, Deferred

ADJUST = ElementKernel(_native.adjust, Kernel("_operators/color/adjust.cu", "adjust"), ELEMENTS_PER_TEAM_TILE)
_MOST_STEPS = _native.ADJUST_JOB["steps"].shape[0]


class ColorStep(NamedTuple):
    """`gain * pixel + offset` for each sample. In an RGB image, `matrix` (N, 9) takes the place of `gain`."""

    gain: np.ndarray
    offset: np.ndarray
    matrix: np.ndarray | None = None


class ColorChain(Deferred):
    """It has one consumer, so steps are added in place."""

    def __init__(self, source: Batch) -> None:
        self.shapes, self.dtype, self.layout, self.sources = source.shapes, source.dtype, source.layout, source.sources
        self._source = source
        self._jobs = np.zeros(len(source), _native.ADJUST_JOB)
        self._step_count = 0
        self._mixes = False

    @staticmethod
    def of(call: Call, images: Batch | Deferred) -> ColorChain:
        """A chain with room for another step."""
        if isinstance(images, ColorChain) and images._step_count < _MOST_STEPS:
            return images
        return ColorChain(call.concrete(images))

    def then(self, step: ColorStep, dtype: DALIDataType) -> ColorChain:
        steps = self._jobs["steps"][:, self._step_count]
        steps["gain"], steps["offset"], steps["type"] = step.gain, step.offset, int(dtype)
        if step.matrix is not None:
            steps["matrix"], steps["mixes"] = step.matrix, 1
            self._mixes = True
        self._step_count += 1
        self.dtype = dtype
        return self

    def materialize(self, call: Call) -> Batch:
        source, jobs = self._source, self._jobs
        output = call.allocate(self.shapes, self.dtype, self.layout)
        output.sources = self.sources
        group: np.ndarray | int = 1
        if self._mixes:
            channels = self.shapes[:, -1]
            group = 3 if _native.all_between(channels, 3, 4) else np.where(channels == 3, 3, 1)
        jobs["count"], jobs["group"], jobs["step_count"] = source.volumes // group, group, self._step_count
        jobs["source"], jobs["source_type"], jobs["output"] = source.addresses, int(source.dtype), output.addresses
        call.lane.keep(source.owners)
        ADJUST.run(call.lane, jobs, call.on_gpu)
        return output
