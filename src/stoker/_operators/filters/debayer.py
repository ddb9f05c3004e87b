"""fn.debayer."""

from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.frames import FrameOperator
from stoker._operators.layouts import with_layout

DEBAYER = ElementKernel(_native.debayer, Kernel("_operators/filters/debayer.cu", "debayer"))
_METHODS = ("bilinear_ocv", "edgeaware_ocv", "vng_ocv", "gray_ocv", "default_npp")  # Demosaicing in debayer.h
_SMALLEST_FOR_GRADIENTS = 8


class Debayer(FrameOperator, name="debayer"):
    """Makes RGB images, as HWC or FHWC, from the readings of a sensor with a Bayer filter."""

    inputs = (Input("input", "uint8 or uint16 images or sequences of even size, with one channel or no channel axis."),)
    blue_position = Arg(
        int,
        REQUIRED,
        "Blue's (row, column) in the 2x2 tile that starts at pixel (1, 1), which is red's in the first tile. "
        "May vary by frame.",
        many=True,
        per_sample=True,
    )
    algorithm = Arg(
        str,
        "bilinear_ocv",
        '"bilinear_ocv"; "edgeaware_ocv" or "default_npp", which interpolate green along edges; "vng_ocv", the '
        'variable number of gradients, for uint8 only; or "gray_ocv", which gives one channel.',
    )

    def check(self) -> None:
        if self.algorithm.lower() not in _METHODS:
            raise ValueError(f"'algorithm' must be one of {', '.join(map(repr, _METHODS))}, not {self.algorithm!r}.")

    def execute(self, call: Call, *inputs: Any) -> Any:
        return super().execute(call, with_layout(inputs[0], ("HW", "HWC", "FHW", "FHWC")))

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (mosaics,) = inputs
        algorithm, extents, channels = self.algorithm.lower(), mosaics.shapes[:, :2], mosaics.shapes[:, 2:]
        types = (DALIDataType.UINT8,) if algorithm == "vng_ocv" else (DALIDataType.UINT8, DALIDataType.UINT16)
        if mosaics.dtype not in types:
            allowed = " or ".join(dtype.name for dtype in types)
            raise TypeError(f"the input of '{algorithm}' must be {allowed}, not {mosaics.dtype.name}.")
        require(channels == 1, "the input must have one channel", channels, mosaics.sources)
        require(extents % 2 == 0, "the height and width must be even", extents, mosaics.sources)
        red = call.vectors("blue_position", 2)
        require((red == 0) | (red == 1), "'blue_position' must hold zeros and ones", red)
        shapes = np.column_stack([extents, np.full(len(mosaics), 1 if algorithm == "gray_ocv" else 3)])
        output = call.allocate(shapes, mosaics.dtype, "HWC")
        jobs = np.zeros(len(mosaics), _native.DEBAYER_JOB)
        jobs["count"], jobs["source"], jobs["output"] = mosaics.volumes, mosaics.addresses, output.addresses
        (jobs["height"], jobs["width"]), (jobs["red_y"], jobs["red_x"]) = extents.T, red.T
        jobs["method"], jobs["type"] = _METHODS.index(algorithm), kernel_type(mosaics.dtype)
        if algorithm == "vng_ocv":  # as in OpenCV
            jobs["method"][extents.min(axis=1) < _SMALLEST_FOR_GRADIENTS] = _METHODS.index("bilinear_ocv")
        DEBAYER.run(call.lane, jobs, call.on_gpu)
        return output
