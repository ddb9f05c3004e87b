"""fn.noise.gaussian, salt_and_pepper and shot."""

from enum import IntEnum

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.checks import chances
from stoker._operators.layouts import MOST_COLORS, labelled

NOISE = ElementKernel(_native.add_noise, Kernel("_operators/random/noise.cu", "add_noise"), tile_size=4096)
_GROUP = 4  # kGroup in noise.h


class NoiseKind(IntEnum):
    """As in noise.h."""

    GAUSSIAN = 0
    SALT_AND_PEPPER = 1
    SHOT = 2


class Noise(RandomOperator):
    inputs = (Input("input", "Numbers of any shape. The output has their type; integers are rounded and clamped."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        if data.dtype == DALIDataType.BOOL:
            raise TypeError("the input must hold numbers, not booleans. Convert it with fn.cast first.")
        jobs = np.zeros(len(data), _native.NOISE_JOB)
        jobs["channels"] = jobs["channel_step"] = 1
        self.describe_noise(call, data, jobs)
        output = call.allocate(data.shapes, data.dtype, data.layout)
        jobs["sites"] = data.volumes // np.maximum(jobs["channels"], 1)
        jobs["count"], jobs["type"] = -(-jobs["sites"] // _GROUP), kernel_type(data.dtype)
        jobs["source"], jobs["output"] = data.addresses, output.addresses
        jobs["key"], jobs["position"] = call.key, call.positions
        NOISE.run(call.lane, jobs, call.on_gpu)
        return output

    def describe_noise(self, call: Call, data: Batch, jobs: np.ndarray) -> None:
        raise NotImplementedError


def _finite(call: Call, name: str) -> np.ndarray:
    values = call.scalars(name)
    require(np.isfinite(values), f"'{name}' must be finite", values)
    return values


class Gaussian(Noise, name="noise.gaussian"):
    """Adds an independent normal draw to each value."""

    mean = Arg(float, 0.0, "The noise's mean.", per_sample=True)
    stddev = Arg(float, 1.0, "Its standard deviation.", per_sample=True)

    def describe_noise(self, call: Call, data: Batch, jobs: np.ndarray) -> None:
        jobs["kind"], jobs["mean"], jobs["deviation"] = (
            NoiseKind.GAUSSIAN,
            _finite(call, "mean"),
            _finite(call, "stddev"),
        )


class SaltAndPepper(Noise, name="noise.salt_and_pepper"):
    """Replaces pixels, chosen at random, with one of two values."""

    prob = Arg(float, 0.05, "The chance that a pixel is replaced.", per_sample=True)
    salt_vs_pepper = Arg(float, 0.5, "The chance that a replaced pixel gets salt.", per_sample=True)
    salt_val = Arg(float, None, "By default, the type's largest value, or 1 for floats.", per_sample=True)
    pepper_val = Arg(float, None, "By default, the type's smallest value, or -1 for floats.", per_sample=True)
    per_channel = Arg(bool, False, "Decides for each channel separately.")

    def describe_noise(self, call: Call, data: Batch, jobs: np.ndarray) -> None:
        jobs["kind"], jobs["chance"] = NoiseKind.SALT_AND_PEPPER, chances(call, "prob")
        jobs["salt_chance"] = jobs["chance"] * chances(call, "salt_vs_pepper")
        extreme = np.inf if numpy_dtype(data.dtype).kind in "iu" else 1  # which is clamped to the type's range
        jobs["salt"] = call.scalars("salt_val") if "salt_val" in self.given else extreme
        jobs["pepper"] = call.scalars("pepper_val") if "pepper_val" in self.given else -extreme
        if not self.per_channel and (axis := _channel_axis(call, data)) >= 0:
            jobs["channels"], jobs["channel_step"] = data.shapes[:, axis], data.shapes[:, axis + 1 :].prod(axis=1)


def _channel_axis(call: Call, data: Batch) -> int:
    """-1 if there is none. With no layout, a short last axis is channels in signals too."""
    if data.layout or 3 <= data.ndim <= 5:
        return labelled(data).layout.find("C")
    if not data.is_uniform:
        call.refuse_group()
    return data.ndim - 1 if data.shapes[:, -1:].max(initial=0) <= MOST_COLORS else -1


class Shot(Noise, name="noise.shot"):
    """Imitates counting photons: each value becomes `factor` times a Poisson draw of mean max(0, value / factor)."""

    factor = Arg(float, 20.0, "What one photon adds. Larger is noisier, and 0 changes nothing.", per_sample=True)

    def describe_noise(self, call: Call, data: Batch, jobs: np.ndarray) -> None:
        jobs["kind"], jobs["factor"] = NoiseKind.SHOT, _finite(call, "factor")
