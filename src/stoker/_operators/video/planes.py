"""From a decoder's frames to interleaved pixels, with the same bytes on both devices."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._device.lane import Lane
from stoker._device.transfer import copy_batch
from stoker._operators.video.container import VideoError, blaming_file

PLANES = ElementKernel(_native.planes_to_pixels, Kernel("_operators/video/planes.cu", "planes_to_pixels"))
_FRACTION_BITS = 17  # kPlanesFractionBits
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_BT601 = (0.299, 0.114)
# The shares of red and blue in luma, by the matrix numbers of ITU-T H.273.
_LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_UNDECLARED, _YCGCO = 2, 8
_OTHER_MATRICES = range(11, 18)  # such as ICtCp
_PLANAR = re.compile(r"(?:yuv[aj]?(420|422|440|444)|gbr)p(?:(9|10|12|14|16)le)?")
_SHIFTS = {"420": (1, 1), "422": (1, 0), "440": (0, 1)}


class _Format(NamedTuple):
    shifts: tuple[int, int]
    chroma_step: int
    stored_bits: int
    depth: int
    is_rgb: bool = False


@cache
def _format(name: str) -> _Format | None:
    if match := _PLANAR.fullmatch(name):
        depth = int(match[2] or 8)
        return _Format(_SHIFTS.get(match[1], (0, 0)), 1, depth, depth, match[1] is None)
    return {"nv12": _Format((1, 1), 2, 8, 8), "p010le": _Format((1, 1), 2, 16, 10)}.get(name)


def _from_rgb(colorspace: int, is_full_range: bool, white: float) -> np.ndarray:
    """An affine map from RGB in 0 to 255, as a 4x4 matrix."""
    (red, blue), identity = _LUMA_SHARES.get(colorspace, _BT601), np.eye(4)
    luma = np.array([red, 1 - red - blue, blue, 0])
    matrix = np.array([luma, (identity[2] - luma) / (2 - 2 * blue), (identity[0] - luma) / (2 - 2 * red), identity[3]])
    if colorspace == _YCGCO:
        matrix[:3, :3] = np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]) / 4
    matrix[:3] *= (
        np.array([[white] * 3 if is_full_range else [219] * 3 if colorspace == _YCGCO else [219, 224, 224]]).T / 255
    )
    matrix[:3, 3] = 0 if is_full_range else 16, 128, 128
    return matrix


def _fixed_point(matrix: np.ndarray) -> tuple[int, ...]:
    scaled = np.c_[matrix[:3, :3] / 16, matrix[:3, 3] + 0.5] * (1 << _FRACTION_BITS)
    return tuple(np.rint(scaled).astype(int).ravel().tolist())


@cache
def _matrix(layout: _Format, colorspace: int, is_full_range: bool, to_ycbcr: bool) -> tuple[int, ...]:
    white = 256 - 2.0 ** (8 - layout.depth)
    if layout.is_rgb:
        to_rgb = np.eye(4)[[2, 0, 1, 3]] * [255 / white, 255 / white, 255 / white, 1]
        return _fixed_point(_from_rgb(_UNDECLARED, False, 255) @ to_rgb if to_ycbcr else to_rgb)
    if to_ycbcr:
        return _fixed_point(np.eye(4))
    if colorspace in _OTHER_MATRICES:
        raise VideoError(
            f"its colours are in ITU-T H.273's matrix {colorspace}, which cannot be converted to RGB. "
            "Convert it to BT.709, or take it as it is stored with a reader's image_type=types.YCbCr"
        )
    return _fixed_point(np.linalg.inv(_from_rgb(colorspace, is_full_range, white)))


class Picture:
    """A decoded frame, on the host or from NVDEC, as the kernel reads it."""

    def __init__(self, frame: Any, height: int, width: int, to_ycbcr: bool, turn: int = 0) -> None:
        self.on_gpu = frame.format.name == "cuda"
        name = (frame.sw_format if self.on_gpu else frame.format).name
        layout = _format(name)
        if not self.on_gpu and (
            layout is None or (frame.height, frame.width) != (height, width) or frame.planes[0].line_size < 0
        ):
            frame, layout = _as_planar_rgb(frame, height, width), _format("gbrp")
        assert layout is not None
        self.frame, self._layout, self._extents, self._turn = frame, layout, (width, height), turn
        self._matrix = _matrix(layout, frame.colorspace, frame.color_range == _FULL_RANGE or "j" in name, to_ycbcr)
        self.planes = frame.planes[:3]

    def job(self, output: int, addresses: Sequence[int] | None = None) -> tuple[Any, ...]:
        """`addresses` are those of copies of the planes."""
        (width, height), (shifts, step, bits, *_) = self._extents, self._layout
        planes = [plane.buffer_ptr for plane in self.planes] if addresses is None else list(addresses)
        pitches = [plane.line_size for plane in self.planes]
        if step == 2:
            planes, pitches = [*planes, planes[1] + bits // 8], [*pitches, pitches[1]]
        return (
            width * height,
            output,
            planes,
            pitches,
            width,
            height,
            *shifts,
            step,
            bits - 8,
            self._matrix,
            self._turn,
        )


def _as_planar_rgb(frame: Any, height: int, width: int) -> Any:
    """Rare formats, and frames of a stream that changes its size, are left to FFmpeg's scaler."""
    with blaming_file(f"its pixel format, {frame.format.name}, cannot be converted"):
        return frame.reformat(width, height, "gbrp", threads=1)


def convert_here(picture: Picture, outputs: Sequence[int]) -> None:
    """On this thread, without the GIL, while the frame is still in the cache."""
    jobs = np.array([picture.job(output) for output in outputs], _native.PLANES_JOB)
    _native.run_steps([PLANES.on_cpu(jobs)], None, 0, None)


def convert_on_gpu(lane: Lane, pictures: Sequence[tuple[Picture, Sequence[int]]]) -> None:
    """Each picture comes with its outputs. Those on the host are uploaded as planes, which halves the bytes."""
    lane.keep(pictures)
    planes = [plane for picture, _ in pictures if not picture.on_gpu for plane in picture.planes]
    uploaded = iter(_upload(lane, planes) if planes else ())
    jobs = []
    for picture, outputs in pictures:
        addresses = None if picture.on_gpu else [next(uploaded) for _ in picture.planes]
        jobs += [picture.job(output, addresses) for output in outputs]
    if jobs:
        PLANES.run(lane, np.array(jobs, _native.PLANES_JOB), on_gpu=True)


def _upload(lane: Lane, planes: Sequence[Any]) -> list[int]:
    """FFmpeg's pitches are even, so 16-bit planes stay aligned when packed."""
    addresses = np.array([plane.buffer_ptr for plane in planes], np.int64)
    sizes = np.array([[plane.buffer_size] for plane in planes], np.int64)
    return copy_batch(lane, Batch(addresses, sizes, DALIDataType.UINT8), to_gpu=True).addresses.tolist()


def fill(lane: Lane, outputs: np.ndarray, extents: np.ndarray, color: Sequence[int], on_gpu: bool) -> None:
    """Paints whole frames. `extents` has the height and width of each."""
    jobs = np.zeros(len(outputs), _native.PLANES_JOB)
    jobs["count"], jobs["output"], jobs["height"], jobs["width"] = extents.prod(axis=1), outputs, *extents.T
    jobs["matrix"][:, 3::4] = np.array(color) << _FRACTION_BITS
    PLANES.run(lane, jobs, on_gpu)
