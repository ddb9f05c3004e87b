"""fn.optical_flow."""

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType
from stoker._device.transfer import copy_batch
from stoker._extras import require_module
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input, Operator
from stoker._operators.image.color_space import convert_colors

_SMALLEST_SIDE = 64  # DIS fails on frames with too few levels in their pyramid
_LARGEST_SIDE = 32766  # and asserts on those whose coordinates pass 16 bits
_GRIDS = (1, 2, 4, 8)


class OpticalFlow(Operator, name="optical_flow"):
    """Estimates how the picture moves from each frame to the next, with OpenCV's Dense Inverse Search.

    F frames give F - 1 float32 fields, with the layout FHWC. Each cell holds (x, y), in pixels of the input. The search
    runs on the CPU even with device="gpu", where it is counted as `optical_flow_fields_on_cpu`.
    """

    inputs = (
        Input("frames", "uint8 FHWC sequences of two or more frames."),
        Input("hints", "Float fields to start from, one for each pair of frames, on `hint_grid`.", optional=True),
    )
    renamed: ClassVar = {"output_format": "output_grid"}

    output_grid = Arg(int, 4, "The side, in pixels, of the cell that each vector is the mean of.", choices=_GRIDS)
    preset = Arg(float, 0.0, "From 0, the most accurate, through 0.5 to 1, the fastest.", minimum=0)
    image_type = Arg(
        DALIImageType,
        DALIImageType.RGB,
        "The frames' colour space.",
        choices=(DALIImageType.RGB, DALIImageType.BGR, DALIImageType.GRAY),
    )
    enable_temporal_hints = Arg(bool, False, "Starts each search from the field before it.")
    enable_external_hints = Arg(bool, False, "Starts each search from the second input.")
    hint_grid = Arg(int, 4, "The side of the second input's cells.", choices=_GRIDS)

    def check(self) -> None:
        if self.preset > 1:
            raise ValueError(f"'preset' must be from 0 to 1, not {self.preset}.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        self._check_inputs(*inputs)
        frames, *hints = inputs
        cv2 = require_module("cv2", "video", "Optical flow")
        shapes = np.c_[_field_shapes(frames, self.output_grid), np.full(len(frames), 2)]
        if self.image_type != DALIImageType.GRAY:
            frames = convert_colors(call, frames, self.image_type, DALIImageType.GRAY)
        if call.on_gpu:
            frames, *hints = (copy_batch(call.lane, batch, to_gpu=False) for batch in (frames, *hints))
            call.lane.resources.count("optical_flow_fields_on_cpu", int(shapes[:, 0].sum()))
        fields = call.lane.allocate(shapes, DALIDataType.FLOAT, "FHWC", "pinned" if call.on_gpu else "host")
        call.lane.flush()

        def estimate(task: tuple[int, int, int]) -> None:
            sample, begin, end = task
            guesses = hints[0].sample(sample)[begin:end] if hints else None
            self._estimate(cv2, frames.sample(sample)[begin : end + 1, ..., 0], guesses, fields.sample(sample)[begin:])

        tasks = [
            (sample, begin, end)
            for sample, count in enumerate(shapes[:, 0].tolist())
            for begin, end in pairwise((0, count) if self.enable_temporal_hints else range(count + 1))
        ]
        call.lane.map(estimate, tasks)
        return copy_batch(call.lane, fields, to_gpu=True) if call.on_gpu else fields

    def _check_inputs(self, frames: Batch, hints: Batch | None = None) -> None:
        if frames.dtype != DALIDataType.UINT8 or frames.ndim != 4 or frames.layout not in ("", "FHWC"):
            raise TypeError(
                f"the input must be uint8 FHWC, not {frames.ndim}-dimensional {frames.dtype} '{frames.layout}'."
            )
        shapes, channels = frames.shapes, 1 if self.image_type == DALIImageType.GRAY else 3
        rule = f"a sample must be two or more frames with {channels} channel(s) and sides of 1 to {_LARGEST_SIDE}"
        fits = (shapes >= (2, 1, 1, channels)) & (shapes <= (2**62, _LARGEST_SIDE, _LARGEST_SIDE, channels))
        require(fits, rule, shapes, frames.sources)
        if self.enable_external_hints != (hints is not None):
            raise ValueError("enable_external_hints=True and a second input go together. Give both, or neither.")
        if hints is None:
            return
        if hints.dtype != DALIDataType.FLOAT:
            raise TypeError(f"the hints must be float32, not {hints.dtype}. Convert them with fn.cast.")
        for sample, (count, *cells) in enumerate(_field_shapes(frames, self.hint_grid).tolist()):
            if (found := hints.shapes[sample].tolist()) not in ([count, *cells, 2], [count + 1, *cells, 2]):
                raise ValueError(
                    f"with hint_grid={self.hint_grid}, the hints of {describe_sample(sample, frames.source(sample))} "
                    f"must have the shape {(count, *cells, 2)}, not {tuple(found)}."
                )

    def _estimate(self, cv2: Any, frames: np.ndarray, guesses: np.ndarray | None, fields: np.ndarray) -> None:
        presets = (cv2.DISOPTICAL_FLOW_PRESET_MEDIUM, cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search = cv2.DISOpticalFlow_create((*presets, cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)[int(2 * self.preset + 0.5)])
        (rows, columns), grid = fields.shape[1:3], self.output_grid
        # Whole cells, and no side so much shorter than the other that it vanishes at the top of the pyramid.
        least = max(_SMALLEST_SIDE, max(frames.shape[1:]) // 8)
        extents = (max(rows * grid, least), max(columns * grid, least))
        flow = None
        for pair, (before, after) in enumerate(pairwise(_extended(frame, extents) for frame in frames)):
            if guesses is not None:
                guess = np.nan_to_num(guesses[pair]).clip(-max(extents), max(extents))
                flow = _extended(guess.repeat(self.hint_grid, 0).repeat(self.hint_grid, 1), extents)
            flow = search.calc(before, after, flow)
            cells = flow[: rows * grid, : columns * grid]
            fields[pair] = cv2.resize(cells, (columns, rows), interpolation=cv2.INTER_AREA)


def _field_shapes(frames: Batch, grid: int) -> np.ndarray:
    return np.c_[frames.shapes[:, 0] - 1, -(-frames.shapes[:, 1:3] // grid)]


def _extended(image: np.ndarray, extents: tuple[int, int]) -> np.ndarray:
    """A copy of exactly that size, whose edge repeats."""
    image = image[: extents[0], : extents[1]]
    margins = [(0, extents[0] - image.shape[0]), (0, extents[1] - image.shape[1]), (0, 0)]
    return np.pad(image, margins[: image.ndim], "edge")
