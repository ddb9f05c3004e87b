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

def image(
    encoded: _Any, /, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    affine: _k.Bool | _Tensor | None = True, allow_truncated: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    cache_batch_copy: _k.Bool | _Tensor | None = True, cache_debug: _k.Bool | _Tensor | None = False,
    cache_size: _k.Int | _Tensor | None = 0, cache_threshold: _k.Int | _Tensor | None = 0,
    cache_type: str | None = '', device_memory_padding: _k.Int | _Tensor | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0, dtype: _k.DataType | _DType | None = ...,
    host_memory_padding: _k.Int | _Tensor | None = 8388608, host_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0,
    hw_decoder_load: _k.Float | _Tensor | None = 0.65, hybrid_huffman_threshold: _k.Int | _Tensor | None = 1000000,
    jpeg_fancy_upsampling: _k.Bool | _Tensor | None = False, memory_stats: _k.Bool | _Tensor | None = False,
    on_error: str | None = 'raise', output_type: _types.DALIImageType | None = ...,
    palette_indices: _k.Bool | _Tensor | None = False, preallocate_height_hint: _k.Int | _Tensor | None = 0,
    preallocate_width_hint: _k.Int | _Tensor | None = 0, preserve: _k.Bool | _Tensor | None = False,
    split_stages: _k.Bool | _Tensor | None = False, use_chunk_allocator: _k.Bool | _Tensor | None = False,
    use_fast_idct: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Decodes JPEG, PNG, BMP, GIF, TIFF, WebP, AVIF, HEIC, JPEG XL, JPEG 2000 and PNM files to HWC images."""

def image_crop(
    encoded: _Any, /, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    affine: _k.Bool | _Tensor | None = True, allow_truncated: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    crop: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    crop_d: _k.Float | _Tensor | _Batch | None = 0.0, crop_h: _k.Float | _Tensor | _Batch | None = 0.0,
    crop_pos_x: _k.Float | _Tensor | _Batch | None = 0.5, crop_pos_y: _k.Float | _Tensor | _Batch | None = 0.5,
    crop_pos_z: _k.Float | _Tensor | _Batch | None = 0.5, crop_w: _k.Float | _Tensor | _Batch | None = 0.0,
    device_memory_padding: _k.Int | _Tensor | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0, dtype: _k.DataType | _DType | None = ...,
    host_memory_padding: _k.Int | _Tensor | None = 8388608, host_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0,
    hw_decoder_load: _k.Float | _Tensor | None = 0.65, hybrid_huffman_threshold: _k.Int | _Tensor | None = 1000000,
    jpeg_fancy_upsampling: _k.Bool | _Tensor | None = False, memory_stats: _k.Bool | _Tensor | None = False,
    on_error: str | None = 'raise', output_type: _types.DALIImageType | None = ...,
    palette_indices: _k.Bool | _Tensor | None = False, preallocate_height_hint: _k.Int | _Tensor | None = 0,
    preallocate_width_hint: _k.Int | _Tensor | None = 0, preserve: _k.Bool | _Tensor | None = False,
    rounding: str | None = 'round', split_stages: _k.Bool | _Tensor | None = False,
    use_chunk_allocator: _k.Bool | _Tensor | None = False, use_fast_idct: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Decodes a window of each image: the same pixels as `decoders.image` and then `crop`."""

def image_random_crop(
    encoded: _Any, /, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    affine: _k.Bool | _Tensor | None = True, allow_truncated: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    device_memory_padding: _k.Int | _Tensor | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0, dtype: _k.DataType | _DType | None = ...,
    host_memory_padding: _k.Int | _Tensor | None = 8388608, host_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0,
    hw_decoder_load: _k.Float | _Tensor | None = 0.65, hybrid_huffman_threshold: _k.Int | _Tensor | None = 1000000,
    jpeg_fancy_upsampling: _k.Bool | _Tensor | None = False, memory_stats: _k.Bool | _Tensor | None = False,
    num_attempts: _k.Int | _Tensor | None = 10, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | _Tensor | None = False,
    preallocate_height_hint: _k.Int | _Tensor | None = 0, preallocate_width_hint: _k.Int | _Tensor | None = 0,
    preserve: _k.Bool | _Tensor | None = False,
    random_area: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    random_aspect_ratio: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | None = ...,
    split_stages: _k.Bool | _Tensor | None = False, use_chunk_allocator: _k.Bool | _Tensor | None = False,
    use_fast_idct: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Decodes a window of each image, of random area, shape and place."""

def image_slice(
    encoded: _Any, anchor: _Any = None, shape_input: _Any = None, /, *, device: _DeviceLike | None = None,
    adjust_orientation: _k.Bool | _Tensor | None = True, affine: _k.Bool | _Tensor | None = True,
    allow_truncated: _k.Bool | _Tensor | None = False,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = ..., axis_names: str | None = 'WH',
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    device_memory_padding: _k.Int | _Tensor | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0, dtype: _k.DataType | _DType | None = ...,
    end: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    host_memory_padding: _k.Int | _Tensor | None = 8388608, host_memory_padding_jpeg2k: _k.Int | _Tensor | None = 0,
    hw_decoder_load: _k.Float | _Tensor | None = 0.65, hybrid_huffman_threshold: _k.Int | _Tensor | None = 1000000,
    jpeg_fancy_upsampling: _k.Bool | _Tensor | None = False, memory_stats: _k.Bool | _Tensor | None = False,
    normalized_anchor: _k.Bool | _Tensor | None = True, normalized_shape: _k.Bool | _Tensor | None = True,
    on_error: str | None = 'raise', output_type: _types.DALIImageType | None = ...,
    palette_indices: _k.Bool | _Tensor | None = False, preallocate_height_hint: _k.Int | _Tensor | None = 0,
    preallocate_width_hint: _k.Int | _Tensor | None = 0, preserve: _k.Bool | _Tensor | None = False,
    rel_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    rel_shape: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    rel_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    split_stages: _k.Bool | _Tensor | None = False,
    start: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    use_chunk_allocator: _k.Bool | _Tensor | None = False, use_fast_idct: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Decodes a slice of each image, given by two inputs or by named arguments, in (x, y) order by default."""

def video(
    encoded: _Any, /, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    affine: _k.Bool | _Tensor | None = True, allow_truncated: _k.Bool | _Tensor | None = False,
    build_index: _k.Bool | _Tensor | None = True,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    end_frame: _k.Int | _Tensor | _Batch | None = None,
    fill_value: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    frames: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, on_error: str | None = 'raise',
    pad_mode: str | None = None, preserve: _k.Bool | _Tensor | None = False,
    sequence_length: _k.Int | _Tensor | _Batch | None = None, start_frame: _k.Int | _Tensor | _Batch | None = None,
    stride: _k.Int | _Tensor | _Batch | None = None, batch_size: _k.Int | None = None
) -> _Any:
    """Decodes video files in memory to RGB frames, with the layout FHWC."""

def __getattr__(name: str) -> _Any: ...
