"""fn.sphere, fn.water and fn.jitter."""

import math

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIInterpType
from stoker._graph.arguments import Arg, flag
from stoker._graph.call import Call
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.geometry import warping


class Distortion(warping.Warp):
    inputs = (Input("input", "Images or sequences of them: uint8, uint16, int16, int32 or float."),)
    mask = flag(1, "Zero leaves the sample as it is.")
    fill_value = Arg(float, 0.0, "The value outside the input.")
    interp_type = Arg(DALIInterpType, DALIInterpType.INTERP_NN, warping.FILTER_HELP, choices=warping.NEAREST_OR_LINEAR)

    def set_mapping(self, call: Call, jobs: np.ndarray) -> None:
        raise NotImplementedError

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        applies = call.scalars("mask") != 0
        kernels = applies * int(self.filter_for(call, images))
        plan = warping.plan_warp(call, images, warping.extents_of(images), kernels, self.fill_value).writable()
        jobs = plan.jobs
        self.set_mapping(call, jobs)
        jobs["mapping"][~applies], jobs["matrix"][:, :6] = warping.WarpMapping.AFFINE, (1, 0, 0, 0, 1, 0)
        return plan.run(call, images)


class Sphere(Distortion, name="sphere"):
    """Magnifies the middle of the image, as if it were drawn on a ball."""

    def set_mapping(self, call: Call, jobs: np.ndarray) -> None:
        jobs["mapping"] = warping.WarpMapping.SPHERE


class Water(Distortion, name="water"):
    """Ripples the image: each row is shifted by a sine of its y, and each column by a cosine of its x."""

    ampl_x = Arg(float, 10.0, "The largest shift of a row, in pixels.")
    ampl_y = Arg(float, 10.0, "The largest shift of a column, in pixels.")
    freq_x = Arg(float, 2 * math.pi / 128, "The radians by which the wave advances from one row to the next.")
    freq_y = Arg(float, 2 * math.pi / 128, "The radians by which the wave advances from one column to the next.")
    phase_x = Arg(float, 0.0, "The phase at the first row, in radians.")
    phase_y = Arg(float, 0.0, "The phase at the first column, in radians.")

    def check(self) -> None:
        for name in ("ampl_x", "ampl_y", "freq_x", "freq_y", "phase_x", "phase_y"):
            if not abs(getattr(self, name)) < 1e30:
                raise ValueError(f"'{name}' must be finite, and below 1e30, not {getattr(self, name)}.")

    def set_mapping(self, call: Call, jobs: np.ndarray) -> None:
        jobs["mapping"] = warping.WarpMapping.WAVES
        jobs["x_table"] = call.table(_wave(np.sin, jobs["height"], self.ampl_x, self.freq_x, self.phase_x))
        jobs["y_table"] = call.table(_wave(np.cos, jobs["width"], self.ampl_y, self.freq_y, self.phase_y))


def _wave(function: np.ufunc, extents: np.ndarray, amplitude: float, frequency: float, phase: float) -> np.ndarray:
    """Made on the host, because the GPU's sines differ in their last bits."""
    radians = np.arange(extents.max(initial=1), dtype=np.float32) * np.float32(frequency) + np.float32(phase)
    shifts: np.ndarray = function(radians.astype(np.float64)).astype(np.float32) * np.float32(amplitude)
    return shifts


class Jitter(Distortion, RandomOperator, name="jitter"):
    """Replaces each pixel with a random one near it. The frames of a sequence are all moved alike."""

    nDegree = Arg(int, 2, "Twice the furthest that a pixel moves along each axis.", minimum=0)

    def set_mapping(self, call: Call, jobs: np.ndarray) -> None:
        jobs["mapping"], jobs["reach"] = warping.WarpMapping.JITTER, min(self.nDegree // 2, warping.MAX_EXTENT)
        jobs["key"], jobs["position"] = call.key, call.positions
