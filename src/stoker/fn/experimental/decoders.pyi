# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker import types as _types
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def image(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    cache_batch_copy: _k.Bool | None = True, cache_debug: _k.Bool | None = False, cache_size: _k.Int | None = 0,
    cache_threshold: _k.Int | None = 0, cache_type: str | None = '',
    device_memory_padding: _k.Int | None = 16777216, device_memory_padding_jpeg2k: _k.Int | None = 0,
    dtype: _k.DataType | None = ..., host_memory_padding: _k.Int | None = 8388608,
    host_memory_padding_jpeg2k: _k.Int | None = 0, hw_decoder_load: _k.Float | None = 0.65,
    hybrid_huffman_threshold: _k.Int | None = 1000000, jpeg_fancy_upsampling: _k.Bool | None = False,
    memory_stats: _k.Bool | None = False, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | None = False,
    preallocate_height_hint: _k.Int | None = 0, preallocate_width_hint: _k.Int | None = 0,
    preserve: _k.Bool | None = False, split_stages: _k.Bool | None = False,
    use_chunk_allocator: _k.Bool | None = False, use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes JPEG, PNG, BMP, GIF, TIFF, WebP, AVIF, HEIC, JPEG XL, JPEG 2000 and PNM files to HWC images."""

def image_crop(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    crop: _k.Floats | _DataNode | None = None, crop_d: _k.Float | _DataNode | None = 0.0,
    crop_h: _k.Float | _DataNode | None = 0.0, crop_pos_x: _k.Float | _DataNode | None = 0.5,
    crop_pos_y: _k.Float | _DataNode | None = 0.5, crop_pos_z: _k.Float | _DataNode | None = 0.5,
    crop_w: _k.Float | _DataNode | None = 0.0, device_memory_padding: _k.Int | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | None = 0, dtype: _k.DataType | None = ...,
    host_memory_padding: _k.Int | None = 8388608, host_memory_padding_jpeg2k: _k.Int | None = 0,
    hw_decoder_load: _k.Float | None = 0.65, hybrid_huffman_threshold: _k.Int | None = 1000000,
    jpeg_fancy_upsampling: _k.Bool | None = False, memory_stats: _k.Bool | None = False,
    on_error: str | None = 'raise', output_type: _types.DALIImageType | None = ...,
    palette_indices: _k.Bool | None = False, preallocate_height_hint: _k.Int | None = 0,
    preallocate_width_hint: _k.Int | None = 0, preserve: _k.Bool | None = False, rounding: str | None = 'round',
    split_stages: _k.Bool | None = False, use_chunk_allocator: _k.Bool | None = False,
    use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes a window of each image: the same pixels as `decoders.image` and then `crop`."""

def image_random_crop(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    device_memory_padding: _k.Int | None = 16777216, device_memory_padding_jpeg2k: _k.Int | None = 0,
    dtype: _k.DataType | None = ..., host_memory_padding: _k.Int | None = 8388608,
    host_memory_padding_jpeg2k: _k.Int | None = 0, hw_decoder_load: _k.Float | None = 0.65,
    hybrid_huffman_threshold: _k.Int | None = 1000000, jpeg_fancy_upsampling: _k.Bool | None = False,
    memory_stats: _k.Bool | None = False, num_attempts: _k.Int | None = 10, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | None = False,
    preallocate_height_hint: _k.Int | None = 0, preallocate_width_hint: _k.Int | None = 0,
    preserve: _k.Bool | None = False, random_area: _k.Floats | None = ...,
    random_aspect_ratio: _k.Floats | None = ..., seed: _k.Int | None = -1, split_stages: _k.Bool | None = False,
    use_chunk_allocator: _k.Bool | None = False, use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes a window of each image, of random area, shape and place."""

def image_slice(
    encoded: _Any, anchor: _Any = None, shape_input: _Any = None, /, *, device: str | None = None,
    name: str | None = None, adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, axes: _k.Ints | _DataNode | None = ..., axis_names: str | None = 'WH',
    bytes_per_sample_hint: _k.Ints | None = ..., device_memory_padding: _k.Int | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | None = 0, dtype: _k.DataType | None = ...,
    end: _k.Ints | _DataNode | None = None, host_memory_padding: _k.Int | None = 8388608,
    host_memory_padding_jpeg2k: _k.Int | None = 0, hw_decoder_load: _k.Float | None = 0.65,
    hybrid_huffman_threshold: _k.Int | None = 1000000, jpeg_fancy_upsampling: _k.Bool | None = False,
    memory_stats: _k.Bool | None = False, normalized_anchor: _k.Bool | None = True,
    normalized_shape: _k.Bool | None = True, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | None = False,
    preallocate_height_hint: _k.Int | None = 0, preallocate_width_hint: _k.Int | None = 0,
    preserve: _k.Bool | None = False, rel_end: _k.Floats | _DataNode | None = None,
    rel_shape: _k.Floats | _DataNode | None = None, rel_start: _k.Floats | _DataNode | None = None,
    shape: _k.Ints | _DataNode | None = None, split_stages: _k.Bool | None = False,
    start: _k.Ints | _DataNode | None = None, use_chunk_allocator: _k.Bool | None = False,
    use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes a slice of each image, given by two inputs or by named arguments, in (x, y) order by default."""

def video(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, build_index: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., end_frame: _k.Int | _DataNode | None = None,
    fill_value: _k.Ints | None = ..., frames: _k.Ints | _DataNode | None = None, on_error: str | None = 'raise',
    pad_mode: str | None = None, preserve: _k.Bool | None = False,
    sequence_length: _k.Int | _DataNode | None = None, start_frame: _k.Int | _DataNode | None = None,
    stride: _k.Int | _DataNode | None = None
) -> _DataNode:
    """Decodes video files in memory to RGB frames, with the layout FHWC."""

def __getattr__(name: str) -> _Any: ...
