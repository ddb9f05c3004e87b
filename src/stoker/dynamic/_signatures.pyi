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
from stoker.dynamic.random import RNG as _RNG
from stoker.fn import _kinds as _k
from stoker.dynamic import decoders as decoders
from stoker.dynamic import experimental as experimental
from stoker.dynamic import io as io
from stoker.dynamic import noise as noise
from stoker.dynamic import readers as readers
from stoker.dynamic import reductions as reductions
from stoker.dynamic import segmentation as segmentation
from stoker.dynamic import transforms as transforms

def audio_resample(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, in_rate: _k.Float | _Tensor | _Batch | None = None,
    out_length: _k.Int | _Tensor | _Batch | None = None, out_rate: _k.Float | _Tensor | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False, quality: _Any = 50.0,
    scale: _k.Float | _Tensor | _Batch | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Changes a waveform's rate with a windowed sinc filter. Give both rates, or `scale`, or `out_length`."""

def batch_permutation(
    *, device: _DeviceLike | None = None, allow_repetitions: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    no_fixed_points: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Gives each sample the number of a sample of the batch, at random, for `permute_batch`."""

def bb_flip(
    boxes: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    horizontal: _k.Int | _Tensor | _Batch | None = 1, ltrb: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, vertical: _k.Int | _Tensor | _Batch | None = 0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Mirrors boxes, to go with fn.flip."""

def bbox_paste(
    boxes: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    ltrb: _k.Bool | _Tensor | None = False, paste_x: _k.Float | _Tensor | _Batch | None = 0.5,
    paste_y: _k.Float | _Tensor | _Batch | None = 0.5, preserve: _k.Bool | _Tensor | None = False,
    ratio: _k.Float | _Tensor | _Batch, batch_size: _k.Int | None = None
) -> _Any:
    """Moves boxes with an image that fn.paste puts on a larger canvas."""

def bbox_rotate(
    bboxes: _Any, labels: _Any = None, /, *, device: _DeviceLike | None = None, angle: _k.Float | _Tensor | _Batch,
    bbox_layout: str | None = 'xyXY', bbox_normalized: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    input_shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch,
    keep_size: _k.Bool | _Tensor | None = False, mode: str | None = 'expand',
    preserve: _k.Bool | _Tensor | None = False, remove_threshold: _k.Float | _Tensor | None = 0.1,
    shape_layout: str | None = 'HW',
    size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    batch_size: _k.Int | None = None
) -> _Any:
    """Moves boxes with an image that fn.rotate turns. Give both the same `angle`, and `keep_size` or `size`."""

def box_encoder(
    boxes: _Any, labels: _Any, /, *, device: _DeviceLike | None = None,
    anchors: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor],
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    criteria: _k.Float | _Tensor | None = 0.5,
    means: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    offset: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    scale: _k.Float | _Tensor | None = 1.0, stds: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    batch_size: _k.Int | None = None
) -> _Any:
    """Makes SSD's training targets: a box (centre x, centre y, width, height) and an int32 label for each
    anchor."""

def brightness(
    images: _Any, /, *, device: _DeviceLike | None = None, brightness: _k.Float | _Tensor | _Batch | None = 1.0,
    brightness_shift: _k.Float | _Tensor | _Batch | None = 0.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Scales and shifts every value: `brightness * input + brightness_shift * white`."""

def brightness_contrast(
    images: _Any, /, *, device: _DeviceLike | None = None, brightness: _k.Float | _Tensor | _Batch | None = 1.0,
    brightness_shift: _k.Float | _Tensor | _Batch | None = 0.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    contrast: _k.Float | _Tensor | _Batch | None = 1.0, contrast_center: _k.Float | _Tensor | _Batch | None = None,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Changes the contrast as `contrast` does, and then the brightness as `brightness` does, rounding only once."""

def cast(
    data: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType, preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Converts to another element type."""

def cast_like(
    input_0: _Any, input_1: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Converts to the element type of another batch, as `cast` does."""

def cat(
    *inputs: _Any, device: _DeviceLike | None = None, axis: _k.Int | _Tensor | None = 0,
    axis_name: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Joins the inputs' samples along an axis that they have. Their other extents must be equal."""

def clahe(
    input: _Any, /, *, device: _DeviceLike | None = None, bins: _k.Int | _Tensor | None = 256,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    clip_limit: _k.Float | _Tensor, luma_only: _k.Bool | _Tensor | None = True,
    preserve: _k.Bool | _Tensor | None = False, tiles_x: _k.Int | _Tensor, tiles_y: _k.Int | _Tensor,
    batch_size: _k.Int | None = None
) -> _Any:
    """Raises local contrast as OpenCV's CLAHE does: equalises each tile's clipped histogram, and blends the
    tiles."""

def color_space_conversion(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    image_type: _types.DALIImageType, output_type: _types.DALIImageType, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Converts between RGB, BGR, gray and YCbCr (ITU-R BT.601, with luma from 16 to 235)."""

def color_twist(
    images: _Any, /, *, device: _DeviceLike | None = None, brightness: _k.Float | _Tensor | _Batch | None = 1.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    contrast: _k.Float | _Tensor | _Batch | None = 1.0, dtype: _k.DataType | _DType | None = None,
    hue: _k.Float | _Tensor | _Batch | None = 0.0, image_type: _types.DALIImageType | None = ...,
    preserve: _k.Bool | _Tensor | None = False, saturation: _k.Float | _Tensor | _Batch | None = 1.0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Changes hue, saturation, contrast and brightness, in that order, rounding only once."""

def constant(
    *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None,
    fdata: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = None,
    idata: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, layout: str | None = '',
    preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the same tensor for every sample: by default, a vector. `types.Constant` also takes arrays."""

def contrast(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    contrast: _k.Float | _Tensor | _Batch | None = 1.0, contrast_center: _k.Float | _Tensor | _Batch | None = None,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Scales each value's distance from a centre: `contrast_center + contrast * (input - contrast_center)`."""

def coord_flip(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    center_x: _k.Float | _Tensor | _Batch | None = 0.5, center_y: _k.Float | _Tensor | _Batch | None = 0.5,
    center_z: _k.Float | _Tensor | _Batch | None = 0.5, flip_x: _k.Int | _Tensor | _Batch | None = 1,
    flip_y: _k.Int | _Tensor | _Batch | None = 0, flip_z: _k.Int | _Tensor | _Batch | None = 0,
    layout: str | None = '', preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Mirrors points about a centre, giving floats."""

def coord_transform(
    input: _Any, /, *, device: _DeviceLike | None = None, M: _Any = None, MT: _Any = None, T: _Any = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives M @ point + T for each point, computed in float32. Points may be positions, vectors or colours."""

def copy(
    data: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Copies a batch into new memory."""

def crop(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    crop: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    crop_d: _k.Float | _Tensor | _Batch | None = 0.0, crop_h: _k.Float | _Tensor | _Batch | None = 0.0,
    crop_pos_x: _k.Float | _Tensor | _Batch | None = 0.5, crop_pos_y: _k.Float | _Tensor | _Batch | None = 0.5,
    crop_pos_z: _k.Float | _Tensor | _Batch | None = 0.5, crop_w: _k.Float | _Tensor | _Batch | None = 0.0,
    dtype: _k.DataType | _DType | None = None,
    fill_values: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    image_type: _types.DALIImageType | None = None, out_of_bounds_policy: str | None = 'error',
    preserve: _k.Bool | _Tensor | None = False, rounding: str | None = 'round', batch_size: _k.Int | None = None,
    output_dtype: _k.DataType | _DType | None = None
) -> _Any:
    """Cuts a window out of each image."""

def crop_mirror_normalize(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    crop: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    crop_d: _k.Float | _Tensor | _Batch | None = 0.0, crop_h: _k.Float | _Tensor | _Batch | None = 0.0,
    crop_pos_x: _k.Float | _Tensor | _Batch | None = 0.5, crop_pos_y: _k.Float | _Tensor | _Batch | None = 0.5,
    crop_pos_z: _k.Float | _Tensor | _Batch | None = 0.5, crop_w: _k.Float | _Tensor | _Batch | None = 0.0,
    dtype: _k.DataType | _DType | None = ...,
    fill_values: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    image_type: _types.DALIImageType | None = None,
    mean: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    mirror: _k.Int | _Tensor | _Batch | None = 0, out_of_bounds_policy: str | None = 'error',
    output_layout: str | None = 'CHW', pad_output: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, rounding: str | None = 'round',
    scale: _k.Float | _Tensor | None = 1.0, shift: _k.Float | _Tensor | None = 0.0,
    std: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None, output_dtype: _k.DataType | _DType | None = None
) -> _Any:
    """Crops, mirrors, normalises, converts and transposes in one pass: scale * (input - mean) / std + shift."""

def cutmix(
    images: _Any, labels: _Any, /, *, device: _DeviceLike | None = None,
    alpha: _k.Float | _Tensor | _Batch | None = 1.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    label_smoothing: _k.Float | _Tensor | None = 0.0, num_classes: _k.Int | _Tensor | None = None,
    preserve: _k.Bool | _Tensor | None = False, probability: _k.Float | _Tensor | _Batch | None = 1.0,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Fills a random box of each image from the one before it in the batch, and mixes their labels by area."""

def debayer(
    input: _Any, /, *, device: _DeviceLike | None = None, algorithm: str | None = 'bilinear_ocv',
    blue_position: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Makes RGB images, as HWC or FHWC, from the readings of a sensor with a Bayer filter."""

def dl_tensor_python_function(
    *inputs: _Any, device: _DeviceLike | None = None, batch_processing: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ..., function: _Any,
    num_outputs: _k.Int | _Tensor | None = 1, output_layouts: _Any = None,
    preserve: _k.Bool | _Tensor | None = False, synchronize_stream: _k.Bool | _Tensor | None = True,
    batch_size: _k.Int | None = None
) -> _Any:
    """Like `python_function`, with DLPack capsules for samples."""

def dump_image(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    input_layout: str | None = 'HWC', preserve: _k.Bool | _Tensor | None = False, suffix: str | None = '',
    batch_size: _k.Int | None = None
) -> _Any:
    """Passes images on, and writes each to `<place in the batch>-<suffix>-<GPU's number, or 0>.ppm`, for
    debugging."""

def element_extract(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    element_map: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor], preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives some frames of each sequence as separate outputs, without copying them."""

def equalize(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Spreads the levels of each channel, in each frame, so that their histogram is as flat as it can be."""

def erase(
    input: _Any, /, *, device: _DeviceLike | None = None, anchor: _Any = ...,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    centered_anchor: _k.Bool | _Tensor | None = False,
    fill_value: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    normalized: _k.Bool | _Tensor | None = False, normalized_anchor: _k.Bool | _Tensor | None = False,
    normalized_shape: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    shape: _Any = ..., batch_size: _k.Int | None = None
) -> _Any:
    """Fills boxes with a value. Samples may have different numbers of boxes, and boxes may reach outside."""

def expand_dims(
    data: _Any, /, *, device: _DeviceLike | None = None, axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor],
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    new_axis_names: str | None = '', preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Inserts axes of extent 1."""

def filter(
    data: _Any, filter: _Any, fill_value: _Any = None, /, *, device: _DeviceLike | None = None,
    anchor: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    border: str | None = 'reflect_101',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, mode: str | None = 'same',
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Slides a filter over each channel and sums the products, in float32. The filter is not flipped."""

def flip(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    depthwise: _k.Int | _Tensor | _Batch | None = 0, horizontal: _k.Int | _Tensor | _Batch | None = 1,
    preserve: _k.Bool | _Tensor | None = False, vertical: _k.Int | _Tensor | _Batch | None = 0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Reverses the chosen spatial axes."""

def full(
    fill_value: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ..., layout: str | None = '',
    preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Repeats a value to fill a shape, which by default is its own. The output has the value's type."""

def full_like(
    data_like: _Any, fill_value: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Repeats a value to fill the shape of another batch, and converts it to that batch's type."""

def gaussian_blur(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    sigma: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    window_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None
) -> _Any:
    """Blurs with a Gaussian window. Edges are mirrored, without repeating the outermost pixel."""

def get_property(
    data: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ..., key: str,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives a fact about each sample, as the bytes of a string."""

def grid_mask(
    input: _Any, /, *, device: _DeviceLike | None = None, angle: _k.Float | _Tensor | _Batch | None = 0.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, ratio: _k.Float | _Tensor | _Batch | None = 0.5,
    shift_x: _k.Float | _Tensor | _Batch | None = 0.0, shift_y: _k.Float | _Tensor | _Batch | None = 0.0,
    tile: _k.Int | _Tensor | _Batch | None = 100, batch_size: _k.Int | None = None
) -> _Any:
    """Zeroes a square in each tile of a grid (Chen et al., 'GridMask Data Augmentation')."""

def hsv(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., hue: _k.Float | _Tensor | _Batch | None = 0.0,
    preserve: _k.Bool | _Tensor | None = False, saturation: _k.Float | _Tensor | _Batch | None = 1.0,
    value: _k.Float | _Tensor | _Batch | None = 1.0, batch_size: _k.Int | None = None
) -> _Any:
    """Changes hue, saturation and value in one linear map of RGB, which is close to the same change made in HSV."""

def hue(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, hue: _k.Float | _Tensor | _Batch | None = 0.0,
    image_type: _types.DALIImageType | None = ..., preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Shifts the hue, by a rotation of the chroma plane of YIQ."""

def jitter(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    fill_value: _k.Float | _Tensor | None = 0.0, interp_type: _types.DALIInterpType | None = ...,
    mask: _k.Int | _Tensor | _Batch | None = 1, nDegree: _k.Int | _Tensor | None = 2,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Replaces each pixel with a random one near it. The frames of a sequence are all moved alike."""

def jpeg_compression_distortion(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, quality: _k.Int | _Tensor | _Batch | None = 50,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the pixels that saving as JPEG and decoding again would, with libjpeg-turbo's defaults (4:2:0
    chroma)."""

def laplacian(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, normalized_kernel: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False,
    scale: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    smoothing_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    window_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None
) -> _Any:
    """Sums the second derivatives along the spatial axes, each smoothed along the other axes, with Sobel's
    windows."""

def lookup_table(
    data: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    default_value: _k.Float | _Tensor | None = 0.0, dtype: _k.DataType | _DType | None = ...,
    keys: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ..., preserve: _k.Bool | _Tensor | None = False,
    values: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ..., batch_size: _k.Int | None = None,
    output_dtype: _k.DataType | _DType | None = None
) -> _Any:
    """Replaces each element by the value that goes with it in a table."""

def mel_filter_bank(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    freq_high: _k.Float | _Tensor | None = 0.0, freq_low: _k.Float | _Tensor | None = 0.0,
    mel_formula: str | None = 'slaney', nfilter: _k.Int | _Tensor | None = 128,
    normalize: _k.Bool | _Tensor | None = True, preserve: _k.Bool | _Tensor | None = False,
    sample_rate: _k.Float | _Tensor | None = 44100.0, batch_size: _k.Int | None = None
) -> _Any:
    """Sums a spectrogram's frequencies through triangular filters that are evenly spaced on the mel scale."""

def mfcc(
    input: _Any, /, *, device: _DeviceLike | None = None, axis: _k.Int | _Tensor | None = 0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dct_type: _k.Int | _Tensor | None = 2, lifter: _k.Float | _Tensor | None = 0.0,
    n_mfcc: _k.Int | _Tensor | None = 20, normalize: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives mel-frequency cepstral coefficients: the first terms of a cosine transform along one axis."""

def mixup(
    images: _Any, labels: _Any, /, *, device: _DeviceLike | None = None,
    alpha: _k.Float | _Tensor | _Batch | None = 1.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, label_smoothing: _k.Float | _Tensor | None = 0.0,
    num_classes: _k.Int | _Tensor | None = None, preserve: _k.Bool | _Tensor | None = False,
    probability: _k.Float | _Tensor | _Batch | None = 1.0, batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Blends each sample with the one before it in the batch, and their labels in the same proportion."""

def multi_paste(
    *input_0: _Any, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, in_anchors: _Any = None, in_anchors_rel: _Any = None,
    in_ids: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, out_anchors: _Any = None,
    out_anchors_rel: _Any = None,
    output_size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False, shapes: _Any = None, shapes_rel: _Any = None,
    batch_size: _k.Int | None = None
) -> _Any:
    """Pastes rectangles from several images on a black canvas, later ones on top."""

def nonsilent_region(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    cutoff_db: _k.Float | _Tensor | None = -60.0, preserve: _k.Bool | _Tensor | None = False,
    reference_power: _k.Float | _Tensor | None = 0.0, reset_interval: _k.Int | _Tensor | None = 8192,
    window_length: _k.Int | _Tensor | None = 2048, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the start and the length, as int32, of what lies between a clip's leading and trailing silence."""

def normalize(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    batch: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    ddof: _k.Int | _Tensor | None = 0, dtype: _k.DataType | _DType | None = ...,
    epsilon: _k.Float | _Tensor | None = 0.0, mean: _Any = None, preserve: _k.Bool | _Tensor | None = False,
    scale: _k.Float | _Tensor | None = 1.0, shift: _k.Float | _Tensor | None = 0.0, stddev: _Any = None,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives `scale * (input - mean) / stddev + shift`, with the mean and deviation given or measured along some
    axes."""

def one_hot(
    input: _Any, /, *, device: _DeviceLike | None = None, axis: _k.Int | _Tensor | None = -1,
    axis_name: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., num_classes: _k.Int | _Tensor | None = 0,
    off_value: _k.Float | _Tensor | None = 0.0, on_value: _k.Float | _Tensor | None = 1.0,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Adds an axis with a place for each class. A number that is no class, such as 255 in a mask, turns none on."""

def ones(
    *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., layout: str | None = '', preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Gives ones: by default, one for each sample."""

def ones_like(
    data_like: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives ones in the shape of another batch."""

def optical_flow(
    frames: _Any, hints: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    enable_external_hints: _k.Bool | _Tensor | None = False,
    enable_temporal_hints: _k.Bool | _Tensor | None = False, hint_grid: _k.Int | _Tensor | None = 4,
    image_type: _types.DALIImageType | None = ..., output_grid: _k.Int | _Tensor | None = 4,
    preserve: _k.Bool | _Tensor | None = False, preset: _k.Float | _Tensor | None = 0.0,
    batch_size: _k.Int | None = None, output_format: _k.Int | _Tensor | None = None
) -> _Any:
    """Estimates how the picture moves from each frame to the next, with OpenCV's Dense Inverse Search."""

def pad(
    data: _Any, /, *, device: _DeviceLike | None = None,
    align: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = 1,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    fill_value: _k.Float | _Tensor | _Batch | None = 0.0, preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = -1, batch_size: _k.Int | None = None
) -> _Any:
    """Extends samples at the end of some axes: by default, to the largest extent in the batch."""

def paste(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    fill_value: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor],
    min_canvas_size: _k.Float | _Tensor | _Batch | None = 0.0, n_channels: _k.Int | _Tensor | None = 3,
    paste_x: _k.Float | _Tensor | _Batch | None = 0.5, paste_y: _k.Float | _Tensor | _Batch | None = 0.5,
    preserve: _k.Bool | _Tensor | None = False, ratio: _k.Float | _Tensor | _Batch, batch_size: _k.Int | None = None
) -> _Any:
    """Places each image on a larger canvas of one colour."""

def peek_image_shape(
    encoded: _Any, /, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., image_type: _types.DALIImageType | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the (height, width, channels) that decoding would, from the header alone."""

def per_frame(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, replace: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Marks the first axis as frames, so that an operator on sequences takes a value from it for each frame."""

def permute_batch(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    indices: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the samples in another order, without copying them. They may be repeated or left out."""

def power_spectrum(
    input: _Any, /, *, device: _DeviceLike | None = None, axis: _k.Int | _Tensor | None = -1,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    nfft: _k.Int | _Tensor | None = None, power: _k.Int | _Tensor | None = 2,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the spectrum along one axis, with no window: `nfft // 2 + 1` frequencies."""

def preemphasis_filter(
    input: _Any, /, *, device: _DeviceLike | None = None, border: str | None = 'clamp',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., preemph_coeff: _k.Float | _Tensor | _Batch | None = 0.97,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Lifts the high frequencies: `y[t] = x[t] - preemph_coeff * x[t - 1]`."""

def python_function(
    *inputs: _Any, device: _DeviceLike | None = None, batch_processing: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ..., function: _Any,
    num_outputs: _k.Int | _Tensor | None = 1, output_layouts: _Any = None,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Calls a function on NumPy arrays, or on the GPU on CuPy arrays."""

def random_bbox_crop(
    boxes: _Any, labels: _Any = None, /, *, device: _DeviceLike | None = None,
    all_boxes_above_threshold: _k.Bool | _Tensor | None = True, allow_no_crop: _k.Bool | _Tensor | None = True,
    aspect_ratio: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ..., bbox_layout: str | None = '',
    bbox_prune_threshold: _k.Float | _Tensor | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    crop_shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    input_shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    ltrb: _k.Bool | _Tensor | None = True, num_attempts: _k.Int | _Tensor | None = 1,
    output_bbox_indices: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    quiet: _k.Bool | _Tensor | None = False,
    scaling: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ..., shape_layout: str | None = '',
    threshold_type: str | None = 'iou',
    thresholds: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    total_num_attempts: _k.Int | _Tensor | None = -1, batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Draws a window that overlaps a sample's boxes well enough, and moves the boxes into it."""

def random_crop_generator(
    shapes: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    num_attempts: _k.Int | _Tensor | None = 10, preserve: _k.Bool | _Tensor | None = False,
    random_area: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    random_aspect_ratio: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Draws a window of random area and aspect ratio. Gives its int32 anchor (y, x) and shape (height, width)."""

def random_resized_crop(
    images: _Any, /, *, device: _DeviceLike | None = None, antialias: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, interp_type: _types.DALIInterpType | _Batch | None = ...,
    mag_filter: _types.DALIInterpType | _Batch | None = ...,
    min_filter: _types.DALIInterpType | _Batch | None = ..., minibatch_size: _k.Int | _Tensor | None = 32,
    num_attempts: _k.Int | _Tensor | None = 10, preserve: _k.Bool | _Tensor | None = False,
    random_area: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    random_aspect_ratio: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    size: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor], temp_buffer_hint: _k.Int | _Tensor | None = 0,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Resizes a window of random area, shape and place. The filter reads real pixels beyond the window's edge."""

def reinterpret(
    data: _Any, shape_input: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, layout: str | None = None,
    preserve: _k.Bool | _Tensor | None = False,
    rel_shape: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    src_dims: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    batch_size: _k.Int | None = None
) -> _Any:
    """Reads the same bytes as another type. Unless a shape is given, the last extent changes to suit."""

def reshape(
    data: _Any, shape_input: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ..., layout: str | None = None,
    preserve: _k.Bool | _Tensor | None = False,
    rel_shape: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    src_dims: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives samples another shape or layout, with their elements in the same order."""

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

def resize_crop_mirror(
    images: _Any, /, *, device: _DeviceLike | None = None, antialias: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    crop: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    crop_d: _k.Float | _Tensor | _Batch | None = 0.0, crop_h: _k.Float | _Tensor | _Batch | None = 0.0,
    crop_pos_x: _k.Float | _Tensor | _Batch | None = 0.5, crop_pos_y: _k.Float | _Tensor | _Batch | None = 0.5,
    crop_pos_z: _k.Float | _Tensor | _Batch | None = 0.5, crop_w: _k.Float | _Tensor | _Batch | None = 0.0,
    dtype: _k.DataType | _DType | None = None, interp_type: _types.DALIInterpType | _Batch | None = ...,
    mag_filter: _types.DALIInterpType | _Batch | None = ...,
    max_size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = None,
    min_filter: _types.DALIInterpType | _Batch | None = ..., minibatch_size: _k.Int | _Tensor | None = 32,
    mirror: _k.Int | _Tensor | _Batch | None = 0, mode: str | None = 'default',
    preserve: _k.Bool | _Tensor | None = False, resize_longer: _k.Float | _Tensor | _Batch | None = 0.0,
    resize_shorter: _k.Float | _Tensor | _Batch | None = 0.0, resize_x: _k.Float | _Tensor | _Batch | None = 0.0,
    resize_y: _k.Float | _Tensor | _Batch | None = 0.0, resize_z: _k.Float | _Tensor | _Batch | None = 0.0,
    roi_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    roi_relative: _k.Bool | _Tensor | None = False,
    roi_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    rounding: str | None = 'round',
    size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    subpixel_scale: _k.Bool | _Tensor | None = True, temp_buffer_hint: _k.Int | _Tensor | None = 0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Resizes, crops and flips, computing only the pixels inside the window."""

def roi_random_crop(
    data: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    crop_shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch,
    in_shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False,
    roi_end: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    roi_shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    roi_start: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch, batch_size: _k.Int | None = None,
    rng: _RNG | None = None
) -> _Any:
    """Places a window of a fixed shape at random, so that it covers as much of a region as it can. Gives its
    anchor."""

def rotate(
    input: _Any, /, *, device: _DeviceLike | None = None, angle: _k.Float | _Tensor | _Batch,
    axis: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, fill_value: _k.Float | _Tensor | None = None,
    interp_type: _types.DALIInterpType | None = ..., keep_size: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False,
    size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None, output_dtype: _k.DataType | _DType | None = None
) -> _Any:
    """Rotates about the centre. By default the canvas grows to hold the result, or all the frames of a sequence."""

def saturation(
    images: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, image_type: _types.DALIImageType | None = ...,
    preserve: _k.Bool | _Tensor | None = False, saturation: _k.Float | _Tensor | _Batch | None = 1.0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Makes colours stronger or weaker, and keeps their luma."""

def sequence_rearrange(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    new_order: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives each sequence's frames in another order. They may be repeated or left out."""

def shapes(
    data: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None, type: _k.DataType | _DType | None = None
) -> _Any:
    """Gives each sample's shape, as a vector."""

def slice(
    data: _Any, anchor: _Any = None, shape_input: _Any = None, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ..., axis_names: str | None = 'WH',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None,
    end: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    fill_values: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    image_type: _types.DALIImageType | None = None, normalized_anchor: _k.Bool | _Tensor | None = True,
    normalized_shape: _k.Bool | _Tensor | None = True, out_of_bounds_policy: str | None = 'error',
    preserve: _k.Bool | _Tensor | None = False,
    rel_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    rel_shape: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    rel_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    start: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None,
    output_dtype: _k.DataType | _DType | None = None
) -> _Any:
    """Cuts a box out of each sample."""

def spectrogram(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    center_windows: _k.Bool | _Tensor | None = True, layout: str | None = 'ft',
    nfft: _k.Int | _Tensor | None = None, power: _k.Int | _Tensor | None = 2,
    preserve: _k.Bool | _Tensor | None = False, reflect_padding: _k.Bool | _Tensor | None = True,
    window_fn: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = None,
    window_length: _k.Int | _Tensor | None = 512, window_step: _k.Int | _Tensor | None = 256,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the spectrum of each window of a waveform: `nfft // 2 + 1` frequencies for each frame."""

def sphere(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    fill_value: _k.Float | _Tensor | None = 0.0, interp_type: _types.DALIInterpType | None = ...,
    mask: _k.Int | _Tensor | _Batch | None = 1, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Magnifies the middle of the image, as if it were drawn on a ball."""

def squeeze(
    data: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Removes axes of extent 1."""

def ssd_random_crop(
    images: _Any, boxes: _Any, labels: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    num_attempts: _k.Int | _Tensor | None = 1, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Crops images and their boxes as SSD's training does. Gives the images, boxes and labels."""

def stack(
    *inputs: _Any, device: _DeviceLike | None = None, axis: _k.Int | _Tensor | None = 0,
    axis_name: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Joins the inputs' samples along a new axis. Their shapes must be equal."""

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

def to_decibels(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    cutoff_db: _k.Float | _Tensor | None = -200.0, multiplier: _k.Float | _Tensor | None = 10.0,
    preserve: _k.Bool | _Tensor | None = False, reference: _k.Float | _Tensor | None = 0.0,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives `multiplier * log10(input / reference)`, but never less than `cutoff_db`."""

def transpose(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    output_layout: str | None = None, perm: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None,
    preserve: _k.Bool | _Tensor | None = False, transpose_layout: _k.Bool | _Tensor | None = True,
    batch_size: _k.Int | None = None
) -> _Any:
    """Puts the axes in another order."""

def warp_affine(
    data: _Any, mtx: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, fill_value: _k.Float | _Tensor | None = None,
    interp_type: _types.DALIInterpType | None = ..., inverse_map: _k.Bool | _Tensor | None = True,
    matrix: _Any = ..., preserve: _k.Bool | _Tensor | None = False,
    size: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None, output_dtype: _k.DataType | _DType | None = None
) -> _Any:
    """Applies an affine transform. Points are (x, y[, z]), and (0, 0) is the outer corner of the first pixel."""

def water(
    input: _Any, /, *, device: _DeviceLike | None = None, ampl_x: _k.Float | _Tensor | None = 10.0,
    ampl_y: _k.Float | _Tensor | None = 10.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    fill_value: _k.Float | _Tensor | None = 0.0, freq_x: _k.Float | _Tensor | None = 0.04908738521234052,
    freq_y: _k.Float | _Tensor | None = 0.04908738521234052, interp_type: _types.DALIInterpType | None = ...,
    mask: _k.Int | _Tensor | _Batch | None = 1, phase_x: _k.Float | _Tensor | None = 0.0,
    phase_y: _k.Float | _Tensor | None = 0.0, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Ripples the image: each row is shifted by a sine of its y, and each column by a cosine of its x."""

def zeros(
    *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., layout: str | None = '', preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Gives zeros: by default, one for each sample."""

def zeros_like(
    data_like: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives zeros in the shape of another batch."""
