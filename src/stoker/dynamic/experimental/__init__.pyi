# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker import types as _types
from stoker.dynamic._batch import Batch as _Batch
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.dynamic._types import DType as _DType
from stoker.fn import _kinds as _k
from stoker.dynamic.experimental import decoders as decoders
from stoker.dynamic.experimental import inputs as inputs
from stoker.dynamic.experimental import readers as readers

def audio_resample(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, in_rate: _k.Float | _Tensor | _Batch | None = None,
    out_length: _k.Int | _Tensor | _Batch | None = None, out_rate: _k.Float | _Tensor | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False, quality: _Any = 50.0,
    scale: _k.Float | _Tensor | _Batch | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Changes a waveform's rate with a windowed sinc filter. Give both rates, or `scale`, or `out_length`."""

def debayer(
    input: _Any, /, *, device: _DeviceLike | None = None, algorithm: str | None = 'bilinear_ocv',
    blue_position: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Makes RGB images, as HWC or FHWC, from the readings of a sensor with a Bayer filter."""

def dilate(
    input: _Any, /, *, device: _DeviceLike | None = None,
    anchor: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    border_mode: str | None = 'constant',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    iterations: _k.Int | _Tensor | None = 1,
    mask_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Replaces each value by the largest in a rectangle around it, channel by channel."""

def equalize(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Spreads the levels of each channel, in each frame, so that their histogram is as flat as it can be."""

def erode(
    input: _Any, /, *, device: _DeviceLike | None = None,
    anchor: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    border_mode: str | None = 'constant',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    iterations: _k.Int | _Tensor | None = 1,
    mask_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Replaces each value by the smallest in a rectangle around it, channel by channel."""

def filter(
    data: _Any, filter: _Any, fill_value: _Any = None, /, *, device: _DeviceLike | None = None,
    anchor: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    border: str | None = 'reflect_101',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, mode: str | None = 'same',
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Slides a filter over each channel and sums the products, in float32. The filter is not flipped."""

def inflate(
    input: _Any, /, *, device: _DeviceLike | None = None, algorithm: str | None = 'LZ4',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    check_output_size: _k.Bool | _Tensor | None = False,
    chunk_offsets: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    chunk_sizes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    dtype: _k.DataType | _DType | None = ..., layout: str | None = '', preserve: _k.Bool | _Tensor | None = False,
    sequence_axis_name: str | None = 'F', shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch,
    batch_size: _k.Int | None = None
) -> _Any:
    """Decompresses LZ4 blocks, which have no frame and no stored size."""

def median_blur(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False,
    window_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None
) -> _Any:
    """Replaces each value by the median of a window around it, channel by channel. Edge pixels repeat."""

def peek_image_shape(
    encoded: _Any, /, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., image_type: _types.DALIImageType | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the (height, width, channels) that decoding would, from the header alone."""

def remap(
    input: _Any, mapx: _Any, mapy: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    interp: _types.DALIInterpType | None = ..., pixel_origin: str | None = 'corner',
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives output[y, x] = input[mapy[y, x], mapx[y, x]], with zeros outside the input. The maps set the size."""

def resize(
    images: _Any, /, *, device: _DeviceLike | None = None, antialias: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, image_type: _types.DALIImageType | None = None,
    interp_type: _types.DALIInterpType | _Batch | None = ...,
    mag_filter: _types.DALIInterpType | _Batch | None = ...,
    max_size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = None,
    min_filter: _types.DALIInterpType | _Batch | None = ..., minibatch_size: _k.Int | _Tensor | None = 32,
    mode: str | None = 'default', preserve: _k.Bool | _Tensor | None = False,
    resize_longer: _k.Float | _Tensor | _Batch | None = 0.0,
    resize_shorter: _k.Float | _Tensor | _Batch | None = 0.0, resize_x: _k.Float | _Tensor | _Batch | None = 0.0,
    resize_y: _k.Float | _Tensor | _Batch | None = 0.0, resize_z: _k.Float | _Tensor | _Batch | None = 0.0,
    roi_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    roi_relative: _k.Bool | _Tensor | None = False,
    roi_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    save_attrs: _k.Bool | _Tensor | None = False,
    size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    subpixel_scale: _k.Bool | _Tensor | None = True, temp_buffer_hint: _k.Int | _Tensor | None = 0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Resizes images or volumes, or a region of them. Pixels beyond the edge repeat the edge."""

def tensor_resize(
    input: _Any, /, *, device: _DeviceLike | None = None,
    alignment: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    antialias: _k.Bool | _Tensor | None = True, axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None,
    axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, interp_type: _types.DALIInterpType | _Batch | None = ...,
    mag_filter: _types.DALIInterpType | _Batch | None = ...,
    max_size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = None,
    min_filter: _types.DALIInterpType | _Batch | None = ..., minibatch_size: _k.Int | _Tensor | None = 32,
    mode: str | None = 'default', preserve: _k.Bool | _Tensor | None = False,
    roi_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    roi_relative: _k.Bool | _Tensor | None = False,
    roi_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    scales: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    size_rounding: str | None = 'round',
    sizes: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    subpixel_scale: _k.Bool | _Tensor | None = True, temp_buffer_hint: _k.Int | _Tensor | None = 0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Resizes along any axes, whatever the layout."""

def warp_perspective(
    input: _Any, matrix_input: _Any = None, /, *, device: _DeviceLike | None = None,
    border_mode: str | None = 'constant',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    fill_value: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    interp_type: _types.DALIInterpType | None = ..., inverse_map: _k.Bool | _Tensor | None = True,
    matrix: _Any = ..., pixel_origin: str | None = 'corner', preserve: _k.Bool | _Tensor | None = False,
    size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None
) -> _Any:
    """Applies a homography to points (x, y, 1)."""

def __getattr__(name: str) -> _Any: ...
