"""fn.color_space_conversion."""

from functools import cache

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType, kernel_type, numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, ElementKernel, Kernel
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.layouts import labelled, require_channels_last

COLOR = ElementKernel(_native.color, Kernel("_operators/image/color.cu", "color"), ELEMENTS_PER_TEAM_TILE)
_SPACES = (DALIImageType.RGB, DALIImageType.BGR, DALIImageType.GRAY, DALIImageType.YCbCr)


def _from_rgb(space: DALIImageType) -> np.ndarray:
    """An affine map, as a 4x4 matrix. YCbCr is ITU-R BT.601's, with its limited range."""
    luma, identity = np.array([0.299, 0.587, 0.114, 0]), np.eye(4)
    if space == DALIImageType.GRAY:
        return np.array([luma, luma, luma, identity[3]])
    if space == DALIImageType.YCbCr:
        rows = np.array([luma * 219, (identity[2] - luma) * 224 / 1.772, (identity[0] - luma) * 224 / 1.402]) / 255
        rows[:, 3] = 16, 128, 128
        return np.vstack([rows, identity[3]])
    return identity[[2, 1, 0, 3]] if space == DALIImageType.BGR else identity


@cache
def _fixed_point_matrix(source: DALIImageType, target: DALIImageType) -> np.ndarray:
    to_rgb = np.eye(4)[[0, 0, 0, 3]] if source == DALIImageType.GRAY else np.linalg.inv(_from_rgb(source))
    return np.rint((_from_rgb(target) @ to_rgb)[:3] * 65536).astype(np.int32).ravel()


def _channels(space: DALIImageType) -> int:
    return 1 if space == DALIImageType.GRAY else 3


def convert_colors(call: Call, images: Batch, source: DALIImageType, target: DALIImageType) -> Batch:
    return _apply(call, images, _channels(target), DALIDataType.UINT8, "matrix", _fixed_point_matrix(source, target))


def full_scale(dtype: DALIDataType) -> int:
    """The value of white."""
    element = numpy_dtype(dtype)
    return int(np.iinfo(element).max) if element.kind in "iu" else 1


def to_wide_ycbcr(call: Call, images: Batch, dtype: DALIDataType) -> Batch:
    """From float RGB between 0 and 1 to the range of a type other than uint8."""
    white = full_scale(dtype)
    matrix = _from_rgb(DALIImageType.YCbCr)[:3] * white
    middle = (white + (white > 1)) / 2
    matrix[:, 3] = white / 16, middle, middle
    return _apply(call, images, 3, dtype, "real_matrix", matrix.ravel())


def _apply(call: Call, images: Batch, channels: int, dtype: DALIDataType, field: str, matrix: np.ndarray) -> Batch:
    shapes = images.shapes.copy()
    shapes[:, -1] = channels
    output = call.allocate(shapes, dtype, images.layout)
    jobs = np.zeros(len(images), _native.COLOR_JOB)
    jobs["count"], jobs[field] = shapes[:, :-1].prod(axis=1), matrix
    jobs["source"], jobs["source_channels"] = images.addresses, images.shapes[:, -1]
    jobs["output"], jobs["output_channels"], jobs["output_type"] = output.addresses, channels, kernel_type(dtype)
    COLOR.run(call.lane, jobs, call.on_gpu)
    return output


class ColorSpaceConversion(Operator, name="color_space_conversion"):
    """Converts between RGB, BGR, gray and YCbCr (ITU-R BT.601, with luma from 16 to 235)."""

    inputs = (Input("images", "uint8 images, frames or volumes, with channels last."),)
    image_type = Arg(DALIImageType, REQUIRED, "The input's colour space.", choices=_SPACES)
    output_type = Arg(DALIImageType, REQUIRED, "The output's colour space.", choices=_SPACES)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        if images.dtype != DALIDataType.UINT8:
            raise TypeError(f"the input must be uint8, not {images.dtype}. Convert it with fn.cast first.")
        images = labelled(images)
        require_channels_last(images.layout)
        found, wanted = images.shapes[:, -1], _channels(self.image_type)
        require(found == wanted, f"{self.image_type.name} images must have {wanted} channel(s)", found, images.sources)
        return convert_colors(call, images, self.image_type, self.output_type)
